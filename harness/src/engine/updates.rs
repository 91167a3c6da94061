//! Takes a channel's updates into the store.

use super::admission::Intake;
use crate::channel::{ChannelProfile, ChatEvent, Inbound, Receipt, Update};
use crate::requests::{self, PressRefusal};
use crate::store::{self, Db};
use crate::{people, posts, rooms};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::input::Input;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::time::{DAY, MINUTE};

impl Intake {
    /// Returns a receipt for each update once all are on the disk. Only then may the service be told that they arrived.
    pub async fn take_updates(&self, channel: ChannelProfile, updates: Vec<Update>) -> Result<Vec<Receipt>> {
        let receipts = self.installation.store.write(|db| {
            let mut receipts = Vec::new();
            for update in updates {
                receipts.push(match self.take_update(db, channel, update) {
                    // The service would send a bad update again for ever.
                    Err(error) if !store::is_fault(&error) => {
                        tracing::warn!("an update is skipped: {error:#}");
                        Receipt::Skipped
                    }
                    outcome => outcome?,
                });
            }
            Ok(receipts)
        })?;
        self.installation.sync().await?;
        Ok(receipts)
    }

    fn take_update(&self, db: &Db, channel: ChannelProfile, Update { key, events }: Update) -> Result<Receipt> {
        if !store::meta::first_time(db, &format!("{} {key}", channel.prefix), db.now + DAY * 2)? {
            return Ok(Receipt::Skipped);
        }
        let mut receipt = Receipt::Taken;
        for event in events {
            match event {
                ChatEvent::Message { inbound, replies_to } => self.take_message(db, channel, *inbound, replies_to)?,
                ChatEvent::Unreadable { room, from, language } => self.apologise(db, &room, &from, language)?,
                ChatEvent::Titled { group, title } => store::rooms::set_title(db, place_of(db, &group)?, &title)?,
                ChatEvent::Joined { group, who, name } => self.note_joining(db, &group, &who, name.as_deref())?,
                ChatEvent::BotJoined { group, who } => rooms::note_joining(db, place_of(db, &group)?, &who)?,
                ChatEvent::Left { group, who } => rooms::note_leaving(db, place_of(db, &group)?, &who)?,
                ChatEvent::ReadersChanged { group } => store::rooms::note_change_of_readers(db, place_of(db, &group)?)?,
                ChatEvent::Moved { from, to } => store::rooms::move_group(db, &from, &to)?,
                ChatEvent::Pressed { by, press } => {
                    let outcome = requests::press(db, &self.installation.channels, &by, &press)?;
                    receipt = Receipt::Pressed {
                        told: outcome.unwrap_or_else(PressRefusal::phrase),
                        took_effect: outcome.is_ok(),
                    };
                }
            }
        }
        Ok(receipt)
    }

    fn take_message(
        &self,
        db: &Db,
        channel: ChannelProfile,
        mut inbound: Inbound,
        replies_to: Option<MessageId>,
    ) -> Result<()> {
        if !channel.capabilities.threads {
            inbound.room = inbound.room.in_thread(None);
        }
        if let (Input::Command(command), Some(message)) = (&mut inbound.input, replies_to) {
            command.about = store::shown::record(db, place_of(db, &inbound.room)?, &message)?;
        }
        // A refused sender has been told in their chat.
        self.admit(db, inbound).map(drop)
    }

    /// Says that a message cannot be read, at most once a minute and only to someone who is served.
    fn apologise(&self, db: &Db, room: &Address, to: &Identity, language: Language) -> Result<()> {
        let person = store::people::get(db, to)?;
        let is_served = !person.blocked && self.installation.policy().row(person.circle).message_tick().is_some();
        if is_served && store::meta::first_time(db, &format!("unsupported {to}"), db.now + MINUTE)? {
            posts::tell(db, &store::rooms::find_or_add(db, room)?, Phrase::Unsupported.text(language))?;
        }
        Ok(())
    }

    /// A stranger who joins a trusted group lowers its audience, so the owners are asked about them.
    fn note_joining(&self, db: &Db, group: &Address, who: &Identity, name: Option<&str>) -> Result<()> {
        let room = store::rooms::find_or_add(db, group)?;
        rooms::note_joining(db, room.place, who)?;
        if room.audience != Circle::Others {
            store::people::note_seen(db, who, name, None)?;
            people::introduce(db, &self.installation.channels, &store::people::get(db, who)?, &room)?;
        }
        Ok(())
    }
}

fn place_of(db: &Db, room: &Address) -> Result<RoomId> {
    Ok(store::rooms::find_or_add(db, room)?.place)
}
