//! Records: all that was said, with its labels. A record's text and labels never change; it can only be erased.

use super::{Db, Person, Room, RoomId, TurnId, Wake};
use crate::model::Message;
use crate::time::Moment;
use crate::visibility::{Filing, Kind, Provenance, Viewer};
use crate::{Circle, Identity};
use anyhow::Result;
use rusqlite::params;
use serde::{Deserialize, Serialize};

number!(RecordId);

words! {
    pub enum Role {
        Message = "message",
        Reply = "reply",
        Broadcast = "broadcast",
        Reminder = "reminder",
        Note = "note",
        TaskResult = "task-result",
        HourDigest = "hour-digest",
        DayDigest = "day-digest",
        Imported = "imported",
        /// Stands for the older part of a conversation. Search finds its sources instead.
        Summary = "summary",
        /// Code's own word to a portal user or an agent. No model sees it.
        Notice = "notice",
    }
}

/// The tool calls that led to a reply, with their results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange(pub Vec<Message>);

json_column!(Exchange);

row! {
    pub struct Record {
        pub id: RecordId,
        pub room: RoomId,
        pub place: RoomId,
        pub kind: Kind,
        pub privacy: Circle,
        pub influence: Circle,
        pub role: Role,
        pub identity: Option<Identity>,
        pub author: String,
        pub time: Moment,
        pub text: String,
        pub turn: Option<TurnId>,
        pub exchange: Option<Exchange>,
        pub covers: Option<RecordId>,
        pub source_id: Option<String>,
    }
}

impl Record {
    pub fn provenance(&self) -> Provenance {
        Provenance { place: self.place, kind: self.kind, privacy: self.privacy }
    }

    pub fn filing(&self) -> Filing {
        let is_digest = matches!(self.role, Role::HourDigest | Role::DayDigest);
        Filing { provenance: self.provenance(), influence: self.influence, is_digest }
    }
}

/// A record to be written.
pub struct Draft {
    pub room: RoomId,
    pub provenance: Provenance,
    pub influence: Circle,
    pub role: Role,
    /// Whose it is, and who may therefore forget it.
    pub identity: Option<Identity>,
    pub author: String,
    pub time: Moment,
    pub text: String,
    pub turn: Option<TurnId>,
    pub exchange: Option<Exchange>,
    pub covers: Option<RecordId>,
    pub source_id: Option<String>,
    pub fingerprint: Option<String>,
    /// Forgetting any of these erases this one too.
    pub sources: Vec<RecordId>,
}

impl Draft {
    /// Something that circlet says in a room.
    pub fn new(room: &Room, role: Role, influence: Circle, text: String, time: Moment) -> Self {
        Self {
            room: room.id,
            provenance: room.provenance(),
            influence,
            role,
            identity: None,
            author: "circlet".into(),
            time,
            text,
            turn: None,
            exchange: None,
            covers: None,
            source_id: None,
            fingerprint: None,
            sources: Vec::new(),
        }
    }

    #[must_use]
    pub fn by(self, person: &Person) -> Self {
        Self { identity: Some(person.identity.clone()), author: person.name(), ..self }
    }
}

row! {
    pub struct InboxFile {
        pub path: String,
        pub place: RoomId,
        pub kind: Kind,
        pub privacy: Circle,
        pub influence: Circle,
    }
}

impl InboxFile {
    pub fn provenance(&self) -> Provenance {
        Provenance { place: self.place, kind: self.kind, privacy: self.privacy }
    }
}

/// Whether `/clean` has dropped record `r`, or the turn `t` that it belongs to, for circle ?2 in a room cleaned to ?3.
const CLEANED: &str = "(r.id <= ?3 AND max(r.influence, iif(r.role = 'message', coalesce(t.influence, 1), 1)) > ?2)";
const SPOKEN: &str = "role IN ('message', 'reply', 'broadcast', 'reminder', 'task-result')";
const SEARCHABLE: &str = "role NOT IN ('summary', 'notice')";

impl Db<'_> {
    pub(crate) fn add_record(&self, draft: Draft) -> Result<RecordId> {
        let sql = "INSERT INTO records (room, place, kind, privacy, influence, role, identity, author, time, text, turn, exchange,
                   covers, source_id, fingerprint) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let Draft {
            room,
            provenance: Provenance { place, kind, privacy },
            influence,
            role,
            identity,
            author,
            time,
            ..
        } = &draft;
        let Draft { text, turn, exchange, covers, source_id, fingerprint, .. } = &draft;
        let values = params![
            room,
            place,
            kind,
            privacy,
            influence,
            role,
            identity,
            author,
            time,
            text,
            turn,
            exchange,
            covers,
            source_id,
            fingerprint
        ];
        let id = RecordId(self.insert(sql, values)?);
        for source in &draft.sources {
            self.note_derivation(*source, id)?;
        }
        self.wake(Wake::Records);
        Ok(id)
    }

    pub(crate) fn note_derivation(&self, source: RecordId, record: RecordId) -> Result<()> {
        self.run("INSERT OR IGNORE INTO derivations VALUES (?, ?)", (source, record)).map(drop)
    }

    pub(crate) fn has_fingerprint(&self, fingerprint: &str) -> Result<bool> {
        Ok(self.count("SELECT count(*) FROM records WHERE fingerprint = ?", [fingerprint])? > 0)
    }

    pub fn record(&self, id: RecordId) -> Result<Option<Record>> {
        self.one("SELECT * FROM records WHERE id = ?", [id])
    }

    /// Those of `ids` that still exist, in that order.
    pub(crate) fn records(&self, ids: &[RecordId]) -> Result<Vec<Record>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        self.all(
            "SELECT records.* FROM json_each(?) CROSS JOIN records ON records.id = value",
            [serde_json::to_string(ids)?],
        )
    }

    pub(crate) fn last_record_id(&self) -> Result<RecordId> {
        self.count("SELECT seq FROM sqlite_sequence WHERE name = 'records'", []).map(RecordId)
    }

    /// Searchable records, oldest first.
    pub fn records_after(&self, id: RecordId, limit: u32) -> Result<Vec<Record>> {
        self.all(&format!("SELECT * FROM records WHERE id > ? AND {SEARCHABLE} ORDER BY id LIMIT ?"), (id, limit))
    }

    /// A room's records of every role, oldest first: the newest `limit` between the two ids.
    pub fn records_in(
        &self,
        room: RoomId,
        after: RecordId,
        before: Option<RecordId>,
        limit: u32,
    ) -> Result<Vec<Record>> {
        let sql = "SELECT * FROM records WHERE room = ? AND id > ? AND id < ? ORDER BY id DESC LIMIT ?";
        let mut records: Vec<Record> = self.all(sql, (room, after, before.unwrap_or(RecordId(i64::MAX)), limit))?;
        records.reverse();
        Ok(records)
    }

    /// A room's records of one role, oldest first.
    pub(crate) fn records_with_role(&self, room: RoomId, role: Role, after: RecordId) -> Result<Vec<Record>> {
        self.all("SELECT * FROM records WHERE room = ? AND id > ? AND role = ? ORDER BY id", (room, after, role))
    }

    /// What people and circlet have said in any room, oldest first.
    pub(crate) fn talk_between(&self, after: RecordId, up_to: RecordId, limit: u32) -> Result<Vec<Record>> {
        let sql = format!(
            "SELECT * FROM records WHERE id > ? AND id <= ? AND ({SPOKEN} OR role = 'note') ORDER BY id LIMIT ?"
        );
        self.all(&sql, (after, up_to, limit))
    }

    /// The newest of a room's records that fit `condition`, are visible and were not cleaned away; oldest first.
    fn newest(
        &self,
        room: &Room,
        viewer: &Viewer,
        condition: &str,
        after: RecordId,
        limit: u32,
    ) -> Result<Vec<Record>> {
        // The privacy is tested here too only so that hidden records do not use up the limit.
        let sql = format!(
            "SELECT r.* FROM records r LEFT JOIN turns t ON t.id = r.turn WHERE r.room = ?1 AND r.id > ?4 AND {condition}
             AND r.privacy >= ?2 AND NOT {CLEANED} ORDER BY r.id DESC LIMIT ?5"
        );
        let records: Vec<Record> = self.all(&sql, (room.id, viewer.circle(), room.cleaned_to, after, limit))?;
        Ok(records.into_iter().rev().filter(|record| viewer.sees(record.provenance())).collect())
    }

    /// The conversation: its latest summary, if it has one, and then at most `limit` records.
    pub(crate) fn history(&self, room: &Room, viewer: &Viewer, limit: u32) -> Result<Vec<Record>> {
        let summary = self.newest(room, viewer, "role = 'summary'", room.conversation_start, 1)?.pop();
        let after =
            summary.as_ref().and_then(|summary| summary.covers).unwrap_or_default().max(room.conversation_start);
        Ok(summary.into_iter().chain(self.newest(room, viewer, SPOKEN, after, limit)?).collect())
    }

    /// Whether cleaning has dropped anything from the conversation after `after`.
    pub(crate) fn has_cleaned(&self, room: &Room, circle: Circle, after: RecordId) -> Result<bool> {
        let sql = format!(
            "SELECT 1 FROM records r LEFT JOIN turns t ON t.id = r.turn
             WHERE r.room = ?1 AND r.id > ?4 AND r.id <= ?3 AND r.privacy >= ?2 AND {SPOKEN} AND {CLEANED} LIMIT 1"
        );
        Ok(self.count(&sql, (room.id, circle, room.cleaned_to, after.max(room.conversation_start)))? > 0)
    }

    pub(crate) fn notes(&self, room: &Room, viewer: &Viewer, limit: u32) -> Result<Vec<Record>> {
        self.newest(room, viewer, "role = 'note'", RecordId(0), limit)
    }

    pub(crate) fn requests_of(&self, turn: TurnId) -> Result<Vec<RecordId>> {
        self.values("SELECT id FROM records WHERE turn = ? AND role = 'message'", [turn])
    }

    /// A turn's last word: its reply or result, or else what code said in its place.
    pub fn last_word_of(&self, turn: TurnId) -> Result<Option<Record>> {
        self.one(
            "SELECT * FROM records WHERE turn = ? AND role IN ('reply', 'task-result', 'notice') ORDER BY id DESC",
            [turn],
        )
    }

    /// Erases a record and all that was made from it. Returns how many records went.
    pub(crate) fn erase(&self, id: RecordId) -> Result<usize> {
        let mut doomed = vec![id];
        let mut count = 0;
        while let Some(id) = doomed.pop() {
            let Some(record) = self.record(id)? else { continue };
            doomed.extend(self.values::<RecordId>("SELECT record FROM derivations WHERE source = ?", [id])?);
            self.run("DELETE FROM derivations WHERE source = ?", [id])?;
            self.run("DELETE FROM records WHERE id = ?", [id])?;
            self.run("DELETE FROM outbox WHERE post ->> 'record' = ?", [id])?;
            self.run("INSERT INTO erasures (record) VALUES (?)", [id])?;
            if let Some(turn) = record.turn {
                self.erase_calls(turn, record.role == Role::Message)?;
            }
            self.wake(Wake::Screen(Some(record.room)));
            count += 1;
        }
        Ok(count)
    }

    /// A turn's calls quote what it was asked and what it wrote. Without its request, it has nothing to wait for either.
    pub(crate) fn erase_calls(&self, turn: TurnId, is_request_gone: bool) -> Result<()> {
        self.run("UPDATE records SET exchange = NULL WHERE turn = ?", [turn])?;
        self.run("UPDATE calls SET summary = '' WHERE turn = ?", [turn])?;
        let sql = "UPDATE approvals SET question = json_set(question, '$.args', json('{}'), '$.release', NULL, '$.target', NULL)
                   WHERE turn = ? AND (ruling IS NOT NULL OR ?)";
        self.run(sql, (turn, is_request_gone))?;
        if is_request_gone {
            self.drop_tasks_made_by(turn)?;
            for approval in self.undecided()?.iter().filter(|approval| approval.turn == turn) {
                self.withdraw(approval, None)?;
            }
        }
        let sql = "DELETE FROM steps WHERE turn = ?1 AND (SELECT finished FROM turns WHERE id = ?1) IS NOT NULL";
        self.run(sql, [turn]).map(drop)
    }

    /// Files a record, and the notes of its turn, in another room under a new id, which it returns. Its privacy stays.
    pub(crate) fn move_record(&self, id: RecordId, to: &Room) -> Result<Option<RecordId>> {
        let notes = "SELECT id FROM records WHERE role = 'note' AND turn = (SELECT turn FROM records WHERE id = ?)";
        let mut moved = None;
        for record in self.records(&[self.values(notes, [id])?, vec![id]].concat())? {
            let provenance = Provenance { privacy: record.privacy, ..to.provenance() };
            let sources = self.values("SELECT source FROM derivations WHERE record = ?", [record.id])?;
            self.run("DELETE FROM records WHERE id = ?", [record.id])?;
            self.run("INSERT INTO erasures (record) VALUES (?)", [record.id])?;
            let draft = Draft::new(to, record.role, record.influence, record.text, record.time);
            moved = Some(self.add_record(Draft {
                provenance,
                sources,
                identity: record.identity,
                author: record.author,
                turn: record.turn,
                ..draft
            })?);
        }
        Ok(moved)
    }

    pub(crate) fn erased(&self, skip: usize) -> Result<Vec<i64>> {
        self.values("SELECT record FROM erasures WHERE seq > ? ORDER BY seq", [skip as i64])
    }

    pub(crate) fn add_inbox_file(&self, path: &str, said: Provenance, influence: Circle) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO inbox_files VALUES (?, ?, ?, ?, ?)";
        self.run(sql, (path, said.place, said.kind, said.privacy, influence)).map(drop)
    }

    pub(crate) fn inbox_files_under(&self, folder: &str) -> Result<Vec<InboxFile>> {
        self.all("SELECT * FROM inbox_files WHERE path > ?1 || '/' AND path < ?1 || '0'", [folder])
    }
}
