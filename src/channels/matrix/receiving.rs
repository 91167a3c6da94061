//! Syncs with the homeserver. A sync's events and its token are stored together, so nothing is lost or taken twice.

use super::account::Account;
use super::config::PROFILE;
use super::copies::MAY_BE_BEHIND;
use super::invitations;
use super::keys::Keys;
use super::messages::Names;
use super::rooms::{ROOMS, RawEvents, RoomRecord, is_reader, parsed};
use super::timeline::Batch;
use crate::channels::shared::faults::Faults;
use crate::channels::shared::http::{Answer, CALL_TIMEOUT, Failure, unless_refused, words};
use crate::channels::shared::owner;
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_harness::channel::{ChatEvent, Shelf};
use matrix_sdk_crypto::EncryptionSyncChanges;
use reqwest::Method;
use ruma::api::client::sync::sync_events::DeviceLists;
use ruma::serde::Raw;
use ruma::{OneTimeKeyAlgorithm, UInt};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;
use tokio::sync::Notify;

/// By circlet's user: where the next sync begins.
const TOKENS: Shelf<String> = Shelf::named("sync tokens");

const EVENTS_OF_A_ROOM: u32 = 50;
const POLL_MILLISECONDS: &str = "30000";
const TRIES_FOR_AN_EVENT: u32 = 4;
/// About five minutes. All other rooms wait meanwhile.
const TRIES_FOR_A_GAP: u32 = 35;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sync {
    next_batch: String,
    rooms: Rooms,
    to_device: Events,
    device_lists: DeviceLists,
    device_one_time_keys_count: BTreeMap<OneTimeKeyAlgorithm, UInt>,
    device_unused_fallback_key_types: Option<Vec<OneTimeKeyAlgorithm>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rooms {
    join: BTreeMap<String, RoomNews>,
    invite: BTreeMap<String, RoomNews>,
    leave: BTreeMap<String, RoomNews>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RoomNews {
    /// As it was before the timeline's first event.
    state: Events,
    timeline: Events,
    invite_state: Events,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Events {
    #[serde(alias = "chunk")]
    events: RawEvents,
    /// There were more, before `prev_batch`.
    limited: bool,
    prev_batch: Option<String>,
    /// Where the next page begins.
    end: Option<String>,
}

pub struct Receiver {
    account: Arc<Account>,
    faults: Faults,
    names: Names,
    invitations: Notify,
    /// The events that wait may be readable now, since keys have come or the server may have recovered.
    must_retry: AtomicBool,
    /// How often in a row a sync has come and not been stored.
    tries: AtomicU32,
}

impl Receiver {
    pub fn new(account: Arc<Account>) -> Result<Self> {
        let faults = Faults::new(&account.engine, PROFILE, Failure::wait_asked)?;
        Ok(Self {
            account,
            faults,
            names: Names::default(),
            invitations: Notify::new(),
            must_retry: true.into(),
            tries: 0.into(),
        })
    }

    /// Connects, and receives for as long as the server runs.
    pub async fn run(self) {
        let keys = self.faults.retry(|| Box::pin(self.connect())).await;
        let syncing = async {
            loop {
                self.faults.retry(|| Box::pin(self.sync(keys))).await;
            }
        };
        tokio::join!(syncing, invitations::keep_accepting(&self.account, &self.invitations));
    }

    async fn connect(&self) -> Result<&Keys> {
        let keys = self.account.keys().await?;
        if let Err(error) = keys.cross_sign(None).await {
            tracing::warn!("circlet's Matrix device is not cross-signed: {error:#}");
        }
        if self.account.state().item(&TOKENS, keys.me.user.as_str())?.is_none() {
            // Whatever is written once circlet has said that it is there gets its answer.
            self.sync(keys).await?;
        }
        owner::announce(&self.account.engine, PROFILE, keys.me.name()).await.map(|()| keys)
    }

    async fn sync(&self, keys: &Keys) -> Result<()> {
        let (state, me) = (self.account.state(), keys.me.user.as_str());
        let since = state.item(&TOKENS, me)?;
        let may_be_behind = state.item(&MAY_BE_BEHIND, "")?.is_some();
        // A server may answer the very same request from its cache, without what has happened since.
        let timeout = if may_be_behind { "0" } else { POLL_MILLISECONDS };
        let answer = match self.ask(since.as_deref(), timeout, EVENTS_OF_A_ROOM).await {
            // The rest is then read as a gap, a page at a time. After a restore that would answer the past again.
            Err(Failure::TooLarge) if !may_be_behind => self.ask(since.as_deref(), timeout, 1).await?,
            outcome => outcome?,
        };
        let sync: Sync = serde_json::from_slice(&answer.body).context("the homeserver's sync cannot be read")?;
        anyhow::ensure!(!sync.next_batch.is_empty(), "the homeserver's sync has no token");
        drop(answer);

        // The server deletes the messages that carry keys once a later token is used, so they are stored first.
        let changes = EncryptionSyncChanges {
            to_device_events: sync.to_device.events.into_iter().map(Raw::from_json).collect(),
            changed_devices: &sync.device_lists,
            one_time_keys_counts: &sync.device_one_time_keys_count,
            unused_fallback_keys: sync.device_unused_fallback_key_types.as_deref(),
            next_batch_token: None,
        };
        let brings_keys = !changes.to_device_events.is_empty();
        self.must_retry.fetch_or(brings_keys, Ordering::Relaxed);
        keys.take(changes, since.is_none()).await?;

        let mut batch = Batch::new(&self.account, keys, &self.names);
        batch.is_impatient = self.tries.fetch_add(1, Ordering::Relaxed) >= TRIES_FOR_AN_EVENT;
        if self.must_retry.load(Ordering::Relaxed) {
            batch.retry_locked().await?;
        }
        batch.changes.extend(may_be_behind.then(|| MAY_BE_BEHIND.remove("")));
        let mut records = BTreeMap::new();
        for (room, news) in sync.rooms.join.iter().chain(&sync.rooms.leave) {
            let reading = Reading { room, news, me, since: since.as_deref(), may_be_behind };
            records.insert(room.clone(), self.read_room(&mut batch, reading).await?);
        }
        self.follow_upgrades(&mut batch, &mut records)?;
        batch.changes.extend(records.iter().map(|(room, record)| ROOMS.put(room, record)));
        batch.changes.extend(sync.rooms.leave.keys().map(|room| invitations::withdrawn(room)));
        for (room, news) in &sync.rooms.invite {
            let is_mine = |event: &Value| event["type"] == "m.room.member" && event["state_key"] == me;
            // The homeserver adds the invitation itself last. What comes before it is the inviter's word.
            let invitation = parsed(&news.invite_state.events).filter(is_mine).last();
            batch.changes.extend(invitation.map(|event| invitations::invitation(room, words(&event["sender"]))));
        }
        let has_news = !batch.is_empty();
        if has_news || brings_keys || since.as_ref() != Some(&sync.next_batch) {
            batch.changes.push(TOKENS.put(me, &sync.next_batch));
            batch.store().await?;
        }
        self.must_retry.store(batch.has_put_off, Ordering::Relaxed);
        self.tries.store(0, Ordering::Relaxed);
        if has_news {
            self.invitations.notify_one();
        }
        Ok(())
    }

    async fn ask(&self, since: Option<&str>, timeout: &str, events_of_a_room: u32) -> Result<Answer, Failure> {
        let (api, filter) = (&self.account.api, filter(events_of_a_room));
        let mut query = vec![("filter", &*filter), ("set_presence", "offline")];
        query.extend(since.into_iter().flat_map(|since| [("since", since), ("timeout", timeout)]));
        let request = || Ok(api.client_request(Method::GET, &["sync"])?.query(&query));
        api.send("sync", Duration::ZERO, CALL_TIMEOUT * 3, request).await
    }

    async fn read_room(&self, batch: &mut Batch<'_>, reading: Reading<'_>) -> Result<RoomRecord> {
        let Reading { room, news: RoomNews { state, timeline, .. }, me, since, may_be_behind } = reading;
        let mut record = self.account.state().item(&ROOMS, room)?.unwrap_or_default();
        let was_in = record.is_in && since.is_some();
        if !was_in {
            record.last_arrival = self.account.engine.clock.now();
        }
        let Some(since) = since else {
            // The first sync brings the past, which wants no answer.
            record.companions.clear();
            parsed(&state.events).chain(parsed(&timeline.events)).for_each(|event| record.apply(&event, me));
            self.note_arrival(batch, room, &record, "first");
            return Ok(record);
        };
        // The end of an earlier stay, or after a restore circlet's own last word, marks what has been dealt with.
        let ends_the_past = |event: &Value| {
            let has_left =
                event["type"] == "m.room.member" && event["state_key"] == me && !is_reader(&event["content"]);
            has_left && !was_in || may_be_behind && is_own_word(event, me)
        };
        let last_old = parsed(&timeline.events).enumerate().filter(|(_, event)| ends_the_past(event)).last();
        let answered = last_old.map_or(0, |(at, _)| at + 1);
        if let Some(end) = timeline.prev_batch.as_deref().filter(|_| timeline.limited && was_in && answered == 0) {
            match self.fill_gap(batch, room, &mut record, since, end).await {
                Err(error) if self.tries.load(Ordering::Relaxed) > TRIES_FOR_A_GAP => {
                    tracing::warn!("what was missed in {room} cannot be read: {error:#}")
                }
                outcome => outcome?,
            }
        }
        if !was_in {
            record.companions.clear();
        }
        for event in parsed(&state.events) {
            if was_in { batch.read_state(room, &mut record, &event) } else { record.apply(&event, me) }
        }
        for (at, event) in parsed(&timeline.events).enumerate() {
            self.inherit(&mut record)?;
            match at < answered {
                true if !was_in => record.apply(&event, me),
                true if event.get("state_key").is_none() => {}
                _ => batch.read(room, &mut record, event).await?,
            }
        }
        if was_in != record.is_in {
            self.note_arrival(batch, room, &record, since);
        }
        Ok(record)
    }

    /// An upgraded group is a group from its start, when only whoever upgraded it is there.
    fn inherit(&self, record: &mut RoomRecord) -> Result<()> {
        if let Some(old) = record.predecessor.as_deref().filter(|_| !record.is_group) {
            record.is_group = self.account.state().item(&ROOMS, old)?.is_some_and(|old| old.is_group);
        }
        Ok(())
    }

    /// Circlet has come into a group, or left it.
    fn note_arrival(&self, batch: &mut Batch, room: &str, record: &RoomRecord, token: &str) {
        if record.is_group {
            let (group, title) = (record.address(room), record.settings.name.clone());
            let titled = (!title.is_empty()).then(|| ChatEvent::Titled { group: group.clone(), title });
            batch.add(
                format!("{room} {token}"),
                titled.into_iter().chain([ChatEvent::ReadersChanged { group }]).collect(),
            );
        }
    }

    /// Each page is stored as it comes, so that a long gap takes no more memory than a short one.
    async fn fill_gap(
        &self,
        batch: &mut Batch<'_>,
        room: &str,
        record: &mut RoomRecord,
        start: &str,
        end: &str,
    ) -> Result<()> {
        let mut from = start.to_owned();
        loop {
            let query = [("dir", "f"), ("from", &from), ("to", end), ("limit", "100")];
            let Some(answer) = unless_refused(self.account.api.get(&["rooms", room, "messages"], &query).await)? else {
                return Ok(());
            };
            let page: Events =
                serde_json::from_slice(&answer.body).context("a room's earlier events cannot be read")?;
            for event in parsed(&page.events) {
                batch.read(room, record, event).await?;
            }
            batch.store().await?;
            match page.end {
                Some(next) if next != from && next != end => from = next,
                _ => return Ok(()),
            }
        }
    }

    /// A group's memory moves only when each of the two rooms names the other: anyone can claim a predecessor.
    fn follow_upgrades(&self, batch: &mut Batch, records: &mut BTreeMap<String, RoomRecord>) -> Result<()> {
        let state = self.account.state();
        let ends = records.iter().flat_map(|(room, record)| [Some(room.clone()), record.successor.clone()]);
        for new in ends.flatten().collect::<Vec<_>>() {
            let find = |room: &str| {
                records.get(room).cloned().map_or_else(|| state.item(&ROOMS, room), |found| Ok(Some(found)))
            };
            let Some(record) = find(&new)?.filter(|record| record.is_in) else { continue };
            let Some(old) = record.predecessor.clone() else { continue };
            // A direct room that its person has left has no person, and is still no group.
            let was_group = |old: &RoomRecord| old.is_group || old.person().is_none() && !old.companions.is_empty();
            if find(&old)?.is_some_and(|old| old.successor.as_ref() == Some(&new) && was_group(&old)) {
                let (from, to) = (Address::group(PROFILE.prefix, &old), Address::group(PROFILE.prefix, &new));
                batch.add(format!("upgraded {old}"), vec![ChatEvent::Moved { from, to }]);
                records.insert(new, RoomRecord { predecessor: None, is_group: true, ..record });
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Reading<'a> {
    room: &'a str,
    news: &'a RoomNews,
    me: &'a str,
    /// `None` in the first sync.
    since: Option<&'a str>,
    may_be_behind: bool,
}

fn filter(events_of_a_room: u32) -> String {
    let settings = ["create", "member", "join_rules", "history_visibility", "encryption", "name", "tombstone"];
    let (state, none) = (json!({"types": settings.map(|kind| format!("m.room.{kind}"))}), json!({"types": []}));
    let room =
        json!({"state": state, "timeline": {"limit": events_of_a_room}, "ephemeral": none, "account_data": none});
    json!({"presence": none, "account_data": none, "room": room}).to_string()
}

fn is_own_word(event: &Value, me: &str) -> bool {
    event["sender"] == me && event.get("state_key").is_none()
}
