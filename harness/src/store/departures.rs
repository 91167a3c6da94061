//! What is stored of someone who has left.

use super::db::Db;
use super::rooms;
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::ids::{RecordId, RoomId, TurnId};
use circlet_core::person::Person;
use circlet_core::post::Post;
use circlet_core::record::Record;

pub(crate) fn note_removed(db: &Db, person: &Person) -> Result<()> {
    db.run("UPDATE identities SET is_removed = 1 WHERE person = ?", [person.id]).map(drop)
}

pub(crate) fn was_removed(db: &Db, identity: &Identity) -> Result<bool> {
    Ok(db.value("SELECT is_removed FROM identities WHERE identity = ?", [identity])?.unwrap_or_default())
}

/// Moves all of an identity's past to another name, and ends its tasks.
pub(crate) fn rename(db: &Db, old: &Identity, new: &Identity) -> Result<()> {
    db.run("DELETE FROM tasks WHERE identity = ?", [old])?;
    db.run("UPDATE identities SET is_removed = 0 WHERE identity = ?", [old])?;
    for table in
        ["identities", "records", "turns", "usage", "approvals", "jobs", "inbox", "grants", "wordings", "mutes"]
    {
        db.run(&format!("UPDATE {table} SET identity = ? WHERE identity = ?"), (new, old))?;
    }
    for (table, column) in [("lists", "creator"), ("relays", "sender"), ("mutes", "sender")] {
        db.run(&format!("UPDATE {table} SET {column} = ? WHERE {column} = ?"), (new, old))?;
    }
    for (table, column) in
        [("records", "authors"), ("file_labels", "authorship"), ("lists", "authorship"), ("wordings", "authorship")]
    {
        let sql = format!(
            "UPDATE {table} SET {column} = replace({column}, json_quote(?1), json_quote(?2)) WHERE instr({column}, json_quote(?1))"
        );
        db.run(&sql, (old, new))?;
    }
    db.run("UPDATE rooms SET address = ? WHERE address = ?", (Address::direct(new), Address::direct(old))).map(drop)
}

/// A person's identities and direct rooms, by which all that is theirs is found.
pub(crate) struct Belongings {
    pub identities: Vec<Identity>,
    pub places: Vec<RoomId>,
}

const THEIRS: &str = "identity IN (SELECT value FROM json_each(?1))";
const IN_THEIR_ROOMS: &str =
    "room IN (SELECT id FROM rooms WHERE coalesce(place, id) IN (SELECT value FROM json_each(?2)))";

impl Belongings {
    pub fn of(db: &Db, person: &Person) -> Result<Self> {
        Ok(Self { identities: person.identities().cloned().collect(), places: rooms::direct_places(db, person)? })
    }

    /// What they wrote and what was written for them anywhere, and all that is in their direct rooms. Oldest first.
    pub fn records_after(&self, db: &Db, after: RecordId, limit: u32) -> Result<Vec<Record>> {
        let sql =
            format!("SELECT * FROM records WHERE id > ?3 AND ({THEIRS} OR {IN_THEIR_ROOMS}) ORDER BY id LIMIT ?4");
        db.all(&sql, (&self.identities, &self.places, after, limit))
    }

    pub fn turns(&self, db: &Db) -> Result<Vec<TurnId>> {
        db.values(&format!("SELECT id FROM turns WHERE {THEIRS}"), [&self.identities])
    }

    /// Ends their turns, and deletes their tasks, grants and unsent cards, and the messages that wait to be read.
    pub fn drop_work(&self, db: &Db) -> Result<()> {
        let sql = format!(
            "UPDATE turns SET state = 'cancelled', finished = ?2, frame = NULL WHERE finished IS NULL AND {THEIRS}"
        );
        db.run(&sql, (&self.identities, db.now))?;
        // Only after their requests are withdrawn, or a card that is being sent just now would never be closed.
        let cards = format!("post ->> '$.parcel.card.approval' IN (SELECT id FROM approvals WHERE {THEIRS})");
        db.run(&format!("DELETE FROM outbox WHERE {cards}"), [&self.identities])?;
        for table in ["tasks", "grants", "inbox", "logins"] {
            db.run(&format!("DELETE FROM {table} WHERE {THEIRS}"), [&self.identities])?;
        }
        db.run(&format!("UPDATE jobs SET args = '{{}}' WHERE {THEIRS}"), [&self.identities]).map(drop)
    }

    /// Other people's turns may have read their files. Drops the tool results of each that they had a say in, and
    /// returns the summaries that may hold such results.
    pub fn drop_readings(&self, db: &Db) -> Result<Vec<RecordId>> {
        let had_a_say = "EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(authors, json_quote(value)))";
        db.run(
            &format!("UPDATE records SET exchange = NULL WHERE exchange IS NOT NULL AND {had_a_say}"),
            [&self.identities],
        )?;
        db.values(&format!("SELECT id FROM records WHERE role = 'summary' AND {had_a_say}"), [&self.identities])
    }

    /// The whole paths of the drafts that their turns made.
    pub fn drafts(&self, db: &Db) -> Result<Vec<String>> {
        db.values(
            &format!("SELECT path FROM changes JOIN turns ON turns.id = turn WHERE is_draft AND {THEIRS}"),
            [&self.identities],
        )
    }

    /// Deletes and returns the unsent posts to them and from their turns. The closing of a card of theirs is still
    /// needed, and keeps only its first line, the ruling.
    pub fn take_posts(&self, db: &Db) -> Result<Vec<Post>> {
        let text = "post ->> '$.parcel.closing.text'";
        let sql = format!(
            "UPDATE outbox SET post = json_set(post, '$.parcel.closing.text', substr({text}, 1, instr({text}, char(10))))
             WHERE post ->> '$.parcel.closing.approval' IN (SELECT id FROM approvals WHERE {THEIRS})"
        );
        db.run(&sql, [&self.identities])?;
        let sql = format!(
            "DELETE FROM outbox WHERE {IN_THEIR_ROOMS}
             OR post ->> '$.made_for.speaker' IN (SELECT value FROM json_each(?1)) AND post ->> '$.parcel.card' IS NULL
             RETURNING post"
        );
        db.values(&sql, (&self.identities, &self.places))
    }
}

/// Forgets what someone was called and preferred. The identities stay, so that a name is not mistaken for a new one.
pub(crate) fn forget_details(db: &Db, person: &Person) -> Result<()> {
    let sql = "UPDATE people SET given_name = NULL, chosen_name = NULL, chosen_language = NULL, timezone = NULL
               WHERE id = ?1 OR id IN (SELECT former_person FROM identities WHERE person = ?1)";
    db.run(sql, [person.id])?;
    db.run("DELETE FROM mutes WHERE identity IN (SELECT identity FROM identities WHERE person = ?)", [person.id])?;
    let sql =
        "UPDATE identities SET own_name = NULL, language = NULL, last_seen = NULL, last_chat = NULL WHERE person = ?";
    db.run(sql, [person.id]).map(drop)
}
