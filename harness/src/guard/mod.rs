//! The one road from a tool call to its running. The decision is made in `circlet_core::guard`; this module looks up
//! what that needs, and is the only maker of a [`Permit`].

mod judge;
pub(crate) mod lookup;
mod permit;

pub(crate) use judge::{Judged, judge};
pub use permit::{HeldCall, Permit, Verdict};

#[path = "../compat/guard.rs"]
mod released;
pub use released::*;
