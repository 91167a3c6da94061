//! Why a record could not be forgotten or published.

use circlet_core::circle::Circle;
use circlet_core::ids::RecordId;

pub(super) const MAX_NOTICE_BYTES: usize = 32_000;

#[derive(Debug, thiserror::Error)]
pub enum RecallError {
    /// Also for one that is not this person's to forget.
    #[error("there is no record {0}")]
    NoSuchRecord(RecordId),
    #[error("a notice is 1 to {MAX_NOTICE_BYTES} bytes")]
    BadLength,
    /// Also for one that may not be seen, or that has been replaced already.
    #[error("#{0} is no published fact")]
    NoSuchFact(RecordId),
    #[error("the {0} circle may not publish")]
    MayNotPublish(Circle),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}
