//! The audit log's events. They hold no message text, and of a call's arguments only a short masked excerpt.

use crate::store::{self, Db, Wake};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::words;
use serde_json::{Value, json};

#[path = "compat/audit.rs"]
mod released;
pub use released::*;

pub const CHAIN: &str = "audit.jsonl";

words! {
    pub enum AuditEvent {
        TrustAllowed = "TrustAllowed",
        TrustAsked = "TrustAsked",
        TrustDenied = "TrustDenied",
        CallExecuted = "CallExecuted",
        ApprovalDecided = "ApprovalDecided",
        PressRefused = "PressRefused",
        TrustChanged = "TrustChanged",
        PolicyChanged = "PolicyChanged",
        GroupChanged = "GroupChanged",
        ListRemoved = "ListRemoved",
        PassIssued = "PassIssued",
        PassRevoked = "PassRevoked",
        SignedIn = "SignedIn",
        DepthChosen = "DepthChosen",
        CleanRetry = "CleanRetry",
        DraftShared = "DraftShared",
        GrantGiven = "GrantGiven",
        GrantRevoked = "GrantRevoked",
        DeputyChanged = "DeputyChanged",
        Linked = "Linked",
        Unlinked = "Unlinked",
        NameReused = "NameReused",
        PersonErased = "PersonErased",
        TurnUndone = "TurnUndone",
        GivenUp = "GivenUp",
        Expired = "Expired",
        JobEnded = "JobEnded",
        Forgotten = "Forgotten",
        Published = "Published",
        Vouched = "Vouched",
        ToolsAccepted = "ToolsAccepted",
        LoggedIn = "LoggedIn",
        LoggedOut = "LoggedOut",
        PluginChanged = "PluginChanged",
        SkillChanged = "SkillChanged",
        PlanProposed = "PlanProposed",
        PlanEnded = "PlanEnded",
        WebhookReceived = "WebhookReceived",
        NodeChanged = "NodeChanged",
        JobRestored = "JobRestored",
        KeysAccepted = "KeysAccepted",
        EngagementChanged = "EngagementChanged",
    }
}

/// Adds an event to the audit log. `identity` is who caused it, or on whose behalf it happened.
pub(crate) fn record(db: &Db, event: AuditEvent, identity: &Identity, details: Value) -> Result<()> {
    append(db, CHAIN, json!({"event": event, "identity": identity}), details)
}

pub(crate) fn append(db: &Db, chain: &str, heading: Value, details: Value) -> Result<()> {
    let mut entry = serde_json::Map::from_iter([("time".into(), json!(db.now))]);
    for part in [heading, details] {
        if let Value::Object(fields) = part {
            entry.extend(fields.into_iter().filter(|(_, value)| !value.is_null()));
        }
    }
    // Every turn logs its depth. To save disk syncs, that entry is written with the next other one, or within a minute.
    let can_wait = entry.get("event").is_some_and(|event| event == AuditEvent::DepthChosen.word());
    if !can_wait {
        db.wake(Wake::Chains);
    }
    store::chains::add(db, chain, &entry.into())
}

/// What an entry says beyond its number, time, event and identity, on one line.
pub fn details(entry: &Value) -> String {
    let is_detail = |name: &str| !["seq", "time", "event", "identity", "hash", "output_sha256"].contains(&name);
    let details = entry.as_object().into_iter().flatten().filter(|(name, value)| is_detail(name) && *value != "");
    let describe = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name} {text}"),
        other => format!("{name} {other}"),
    };
    details.map(describe).collect::<Vec<_>>().join(", ")
}
