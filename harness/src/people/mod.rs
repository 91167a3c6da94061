//! Who is in which circle, and the passes that prove an identity. Only a person's own command or button leads here.

mod error;
mod invitations;
mod keys;
mod link_codes;
mod links;
mod newcomers;
mod passes;
mod preferences;
mod roster;
mod service;
mod trust;

pub use error::PeopleError;
pub use invitations::Invitation;
pub(crate) use invitations::{invite, redeem};
pub(crate) use keys::accept_keys;
pub(crate) use link_codes::{answer_link, link_command};
pub(crate) use newcomers::introduce;
pub(crate) use passes::sign_in_code;
pub use passes::{SESSION_LIFE, SIGN_IN_LIFE};
pub use preferences::Preferences;
pub use roster::{PeopleOrder, PeopleSearch, RosterEntry, Standing};
pub use service::People;
pub use trust::TrustChange;
pub(crate) use trust::{change_trust, ensure_owner};

#[path = "../compat/people.rs"]
mod released;
