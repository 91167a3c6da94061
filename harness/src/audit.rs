//! The audit log's events. They hold no message text, and of a call's arguments only a short masked excerpt.

use crate::Identity;
use crate::store::{Db, Wake};
use anyhow::Result;
use serde_json::{Value, json};

pub const CHAIN: &str = "audit.jsonl";

words! {
    pub enum Event {
        TrustAllowed = "TrustAllowed",
        TrustAsked = "TrustAsked",
        TrustDenied = "TrustDenied",
        CallExecuted = "CallExecuted",
        ApprovalDecided = "ApprovalDecided",
        PressRefused = "PressRefused",
        TrustChanged = "TrustChanged",
        PassIssued = "PassIssued",
        PassRevoked = "PassRevoked",
        SignedIn = "SignedIn",
        DepthChosen = "DepthChosen",
        TurnUndone = "TurnUndone",
        JobEnded = "JobEnded",
        Forgotten = "Forgotten",
        Published = "Published",
        PluginChanged = "PluginChanged",
        SkillChanged = "SkillChanged",
        EngagementChanged = "EngagementChanged",
    }
}

impl Db<'_> {
    /// `identity` is who did it, or for whom.
    pub(crate) fn audit(&self, event: Event, identity: &Identity, details: Value) -> Result<()> {
        self.log(CHAIN, json!({"event": event, "identity": identity}), details)
    }

    pub(crate) fn log(&self, chain: &str, heading: Value, details: Value) -> Result<()> {
        let mut entry = serde_json::Map::from_iter([("time".into(), json!(self.now))]);
        for part in [heading, details] {
            if let Value::Object(fields) = part {
                entry.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
            }
        }
        // Every turn has one of these, so they wait for the next other entry, or the next minute, to share its syncs.
        if entry.get("event").is_none_or(|event| event != Event::DepthChosen.word()) {
            self.wake(Wake::Chains);
        }
        self.add_to_chain(chain, &entry.into())
    }
}

/// What an entry says beyond its number, time, event and identity, on one line.
pub fn details(entry: &Value) -> String {
    let is_detail = |name: &str| !["seq", "time", "event", "identity", "hash", "output_sha256"].contains(&name);
    let details = entry.as_object().into_iter().flatten().filter(|(name, value)| is_detail(name) && *value != "");
    details
        .map(|(name, value)| format!("{name} {}", value.as_str().map_or_else(|| value.to_string(), String::from)))
        .collect::<Vec<_>>()
        .join(", ")
}
