//! Hands a person all that is stored of them, and erases it.

mod erasure;
mod export;
mod files;
mod service;

pub(crate) use erasure::erase;
pub(crate) use export::own_export;
pub use export::record_entry;
pub use service::Leaving;
