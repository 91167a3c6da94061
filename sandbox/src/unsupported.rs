//! Stands in for `linux.rs` on systems that have no sandbox.

use crate::carve::Grant;
use crate::rights::{Rights, Support};
use anyhow::{Result, bail};
use tokio::process::Command;

pub fn support() -> Support {
    Support::None
}

pub fn restrict(_: &mut Command, _: &[Grant], _: &Rights) -> Result<()> {
    bail!("there is no sandbox on this system")
}

/// Does nothing: a helper process has only its resource limits here.
pub fn restrict_this_process() -> Result<()> {
    Ok(())
}
