//! Why a file could not be read. No variant quotes the file, so an error holds nobody's words.

use crate::limits;
use circlet_sandbox::helper::HelperError;
use serde::{Deserialize, Serialize};

pub(crate) type Result<T, E = ReadError> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum ReadError {
    #[error("it is not a text file, nor a document of a kind that can be read")]
    Unknown,
    #[error("it is an old Word, PowerPoint or Outlook file; saved as docx, pptx, eml or PDF it can be read")]
    Outdated,
    #[error("it is locked with a password; a copy without one can be read")]
    Locked,
    #[error("it is damaged or cut off")]
    Damaged,
    #[error("it unpacks to more than {} MiB", limits::INFLATED_BYTES >> 20)]
    TooInflated,
    #[error("it holds more than {} MiB of text", limits::TEXT_BYTES >> 20)]
    TooMuchText,
    #[error("it has more than {} pages", limits::PAGES)]
    TooManyPages,
    #[error("it has more than {} million filled cells", limits::CELLS / 1_000_000)]
    TooManyCells,
    #[error("it has more than {} million pixels", limits::PIXELS / 1_000_000)]
    TooManyPixels,
    #[error("it is longer than {} minutes", limits::SOUND_MINUTES)]
    TooLong,
    #[error("reading it takes more than {} s of work", limits::HELPER.cpu_seconds)]
    TooSlow,
    #[error("its reader crashed: it is damaged, or needs more than {} MiB", limits::HELPER.memory_bytes >> 20)]
    Crashed,
    #[error("reading it was stopped")]
    Stopped,
    #[error("no reader could be started: {0}")]
    NoHelper(String),
}

impl ReadError {
    /// Whether the same file might be read at another try.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Stopped | Self::NoHelper(_))
    }
}

impl From<HelperError> for ReadError {
    fn from(error: HelperError) -> Self {
        match error {
            HelperError::NotStarted(cause) => Self::NoHelper(cause),
            HelperError::OutOfTime => Self::TooSlow,
            HelperError::Died(_) | HelperError::Garbled => Self::Crashed,
            HelperError::TooMuchOutput => Self::TooMuchText,
            HelperError::Stopped => Self::Stopped,
        }
    }
}

/// For `map_err`: a library's own error may quote the file.
pub(crate) fn damaged<E>(_: E) -> ReadError {
    ReadError::Damaged
}
