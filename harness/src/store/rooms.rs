//! Rooms, their audiences and their confirmed members.

use super::column::Parameters;
use super::db::Db;
use super::wake::Wake;
use super::{people, records};
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::authorship::{Authors, Authorship};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RecordId, RoomId};
use circlet_core::person::Person;
use circlet_core::room::{AudienceReason, Room};
use std::collections::HashSet;

from_row!(Room {
    id,
    address,
    place,
    title,
    audience,
    reason,
    checked,
    conversation_start,
    cleaned_to,
    floor,
    floor_authors,
    unknown_readers,
    last_active
});

const SELECT: &str =
    "SELECT r.id, r.address, p.id AS place, p.title, p.audience, p.reason, p.checked, r.conversation_start,
    r.cleaned_to, r.floor, r.floor_authors, p.unknown_readers, r.last_active FROM rooms r JOIN rooms p ON p.id = coalesce(r.place, r.id)";

fn rooms_where(db: &Db, condition: &str, params: impl Parameters) -> Result<Vec<Room>> {
    let mut rooms: Vec<Room> = db.all(&format!("{SELECT} WHERE {condition}"), params)?;
    for room in &mut rooms {
        if let Some(person) = room.address.person() {
            let person = people::get(db, &person)?;
            room.audience = person.circle;
            if person.rests_on_enrolment() {
                room.reason = AudienceReason::Enrolled;
            }
        }
    }
    Ok(rooms)
}

pub(crate) fn get(db: &Db, id: RoomId) -> Result<Room> {
    rooms_where(db, "r.id = ?", [id])?.pop().with_context(|| format!("there is no room {id}"))
}

pub(crate) fn find(db: &Db, address: &Address) -> Result<Option<Room>> {
    Ok(rooms_where(db, "r.address = ?", [address])?.pop())
}

/// Creates the room when it is new.
pub(crate) fn find_or_add(db: &Db, address: &Address) -> Result<Room> {
    if let Some(room) = find(db, address)? {
        return Ok(room);
    }
    let place = address.parent().map(|parent| find_or_add(db, &parent)).transpose()?.map(|room| room.id);
    get(db, RoomId(db.insert("INSERT INTO rooms (address, place) VALUES (?, ?)", (address, place))?))
}

pub(crate) fn direct(db: &Db, person: &Identity) -> Result<Room> {
    find_or_add(db, &Address::direct(person))
}

pub(crate) fn groups(db: &Db) -> Result<Vec<Room>> {
    let mut rooms = rooms_where(db, "r.address GLOB '*:-*' AND r.place IS NULL ORDER BY r.id", [])?;
    rooms.retain(Room::is_group);
    Ok(rooms)
}

/// Newest first.
pub(crate) fn terminal_sessions(db: &Db, limit: u32) -> Result<Vec<Room>> {
    rooms_where(db, "r.address GLOB 'cli:*' AND r.last_active > 0 ORDER BY r.last_active DESC LIMIT ?", [limit])
}

pub(crate) fn set_title(db: &Db, place: RoomId, title: &str) -> Result<()> {
    let sql = "UPDATE rooms SET title = ?1, renamed_by = iif(title IS NULL, NULL, iif(checked = 0, 4, audience))
               WHERE id = ?2 AND title IS NOT ?1";
    db.run(sql, (title, place)).map(drop)
}

/// A group's title, unless someone less trusted than `least` may have chosen it.
pub(crate) fn title_for(db: &Db, place: RoomId, least: Circle) -> Result<Option<String>> {
    db.value("SELECT title FROM rooms WHERE id = ? AND coalesce(renamed_by, 1) <= ?", (place, least))
}

pub(crate) fn history_start(db: &Db, room: RoomId) -> Result<RecordId> {
    db.count("SELECT history_start FROM rooms WHERE id = ?", [room]).map(RecordId)
}

pub(crate) fn set_history_start(db: &Db, room: RoomId, start: RecordId) -> Result<()> {
    db.run("UPDATE rooms SET history_start = ?1 WHERE id = ?2 AND history_start != ?1", (start, room)).map(drop)
}

pub(crate) fn set_audience(
    db: &Db,
    place: RoomId,
    audience: Circle,
    reason: AudienceReason,
    unknown: Option<u32>,
) -> Result<()> {
    db.run(
        "UPDATE rooms SET audience = ?, reason = ?, checked = ?, unknown_readers = ? WHERE id = ?",
        (audience, reason, db.now, unknown, place),
    )
    .map(drop)
}

pub(crate) fn set_members(db: &Db, place: RoomId, members: &[Identity]) -> Result<()> {
    db.run("DELETE FROM members WHERE place = ?", [place])?;
    members.iter().try_for_each(|member| add_member(db, place, member))
}

pub(crate) fn add_member(db: &Db, place: RoomId, member: &Identity) -> Result<()> {
    db.run("INSERT OR IGNORE INTO members VALUES (?, ?)", (place, member)).map(drop)
}

pub(crate) fn private_groups(db: &Db) -> Result<HashSet<RoomId>> {
    Ok(db.values("SELECT id FROM rooms WHERE is_private", [])?.into_iter().collect())
}

pub(crate) fn set_private(db: &Db, place: RoomId, is_private: bool) -> Result<()> {
    db.run("UPDATE rooms SET is_private = ? WHERE id = ?", (is_private, place)).map(drop)
}

/// The last confirmed audience stays, so that a failure makes no record less private.
pub(crate) fn note_failed_check(db: &Db, place: RoomId) -> Result<()> {
    db.run("UPDATE rooms SET reason = 'failed', unknown_readers = NULL WHERE id = ?", [place]).map(drop)
}

pub(crate) fn members(db: &Db, place: RoomId) -> Result<Vec<Identity>> {
    db.values("SELECT identity FROM members WHERE place = ?", [place])
}

/// The readers have changed since the last check.
pub(crate) fn note_change_of_readers(db: &Db, place: RoomId) -> Result<()> {
    db.run("UPDATE rooms SET checked = 0 WHERE id = ?", [place]).map(drop)
}

/// Where every reader was known, a joiner is too, so that the next check looks for them however late it comes.
pub(crate) fn add_joiner(db: &Db, place: RoomId, who: &Identity) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO members SELECT id, ?2 FROM rooms WHERE id = ?1 AND unknown_readers = 0
               AND enrolled IS NULL";
    db.run(sql, (place, who)).map(drop)
}

pub(crate) fn remove_member(db: &Db, place: RoomId, member: &Identity) -> Result<()> {
    db.run("DELETE FROM members WHERE place = ? AND identity = ?", (place, member)).map(drop)
}

pub(crate) fn start_conversation(db: &Db, room: RoomId) -> Result<()> {
    db.wake(Wake::Screen(Some(room)));
    let sql = "UPDATE rooms SET conversation_start = ? WHERE id = ?";
    db.run(sql, (records::last_id(db)?, room)).map(drop)
}

pub(crate) fn clean(db: &Db, room: RoomId) -> Result<()> {
    db.run("UPDATE rooms SET cleaned_to = ? WHERE id = ?", (records::last_id(db)?, room)).map(drop)
}

/// The room, cleaned if it has been idle for an hour.
pub(crate) fn enter(db: &Db, room: Room) -> Result<Room> {
    if !room.is_idle(db.now) {
        return Ok(room);
    }
    let cleaned_to = records::last_id(db)?;
    db.run(
        "UPDATE rooms SET cleaned_to = ?, floor = 1, floor_authors = '{}', last_active = ? WHERE id = ?",
        (cleaned_to, db.now, room.id),
    )?;
    Ok(Room { cleaned_to, floor: Circle::Owner, floor_authors: Authors::default(), last_active: db.now, ..room })
}

pub(crate) fn touch(db: &Db, room: RoomId) -> Result<()> {
    db.run("UPDATE rooms SET last_active = ? WHERE id = ?", (db.now, room)).map(drop)
}

/// Notes what an agent has been shown. It keeps its own history, so circlet cannot take that back.
pub(crate) fn lower_floor(db: &Db, room: RoomId, shown: &Authorship) -> Result<()> {
    let Authorship { influence, authors } = get(db, room)?.floor_authorship().and(shown);
    db.run(
        "UPDATE rooms SET floor = ?, floor_authors = ?, last_active = ? WHERE id = ?",
        (influence, authors, db.now, room),
    )
    .map(drop)
}

/// Gives a group the new address that its service has moved it to. Doing it twice changes nothing.
pub(crate) fn move_group(db: &Db, old: &Address, new: &Address) -> Result<()> {
    let Some(kept) = find(db, old)? else { return Ok(()) };
    // The new address may have been heard from first. Its records stay with their own, retired room.
    if let Some(early) = find(db, new)? {
        db.run("UPDATE rooms SET address = 'archive:moved-' || id WHERE id = ?", [early.id])?;
        db.run("UPDATE rooms SET place = ? WHERE place = ?", (kept.id, early.id))?;
        for table in ["inbox", "outbox", "tasks", "turns", "jobs", "approvals", "records", "relays"] {
            db.run(&format!("UPDATE {table} SET room = ? WHERE room = ?"), (kept.id, early.id))?;
        }
        db.wake(Wake::Everything);
    }
    // Message ids start again at the new address.
    db.run("DELETE FROM shown WHERE place = ?", [kept.id])?;
    db.run("DELETE FROM list_messages WHERE room = ?", [kept.id])?;
    // A thread that kept the old address would have the old group's readers checked in place of the new one's.
    let sql = "UPDATE OR IGNORE rooms SET address = ?2 || substr(address, length(?1) + 1)
               WHERE place = ?3 AND substr(address, 1, length(?1) + 1) = ?1 || '/'";
    db.run(sql, (old, new, kept.id))?;
    db.run("UPDATE rooms SET address = ?, checked = 0 WHERE id = ?", (new, kept.id)).map(drop)
}

/// The groups in which someone was last confirmed, by any of their identities.
pub(crate) fn groups_of(db: &Db, member: &Identity) -> Result<HashSet<RoomId>> {
    let sql = "SELECT place FROM members WHERE identity = ?1 UNION ALL
               SELECT place FROM identities own CROSS JOIN identities other USING (person)
               CROSS JOIN members ON members.identity = other.identity WHERE own.identity = ?1 AND other.identity != ?1";
    Ok(db.values(sql, [member])?.into_iter().collect())
}

/// A person's direct rooms: in each of their channels, and in the portal.
pub(crate) fn direct_places(db: &Db, person: &Person) -> Result<Vec<RoomId>> {
    let addresses = person.identities().flat_map(|own| [Address::direct(own), Address::Portal(own.clone())]);
    let mut places = Vec::new();
    for address in addresses {
        let place = db.value("SELECT id FROM rooms WHERE address = ?", [address])?;
        places.extend(place.filter(|place| !places.contains(place)));
    }
    Ok(places)
}
