//! An owner's changes to one circle's row, made in `policy.toml` without disturbing the rest of it.

mod keys;
mod overlay;
mod service;

pub use keys::RowKey;
pub use service::{KeyChange, PolicyDraft, PolicyEditError, PolicyEditor, RowEdit};
