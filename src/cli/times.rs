//! Times as people give them in flags, and as tables show them.

use anyhow::{Context, Result};
use circlet_core::time::Moment;
use circlet_harness::engine::Engine;

/// An optional time or span from now, such as `2027-03-01` or `7d`.
pub fn moment_ahead(engine: &Engine, flag: &str, text: Option<&str>) -> Result<Option<Moment>> {
    let Some(text) = text else { return Ok(None) };
    let moment = Moment::parse_ahead(text, engine.clock.now(), engine.config.timezone).context(flag.to_owned())?;
    Ok(Some(moment))
}

pub fn shown(engine: &Engine, moment: impl Into<Option<Moment>>) -> String {
    moment.into().map(|moment| moment.to_minute(engine.config.timezone)).unwrap_or_default()
}
