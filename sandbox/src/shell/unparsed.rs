//! The limits on a command, and the reasons for which one is not parsed.

use serde::{Deserialize, Serialize};

pub const MAX_BYTES: usize = 64 * 1024;
/// How deeply brackets, substitutions, blocks and shells within shells may nest.
pub const MAX_DEPTH: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Unparsed {
    #[error("the command is longer than 64 KiB")]
    TooLong,
    #[error("the command is nested more than {MAX_DEPTH} deep, or is too intricate to read")]
    TooDeep,
    #[error("the command is not valid shell: {0}")]
    Syntax(String),
    /// The helper process that reads intricate commands failed, through no fault of the command.
    #[error("the command could not be checked: {0}")]
    HelperFailed(String),
}
