//! Why a list could not be found, made or changed.

use circlet_core::ids::{EntryId, ListId};
use circlet_core::list::{BadText, MAX_ENTRIES, MAX_LISTS};

#[derive(Debug, thiserror::Error)]
pub enum ListError {
    /// Also for one that may not be seen from here.
    #[error("there is no list {0:?}")]
    NoSuchList(String),
    #[error("several lists are called {0:?}: ask which is meant, and name it by its id, one of {1}")]
    Ambiguous(String, String),
    #[error("there is a list of that name already: #{0}")]
    NameTaken(ListId),
    #[error("that list has no entry {0}")]
    NoSuchEntry(EntryId),
    #[error("that list belongs to another chat, and only its own people change it")]
    NotTheirs,
    #[error("that is not open to your circle")]
    NotForTheirCircle,
    #[error("your membership of its group cannot be checked just now")]
    CouldNotCheck,
    #[error("only whoever made it, or an owner, may do this")]
    NotItsCreator,
    #[error("that is a poll: people answer it with its buttons")]
    IsAPoll,
    #[error("that is no open poll")]
    NoOpenPoll,
    #[error("a list holds {MAX_ENTRIES} entries: /lists clear NAME removes the ticked ones")]
    Full,
    #[error("one person has at most {MAX_LISTS} lists and open polls: /lists delete NAME removes one")]
    TooMany,
    #[error(transparent)]
    BadText(#[from] BadText),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}
