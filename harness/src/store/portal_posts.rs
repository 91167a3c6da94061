//! How the records of a portal chat are shown, and which of them its person has seen.

use super::db::Db;
use super::records;
use anyhow::Result;
use circlet_core::ids::{ListId, RecordId, RoomId};
use circlet_core::post::Button;
use circlet_core::record::Record;

row! {
    pub struct PortalPost {
        pub is_markdown: bool,
        pub buttons: Vec<Button>,
        /// It stands for this list, as that is now.
        pub list: Option<ListId>,
        /// It quotes other records, so it goes when anything is erased.
        pub is_listing: bool,
    }
}

pub(crate) fn add(db: &Db, record: RecordId, post: &PortalPost) -> Result<()> {
    let PortalPost { is_markdown, buttons, list, is_listing } = post;
    let sql = "INSERT OR REPLACE INTO portal_posts VALUES (?, ?, ?, ?, ?)";
    db.run(sql, (record, is_markdown, buttons, list, is_listing)).map(drop)
}

pub(crate) fn get(db: &Db, record: RecordId) -> Result<Option<PortalPost>> {
    db.one("SELECT * FROM portal_posts WHERE record = ?", [record])
}

pub(crate) fn remove_listings(db: &Db) -> Result<()> {
    let listings: Vec<RecordId> = db.values("DELETE FROM portal_posts WHERE is_listing RETURNING record", [])?;
    records::existing(db, &listings)?.iter().try_for_each(|listing| records::remove(db, listing).map(drop))
}

/// What has come to a room unasked since its person last looked, newest first.
pub(crate) fn unread(db: &Db, room: RoomId, limit: u32) -> Result<Vec<Record>> {
    let sql = "SELECT * FROM records WHERE room = ?1 AND id > (SELECT read_to FROM rooms WHERE id = ?1)
               AND role IN ('reminder', 'broadcast', 'task-result') ORDER BY id DESC LIMIT ?2";
    db.all(sql, (room, limit))
}

pub(crate) fn read_to(db: &Db, room: RoomId) -> Result<RecordId> {
    db.count("SELECT read_to FROM rooms WHERE id = ?", [room]).map(RecordId)
}

pub(crate) fn set_read_to(db: &Db, room: RoomId, record: RecordId) -> Result<()> {
    db.run("UPDATE rooms SET read_to = max(read_to, ?) WHERE id = ?", (record, room)).map(drop)
}
