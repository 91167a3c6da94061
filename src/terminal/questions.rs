//! The words around a question of the guard's, in the terminal and in an editor.

use circlet_core::grant::{GrantScope, GrantTarget};
use circlet_core::phrases::{self, Language};
use circlet_core::request::RequestedCall;
use circlet_core::rule::Rule;
use circlet_core::text;

/// Why it asks, unless that is only the mode.
pub fn warning(question: &RequestedCall) -> Option<String> {
    let lowered =
        question.labels.lowered_by().map(|what| format!(" (influence lowered by {what})")).unwrap_or_default();
    let outside = question.release.as_ref().map(|release| &release.readers).or(question.leaves_to.as_ref());
    let readers = outside.map(|readers| format!("; it will be read by {readers}")).unwrap_or_default();
    let why = phrases::explain(question.rule, Language::English);
    (question.rule != Rule::Mode).then(|| text::reveal(&format!("{why}{lowered}{readers}")))
}

pub fn what_always_covers(scope: &GrantScope) -> String {
    match scope.target {
        GrantTarget::Project(_) => "all edits in this session".into(),
        GrantTarget::Command { .. } => "always for this command, in this session".into(),
        _ => text::reveal(&format!("always {}", scope.describe(Language::English))),
    }
}
