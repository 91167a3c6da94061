//! What a portal chat shows besides the text of its records.

use super::service::Rooms;
use crate::store;
use anyhow::Result;
use circlet_core::ids::{ListId, RecordId, RelayId, RoomId};
use circlet_core::input::{Input, Lane, Said};
use circlet_core::post::Button;
use circlet_core::record::{Record, Role};
use circlet_core::visibility::{PlaceKind, Viewer};

/// More than this are not counted.
const MAX_UNREAD: u32 = 99;

pub struct Presentation {
    pub is_markdown: bool,
    pub buttons: Vec<Button>,
    /// The record stands for this list, and has no text.
    pub list: Option<ListId>,
    /// With this, a reply goes back to whoever sent it.
    pub relay: Option<RelayId>,
}

impl Rooms {
    /// People's own words are shown as they typed them. Only the model and announcements write Markdown.
    pub fn presentation(&self, record: &Record) -> Result<Presentation> {
        self.installation.store.read(|db| {
            let post = store::portal_posts::get(db, record.id)?;
            let is_markdown = match record.role {
                Role::Reply | Role::TaskResult | Role::HourDigest | Role::DayDigest | Role::Summary => true,
                Role::Notice => post.as_ref().is_none_or(|post| post.is_markdown),
                Role::Broadcast => record.kind == PlaceKind::Published,
                Role::Message | Role::Reminder | Role::Note | Role::Imported => false,
            };
            let relay = if record.role == Role::Broadcast { store::relays::answerable(db, record.id)? } else { None };
            let (buttons, list) = post.map(|post| (post.buttons, post.list)).unwrap_or_default();
            Ok(Presentation { is_markdown, buttons, list, relay })
        })
    }

    /// The messages that wait for their turn, oldest first.
    pub fn waiting_in(&self, room: RoomId) -> Result<Vec<Said>> {
        let waiting = self.installation.store.read(|db| store::inbox::waiting(db, room, Lane::Turns))?;
        let said = |input| if let Input::Request(said) = input { Some(said) } else { None };
        Ok(waiting.into_iter().filter_map(|queued| said(queued.input)).collect())
    }

    /// The reminders, messages and task results that have come since its person last looked, newest first.
    pub fn unread_in(&self, room: RoomId, viewer: &Viewer) -> Result<Vec<Record>> {
        let mut unread = self.installation.store.read(|db| store::portal_posts::unread(db, room, MAX_UNREAD))?;
        unread.retain(|record| viewer.sees(record.provenance()));
        Ok(unread)
    }

    pub fn note_read(&self, room: RoomId, last: RecordId) -> Result<()> {
        let store = &self.installation.store;
        if store.read(|db| store::portal_posts::read_to(db, room))? < last {
            store.write(|db| store::portal_posts::set_read_to(db, room, last))?;
        }
        Ok(())
    }
}
