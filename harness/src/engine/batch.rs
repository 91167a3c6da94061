//! Which of a room's waiting inputs make its next turn. It does no I/O.

use crate::Identity;
use crate::input::Input;
use crate::store::Waiting;
use crate::time::{MINUTE, Moment};
use std::time::Duration;

/// How long the rest of an album or of a split paste is waited for.
const CONTINUATION: Duration = Duration::from_millis(900);

#[derive(Debug, PartialEq)]
pub(super) enum Plan {
    Take(Vec<usize>),
    Wait(Duration),
}

fn may_continue(item: &Waiting) -> bool {
    item.input.said().is_some_and(|said| said.may_continue)
}

/// An album of documents has its caption on the last one, so only that one names the bot.
pub(super) fn join_albums(waiting: &mut [Waiting]) {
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

/// `waiting` is not empty. `gather` is the quiet time that closes a person's batch.
pub(super) fn next_batch(waiting: &[Waiting], gather: impl Fn(&Identity) -> Duration, now: Moment) -> Plan {
    let is_chatter = |item: &Waiting| matches!(item.input, Input::Chatter(_));
    let gathers = |item: &Waiting| matches!(&item.input, Input::Request(said) if !said.is_awaited);
    if is_chatter(&waiting[0]) {
        // The rest of an album may yet name the bot, but nothing else waits for that.
        let open_until = waiting[0].received + CONTINUATION;
        let is_open = (waiting[0].received..open_until).contains(&now);
        if is_open && waiting.iter().all(is_chatter) && may_continue(&waiting[0]) {
            return Plan::Wait(open_until.since(now));
        }
        return Plan::Take((0..waiting.iter().take_while(|item| is_chatter(item)).count()).collect());
    }
    if !gathers(&waiting[0]) {
        return Plan::Take(vec![0]);
    }
    // Nothing is gathered from beyond a command such as /new.
    let open = &waiting[..waiting.iter().take_while(|item| !matches!(item.input, Input::Command(_))).count()];
    let mut soonest = Duration::MAX;
    for (first, item) in open.iter().enumerate().filter(|(_, item)| gathers(item)) {
        let (mut batch, mut continues) = (Vec::new(), false);
        for (at, other) in open.iter().enumerate().filter(|(_, other)| other.identity == item.identity) {
            // In a group, only the first part of an album or a paste names the bot.
            if gathers(other) || continues && is_chatter(other) {
                continues = may_continue(other);
                batch.push(at);
            }
        }
        let last = open[batch[batch.len() - 1]].received;
        let quiet = gather(&item.identity).max(if continues { CONTINUATION } else { Duration::ZERO });
        let closes = (last + quiet).min(open[batch[0].min(first)].received + MINUTE);
        // An input from the future means that the clock was set back.
        if closes <= now || last > now + CONTINUATION || open.len() < waiting.len() {
            return Plan::Take(batch);
        }
        soonest = soonest.min(closes.since(now));
    }
    Plan::Wait(soonest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::{Command, Said};
    use crate::store::InputId;

    /// Each input is who sent it, when, and its text: with "…" it may continue, and with "-" it is chatter.
    /// Person 4 is gathered for a second.
    fn plan(inputs: &[(i64, i64, &str)], now: i64) -> Plan {
        let waiting = |&(person, received, text): &(i64, i64, &str)| {
            let said = Said { may_continue: text.contains('…'), ..Said::text(text) };
            let input = Command::parse(text).map(Input::Command).unwrap_or(if text.contains('-') {
                Input::Chatter(said)
            } else {
                Input::Request(said)
            });
            Waiting { id: InputId(0), identity: Identity::Telegram(person), received: Moment(received), input }
        };
        let gather = |person: &Identity| Duration::from_secs((*person == Identity::Telegram(4)).into());
        let mut waiting: Vec<_> = inputs.iter().map(waiting).collect();
        join_albums(&mut waiting);
        next_batch(&waiting, gather, Moment(now))
    }

    #[test]
    fn a_batch_is_one_persons_and_closes_when_they_fall_quiet() {
        let wait = |millis| Plan::Wait(Duration::from_millis(millis));
        for (inputs, now, expected) in [
            (&[(1, 0, "a"), (2, 0, "b"), (1, 0, "c")][..], 0, Plan::Take(vec![0, 2])),
            (&[(4, 0, "a"), (4, 500, "b")], 1000, wait(500)),
            (&[(4, 0, "a"), (1, 10, "b")], 10, Plan::Take(vec![1])),
            (&[(4, 0, "a"), (4, 59_900, "b")], 60_000, Plan::Take(vec![0, 1])),
            (&[(1, 0, "…")], 100, wait(800)),
            (&[(1, 0, "-…")], 100, wait(800)),
            (&[(1, 0, "-…"), (2, 10, "a")], 100, Plan::Take(vec![0])),
            (&[(1, 0, "-…"), (1, 10, "-…"), (1, 20, "…")], 1000, Plan::Take(vec![0, 1, 2])),
            (&[(1, 0, "…"), (1, 50, "-"), (1, 60, "-")], 100, Plan::Take(vec![0, 1])),
            (&[(4, 0, "a"), (4, 0, "/new"), (4, 0, "b")], 0, Plan::Take(vec![0])),
            (&[(4, 9_000_000, "a")], 0, Plan::Take(vec![0])),
        ] {
            assert_eq!(plan(inputs, now), expected, "{inputs:?}");
        }
    }
}
