//! Which of a room's waiting inputs make its next turn. It does no I/O.

use crate::store::inbox::QueuedInput;
use circlet_core::identity::Identity;
use circlet_core::input::Input;
use circlet_core::time::{MINUTE, Moment};
use std::time::Duration;

/// How long the rest of an album or of a split paste is waited for.
const CONTINUATION: Duration = Duration::from_millis(900);

#[derive(Debug, PartialEq)]
pub(super) enum NextBatch {
    /// Indexes into the waiting inputs.
    Take(Vec<usize>),
    Wait(Duration),
}

fn may_continue(item: &QueuedInput) -> bool {
    item.input.said().is_some_and(|said| said.may_continue)
}

/// Makes requests of an album's earlier parts when a later part is one. An album of documents has its caption on the
/// last part, so only that one names the bot.
pub(super) fn join_albums(waiting: &mut [QueuedInput]) {
    for at in (1..waiting.len()).rev() {
        let [item, next] = &mut waiting[at - 1..=at] else { continue };
        let is_together = item.identity == next.identity && next.received.since(item.received) <= CONTINUATION;
        if let (Input::Chatter(said), Input::Request(_)) = (&item.input, &next.input)
            && is_together
            && may_continue(item)
            && may_continue(next)
        {
            item.input = Input::Request(said.clone());
        }
    }
}

fn is_chatter(item: &QueuedInput) -> bool {
    matches!(item.input, Input::Chatter(_))
}

/// Whether it is a request that may share a turn with others. One whose caller waits for its own answer may not, nor
/// may a webhook's.
fn is_batchable(item: &QueuedInput) -> bool {
    matches!(&item.input, Input::Request(said) if !said.is_awaited && said.webhook.is_none())
}

/// `waiting` is not empty. `gather` says how long a person must be silent before their batch closes.
pub(super) fn next_batch(waiting: &[QueuedInput], gather: impl Fn(&Identity) -> Duration, now: Moment) -> NextBatch {
    if is_chatter(&waiting[0]) {
        chatter_batch(waiting, now)
    } else if is_batchable(&waiting[0]) {
        request_batch(waiting, gather, now)
    } else {
        NextBatch::Take(vec![0])
    }
}

/// The chatter at the front of the queue.
fn chatter_batch(waiting: &[QueuedInput], now: Moment) -> NextBatch {
    let first = &waiting[0];
    let count = waiting.iter().take_while(|item| is_chatter(item)).count();
    // The rest of an album may yet name the bot. It is waited for, unless that would hold up more than chatter.
    let deadline = first.received + CONTINUATION;
    if may_continue(first) && count == waiting.len() && (first.received..deadline).contains(&now) {
        return NextBatch::Wait(deadline.since(now));
    }
    NextBatch::Take((0..count).collect())
}

/// The requests of the first person whose batch has closed: they fell silent, or began it a minute ago.
fn request_batch(waiting: &[QueuedInput], gather: impl Fn(&Identity) -> Duration, now: Moment) -> NextBatch {
    // A command such as /new closes every batch before it.
    let command_at = waiting.iter().position(|item| matches!(item.input, Input::Command(_)));
    let candidates = &waiting[..command_at.unwrap_or(waiting.len())];
    let mut shortest_wait = Duration::MAX;
    for request in candidates.iter().filter(|item| is_batchable(item)) {
        let batch = batch_of(&request.identity, candidates);
        let (first, last) = (&candidates[batch[0]], &candidates[batch[batch.len() - 1]]);
        let mut silence = gather(&request.identity);
        if may_continue(last) {
            silence = silence.max(CONTINUATION);
        }
        let closes = (last.received + silence).min(first.received + MINUTE);
        let clock_was_set_back = last.received > now + CONTINUATION;
        if closes <= now || clock_was_set_back || command_at.is_some() {
            return NextBatch::Take(batch);
        }
        shortest_wait = shortest_wait.min(closes.since(now));
    }
    NextBatch::Wait(shortest_wait)
}

/// The indexes of a person's batchable requests, and of the chatter that continues them: in a group, only the first
/// part of an album or a paste names the bot.
fn batch_of(person: &Identity, candidates: &[QueuedInput]) -> Vec<usize> {
    let mut batch = Vec::new();
    let mut expects_more = false;
    for (at, item) in candidates.iter().enumerate() {
        if item.identity == *person && (is_batchable(item) || (expects_more && is_chatter(item))) {
            expects_more = may_continue(item);
            batch.push(at);
        }
    }
    batch
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::chat_command::ChatCommand;
    use circlet_core::ids::InputId;
    use circlet_core::input::Said;

    /// Each input is who sent it, when, and its text: with "…" it may continue, and with "-" it is chatter.
    /// Person 4 is gathered for a second.
    fn plan(inputs: &[(i64, i64, &str)], now: i64) -> NextBatch {
        let waiting = |&(person, received, text): &(i64, i64, &str)| {
            let said = Said { may_continue: text.contains('…'), ..Said::text(text) };
            let input = ChatCommand::parse(text).map(Input::Command).unwrap_or(if text.contains('-') {
                Input::Chatter(said)
            } else {
                Input::Request(said)
            });
            QueuedInput { id: InputId(0), identity: Identity::chat("tg", person), received: Moment(received), input }
        };
        let gather = |person: &Identity| Duration::from_secs((*person == Identity::chat("tg", 4)).into());
        let mut waiting: Vec<_> = inputs.iter().map(waiting).collect();
        join_albums(&mut waiting);
        next_batch(&waiting, gather, Moment(now))
    }

    #[test]
    fn a_batch_is_one_persons_and_closes_when_they_fall_quiet() {
        let wait = |millis| NextBatch::Wait(Duration::from_millis(millis));
        for (inputs, now, expected) in [
            (&[(1, 0, "a"), (2, 0, "b"), (1, 0, "c")][..], 0, NextBatch::Take(vec![0, 2])),
            (&[(4, 0, "a"), (4, 500, "b")], 1000, wait(500)),
            (&[(4, 0, "a"), (1, 10, "b")], 10, NextBatch::Take(vec![1])),
            (&[(4, 0, "a"), (4, 59_900, "b")], 60_000, NextBatch::Take(vec![0, 1])),
            (&[(1, 0, "…")], 100, wait(800)),
            (&[(1, 0, "-…")], 100, wait(800)),
            (&[(1, 0, "-…"), (2, 10, "a")], 100, NextBatch::Take(vec![0])),
            (&[(1, 0, "-…"), (1, 10, "-…"), (1, 20, "…")], 1000, NextBatch::Take(vec![0, 1, 2])),
            (&[(1, 0, "…"), (1, 50, "-"), (1, 60, "-")], 100, NextBatch::Take(vec![0, 1])),
            (&[(4, 0, "a"), (4, 0, "/new"), (4, 0, "b")], 0, NextBatch::Take(vec![0])),
            (&[(4, 9_000_000, "a")], 0, NextBatch::Take(vec![0])),
        ] {
            assert_eq!(plan(inputs, now), expected, "{inputs:?}");
        }
    }
}
