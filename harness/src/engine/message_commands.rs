//! The chat commands about messages from other people.

use crate::channel::Channels;
use crate::context::TurnContext;
use crate::relays;
use crate::store::{self, Db};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::checkpoint::AskedDraft;
use circlet_core::input::Input;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::relay::Relay;
use circlet_core::text;
use std::time::Duration;

const MAX_REPLY_BYTES: usize = 16_000;
/// A second press within this time is taken for the same one.
const DOUBLE_PRESS: Duration = Duration::from_secs(3);

fn own_relay(db: &Db, person: &Person, id: &str) -> Result<Relay> {
    let relay = id.parse().ok().map(|id| relays::relay_for(db, person, id)).transpose()?.flatten();
    relay.context(Phrase::NoSuchMessage.text(person.language()))
}

/// `/reply ID TEXT`, which a reply to a relayed message also becomes. The person hears when it arrives.
pub(super) fn reply(db: &Db, TurnContext { person, policy, .. }: &TurnContext, argument: &str) -> Result<()> {
    let usage = || Phrase::ReplyUsage.text(person.language());
    let (id, text) = argument.split_once(char::is_whitespace).with_context(usage)?;
    ensure!((1..=MAX_REPLY_BYTES).contains(&text.trim().len()), usage());
    relays::reply(db, policy, person, &own_relay(db, person, id)?, text.trim())
}

/// `/draft ID`: starts a turn that drafts an answer.
pub(super) fn draft(db: &Db, context: &TurnContext, argument: &str) -> Result<()> {
    let TurnContext { person, room, viewer, policy, .. } = context;
    let relay = own_relay(db, person, argument)?;
    let message = relay.record.map(|id| store::records::get(db, id)).transpose()?.flatten();
    let message = message
        .filter(|message| viewer.sees(message.provenance()))
        .context(Phrase::NoSuchMessage.text(person.language()))?;
    ensure!(policy.row(context.labels.circle()).sends_messages(), Phrase::NotForYourCircle.text(person.language()));
    if store::meta::first_time(db, &format!("draft {}", relay.id), db.now + DOUBLE_PRESS)? {
        let asked = AskedDraft { relay: relay.id, record: message.id, sender: relay.sender };
        store::inbox::enqueue(db, room.id, &person.identity, &Input::Draft(asked))?;
    }
    Ok(())
}

/// `/mute [WHO]` and `/unmute WHO`. WHO is a name, an identity, or `#ID` for the sender of a message.
pub(super) fn mute(db: &Db, channels: &Channels, person: &Person, argument: &str, is_muted: bool) -> Result<String> {
    let language = person.language();
    let muted = || {
        store::mutes::muted_by(db, person)?.iter().map(|who| store::people::get(db, who)).collect::<Result<Vec<_>>>()
    };
    if argument.is_empty() {
        let names: Vec<_> = muted()?.iter().map(|sender| text::reveal(&sender.label())).collect();
        let known = (!names.is_empty()).then(|| Phrase::MutedAre.with(language, &[&names.join(", ")]) + "\n");
        return Ok(known.unwrap_or_default() + &Phrase::MuteUsage.text(language));
    }
    // Only a sender's message shows their name here, so that this is no way to look people up.
    let (sender, shown) = match channels.read_identity(argument) {
        Ok(identity) => (store::people::get(db, &identity)?, identity.to_string()),
        Err(_) if argument.starts_with('#') => {
            let sender = store::people::get(db, &own_relay(db, person, argument)?.sender)?;
            (sender.clone(), sender.label())
        }
        Err(_) => {
            let mut named = if is_muted { store::relays::senders_to(db, person)? } else { muted()? };
            named.retain(|sender| relays::is_called(sender, argument));
            named.dedup_by_key(|sender| sender.id);
            let [sender] = &named[..] else { bail!(Phrase::MuteUsage.text(language)) };
            (sender.clone(), sender.label())
        }
    };
    if is_muted {
        store::mutes::add(db, &person.identity, &sender.identity)?;
        Ok(Phrase::NowMuted.with(language, &[&text::reveal(&shown), &sender.identity]))
    } else {
        store::mutes::remove(db, person, &sender)?;
        Ok(Phrase::NoLongerMuted.with(language, &[&text::reveal(&shown)]))
    }
}
