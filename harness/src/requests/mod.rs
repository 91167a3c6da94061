//! Calls that wait for a person's word: their cards, and the deciding of them.

mod consent;
mod deputies;
mod presses;
mod sending;
mod service;

pub use consent::Consent;
pub(crate) use consent::{RequestOutcome, ask_about_plan, ask_on_the_spot, outcome};
pub use deputies::DeputyError;
pub(crate) use presses::press;
pub use presses::{PressOutcome, PressRefusal};
pub(crate) use sending::send_cards;
pub use service::Requests;

#[path = "../compat/requests.rs"]
mod released;
