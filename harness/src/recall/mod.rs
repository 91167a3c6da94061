//! Search over records, and the keeping of what it is derived from. The store decides; the index only proposes.

mod documents;
mod error;
mod evaluation;
mod forgetting;
pub mod import;
mod import_documents;
mod import_telegram;
mod importing;
mod learner;
mod library;
mod meaning;
mod notes;
mod notices;
mod search;
pub(crate) mod shelves;
#[cfg(test)]
mod tests;

pub(crate) use documents::{Documents, Extract, Reading};
pub use error::RecallError;
pub use evaluation::Evaluation;
pub(crate) use forgetting::{erase, forget};
pub use importing::ImportUnderWay;
pub use learner::{Learner, Training};
pub(crate) use library::{Library, LibrarySearch};
pub(crate) use notes::{NOTES_AT_HAND, Saved, fitting_notes, save_note};
pub(crate) use notices::{announce, notices, publish, published_fact, replace_fact};
pub use search::{Recall, Search};

#[path = "../compat/recall.rs"]
mod released;
