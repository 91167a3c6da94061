//! The entries of lists, with the words that each has had.

use super::column::Parameters;
use super::db::Db;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::identity::Identity;
use circlet_core::ids::{EntryId, ListId, TurnId, WordingId};
use circlet_core::list::Entry;

/// How many of an entry's wordings are kept for undo.
const KEPT_WORDINGS: u32 = 10;

from_row!(Entry { id, list, wording, text, identity, authorship, time, done });

pub(crate) struct NewWording<'a> {
    pub text: &'a str,
    pub identity: &'a Identity,
    pub authorship: &'a Authorship,
    pub turn: Option<TurnId>,
}

fn entries_where(db: &Db, condition: &str, params: impl Parameters) -> Result<Vec<Entry>> {
    let sql = format!(
        "SELECT e.id, list, w.id AS wording, text, identity, authorship, time, done FROM entries e
         JOIN wordings w ON w.id = (SELECT max(id) FROM wordings WHERE entry = e.id) WHERE {condition} ORDER BY e.id"
    );
    db.all(&sql, params)
}

pub(crate) fn get(db: &Db, id: EntryId) -> Result<Option<Entry>> {
    Ok(entries_where(db, "e.id = ?", [id])?.pop())
}

/// Oldest first.
pub(crate) fn of_list(db: &Db, list: ListId) -> Result<Vec<Entry>> {
    entries_where(db, "list = ?", [list])
}

pub(crate) fn written_by(db: &Db, identity: &Identity) -> Result<Vec<Entry>> {
    entries_where(db, "identity = ?", [identity])
}

pub(crate) fn count(db: &Db, list: ListId) -> Result<usize> {
    Ok(db.count("SELECT count(*) FROM entries WHERE list = ?", [list])? as usize)
}

pub(crate) fn text_of(db: &Db, wording: WordingId) -> Result<Option<String>> {
    db.value("SELECT text FROM wordings WHERE id = ?", [wording])
}

pub(crate) fn add(db: &Db, list: ListId, wording: NewWording) -> Result<EntryId> {
    let id = EntryId(db.insert("INSERT INTO entries (list) VALUES (?)", [list])?);
    reword(db, id, wording).map(|()| id)
}

pub(crate) fn reword(db: &Db, id: EntryId, NewWording { text, identity, authorship, turn }: NewWording) -> Result<()> {
    let sql = "INSERT INTO wordings (entry, text, identity, authorship, time, turn) VALUES (?, ?, ?, ?, ?, ?)";
    db.run(sql, (id, text, identity, authorship, db.now, turn))?;
    let sql = "DELETE FROM wordings WHERE entry = ?1
               AND id NOT IN (SELECT id FROM wordings WHERE entry = ?1 ORDER BY id DESC LIMIT ?2)";
    db.run(sql, (id, KEPT_WORDINGS)).map(drop)
}

pub(crate) fn tick(db: &Db, id: EntryId, done: bool, turn: Option<TurnId>) -> Result<()> {
    let sql = "UPDATE entries SET was_done = iif(ticked_in = ?3, was_done, done), done = ?2, ticked_in = ?3
               WHERE id = ?1 AND done != ?2";
    db.run(sql, (id, done, turn)).map(drop)
}

pub(crate) fn remove(db: &Db, id: EntryId) -> Result<()> {
    db.run("DELETE FROM wordings WHERE entry = ?", [id])?;
    db.run("DELETE FROM entries WHERE id = ?", [id]).map(drop)
}

/// Those of a list whose present words, or whose tick, are a turn's.
pub(crate) fn changed_by(db: &Db, list: ListId, turn: TurnId) -> Result<Vec<Entry>> {
    entries_where(db, "list = ?1 AND (turn = ?2 OR ticked_in = ?2)", (list, turn))
}

/// Whether somebody has reworded what a turn wrote, or has written in a list that it made.
pub(crate) fn were_changed_since(db: &Db, turn: TurnId) -> Result<bool> {
    let sql = "SELECT (SELECT count(*) FROM wordings own JOIN wordings later USING (entry)
                       WHERE own.turn = ?1 AND later.id > own.id AND later.turn IS NOT ?1)
               + (SELECT count(*) FROM lists JOIN entries ON list = lists.id JOIN wordings w ON entry = entries.id
                  WHERE lists.turn = ?1 AND options = '[]' AND w.turn IS NOT ?1)";
    Ok(db.count(sql, [turn])? > 0)
}

pub(crate) fn untick_turn(db: &Db, turn: TurnId) -> Result<()> {
    db.run("UPDATE entries SET done = was_done, ticked_in = NULL WHERE ticked_in = ?", [turn]).map(drop)
}

/// Returns the lists that have changed.
pub(crate) fn remove_wordings_of_turn(db: &Db, turn: TurnId) -> Result<Vec<ListId>> {
    drop_wordless(db, db.values("DELETE FROM wordings WHERE turn = ? RETURNING entry", [turn])?)
}

/// Returns the lists that have changed.
pub(crate) fn remove_wordings_by(db: &Db, identity: &Identity) -> Result<Vec<ListId>> {
    drop_wordless(db, db.values("DELETE FROM wordings WHERE identity = ? RETURNING entry", [identity])?)
}

fn drop_wordless(db: &Db, entries: Vec<EntryId>) -> Result<Vec<ListId>> {
    let mut lists = Vec::new();
    for id in entries {
        lists.extend(db.value::<ListId>("SELECT list FROM entries WHERE id = ?", [id])?);
        db.run("DELETE FROM entries WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM wordings WHERE entry = ?1)", [id])?;
    }
    lists.sort();
    lists.dedup();
    Ok(lists)
}
