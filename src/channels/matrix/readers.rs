//! Says who reads a room, and makes rooms that nobody else will.

use super::account::Account;
use super::config::{identity, user_of};
use super::rooms::{DIRECT_ROOMS, ROOMS, RoomNow};
use crate::channels::shared::http::{Failure, unless_a_step_is_refused, unless_refused};
use anyhow::{Context, Result};
use circlet_core::chat_id::ChatId;
use circlet_core::identity::Identity;
use circlet_core::phrases::Phrase;
use circlet_harness::channel::{ListsMembers, MakesRooms};
use reqwest::Method;
use serde_json::{Value, json};
use std::collections::HashSet;

/// The power level of a room's administrators.
const ADMINISTRATOR: u8 = 100;

impl Account {
    /// The room as it is now, or else what keeps it open.
    async fn closed_room(&self, room: &ChatId) -> Result<Result<RoomNow, Phrase>> {
        // A public room may have thousands of members, whom there is no need to list.
        let record = self.state().item(&ROOMS, room.as_str())?;
        if record.is_some_and(|record| record.settings.join_rule == "public") {
            return Ok(Err(Phrase::RaiseJoinRule));
        }
        let now = RoomNow::ask(self, room.as_str()).await?;
        if let Some(opening) = now.settings.opening() {
            return Ok(Err(opening));
        }
        for user in self.engine.people.with_changed_keys()?.iter().filter_map(user_of) {
            if now.readers().any(|reader| reader == user) && self.keys().await?.has_changed(user).await? {
                return Ok(Err(Phrase::RaiseKeys));
            }
        }
        Ok(Ok(now))
    }

    /// A room that only this person reads just now. One is made if they have none.
    pub async fn direct_room(&self, user: &str) -> Result<(String, RoomNow)> {
        let is_usable =
            |now: &RoomNow| now.is_direct_with(user) && (now.settings.is_encrypted || !self.config.encrypted_only);
        if let Some(room) = self.state().item(&DIRECT_ROOMS, user)?
            && let Some(now) = self.room_unless_gone(&room).await?.filter(is_usable)
        {
            return Ok((room, now));
        }
        for (room, record) in self.state().items(&ROOMS, "")? {
            if record.is_in
                && record.person() == Some(user)
                && let Some(now) = self.room_unless_gone(&room).await?.filter(is_usable)
            {
                self.state().save(&[DIRECT_ROOMS.put(user, &room)])?;
                return Ok((room, now));
            }
        }
        let is_encrypted = self.config.encrypted_only || self.keys().await?.vet(user).await?.can_decrypt();
        // They must be able to read what is sent before they accept.
        let room = self.make_room(json!({"is_direct": true, "invite": [user]}), "invited", is_encrypted).await?;
        self.state().save(&[DIRECT_ROOMS.put(user, &room)])?;
        let now = RoomNow::ask(self, &room).await?;
        // Another try would only make another such room.
        anyhow::ensure!(is_usable(&now), Failure::refused("", &format!("the new room for {user} is not theirs alone")));
        Ok((room, now))
    }

    async fn room_unless_gone(&self, room: &str) -> Result<Option<RoomNow>> {
        unless_a_step_is_refused(RoomNow::ask(self, room).await)
    }

    async fn make_room(&self, mut room: Value, visibility: &str, is_encrypted: bool) -> Result<String> {
        let setting = |kind, content| json!({"type": kind, "state_key": "", "content": content});
        let mut state = vec![
            setting("m.room.history_visibility", json!({"history_visibility": visibility})),
            setting("m.room.guest_access", json!({"guest_access": "forbidden"})),
        ];
        state.extend(is_encrypted.then(|| setting("m.room.encryption", json!({"algorithm": "m.megolm.v1.aes-sha2"}))));
        room["preset"] = json!("private_chat");
        room["initial_state"] = json!(state);
        room["power_level_content_override"] = json!({"invite": ADMINISTRATOR});
        let made = self.api.call(Method::POST, &["createRoom"], &room).await?.json();
        Ok(made["room_id"].as_str().context("the homeserver made no room")?.into())
    }
}

#[async_trait::async_trait]
impl ListsMembers for Account {
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>> {
        Ok(self.closed_room(group).await?.ok().map(|now| now.readers().map(|user| identity(user)).collect()))
    }

    async fn absent(&self, group: &ChatId, people: &[Identity]) -> Result<Vec<Identity>> {
        let readers: HashSet<_> =
            RoomNow::ask(self, group.as_str()).await?.readers().map(|user| identity(user)).collect();
        Ok(people.iter().filter(|who| !readers.contains(who)).cloned().collect())
    }

    async fn opening(&self, group: &ChatId) -> Result<Option<Phrase>> {
        Ok(self.closed_room(group).await?.err())
    }
}

#[async_trait::async_trait]
impl MakesRooms for Account {
    async fn make_closed_room(&self, like: &ChatId, manager: &Identity, welcome: &[Identity]) -> Result<()> {
        let (old, manager) =
            (RoomNow::ask(self, like.as_str()).await?, user_of(manager).context("they are not in Matrix")?);
        let invited: Vec<_> = old.readers().filter(|user| welcome.contains(&identity(user))).collect();
        let is_encrypted = old.settings.is_encrypted || self.config.encrypted_only;
        let name = format!("{} 🔒", old.settings.name);
        let room = self.make_room(json!({"name": name.trim()}), "joined", is_encrypted).await?;
        // How a room's maker is listed here differs between room versions, so the server's own list is added to.
        let levels = ["rooms", &room, "state", "m.room.power_levels", ""];
        let mut content = self.api.get(&levels, &[]).await?.json();
        anyhow::ensure!(content["users"].is_object(), "the new room has no power levels");
        content["users"][manager] = json!(ADMINISTRATOR);
        self.api.call(Method::PUT, &levels, &content).await?;
        for user in invited {
            unless_refused(self.api.call(Method::POST, &["rooms", &room, "invite"], &json!({"user_id": user})).await)?;
        }
        Ok(())
    }
}
