//! Takes a channel's updates into the store.

use super::admission::Intake;
use crate::channel::{self, ChannelProfile, ChatEvent, Inbound, Receipt, ShelfChange, Update};
use crate::requests::{self, PressRefusal};
use crate::rooms::{self, Sighting};
use crate::store::{self, Db};
use crate::{people, posts, relays};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_command::{ChatCommand, CommandName};
use circlet_core::chat_id::MessageId;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::input::Input;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::room::Room;
use circlet_core::text;
use circlet_core::time::{DAY, MINUTE};

impl Intake {
    /// Returns a receipt for each update once all are on the disk. Only then may the service be told that they arrived.
    pub async fn take_updates(&self, channel: ChannelProfile, updates: Vec<Update>) -> Result<Vec<Receipt>> {
        self.take_updates_with(channel, updates, &[]).await
    }

    /// As [`Self::take_updates`]. The connector's `changes`, such as how far it has read, are in the same commit.
    pub async fn take_updates_with(
        &self,
        channel: ChannelProfile,
        updates: Vec<Update>,
        changes: &[ShelfChange],
    ) -> Result<Vec<Receipt>> {
        // Whether somebody is served at all may depend on an enrolled group, which only the service can say.
        let sightings: Vec<_> = updates.iter().flat_map(|update| &update.events).filter_map(sighting_in).collect();
        let arrivals = rooms::find_arrivals(&self.installation, &sightings).await?;
        let receipts = self.installation.store.write(|db| {
            arrivals.iter().try_for_each(|arrival| rooms::admit(db, arrival))?;
            channel::save(db, channel.key, changes)?;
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
                ChatEvent::Unreadable { room, from, language } => {
                    self.notify(db, &room, &from, Phrase::Unsupported, Some(language))?
                }
                ChatEvent::Notice { room, to, phrase } => self.notify(db, &room, &to, phrase, None)?,
                ChatEvent::Titled { group, title } => store::rooms::set_title(db, place_of(db, &group)?, &title)?,
                ChatEvent::Joined { group, who, name } => self.note_joining(db, &group, &who, name.as_deref())?,
                ChatEvent::BotJoined { group, who } => {
                    let room = store::rooms::find_or_add(db, &group)?;
                    rooms::note_joining(db, room.place, &who)?;
                    tell_of_joining_if_enrolled(db, &room, &who)?;
                }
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
        match (&mut inbound.input, replies_to) {
            (Input::Command(command), Some(message)) => {
                command.about = store::shown::record(db, place_of(db, &inbound.room)?, &message)?;
            }
            (Input::Request(said), Some(message))
                if said.forwarded_from.is_none() && inbound.room.person().is_some() =>
            {
                let room = store::rooms::find_or_add(db, &inbound.room)?;
                match relays::replied_to(db, room.place, &message)? {
                    Some(relay) if said.attachments.is_empty() => {
                        inbound.input =
                            Input::Command(ChatCommand::new(CommandName::Reply, format!("{relay} {}", said.text)));
                    }
                    Some(_) => {
                        posts::tell(db, &room, Phrase::OnlyTextGoesBack.text(inbound.language.unwrap_or_default()))?
                    }
                    None => {}
                }
            }
            _ => {}
        }
        // A refused sender has been told in their chat.
        self.admit(db, inbound).map(drop)
    }

    /// Says the same at most once a minute, and only to someone who is served.
    fn notify(&self, db: &Db, room: &Address, to: &Identity, phrase: Phrase, language: Option<Language>) -> Result<()> {
        let person = store::people::get(db, to)?;
        let is_served = !person.blocked && self.installation.policy().row(person.circle).message_tick().is_some();
        if is_served && store::meta::first_time(db, &format!("{phrase} {to}"), db.now + MINUTE)? {
            posts::tell(db, &store::rooms::find_or_add(db, room)?, phrase.text(language.unwrap_or(person.language())))?;
        }
        Ok(())
    }

    /// A stranger who joins a trusted group lowers its audience, so the owners are asked about them.
    fn note_joining(&self, db: &Db, group: &Address, who: &Identity, name: Option<&str>) -> Result<()> {
        let room = store::rooms::find_or_add(db, group)?;
        rooms::note_joining(db, room.place, who)?;
        if !tell_of_joining_if_enrolled(db, &room, who)? && room.audience != Circle::Others {
            store::people::note_seen(db, who, name, None)?;
            people::introduce(db, &self.installation.channels, &store::people::get(db, who)?, &room)?;
        }
        Ok(())
    }
}

/// Whoever speaks, presses or joins.
fn sighting_in(event: &ChatEvent) -> Option<Sighting<'_>> {
    match event {
        ChatEvent::Message { inbound, .. } => {
            Some(Sighting { who: &inbound.identity, name: inbound.name.as_deref(), joins: None })
        }
        ChatEvent::Joined { group, who, name } => Some(Sighting { who, name: name.as_deref(), joins: Some(group) }),
        ChatEvent::Pressed { by, .. } => Some(Sighting { who: by, name: None, joins: None }),
        _ => None,
    }
}

/// The owners hear of each join. Of those who gain a circle by it they have heard already. Returns whether the group is
/// enrolled.
fn tell_of_joining_if_enrolled(db: &Db, group: &Room, who: &Identity) -> Result<bool> {
    if store::enrolments::of_group(db, group.place)?.is_none() {
        return Ok(false);
    }
    let joiner = store::people::get(db, who)?;
    // A service may announce one joining twice.
    if !joiner.rests_on_enrolment()
        && store::meta::first_time(db, &format!("joined {} {who}", group.place), db.now + MINUTE)?
    {
        posts::tell_owners(
            db,
            Phrase::JoinedEnrolled,
            &[&text::reveal(&joiner.label()), &text::reveal(&group.label())],
        )?;
    }
    Ok(true)
}

fn place_of(db: &Db, room: &Address) -> Result<RoomId> {
    Ok(store::rooms::find_or_add(db, room)?.place)
}
