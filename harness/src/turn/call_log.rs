//! What is logged of a call: the verdict before it runs, and how it ended.

use super::active::ActiveTurn;
use crate::audit::{self, AuditEvent, CHAIN};
use crate::store::{self, Db};
use crate::tools::ToolOutput;
use anyhow::Result;
use circlet_core::message::Call;
use circlet_core::rule::{Decision, Rule};
use circlet_core::{mask, text};
use serde_json::{Value, json};
use std::time::Instant;

/// For logs and progress lines: what a call is about, without anybody's words.
pub(crate) fn summary(call: &Call) -> String {
    let args = call.object();
    let names = ["command", "path", "url", "to", "circle", "id", "name", "action"];
    let about = names.iter().find_map(|name| args.get(name));
    let about = about.map(|about| about.as_str().map_or_else(|| about.to_string(), String::from));
    text::excerpt(&mask::secrets(&about.unwrap_or_default()), 200)
}

/// How a call ended, before any plugin had a say in its result.
pub(super) struct CallEnd {
    /// Its entry in the turn's route.
    entry: i64,
    pub exit_code: i32,
    millis: i64,
    digest: String,
}

impl CallEnd {
    pub fn new(entry: i64, began: Instant, output: &ToolOutput) -> Self {
        let millis = began.elapsed().as_millis() as i64;
        Self { entry, exit_code: output.exit_code, millis, digest: text::sha256(&output.text) }
    }

    pub fn details(&self) -> Value {
        json!({"exit_code": self.exit_code, "millis": self.millis, "output_sha256": self.digest})
    }
}

impl ActiveTurn {
    /// Returns the id of the entry in the turn's route.
    pub(super) fn log_verdict(&self, db: &Db, call: &Call, decision: Decision, rule: Rule) -> Result<i64> {
        let labels = &self.context.labels;
        let tool = text::excerpt(&mask::secrets(&call.tool), 64);
        let summary = summary(call);
        let event = match decision {
            Decision::Allow => AuditEvent::TrustAllowed,
            Decision::Ask => AuditEvent::TrustAsked,
            Decision::Deny => AuditEvent::TrustDenied,
        };
        let details = json!({
            "turn": self.id,
            "room": self.context.room.address,
            "circle": labels.circle(),
            "influence": labels.influence(),
            "tool": tool,
            "about": summary,
            "rule": rule,
        });
        audit::record(db, event, &self.context.person.identity, details)?;
        store::turns::add_call(db, self.id, &tool, &summary, decision, rule)
    }

    pub(super) fn log_end(&self, db: &Db, call: &Call, end: &CallEnd) -> Result<()> {
        store::turns::note_call_ended(db, end.entry, end.exit_code, end.millis)?;
        let heading = json!({
            "event": AuditEvent::CallExecuted,
            "identity": self.context.person.identity,
            "turn": self.id,
            "tool": call.tool,
        });
        audit::append(db, CHAIN, heading, end.details())
    }
}
