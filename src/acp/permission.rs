//! Puts the guard's questions to the editor.

use super::updates::{SessionView, diff_content, verbatim};
use crate::terminal::questions::{warning, what_always_covers};
use circlet_core::guard::{Facts, Subject};
use circlet_core::request::{RequestedCall, Ruling};
use circlet_core::{mask, text};
use circlet_harness::confirmer::{Confirmer, FileChange};
use serde_json::{Value, json};

/// Each choice's id is its kind.
const ONCE: &str = "allow_once";
const ALWAYS: &str = "allow_always";

impl SessionView {
    /// Any answer but one of the choices that were offered is a no.
    async fn ask(&self, call: Value, always: Option<String>) -> Ruling {
        let choices =
            [(ONCE, Some("Allow once".into())), (ALWAYS, always.clone()), ("reject_once", Some("Deny".into()))];
        let choice =
            |(kind, name): (&str, Option<String>)| Some(json!({"optionId": kind, "kind": kind, "name": name?}));
        let options: Vec<_> = choices.into_iter().filter_map(choice).collect();
        let params = json!({"sessionId": self.session, "toolCall": call, "options": options});
        let answer = self.editor.ask("session/request_permission", params).await;
        let outcome = &answer["outcome"];
        match outcome["optionId"].as_str().filter(|_| outcome["outcome"] == "selected") {
            Some(ONCE) => Ruling::Once,
            Some(ALWAYS) if always.is_some() => Ruling::Always,
            _ => Ruling::Deny,
        }
    }
}

#[async_trait::async_trait]
impl Confirmer for SessionView {
    async fn confirm(&self, question: &RequestedCall, call: &Facts, change: Option<FileChange>) -> Option<Ruling> {
        // An exception to an engagement's scope is typed host by host, and an editor may answer without a person.
        if call.scope().is_some_and(|finding| !finding.outside.is_empty()) {
            return None;
        }
        let exact = match (call.subject(), change) {
            (Subject::Write(path), Some(change)) => diff_content(path, &change),
            _ => verbatim(&question.exact_call()),
        };
        let content = warning(question).map(|warning| verbatim(&warning)).into_iter().chain([exact]).collect();
        let about = call.command().map(|line| line.text.clone()).or(call.target()).unwrap_or_default();
        let shown = self.open_call(call.tool(), &text::excerpt(&mask::single_words(&about), 200), "pending", content);
        let always = question.standing.as_ref().map(|scope| format!("Allow {}", what_always_covers(scope)));
        Some(self.ask(shown, always).await)
    }

    async fn confirm_plan(&self, steps: &str) -> Option<bool> {
        let shown = self.open_call("Run this plan", "", "pending", vec![verbatim(steps)]);
        let is_allowed = self.ask(shown, None).await == Ruling::Once;
        self.close_call(!is_allowed, Vec::new());
        Some(is_allowed)
    }
}
