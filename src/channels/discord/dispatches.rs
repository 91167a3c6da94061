//! Takes the gateway's events into the store, each with its place in the session, and fills the gap before a new one.

use super::bot::{Bot, DIRECT_CHANNELS, LAST, Place};
use super::config::{PROFILE, Snowflake, number};
use super::readers::Member;
use super::{interactions, messages};
use crate::channels::shared::http::{Failure, items, unless_refused, words};
use anyhow::Result;
use circlet_core::time::MINUTE;
use circlet_harness::background;
use circlet_harness::channel::{ChatEvent, Shelf, ShelfChange, Update};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// By the bot's id.
pub const SESSIONS: Shelf<Session> = Shelf::named("sessions");

const MESSAGES_A_PAGE: usize = 100;
const TRIES_FOR_A_CHANNEL: usize = 6;
/// The first millisecond of 2015, from which ids count.
const EPOCH: i64 = 1_420_070_400_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    pub address: String,
    /// Of the last event that is stored, or that had nothing to store.
    pub sequence: u64,
    /// The last message before the gap that the session began after.
    gap_from: Snowflake,
    /// Those that have yet to say which of their channels have had messages in that gap.
    awaited_guilds: Vec<Snowflake>,
}

pub struct Dispatches<'a> {
    pub bot: &'a Arc<Bot>,
    pub me: Snowflake,
}

impl Dispatches<'_> {
    /// Brings the lists of members up to date at once, while earlier events may still wait to be stored.
    pub fn note_readers(&self, dispatch: &Value) {
        let data = &dispatch["d"];
        match (words(&dispatch["t"]), number(&data["guild_id"])) {
            (kind @ ("READY" | "RESUMED"), _) => {
                if kind == "READY" {
                    self.bot.forget_members();
                }
                self.bot.is_heard.store(true, Ordering::Relaxed);
            }
            ("GUILD_CREATE" | "GUILD_DELETE", _) => {
                number(&data["id"]).into_iter().for_each(|guild| self.bot.members_of(guild).forget())
            }
            ("GUILD_MEMBER_REMOVE", Some(guild)) => self.bot.members_of(guild).change(words(&data["user"]["id"]), None),
            ("GUILD_MEMBER_ADD" | "GUILD_MEMBER_UPDATE", Some(guild)) => match Member::of(data) {
                Some(member) => self.bot.members_of(guild).change(words(&data["user"]["id"]), Some(member)),
                None => self.bot.members_of(guild).forget(),
            },
            _ => {}
        }
    }

    /// Returns the session as it is after this event.
    pub async fn take(&self, dispatch: &Value, session: Option<&Session>) -> Result<Option<Session>> {
        let (kind, data) = (words(&dispatch["t"]), &dispatch["d"]);
        let mut session = match session {
            _ if kind == "READY" => self.begin(data).await?,
            Some(session) => session.clone(),
            None => return Ok(None),
        };
        session.sequence = dispatch["s"].as_u64().unwrap_or(session.sequence);
        let place = || vec![SESSIONS.put(self.me, &session)];
        match kind {
            "READY" => self.bot.state().save(&place())?,
            "MESSAGE_CREATE" | "MESSAGE_UPDATE" => {
                let is_direct = data["guild_id"].is_null();
                self.take_message(data, is_direct.then_some(Place::Direct), kind == "MESSAGE_UPDATE", place()).await?
            }
            "INTERACTION_CREATE" => interactions::take(self.bot, data, &place()).await?,
            "GUILD_CREATE"
                if let Some(guild) = number(&data["id"]).filter(|guild| session.awaited_guilds.contains(guild)) =>
            {
                self.fill_unknown_channels(data, session.gap_from).await?;
                session.awaited_guilds.retain(|other| *other != guild);
                self.bot.state().save(&[SESSIONS.put(self.me, &session)])?;
            }
            _ => {
                let events = self.changes_of_readers(kind, data);
                if !events.is_empty() {
                    let update = Update { key: format!("{} {}", session.id, session.sequence), events };
                    self.bot.engine.intake.take_updates_with(PROFILE, vec![update], &place()).await?;
                }
            }
        }
        Ok(Some(session))
    }

    fn changes_of_readers(&self, kind: &str, data: &Value) -> Vec<ChatEvent> {
        let groups = match (kind, number(&data["id"]), number(&data["guild_id"])) {
            // It may be known only by its threads, as every forum is.
            ("CHANNEL_UPDATE", Some(channel), Some(guild)) => {
                let groups = self.bot.groups_in(guild);
                self.bot.forget_place(channel);
                groups
            }
            ("CHANNEL_UPDATE" | "CHANNEL_DELETE" | "THREAD_UPDATE" | "THREAD_MEMBERS_UPDATE", Some(channel), _) => {
                match self.bot.forget_place(channel) {
                    Some(Place::Guild { room, .. }) => vec![room.in_thread(None)],
                    _ => Vec::new(),
                }
            }
            ("GUILD_UPDATE", Some(guild), _) => self.bot.groups_in(guild),
            (_, _, Some(guild)) if kind.starts_with("GUILD_MEMBER_") || kind.starts_with("GUILD_ROLE_") => {
                self.bot.groups_in(guild)
            }
            _ => Vec::new(),
        };
        groups.into_iter().map(|group| ChatEvent::ReadersChanged { group }).collect()
    }

    /// A new session replays nothing, so each known channel is read from its last stored message.
    async fn begin(&self, ready: &Value) -> Result<Session> {
        let state = self.bot.state();
        // What was written before the first start wants no answer.
        let gap_from = state.item(&LAST, "")?.unwrap_or(((self.bot.engine.clock.now().0 - EPOCH).max(0) as u64) << 22);
        state.save(&[LAST.put("", &gap_from)])?;
        for (channel, last) in state.items(&LAST, "")? {
            if let Ok(channel) = channel.parse() {
                self.fill(channel, last).await?;
            }
        }
        if let Some(application) = number(&ready["application"]["id"]) {
            let bot = self.bot.clone();
            self.bot.engine.spawn(async move {
                if let Err(error) = interactions::register_commands(&bot, application).await {
                    tracing::warn!("Discord has not taken the slash commands: {error:#}");
                }
            });
        }
        Ok(Session {
            id: words(&ready["session_id"]).into(),
            address: words(&ready["resume_gateway_url"]).into(),
            sequence: 0,
            gap_from,
            awaited_guilds: items(&ready["guilds"]).iter().filter_map(|guild| number(&guild["id"])).collect(),
        })
    }

    async fn fill_unknown_channels(&self, guild: &Value, gap_from: Snowflake) -> Result<()> {
        for channel in items(&guild["channels"]).iter().chain(items(&guild["threads"])) {
            if let Some(id) = number(&channel["id"]).filter(|_| number(&channel["last_message_id"]) > Some(gap_from)) {
                self.fill(id, self.bot.state().item(&LAST, &id.to_string())?.unwrap_or(gap_from)).await?;
            }
        }
        Ok(())
    }

    /// A channel that Discord keeps failing on is given up, so that it holds up no other.
    async fn fill(&self, channel: Snowflake, after: Snowflake) -> Result<()> {
        let mut waits = background::doubling_waits(Duration::from_secs(1), MINUTE).take(TRIES_FOR_A_CHANNEL);
        loop {
            match (self.read_history(channel, after).await, waits.next()) {
                (Err(error), Some(wait)) if error.is::<Failure>() => tokio::time::sleep(wait).await,
                (Err(error), None) if error.is::<Failure>() => {
                    tracing::warn!("what was missed in Discord's channel {channel} cannot be read: {error:#}");
                    return Ok(());
                }
                (outcome, _) => return outcome,
            }
        }
    }

    async fn read_history(&self, channel: Snowflake, mut after: Snowflake) -> Result<()> {
        loop {
            let query = [("after", after.to_string()), ("limit", MESSAGES_A_PAGE.to_string())];
            let Some(page) = unless_refused(self.bot.api.get(&format!("channels/{channel}/messages"), &query).await)?
            else {
                return self.bot.state().save(&[LAST.remove(channel)]);
            };
            let mut page: Vec<_> = items(&page).iter().filter(|message| number(&message["id"]) > Some(after)).collect();
            page.sort_by_key(|message| number(&message["id"]));
            for message in &page {
                self.take_message(message, None, false, Vec::new()).await?;
            }
            match page.last().and_then(|message| number(&message["id"])) {
                Some(last) if page.len() >= MESSAGES_A_PAGE => after = last,
                _ => return Ok(()),
            }
        }
    }

    async fn take_message(
        &self,
        message: &Value,
        place: Option<Place>,
        is_edit: bool,
        mut changes: Vec<ShelfChange>,
    ) -> Result<()> {
        let ids = number(&message["channel_id"]).zip(number(&message["id"]));
        let Some((channel, id)) = ids.filter(|_| messages::is_a_persons(message)) else { return Ok(()) };
        let place = if place.is_some() { place } else { unless_refused(self.bot.place(channel).await)? };
        let Some(place) = place else { return Ok(()) };
        let Some(update) = messages::read(message, &place, is_edit, self.me, self.bot.engine.clock.now()) else {
            return Ok(());
        };
        // A message from history comes with no place in a session, and other channels may still lag behind it.
        let is_live = !changes.is_empty();
        changes.extend((!is_edit).then(|| LAST.put(channel, &id)));
        changes.extend((!is_edit && is_live).then(|| LAST.put("", &id)));
        if let Place::Direct = place {
            changes.push(DIRECT_CHANNELS.put(words(&message["author"]["id"]), &channel));
        }
        self.bot.engine.intake.take_updates_with(PROFILE, vec![update], &changes).await.map(drop)
    }
}
