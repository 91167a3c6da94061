//! Rooms, their audiences and their confirmed members.

use super::{Db, Person, RecordId, Wake};
use crate::phrases::Phrase;
use crate::policy::Policy;
use crate::time::{HOUR, Moment};
use crate::visibility::{Kind, Provenance, Viewer};
use crate::{Address, Circle, Identity};
use anyhow::{Context, Result};
use std::collections::HashSet;

number!(RoomId);

words! {
    /// Why a group has the audience that it has.
    pub enum Reason {
        Unchecked = "unchecked",
        Confirmed = "confirmed",
        Public = "public",
        Strangers = "strangers",
        Failed = "failed",
    }
}

impl Reason {
    pub fn phrase(self) -> Phrase {
        match self {
            Self::Confirmed => Phrase::AudienceConfirmed,
            Self::Public => Phrase::AudiencePublic,
            Self::Strangers => Phrase::AudienceStrangers,
            Self::Failed | Self::Unchecked => Phrase::AudienceUnchecked,
        }
    }
}

row! {
    pub struct Room {
        pub id: RoomId,
        pub address: Address,
        /// The room itself, or for a topic its chat.
        pub place: RoomId,
        pub title: Option<String>,
        /// The least trusted reader: a direct room's person, or a group's as last confirmed.
        pub audience: Circle,
        pub reason: Reason,
        pub checked: Moment,
        pub conversation_start: RecordId,
        pub cleaned_to: RecordId,
        pub floor: Circle,
        pub last_active: Moment,
    }
}

impl Room {
    pub fn is_group(&self) -> bool {
        self.address.kind() == Kind::Group
    }

    /// The audience that decisions go by: a failed check means strangers.
    pub fn assumed_audience(&self) -> Circle {
        if self.is_group() && self.reason != Reason::Confirmed { Circle::Others } else { self.audience }
    }

    /// The labels of what is said here now. A failed check does not publish it to strangers.
    pub fn provenance(&self) -> Provenance {
        Provenance { place: self.place, kind: self.address.kind(), privacy: self.audience }
    }

    pub(crate) fn is_idle(&self, now: Moment) -> bool {
        now.since(self.last_active) >= HOUR
    }

    pub fn label(&self) -> String {
        self.title.as_ref().map_or_else(|| self.address.to_string(), |title| format!("{title} ({})", self.address))
    }

    /// Named by id, which outlasts a group's change of address.
    pub fn inbox_folder(&self) -> String {
        format!("inbox/room-{}", self.place)
    }
}

const SELECT: &str =
    "SELECT r.id, r.address, p.id AS place, p.title, p.audience, p.reason, p.checked, r.conversation_start,
    r.cleaned_to, r.floor, r.last_active FROM rooms r JOIN rooms p ON p.id = coalesce(r.place, r.id)";

impl Db<'_> {
    fn rooms_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Room>> {
        let mut rooms: Vec<Room> = self.all(&format!("{SELECT} WHERE {condition}"), params)?;
        for room in &mut rooms {
            if let Some(person) = room.address.person() {
                room.audience = self.person(&person)?.circle;
            }
        }
        Ok(rooms)
    }

    pub fn room(&self, id: RoomId) -> Result<Room> {
        self.rooms_where("r.id = ?", [id])?.pop().with_context(|| format!("there is no room {id}"))
    }

    pub fn known_room(&self, address: &Address) -> Result<Option<Room>> {
        Ok(self.rooms_where("r.address = ?", [address])?.pop())
    }

    /// Creates the room when it is new.
    pub fn room_at(&self, address: &Address) -> Result<Room> {
        if let Some(room) = self.known_room(address)? {
            return Ok(room);
        }
        let place = address.parent().map(|parent| self.room_at(&parent)).transpose()?.map(|room| room.id);
        self.room(RoomId(self.insert("INSERT INTO rooms (address, place) VALUES (?, ?)", (address, place))?))
    }

    pub fn direct_room(&self, person: &Identity) -> Result<Room> {
        self.room_at(&Address::direct(person))
    }

    pub fn groups(&self) -> Result<Vec<Room>> {
        self.rooms_where("r.address GLOB 'tg:-*' AND r.place IS NULL ORDER BY r.id", [])
    }

    /// Newest first.
    pub fn terminal_sessions(&self, limit: u32) -> Result<Vec<Room>> {
        self.rooms_where("r.address GLOB 'cli:*' AND r.last_active > 0 ORDER BY r.last_active DESC LIMIT ?", [limit])
    }

    pub fn set_title(&self, place: RoomId, title: &str) -> Result<()> {
        self.run("UPDATE rooms SET title = ?1 WHERE id = ?2 AND title IS NOT ?1", (title, place)).map(drop)
    }

    pub(crate) fn set_audience(
        &self,
        place: RoomId,
        audience: Circle,
        reason: Reason,
        members: &[Identity],
    ) -> Result<()> {
        self.run(
            "UPDATE rooms SET audience = ?, reason = ?, checked = ? WHERE id = ?",
            (audience, reason, self.now, place),
        )?;
        self.run("DELETE FROM members WHERE place = ?", [place])?;
        members.iter().try_for_each(|member| self.run("INSERT INTO members VALUES (?, ?)", (place, member)).map(drop))
    }

    /// Records keep the last confirmed audience through an hour of failed checks; then the group is everyone's.
    pub(crate) fn note_failed_check(&self, place: RoomId) -> Result<()> {
        let sql = "UPDATE rooms SET reason = 'failed', audience = iif(checked < ?, 4, audience) WHERE id = ?";
        self.run(sql, (self.now - HOUR, place)).map(drop)
    }

    pub fn members(&self, place: RoomId) -> Result<Vec<Identity>> {
        self.values("SELECT identity FROM members WHERE place = ?", [place])
    }

    /// Someone has left, or somebody has joined whom the next check must account for.
    pub fn note_membership(&self, place: RoomId, left: Option<&Identity>) -> Result<()> {
        self.run("DELETE FROM members WHERE place = ? AND identity = ?", (place, left))?;
        self.run("UPDATE rooms SET checked = 0 WHERE id = ?", [place]).map(drop)
    }

    /// What a turn of `circle` in this room may see.
    pub fn viewer(&self, room: &Room, circle: Circle, policy: &Policy) -> Result<Viewer> {
        let readers = match room.address.person() {
            Some(person) => vec![person],
            None if room.reason == Reason::Confirmed => self.members(room.place)?,
            None => Vec::new(),
        };
        let mut shared: Option<HashSet<RoomId>> = None;
        for reader in &readers {
            let groups = self.values("SELECT place FROM members WHERE identity = ?", [reader])?.into_iter();
            shared = Some(groups.filter(|group| shared.as_ref().is_none_or(|shared| shared.contains(group))).collect());
        }
        Ok(Viewer::new(circle, policy.row(circle), room.place, shared.unwrap_or_default()))
    }

    /// What someone may see in their direct chat. It writes nothing, so it does for anyone's "view as".
    pub fn viewer_of(&self, person: &Person, policy: &Policy) -> Result<Viewer> {
        let place = self.known_room(&Address::direct(&person.identity))?.map_or(RoomId(0), |room| room.place);
        let groups = self.values("SELECT place FROM members WHERE identity = ?", [&person.identity])?;
        Ok(Viewer::new(person.circle, policy.row(person.circle), place, groups.into_iter().collect()))
    }

    pub(crate) fn start_conversation(&self, room: RoomId) -> Result<()> {
        self.wake(Wake::Screen(Some(room)));
        let sql = "UPDATE rooms SET conversation_start = ? WHERE id = ?";
        self.run(sql, (self.last_record_id()?, room)).map(drop)
    }

    pub fn clean(&self, room: RoomId) -> Result<()> {
        self.run("UPDATE rooms SET cleaned_to = ? WHERE id = ?", (self.last_record_id()?, room)).map(drop)
    }

    /// The room, cleaned if it has been idle for an hour.
    pub(crate) fn enter(&self, room: Room) -> Result<Room> {
        if !room.is_idle(self.now) {
            return Ok(room);
        }
        self.run(
            "UPDATE rooms SET cleaned_to = ?, floor = 1, last_active = ? WHERE id = ?",
            (self.last_record_id()?, self.now, room.id),
        )?;
        self.room(room.id)
    }

    /// Notes that text of this influence has been shown in a room.
    pub(crate) fn touch(&self, room: RoomId, influence: Circle) -> Result<()> {
        self.run("UPDATE rooms SET floor = max(floor, ?), last_active = ? WHERE id = ?", (influence, self.now, room))
            .map(drop)
    }

    /// Gives a group the address that it has as a supergroup. Doing it twice changes nothing.
    pub fn move_group(&self, old: i64, new: i64) -> Result<()> {
        let [old, new] = [old, new].map(|chat| Address::Telegram { chat, topic: None });
        let Some(kept) = self.known_room(&old)? else { return Ok(()) };
        // The new address may have been heard from first. Its records stay with their own, retired room.
        if let Some(early) = self.known_room(&new)? {
            self.run("UPDATE rooms SET address = 'archive:moved-' || id WHERE id = ?", [early.id])?;
            self.run("UPDATE rooms SET place = ? WHERE place = ?", (kept.id, early.id))?;
            for table in ["inbox", "outbox", "tasks", "turns", "jobs", "approvals", "records"] {
                self.run(&format!("UPDATE {table} SET room = ? WHERE room = ?"), (kept.id, early.id))?;
            }
            self.wake(Wake::Everything);
        }
        // Message ids start again in the supergroup.
        self.run("DELETE FROM shown WHERE place = ?", [kept.id])?;
        self.run("UPDATE rooms SET address = ?, checked = 0 WHERE id = ?", (new, kept.id)).map(drop)
    }
}
