//! Files keep the labels of whoever wrote them, and pass them on to whoever reads them.

mod command;
pub(crate) mod drafts;
pub(crate) mod marking;
mod openings;
mod scans;
mod view;
mod vouching;

pub(crate) use command::CommandWatch;
pub(crate) use view::{FileView, stored_authorship};
pub use vouching::VouchError;
pub(crate) use vouching::vouch;
