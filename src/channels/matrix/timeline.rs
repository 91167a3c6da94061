//! Reads rooms' events in their order, each under the settings and members that its room had then.

use super::account::Account;
use super::cards::{self, CARDS, card_key};
use super::config::{PROFILE, identity};
use super::invitations;
use super::keys::{Keys, Opened};
use super::messages::{MessageReader, Names};
use super::rooms::{DIRECT_ROOMS, RoomRecord, is_reader};
use super::sealed::{KEY_PATIENCE, LOCKED, LockedEvent, SealedMessages};
use crate::channels::shared::http::words;
use crate::channels::shared::outgoing::word_on_press;
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::phrases::Phrase;
use circlet_core::request::Press;
use circlet_core::text;
use circlet_harness::channel::{ChatEvent, ShelfChange, Update};
use serde_json::{Value, json};
use std::collections::HashSet;

/// What one sync comes to, until it is stored.
pub struct Batch<'a> {
    account: &'a Account,
    keys: &'a Keys,
    names: &'a Names,
    updates: Vec<Update>,
    pub changes: Vec<ShelfChange>,
    /// Each with its update's place, and the room and person to tell what came of it.
    presses: Vec<(usize, Press, Address, Identity)>,
    sealed: SealedMessages,
    warned: HashSet<String>,
    /// This sync has failed so often that an event which fails again is put off.
    pub is_impatient: bool,
    pub has_put_off: bool,
}

impl<'a> Batch<'a> {
    pub fn new(account: &'a Account, keys: &'a Keys, names: &'a Names) -> Self {
        let (updates, changes, presses, sealed, warned) = Default::default();
        Self {
            account,
            keys,
            names,
            updates,
            changes,
            presses,
            sealed,
            warned,
            is_impatient: false,
            has_put_off: false,
        }
    }

    pub fn add(&mut self, key: String, events: Vec<ChatEvent>) {
        self.updates.extend((!events.is_empty()).then_some(Update { key, events }));
    }

    pub fn is_empty(&self) -> bool {
        self.updates.is_empty() && self.changes.is_empty()
    }

    /// Puts it on the disk, in one commit.
    pub async fn store(&mut self) -> Result<()> {
        let (intake, updates) = (&self.account.engine.intake, std::mem::take(&mut self.updates));
        let keys: Vec<_> = updates.iter().map(|update| update.key.clone()).collect();
        let receipts = intake.take_updates_with(PROFILE, updates, &std::mem::take(&mut self.changes)).await?;
        let tell = |(at, press, room, to): (usize, Press, Address, Identity)| {
            let phrase = word_on_press(&press, receipts[at])?;
            Some(Update { key: format!("{} told", keys[at]), events: vec![ChatEvent::Notice { room, to, phrase }] })
        };
        let told: Vec<_> = std::mem::take(&mut self.presses).into_iter().filter_map(tell).collect();
        if told.is_empty() { Ok(()) } else { intake.take_updates(PROFILE, told).await.map(drop) }
    }

    pub async fn read(&mut self, room: &str, record: &mut RoomRecord, event: Value) -> Result<()> {
        if event.get("state_key").is_some() {
            self.read_state(room, record, &event);
            return Ok(());
        }
        let sender = words(&event["sender"]);
        let is_a_reader = ruma::UserId::parse(sender).is_ok() && record.person().is_none_or(|person| person == sender);
        if !record.is_in || !is_a_reader || sender == self.keys.me.user || !event["event_id"].is_string() {
            return Ok(());
        }
        // In an encrypted room, only a homeserver would send a plain event in someone's name.
        let takes_plain = !record.settings.is_encrypted && !self.account.config.encrypted_only;
        match words(&event["type"]) {
            "m.room.encrypted" => {}
            "m.room.message" | "m.sticker" | "m.reaction" if takes_plain => {}
            _ => return Ok(()),
        }
        let (address, since) = (record.address(room), self.account.engine.clock.now());
        let locked = LockedEvent { room: room.into(), address, event, since, hidden_until: record.hidden_until() };
        match self.open(&locked).await {
            Ok(true) => return Ok(()),
            Ok(false) => self.tell_of_missing_key(&locked),
            // What an event names may make the server fail each time that it is asked about.
            Err(error) if self.is_impatient => self.put_off(&error),
            Err(error) => return Err(error),
        }
        let is_listed = self.account.engine.people.get(&identity(words(&locked.event["sender"])))?.is_listed();
        self.changes.extend(self.sealed.keep_locked(&self.account.state(), &locked, is_listed)?);
        Ok(())
    }

    fn put_off(&mut self, error: &anyhow::Error) {
        tracing::warn!("a Matrix event is put off: {error:#}");
        self.has_put_off = true;
    }

    pub fn read_state(&mut self, room: &str, record: &mut RoomRecord, event: &Value) {
        let (before, me) = (record.clone(), self.keys.me.user.as_str());
        record.apply(event, me);
        let is_new_membership = event["content"]["membership"] != event["unsigned"]["prev_content"]["membership"];
        if event["type"] == "m.room.member" && is_reader(&event["content"]) && is_new_membership {
            record.last_arrival = self.account.engine.clock.now();
        }
        if record.successor != before.successor {
            self.changes
                .extend(record.successor.iter().map(|next| invitations::invitation(next, words(&event["sender"]))));
        }
        let (group, user) = (Address::group(PROFILE.prefix, room), words(&event["state_key"]));
        let is_member_event = event["type"] == "m.room.member" && user != me;
        if is_member_event {
            self.names.forget(room, user);
        }
        if !before.is_in || record.person().is_some() || !record.is_group && record.companions.is_empty() {
            return;
        }
        let (content, mut events) = (&event["content"], Vec::new());
        match (is_reader(&event["unsigned"]["prev_content"]), is_reader(content)) {
            (false, true) if is_member_event => {
                let name = content["displayname"].as_str().map(|name| text::excerpt(name, 128));
                events.push(ChatEvent::Joined { group: group.clone(), who: identity(user), name });
            }
            (true, false) if is_member_event => {
                events.push(ChatEvent::Left { group: group.clone(), who: identity(user) })
            }
            _ if record.settings != before.settings => events.push(ChatEvent::ReadersChanged { group: group.clone() }),
            _ => {}
        }
        if !events.is_empty() && !record.settings.name.is_empty() {
            events.push(ChatEvent::Titled { group, title: record.settings.name.clone() });
        }
        self.add(words(&event["event_id"]).into(), events);
    }

    fn tell_of_missing_key(&mut self, LockedEvent { address, event, .. }: &LockedEvent) {
        let to = identity(words(&event["sender"]));
        // All of a session's messages wait for the same key, so its sender is told once.
        let key = format!("locked {}", text::sha256(format!("{to} {}", event["content"]["session_id"])));
        self.add(key, vec![ChatEvent::Notice { room: address.clone(), to, phrase: Phrase::CannotDecrypt }]);
    }

    /// Reads those whose keys have come since, oldest first.
    pub async fn retry_locked(&mut self) -> Result<()> {
        let mut waiting = self.account.state().items(&LOCKED, "")?;
        waiting.sort_by_key(|(_, locked)| (locked.since, locked.event["origin_server_ts"].as_i64()));
        for (id, locked) in waiting {
            let is_too_old = self.account.engine.clock.now().since(locked.since) > KEY_PATIENCE;
            let outcome = if is_too_old { Ok(true) } else { self.open(&locked).await };
            if outcome.inspect_err(|error| self.put_off(error)).unwrap_or(false) {
                self.changes.push(LOCKED.remove(id));
            }
        }
        Ok(())
    }

    /// False while its key is missing.
    async fn open(&mut self, locked: &LockedEvent) -> Result<bool> {
        let LockedEvent { room, address, event, .. } = locked;
        let sender = words(&event["sender"]);
        if event["type"] != "m.room.encrypted" {
            match event["type"] == "m.reaction" {
                _ if self.keys.has_changed(sender).await? => self.warn(room, sender, Phrase::KeysNotAccepted)?,
                true => self.read_reaction(room, address.clone(), event)?,
                false => self.read_message(locked, event, false).await?,
            }
            return Ok(true);
        }
        match Box::pin(self.keys.decrypt(room, event)).await? {
            Opened::Locked => return Ok(false),
            Opened::Malformed => {}
            Opened::Untrusted(phrase) => self.warn(room, sender, phrase)?,
            Opened::Event(clear) => {
                if self.sealed.is_unread(&self.account.state(), &event["content"])? {
                    self.read_message(locked, &clear, true).await?;
                    self.changes.extend(self.sealed.note_read(&event["content"]));
                }
            }
        }
        Ok(true)
    }

    async fn read_message(&mut self, locked: &LockedEvent, event: &Value, is_encrypted: bool) -> Result<()> {
        let LockedEvent { room, address, .. } = locked;
        if !matches!(words(&event["type"]), "m.room.message" | "m.sticker") {
            return Ok(());
        }
        let reader = MessageReader {
            account: self.account,
            names: self.names,
            room,
            address,
            is_encrypted,
            hidden_until: locked.hidden_until,
            is_impatient: self.is_impatient,
        };
        let Some(said) = reader.read(event).await? else { return Ok(()) };
        if address.person().is_some() {
            self.changes.push(DIRECT_ROOMS.put(words(&event["sender"]), room));
        }
        self.add(words(&event["event_id"]).into(), vec![said]);
        Ok(())
    }

    fn read_reaction(&mut self, room: &str, address: Address, event: &Value) -> Result<()> {
        let (relation, by) = (&event["content"]["m.relates_to"], identity(words(&event["sender"])));
        let Some(number) = cards::number_of(words(&relation["key"])) else { return Ok(()) };
        let presses = self.account.state().item(&CARDS, &card_key(room, words(&relation["event_id"])))?;
        if let Some(press) = presses.and_then(|presses| presses.get(number)?.parse::<Press>().ok()) {
            self.presses.push((self.updates.len(), press.clone(), address, by.clone()));
            self.add(words(&event["event_id"]).into(), vec![ChatEvent::Pressed { by, press }]);
        }
        Ok(())
    }

    /// Tells someone why they are ignored. It is not encrypted, since their device gets no key. The server drops a
    /// repeat within the hour.
    fn warn(&mut self, room: &str, user: &str, phrase: Phrase) -> Result<()> {
        let engine = &self.account.engine;
        let key = text::sha256(format!("{room} {user} {phrase} {}", engine.clock.now().seconds() / 3600));
        let person = engine.people.get(&identity(user))?;
        if !person.blocked && self.warned.insert(key.clone()) {
            let text = format!("{user}: {}", phrase.text(person.language()));
            let (api, room) = (self.account.api.clone(), room.to_owned());
            let notice = json!({"msgtype": "m.notice", "body": text, "m.mentions": {}});
            engine.spawn(async move { drop(api.send_event(&room, "m.room.message", &key, &notice).await) });
        }
        Ok(())
    }
}
