//! A room's settings and members: as the sync has told them event by event, and as the server has them now.

use super::account::Account;
use super::config::{PROFILE, identity};
use crate::channels::shared::http::{Failure, words};
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::phrases::Phrase;
use circlet_core::time::Moment;
use circlet_harness::channel::Shelf;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::{BTreeSet, HashMap};

pub const ROOMS: Shelf<RoomRecord> = Shelf::named("rooms");
/// By user: the direct room that they last wrote in, or that circlet made for them.
pub const DIRECT_ROOMS: Shelf<String> = Shelf::named("direct rooms");

/// Each event is parsed on its own, so that one which cannot be costs no other.
pub type RawEvents = Vec<Box<RawValue>>;

pub fn parsed(events: &RawEvents) -> impl Iterator<Item = Value> {
    events.iter().filter_map(|event| serde_json::from_str(event.get()).ok())
}

/// An empty text is a setting that the room lacks.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoomSettings {
    pub visibility: String,
    pub join_rule: String,
    /// It never ends, whatever a server says later.
    pub is_encrypted: bool,
    pub name: String,
}

impl RoomSettings {
    pub fn apply(&mut self, event: &Value) {
        let content = &event["content"];
        match words(&event["type"]) {
            _ if event["state_key"] != "" => {}
            "m.room.history_visibility" => self.visibility = words(&content["history_visibility"]).into(),
            "m.room.join_rules" => self.join_rule = words(&content["join_rule"]).into(),
            "m.room.encryption" => self.is_encrypted = true,
            "m.room.name" => self.name = circlet_core::text::excerpt(words(&content["name"]), 128),
            _ => {}
        }
    }

    fn is_by_invitation(&self) -> bool {
        matches!(&*self.join_rule, "invite" | "knock")
    }

    /// What to change, if others than those who are in a group now can come to read what is said in it.
    pub fn opening(&self) -> Option<Phrase> {
        match self.is_by_invitation() {
            true => (!self.hides_the_past()).then_some(Phrase::RaiseHistory),
            false => Some(Phrase::RaiseJoinRule),
        }
    }

    fn hides_the_past(&self) -> bool {
        matches!(&*self.visibility, "joined" | "invited")
    }

    /// Letting somebody into the past of a direct room is its person's own act, so its history may be shared.
    fn suits_one_person(&self) -> bool {
        self.is_by_invitation() && self.visibility != "world_readable"
    }
}

/// Whether a member event's content makes its user a reader.
pub fn is_reader(content: &Value) -> bool {
    matches!(words(&content["membership"]), "join" | "invite")
}

/// What the sync has told of a room so far.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoomRecord {
    pub settings: RoomSettings,
    /// Circlet has joined, or been invited.
    pub is_in: bool,
    /// It has had two people at once, and stays a group.
    pub is_group: bool,
    /// Its readers, until it is a group.
    pub companions: BTreeSet<String>,
    pub predecessor: Option<String>,
    pub successor: Option<String>,
    /// It has hidden its past from newcomers at some time. What was said then stays hidden.
    pub has_hidden_past: bool,
    /// When circlet heard that somebody had joined or been invited.
    pub last_arrival: Moment,
}

impl RoomRecord {
    pub fn apply(&mut self, event: &Value, me: &str) {
        self.settings.apply(event);
        self.has_hidden_past |= self.settings.hides_the_past();
        let (content, room) = (&event["content"], |id: &Value| id.as_str().map(String::from));
        match (words(&event["type"]), event["state_key"].as_str()) {
            ("m.room.member", Some(user)) if user == me => self.is_in = is_reader(content),
            ("m.room.member", Some(user)) if is_reader(content) && !self.is_group => {
                self.companions.insert(user.into());
                self.is_group = self.companions.len() > 1;
            }
            ("m.room.member", Some(user)) if !is_reader(content) => drop(self.companions.remove(user)),
            ("m.room.create", Some("")) => self.predecessor = room(&content["predecessor"]["room_id"]),
            ("m.room.tombstone", Some("")) => self.successor = room(&content["replacement_room"]),
            _ => {}
        }
    }

    /// What was said up to then may be hidden from some of a group's readers.
    pub fn hidden_until(&self) -> Option<Moment> {
        (self.has_hidden_past && self.person().is_none()).then_some(self.last_arrival)
    }

    /// Whose direct room it is.
    pub fn person(&self) -> Option<&str> {
        self.companions.first().filter(|_| !self.is_group && self.settings.suits_one_person()).map(String::as_str)
    }

    pub fn address(&self, room: &str) -> Address {
        self.person().map_or_else(|| Address::group(PROFILE.prefix, room), |user| Address::direct(&identity(user)))
    }
}

/// Without circlet's own account.
#[derive(Default)]
pub struct RoomNow {
    pub settings: RoomSettings,
    pub joined: Vec<String>,
    pub invited: Vec<String>,
    is_in: bool,
    was_group: bool,
}

impl RoomNow {
    pub async fn ask(account: &Account, room: &str) -> Result<Self> {
        let (me, record) = (account.my_user().await?, account.state().item(&ROOMS, room)?.unwrap_or_default());
        let state = account.api.get(&["rooms", room, "state"], &[]).await?;
        let events: RawEvents = serde_json::from_slice(&state.body).context("the room's state is no list")?;
        let mut now = Self { was_group: record.is_group || record.successor.is_some(), ..Self::default() };
        now.settings.is_encrypted = record.settings.is_encrypted;
        for event in &events {
            // Its content is anybody's to write, so only what says who reads is parsed.
            let event =
                json_of(serde_json::from_str(event.get()).context("an event of the room's state cannot be read")?)?;
            now.settings.apply(&event);
            match (words(&event["type"]), words(&event["state_key"]), words(&event["content"]["membership"])) {
                ("m.room.member", user, membership) if user == me => now.is_in = membership == "join",
                ("m.room.member", user, "join") => now.joined.push(user.into()),
                ("m.room.member", user, "invite") => now.invited.push(user.into()),
                _ => {}
            }
        }
        if now.is_in { Ok(now) } else { Err(Failure::refused("M_FORBIDDEN", "circlet is not in the room").into()) }
    }

    /// For sending. A public room may have thousands of members, who matter only if it is encrypted.
    pub async fn ask_unless_public(account: &Account, room: &str) -> Result<Self> {
        match account.state().item(&ROOMS, room)?.map(|record| record.settings) {
            Some(settings) if settings.join_rule == "public" && !settings.is_encrypted => {
                Ok(Self { settings, ..Self::default() })
            }
            _ => Self::ask(account, room).await,
        }
    }

    pub fn readers(&self) -> impl Iterator<Item = &String> {
        self.joined.iter().chain(&self.invited)
    }

    /// Those who may read what is sent now.
    pub fn key_holders(&self) -> impl Iterator<Item = &String> {
        self.joined.iter().chain(self.invited.iter().filter(|_| self.settings.visibility != "joined"))
    }

    pub fn is_direct_with(&self, user: &str) -> bool {
        !self.was_group && self.settings.suits_one_person() && self.readers().eq([user])
    }
}

/// An event of a room's state, with no more of its content than says who reads.
#[derive(Deserialize)]
struct StateEvent {
    #[serde(rename = "type")]
    kind: String,
    state_key: String,
    content: Box<RawValue>,
}

fn json_of(StateEvent { kind, state_key, content }: StateEvent) -> Result<Value> {
    let content = match &*kind {
        "m.room.member" | "m.room.join_rules" | "m.room.history_visibility" => {
            let fields: HashMap<String, &RawValue> = serde_json::from_str(content.get())?;
            let word = |name| fields.get(name).and_then(|raw| serde_json::from_str::<String>(raw.get()).ok());
            ["membership", "join_rule", "history_visibility"].into_iter().map(|name| (name, word(name))).collect()
        }
        "m.room.name" => serde_json::from_str(content.get()).unwrap_or_default(),
        _ => Value::Null,
    };
    Ok(serde_json::json!({"type": kind, "state_key": state_key, "content": content}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_member_adds_to_their_own_event_hides_their_membership() {
        let deep = "[".repeat(200) + &"]".repeat(200);
        let content = format!(r#"{{"join_rule": {deep}, "membership": "join"}}"#);
        let event = format!(r#"{{"type": "m.room.member", "state_key": "@a:b", "content": {content}}}"#);
        assert!(is_reader(&json_of(serde_json::from_str(&event).unwrap()).unwrap()["content"]));
    }
}
