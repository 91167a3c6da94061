//! Reads from history what was written while no socket was open.

use super::envelopes::Envelopes;
use super::messages::{micros, spelled};
use crate::channels::shared::http::{unless_a_step_is_refused, words};
use anyhow::Result;
use circlet_harness::channel::{ChannelState, Shelf, ShelfChange};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// The `ts` of the last stored message: by channel, by channel and thread, and under `""` of all.
const LAST: Shelf<i64> = Shelf::named("last messages");

const DAY: i64 = 86_400_000_000;
/// A thread that has been quiet for this long is no longer looked at.
const THREAD_LIFE: i64 = 14 * DAY;

/// How far a message moves the marks. Until the gap before it is filled, it only makes its thread known.
pub fn marks(state: &ChannelState, channel: &str, message: &Value, is_caught_up: bool) -> Result<Vec<ShelfChange>> {
    let Some(sent) = micros(&message["ts"]).filter(|_| message["subtype"] != "message_changed") else {
        return Ok(Vec::new());
    };
    let root = micros(&message["thread_ts"]).filter(|root| *root != sent);
    let key = root.map_or(channel.into(), |root| format!("{channel} {}", spelled(root)));
    let (last, overall) = (state.item(&LAST, &key)?, state.item(&LAST, "")?);
    if !is_caught_up {
        return Ok(Vec::from_iter(overall.filter(|_| last.is_none()).map(|overall| LAST.put(key, &overall.min(sent)))));
    }
    // A reply that was also sent to the channel is in its history too.
    let of_channel = (message["subtype"] == "thread_broadcast").then(|| LAST.put(channel, &sent));
    Ok(of_channel.into_iter().chain([LAST.put(key, &sent.max(last.unwrap_or(0))), LAST.put("", &sent)]).collect())
}

/// Nothing, for a list that Slack refuses.
fn unless_refused<T: Default>(outcome: Result<T>) -> Result<T> {
    unless_a_step_is_refused(outcome).map(Option::unwrap_or_default)
}

pub async fn catch_up(envelopes: &Envelopes<'_>) -> Result<()> {
    let (workspace, state) = (envelopes.workspace, envelopes.workspace.state());
    let mut last: BTreeMap<_, _> = state.items(&LAST, "")?.into_iter().collect();
    // What was written before the first start wants no answer.
    let Some(overall) = last.remove("") else {
        return state.save(&[LAST.put("", &(workspace.engine.clock.now().0 * 1000))]);
    };
    let params = json!({"types": "public_channel,private_channel,mpim,im", "exclude_archived": true, "limit": 200});
    let joined =
        workspace.api.list("users.conversations", params, "channels", |channel| words(&channel["id"]).to_owned());
    for channel in unless_refused(joined.await)? {
        last.entry(channel).or_insert(overall);
    }
    // Direct channels come first, since there each message waits for an answer.
    let mut channels: Vec<_> =
        last.iter().filter(|(key, _)| !key.contains(' ')).map(|(key, last)| (key.clone(), *last)).collect();
    channels.sort_by_key(|(channel, last)| (!channel.starts_with('D'), -last));
    let mut newest = overall;
    for (channel, since) in channels {
        // History leaves replies out, but shows which of the last day's messages have got some.
        let params = json!({"channel": channel, "oldest": spelled((since - DAY).max(0)), "limit": 200});
        let messages =
            unless_refused(workspace.api.list("conversations.history", params, "messages", |message| message).await)?;
        for root in messages
            .iter()
            .filter(|message| micros(&message["latest_reply"]).is_some_and(|reply| reply > since.min(overall)))
        {
            // A new thread in a channel that was long quiet must not count as quiet too.
            let from = since.min(overall).max(micros(&root["ts"]).unwrap_or(0));
            last.entry(format!("{channel} {}", words(&root["ts"]))).or_insert(from);
        }
        newest = newest.max(take_after(envelopes, &channel, &channel, since, messages).await?);
    }
    for (key, since) in &last {
        let Some((channel, root)) = key.split_once(' ') else { continue };
        if overall - since > THREAD_LIFE {
            state.save(&[LAST.remove(key)])?;
            continue;
        }
        let params = json!({"channel": channel, "ts": root, "oldest": spelled(*since), "limit": 200});
        let mut replies =
            unless_refused(workspace.api.list("conversations.replies", params, "messages", |reply| reply).await)?;
        replies.retain(|reply| reply["ts"] != root);
        newest = newest.max(take_after(envelopes, channel, key, *since, replies).await?);
    }
    state.save(&[LAST.put("", &newest)])
}

/// Stores those after `since`, oldest first, and moves the mark `key` past them. Returns where it is then.
async fn take_after(
    envelopes: &Envelopes<'_>,
    channel: &str,
    key: &str,
    since: i64,
    mut messages: Vec<Value>,
) -> Result<i64> {
    messages.retain(|message| micros(&message["ts"]) > Some(since));
    messages.sort_by_key(|message| micros(&message["ts"]));
    for message in &messages {
        envelopes.take_message(channel, message, false).await?;
    }
    let Some(newest) = messages.last().and_then(|message| micros(&message["ts"])) else { return Ok(since) };
    envelopes.workspace.state().save(&[LAST.put(key, &newest)]).map(|()| newest)
}
