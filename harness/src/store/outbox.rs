//! What is waiting to be sent, and which message shows what once it is.

use super::{ApprovalId, Db, Draft, RecordId, Role, Room, RoomId, TurnId, Wake};
use crate::time::Moment;
use crate::{Address, Circle, Identity, mask};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parcel {
    Markdown(String),
    /// Shown exactly as it is.
    Plain(String),
    /// `copy` is circlet's own, and is removed once it is sent.
    File {
        copy: PathBuf,
        name: String,
    },
    Card {
        text: String,
        buttons: Vec<Button>,
        approval: Option<ApprovalId>,
    },
    /// Replaces a card's text and takes its buttons away.
    Closing {
        text: String,
        approval: ApprovalId,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// A [`crate::engine::Press`], spelled.
    pub press: String,
}

/// Whom something was made for, so that it is not sent to a group that has widened since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MadeFor {
    pub circle: Circle,
    pub speaker: Identity,
    /// The members at the time, when it draws on other rooms that they all belong to.
    pub members: Option<Vec<Identity>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Post {
    pub parcel: Parcel,
    pub record: Option<RecordId>,
    /// The turn that this is the last word of.
    pub ends: Option<TurnId>,
    pub reply_to: Option<i64>,
    pub made_for: Option<MadeFor>,
}

json_column!(Post);

impl From<Parcel> for Post {
    fn from(parcel: Parcel) -> Self {
        Self { parcel, record: None, ends: None, reply_to: None, made_for: None }
    }
}

row! {
    pub struct Outgoing {
        pub id: i64,
        pub post: Post,
        pub parts_done: u32,
        pub created: Moment,
    }
}

impl Db<'_> {
    /// Telegram is sent things. Every other reader looks at their room's records, so there a post becomes one.
    pub(crate) fn post(&self, room: &Room, mut post: Post) -> Result<()> {
        // A card is masked by its writer, in a way that cannot hide part of a call.
        if let Parcel::Markdown(text) | Parcel::Plain(text) = &mut post.parcel {
            *text = mask::secrets(text).into_owned();
        }
        if matches!(room.address, Address::Telegram { .. }) {
            self.wake(Wake::Outbox(room.id));
            return self
                .run("INSERT INTO outbox (room, post, created) VALUES (?, ?, ?)", (room.id, post, self.now))
                .map(drop);
        }
        if let (Parcel::Markdown(text) | Parcel::Plain(text), None) = (post.parcel, post.record) {
            self.add_record(Draft {
                turn: post.ends,
                ..Draft::new(room, Role::Notice, Circle::Owner, text, self.now)
            })?;
        }
        self.wake(Wake::Screen(Some(room.id)));
        Ok(())
    }

    /// Posts a message of code's own.
    pub fn tell(&self, room: &Room, text: String) -> Result<()> {
        self.post(room, Parcel::Plain(text).into())
    }

    pub(crate) fn next_outgoing(&self, room: RoomId) -> Result<Option<Outgoing>> {
        self.one("SELECT * FROM outbox WHERE room = ? ORDER BY id LIMIT 1", [room])
    }

    /// Whether an answer that drew on other rooms has yet to pass the check of its readers.
    pub(crate) fn has_unchecked_answer(&self, room: RoomId) -> Result<bool> {
        Ok(self.count(
            "SELECT count(*) FROM outbox WHERE room = ? AND post ->> '$.made_for.members' IS NOT NULL",
            [room],
        )? > 0)
    }

    pub(crate) fn note_part_sent(&self, id: i64) -> Result<()> {
        self.run("UPDATE outbox SET parts_done = parts_done + 1 WHERE id = ?", [id]).map(drop)
    }

    pub(crate) fn drop_outgoing(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM outbox WHERE id = ?", [id]).map(drop)
    }

    pub(crate) fn rooms_with_outgoing(&self) -> Result<Vec<RoomId>> {
        self.values("SELECT DISTINCT room FROM outbox", [])
    }

    pub fn outbox_size(&self) -> Result<i64> {
        self.count("SELECT count(*) FROM outbox", [])
    }

    pub(crate) fn note_shown(
        &self,
        place: RoomId,
        message: i64,
        record: Option<RecordId>,
        approval: Option<ApprovalId>,
    ) -> Result<()> {
        if record.is_some() || approval.is_some() {
            self.run("INSERT OR REPLACE INTO shown VALUES (?, ?, ?, ?)", (place, message, record, approval))?;
        }
        Ok(())
    }

    pub fn record_shown_by(&self, place: RoomId, message: i64) -> Result<Option<RecordId>> {
        self.value("SELECT record FROM shown WHERE place = ? AND message = ?", (place, message))
    }

    pub(crate) fn card_message(&self, place: RoomId, approval: ApprovalId) -> Result<Option<i64>> {
        self.value("SELECT max(message) FROM shown WHERE approval = ? AND place = ?", (approval, place))
    }

    /// The rooms to which a request's card has gone or is going.
    pub(crate) fn card_rooms(&self, approval: ApprovalId) -> Result<Vec<RoomId>> {
        let sql = "SELECT place FROM shown WHERE approval = ?1 UNION SELECT room FROM outbox WHERE post ->> '$.parcel.card.approval' = ?1";
        self.values(sql, [approval])
    }
}
