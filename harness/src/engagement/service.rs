//! Begins and ends engagements, and keeps their logs.

use super::rules::Engagement;
use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::store::{self, Db};
use crate::{home, random};
use anyhow::{Context, Result, ensure};
use circlet_core::guard::{ScopeFinding, Standing};
use circlet_core::identity::Identity;
use circlet_core::mask;
use serde_json::{Value, json};
use std::sync::Arc;

const ACTIVE_KEY: &str = "engagement";

/// The name of an engagement's chain.
pub fn log_of(id: &str) -> String {
    format!("engagements/{id}/log.jsonl")
}

pub(crate) fn active(db: &Db) -> Result<Option<Engagement>> {
    Ok(store::meta::get::<Value>(db, ACTIVE_KEY)?.map(serde_json::from_value).transpose()?)
}

/// A command that ran though a target was out of scope is marked as an exception.
pub(crate) fn log_command(
    db: &Db,
    command: &str,
    finding: &ScopeFinding,
    action: &str,
    outcome: Option<Value>,
) -> Result<()> {
    let Some(engagement) = active(db)? else { return Ok(()) };
    let is_exception = finding.decision == Standing::Out && outcome.is_some();
    let heading = json!({
        "action": action,
        "command": mask::single_words(command),
        "decision": finding.decision,
        "targets": finding.targets,
        "exception": if is_exception { Some(true) } else { None },
    });
    audit::append(db, &log_of(&engagement.id), heading, outcome.unwrap_or_default())
}

/// The use cases on engagements.
pub struct Engagements {
    pub(crate) installation: Arc<Installation>,
}

impl Engagements {
    pub fn active(&self) -> Result<Option<Engagement>> {
        self.installation.store.read(active)
    }

    /// Logs the check that another agent's hook, such as Claude Code's, made of a command.
    pub fn log_check(&self, command: &str, finding: &ScopeFinding, action: &str) -> Result<()> {
        self.installation.store.write(|db| log_command(db, command, finding, action, None))?;
        self.installation.flush_logs()
    }

    /// Ends any active engagement and begins this one, under a newly made id.
    pub fn begin(&self, mut engagement: Engagement) -> Result<Engagement> {
        ensure!(!engagement.name.trim().is_empty(), "--name is empty");
        ensure!(
            !engagement.auth.trim().is_empty(),
            "--auth is empty: name the contract or ticket that authorises this work"
        );
        ensure!(!engagement.scope.is_empty(), "--scope is empty");
        ensure!(
            engagement.from.zip(engagement.until).is_none_or(|(from, until)| from < until),
            "--until is not after --from"
        );
        let slug: String =
            engagement.name.to_lowercase().chars().filter(char::is_ascii_alphanumeric).take(32).collect();
        engagement.id = format!("{}-{slug}-{}", self.installation.today(), random::hex(2));
        home::write_private(
            &self.installation.home.folder(&format!("engagements/{}", engagement.id))?.join("rules.json"),
            format!("{:#}\n", json!(engagement)),
        )?;
        self.end()?;
        self.installation.store.write(|db| {
            store::meta::set(db, ACTIVE_KEY, json!(engagement))?;
            audit::append(db, &log_of(&engagement.id), json!({"action": "began"}), json!(engagement))?;
            audit::record(
                db,
                AuditEvent::EngagementChanged,
                &Identity::Terminal,
                json!({"engagement": engagement.id, "active": true}),
            )
        })?;
        Ok(engagement)
    }

    pub fn end(&self) -> Result<Option<Engagement>> {
        self.installation.store.write(|db| {
            let Some(engagement) = active(db)? else { return Ok(None) };
            store::meta::clear(db, ACTIVE_KEY)?;
            audit::append(db, &log_of(&engagement.id), json!({"action": "ended"}), json!({}))?;
            audit::record(
                db,
                AuditEvent::EngagementChanged,
                &Identity::Terminal,
                json!({"engagement": engagement.id, "active": false}),
            )?;
            Ok(Some(engagement))
        })
    }

    /// Verifies the log of every engagement that the store knows of, and returns each one's name and length.
    pub fn verify(&self) -> Result<Vec<(String, i64)>> {
        self.installation.flush_logs()?;
        let mut verified = Vec::new();
        let logs = self.installation.store.read(store::chains::names)?;
        for log in logs.into_iter().filter(|log| log.starts_with("engagements/")) {
            let count = self.installation.chain(&log).verify().with_context(|| format!("{log} does not verify"))?;
            verified.push((log, count));
        }
        Ok(verified)
    }
}
