//! Replaces this program with a newer one that the owner's key has signed, and takes that back. Nothing here runs unasked.

mod archive;
mod install;
mod rollback;

pub use archive::SignedRelease;
pub use install::install;
pub use rollback::{Rollback, StoreLoss};
pub use semver::Version;
