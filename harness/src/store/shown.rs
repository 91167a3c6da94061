//! Which record or request a channel's message shows.

use super::db::Db;
use anyhow::Result;
use circlet_core::chat_id::MessageId;
use circlet_core::ids::{RecordId, RequestId, RoomId};

pub(crate) fn note(
    db: &Db,
    place: RoomId,
    message: &MessageId,
    record: Option<RecordId>,
    approval: Option<RequestId>,
) -> Result<()> {
    if record.is_some() || approval.is_some() {
        db.run("INSERT OR REPLACE INTO shown VALUES (?, ?, ?, ?)", (place, message, record, approval))?;
    }
    Ok(())
}

pub(crate) fn record(db: &Db, place: RoomId, message: &MessageId) -> Result<Option<RecordId>> {
    db.value("SELECT record FROM shown WHERE place = ? AND message = ?", (place, message))
}

pub(crate) fn request(db: &Db, place: RoomId, message: &MessageId) -> Result<Option<RequestId>> {
    db.value("SELECT approval FROM shown WHERE place = ? AND message = ?", (place, message))
}

pub(crate) fn card_message(db: &Db, place: RoomId, approval: RequestId) -> Result<Option<MessageId>> {
    db.value("SELECT message FROM shown WHERE approval = ? AND place = ?", (approval, place))
}

/// The rooms to which a request's card has gone or is going.
pub(crate) fn card_rooms(db: &Db, approval: RequestId) -> Result<Vec<RoomId>> {
    let sql = "SELECT place FROM shown WHERE approval = ?1 UNION SELECT room FROM outbox WHERE post ->> '$.parcel.card.approval' = ?1";
    db.values(sql, [approval])
}
