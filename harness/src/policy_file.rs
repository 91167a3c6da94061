//! Reads `policy.toml`, and follows its edits.

use crate::clock::Clock;
use crate::config::Config;
use crate::disk;
use anyhow::{Context, Result, bail};
use circlet_core::circle::Circle;
use circlet_core::policy::Policy;
use circlet_core::time::Moment;
use parking_lot::{Mutex, MutexGuard};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Whether a name or a pattern in a row could mean a tool.
pub type ToolCheck = fn(&str) -> bool;

/// The built-in table under the overlay at `path`, if there is one.
pub fn load(path: &Path, config: &Config, could_be_tool: ToolCheck) -> Result<Policy> {
    parse(&disk::read_optional(path)?.unwrap_or_default(), path, config, could_be_tool)
}

/// As [`load`], for a text that is meant for `path`.
pub(crate) fn parse(overlay: &str, path: &Path, config: &Config, could_be_tool: ToolCheck) -> Result<Policy> {
    let policy = Policy::overlaid(disk::parse_toml(overlay, path)?, path)?;
    policy
        .check()
        .and_then(|()| check_names(&policy, config, could_be_tool))
        .with_context(|| path.display().to_string())?;
    Ok(policy)
}

/// Every model and tool that the policy names must exist, or a typo would silently grant or withhold it.
fn check_names(policy: &Policy, config: &Config, could_be_tool: ToolCheck) -> Result<()> {
    for circle in Circle::ALL {
        let row = policy.row(circle);
        config.check_model_name(&format!("circle.{circle}.model"), row.model.as_deref())?;
        for (key, names) in [("tools", &row.tools), ("except", &row.except)] {
            if let Some(unknown) = names.iter().find(|name| !could_be_tool(name)) {
                bail!("circle.{circle}.{key} has {unknown:?}, which is no tool");
            }
        }
    }
    if let Some(unknown) = policy.approvals.two_owners.tools.iter().find(|name| !could_be_tool(name)) {
        bail!("approvals.two_owners.tools has {unknown:?}, which is no tool");
    }
    Ok(())
}

/// The policy in force: follows valid edits of the overlay, and keeps the last good table through invalid ones.
pub struct LivePolicy {
    could_be_tool: ToolCheck,
    path: PathBuf,
    state: Mutex<State>,
}

struct State {
    /// Of the file, when it was last read.
    version: Option<FileVersion>,
    in_force: Arc<Policy>,
    in_force_since: Moment,
    error: Option<String>,
}

impl State {
    fn new(version: Option<FileVersion>, policy: Policy) -> Self {
        Self { version, in_force: Arc::new(policy), in_force_since: Clock::default().now(), error: None }
    }
}

/// Why the file is not the policy in force.
pub struct PolicyFault {
    pub error: String,
    /// When the one that is in force was read.
    pub in_force_since: Moment,
}

#[derive(PartialEq)]
struct FileVersion {
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let file = std::fs::metadata(path).ok()?;
        Some(Self { inode: file.ino(), length: file.len(), changed: (file.ctime(), file.ctime_nsec()) })
    }
}

impl LivePolicy {
    pub fn open(path: PathBuf, config: &Config, could_be_tool: ToolCheck) -> Result<Self> {
        let state = Mutex::new(State::new(FileVersion::of(&path), load(&path, config, could_be_tool)?));
        Ok(Self { could_be_tool, path, state })
    }

    /// The built-in table, which is swapped for the overlay on first use if that is valid.
    pub fn open_unchecked(path: PathBuf, could_be_tool: ToolCheck) -> Result<Self> {
        let state = Mutex::new(State::new(None, Policy::overlaid(toml::Table::new(), &path)?));
        Ok(Self { could_be_tool, path, state })
    }

    pub fn current(&self, config: &Config) -> Arc<Policy> {
        self.followed(config).in_force.clone()
    }

    pub(crate) fn fault(&self, config: &Config) -> Option<PolicyFault> {
        let state = self.followed(config);
        state.error.clone().map(|error| PolicyFault { error, in_force_since: state.in_force_since })
    }

    fn followed(&self, config: &Config) -> MutexGuard<'_, State> {
        let version = FileVersion::of(&self.path);
        let mut state = self.state.lock();
        if state.version != version {
            match load(&self.path, config, self.could_be_tool) {
                Ok(policy) => {
                    tracing::info!("the policy has changed");
                    *state = State::new(version, policy);
                }
                Err(error) => {
                    tracing::warn!("keeping the previous policy: {error:#}");
                    (state.version, state.error) = (version, Some(format!("{error:#}")));
                }
            }
        }
        state
    }
}
