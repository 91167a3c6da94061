//! Makes a turn's answer of what the model said, when that was stopped short or spread over several messages.

use super::active::ActiveTurn;
use circlet_core::checkpoint::{Correction, TurnPurpose};
use circlet_core::message::{Answer, Message, Withheld};
use circlet_core::phrases::Phrase;

/// Shorter words beside a call only announce it.
const SHORTEST_ANSWER: usize = 80;

/// Why the model did not get to the end.
pub(super) fn shortfall(answer: &Answer) -> Option<Phrase> {
    match answer.withheld {
        Some(Withheld::ByModel) => Some(Phrase::ModelDeclined),
        Some(Withheld::ByFilter) => Some(Phrase::AnswerFiltered),
        None => answer.is_cut.then_some(Phrase::AnswerCut),
    }
}

impl ActiveTurn {
    /// A model may answer in the message that makes a call, and then have little or nothing to add.
    pub(super) fn with_earlier_words(&self, last: String) -> String {
        let purpose = &self.checkpoint.purpose;
        let is_chat = matches!(purpose, TurnPurpose::Chat);
        let is_last_resort = is_chat && self.checkpoint.corrections.contains(&Correction::Empty);
        let steps = self.prompt.conversation().steps.chunk_by(|_, next| next.is_result());
        let beside_calls = steps.filter(|step| step.len() > 1 && !step[0].text().is_empty());
        let is_answer = |step: &&[Message]| {
            let said = step[0].text();
            // Words beside a call that failed may claim that it worked.
            let has_worked = !step.iter().any(|result| matches!(result, Message::Tool { failed: true, .. }));
            let outweighs = said.chars().count() >= SHORTEST_ANSWER && said.len() > last.len() * 2;
            // A terminal has shown them already.
            let is_missed = last.is_empty() || self.context.session.is_none();
            has_worked && outweighs && is_missed || last.is_empty() && is_last_resort
        };
        let mut parts: Vec<_> = beside_calls.filter(is_answer).map(|step| step[0].text()).collect();
        if parts.is_empty() || purpose.is_draft() || last.contains(super::pieces::NOTHING) && !is_chat {
            return last;
        }
        parts.extend(Some(last.as_str()).filter(|last| !last.is_empty()));
        parts.dedup();
        parts.join("\n\n")
    }
}
