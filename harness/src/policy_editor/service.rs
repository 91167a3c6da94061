//! Drafts, saves and restores the overlay.

use super::keys::RowKey;
use super::overlay;
use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::policy_file::{self, ToolCheck};
use crate::store::Wake;
use crate::{disk, home};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::person::Person;
use circlet_core::policy::Policy;
use circlet_core::text;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;

#[derive(Debug, thiserror::Error)]
pub enum PolicyEditError {
    #[error("only an owner may do this")]
    NotAnOwner,
    #[error("policy.toml has changed since the form was opened")]
    ChangedSince,
    #[error("there is no earlier version")]
    NoEarlierVersion,
    #[error("{0:#}")]
    Invalid(anyhow::Error),
    /// Not a refusal: the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}

/// What an owner has typed into the form of one row.
pub struct RowEdit {
    pub circle: Circle,
    /// A limit that is left empty goes back to the built-in one.
    pub typed: Vec<(RowKey, String)>,
    /// The [`PolicyEditor::version`] that the form was made from.
    pub version: String,
}

pub struct KeyChange {
    pub key: RowKey,
    pub was: String,
    pub now: String,
}

/// A valid policy that is not saved yet.
pub struct PolicyDraft {
    pub policy: Policy,
    pub changes: Vec<KeyChange>,
    text: String,
}

pub struct PolicyEditor {
    installation: Arc<Installation>,
    could_be_tool: ToolCheck,
    /// Or two owners' saves could pass the same check of the version.
    writing: Mutex<()>,
}

impl PolicyEditor {
    pub(crate) fn new(installation: Arc<Installation>, could_be_tool: ToolCheck) -> Self {
        Self { installation, could_be_tool, writing: Mutex::default() }
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        match std::fs::read(self.installation.home.policy()) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
            read => Ok(read?),
        }
    }

    /// Changes whenever the file does.
    pub fn version(&self) -> Result<String> {
        self.bytes().map(text::sha256)
    }

    pub fn has_earlier_version(&self) -> bool {
        self.installation.home.previous_policy().exists()
    }

    fn ensure_unchanged(&self, version: &str) -> Result<(), PolicyEditError> {
        if self.version()? == version { Ok(()) } else { Err(PolicyEditError::ChangedSince) }
    }

    fn parse(&self, text: &str) -> Result<Policy, PolicyEditError> {
        policy_file::parse(text, Path::new("policy.toml"), &self.installation.config, self.could_be_tool)
            .map_err(PolicyEditError::Invalid)
    }

    /// A key whose value stays is not written, so that it goes on following the built-in policy.
    pub fn draft(&self, RowEdit { circle, typed, version }: &RowEdit) -> Result<PolicyDraft, PolicyEditError> {
        self.ensure_unchanged(version)?;
        let mut text = disk::read_optional(&self.installation.home.policy())?.unwrap_or_default();
        let before = self.parse(&text)?;
        for (key, typed) in typed {
            let value = key.read(typed);
            if value != key.value_in(before.row(*circle)) {
                text = overlay::set(&text, *circle, key.word(), value.as_ref()).map_err(PolicyEditError::Invalid)?;
            }
        }
        let policy = self.parse(&text)?;
        let compare = |&key: &RowKey| KeyChange {
            key,
            was: key.text_in(before.row(*circle)),
            now: key.text_in(policy.row(*circle)),
        };
        let changes = RowKey::ALL.iter().map(compare).filter(|change| change.was != change.now).collect();
        Ok(PolicyDraft { policy, changes, text })
    }

    pub fn save(&self, by: &Person, edit: &RowEdit) -> Result<(), PolicyEditError> {
        let _alone = self.writing.lock();
        let PolicyDraft { changes, text, .. } = self.draft(edit)?;
        if changes.is_empty() {
            return Ok(());
        }
        let keys: Vec<_> = changes.iter().map(|change| change.key).collect();
        self.replace(by, &text, json!({"row": edit.circle.name(), "keys": keys}))
    }

    /// Swaps the file with its earlier version, so that this too can be taken back.
    pub fn restore(&self, by: &Person, version: &str) -> Result<(), PolicyEditError> {
        let _alone = self.writing.lock();
        self.ensure_unchanged(version)?;
        let earlier = disk::read_optional(&self.installation.home.previous_policy())?;
        let earlier = earlier.ok_or(PolicyEditError::NoEarlierVersion)?;
        self.parse(&earlier)?;
        self.replace(by, &earlier, json!({"restored": true}))
    }

    fn replace(&self, by: &Person, text: &str, details: Value) -> Result<(), PolicyEditError> {
        if !by.is_owner() {
            return Err(PolicyEditError::NotAnOwner);
        }
        let Installation { home, store, .. } = &*self.installation;
        // It is logged first, so that no change is missing from the log.
        store.write(|db| audit::record(db, AuditEvent::PolicyChanged, &by.identity, details))?;
        let outgoing = self.bytes()?;
        // The owner may have made it a link to a file that they keep elsewhere.
        home::write_private(&home.policy().canonicalize().unwrap_or_else(|_| home.policy()), text)?;
        home::write_private(&home.previous_policy(), outgoing)?;
        store.wake(Wake::Everything);
        Ok(())
    }
}
