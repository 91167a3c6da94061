//! Makes people and the assistant take turns, as many chat templates demand.

use circlet_core::message::Message;
use std::borrow::Cow;

/// Stands first when the oldest message that is kept is the assistant's.
pub(crate) const OPENING: &str = "[The conversation began earlier.]";
/// Stands between a call's result and the next thing that a person said.
const NO_ANSWER: &str = "…";

/// A person speaks first, and each side's messages in a row become one.
pub(crate) fn alternating(messages: &[Message]) -> Vec<Cow<'_, Message>> {
    let mut turns: Vec<Cow<Message>> = Vec::with_capacity(messages.len());
    for message in messages {
        match (turns.last().map(AsRef::as_ref), message) {
            (Some(Message::User { .. }), Message::User { text, pictures }) => {
                if let Some(Message::User { text: all, pictures: shown }) = turns.last_mut().map(Cow::to_mut) {
                    all.extend(["\n\n", text]);
                    shown.extend(pictures.iter().cloned());
                }
                continue;
            }
            (Some(Message::Assistant { text, calls, .. }), Message::Assistant { .. }) if calls.is_empty() => {
                let mut joined = message.clone();
                *joined.text_mut() = format!("{text}\n\n{}", message.text()).trim_end().into();
                turns.pop();
                turns.push(Cow::Owned(joined));
                continue;
            }
            (None, Message::Assistant { .. }) => turns.push(Cow::Owned(Message::user(OPENING))),
            (Some(Message::Tool { .. }), Message::User { .. }) => turns.push(Cow::Owned(Message::assistant(NO_ANSWER))),
            _ => {}
        }
        turns.push(Cow::Borrowed(message));
    }
    turns
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::message::Call;
    use circlet_core::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn any_conversation_takes_turns_and_loses_no_word() {
        seeded(300, prop::collection::vec(0..3, 1..12), |kinds| {
            let step = |(at, kind): (usize, &i32)| match (format!("<{at}>"), kind) {
                (text, 0) => vec![Message::user(text)],
                (text, 1) => vec![Message::assistant(text)],
                (text, _) => vec![
                    Message::Assistant { text, calls: vec![Call::default()], opaque: None },
                    Message::Tool { call: String::new(), tool: String::new(), text: String::new(), failed: false },
                ],
            };
            let messages: Vec<_> = kinds.iter().enumerate().flat_map(step).collect();
            let turns = alternating(&messages);
            let spoken = turns.iter().filter(|turn| !turn.is_result() && turn.calls().is_empty());
            assert!(
                spoken
                    .zip([true, false].into_iter().cycle())
                    .all(|(turn, is_persons)| { matches!(**turn, Message::User { .. }) == is_persons })
            );
            let all: String = turns.iter().map(|turn| turn.text()).collect();
            assert!((0..kinds.len()).map(|at| all.find(&format!("<{at}>")).unwrap()).is_sorted());
        });
    }
}
