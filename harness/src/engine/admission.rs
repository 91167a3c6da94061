//! The door: who is heard at all, and how often.

use super::Engine;
use crate::input::{CommandName, Input, MAX_TEXT_BYTES};
use crate::phrases::{Language, Phrase};
use crate::store::{Db, InputId, Room};
use crate::time::{DAY, MINUTE, Moment};
use crate::turn::Progress;
use crate::{Address, Circle, Identity};
use anyhow::Result;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::time::Duration;
use tokio::sync::mpsc;

/// A message this old has been waiting for circlet to come back.
const BACKLOG_AGE: Duration = Duration::from_secs(30);

pub struct Inbound {
    pub room: Address,
    /// As the channel verified it.
    pub identity: Identity,
    pub name: Option<String>,
    pub language: Option<Language>,
    /// When it was sent, if the channel says: a backlog after downtime is no flood.
    pub sent: Option<Moment>,
    pub input: Input,
}

impl Inbound {
    pub fn direct(identity: &Identity, input: Input) -> Self {
        Self {
            room: Address::direct(identity),
            identity: identity.clone(),
            name: None,
            language: None,
            sent: None,
            input,
        }
    }
}

pub type Admission<T> = Result<T, Unadmitted>;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unadmitted {
    #[error("this identity is blocked, or its circle is not served")]
    Closed,
    #[error("too many requests for this circle; try again in {} s", .0.as_secs() + 1)]
    TooFast(Duration),
    #[error("the message is longer than 256 KiB")]
    TooLong,
}

/// Each person's present minute, and their messages in it.
#[derive(Default)]
pub(super) struct Rates(Mutex<HashMap<Identity, (Moment, u32)>>);

impl Rates {
    /// The time left to wait, when this message is one too many.
    fn count(&self, identity: &Identity, limit: u32, now: Moment) -> Option<Duration> {
        let mut minutes = self.0.lock();
        let is_current = |start: Moment| start <= now + MINUTE && now.since(start) < MINUTE;
        if minutes.len() == minutes.capacity() {
            minutes.retain(|_, (start, _)| is_current(*start));
        }
        let (start, count) = minutes.entry(identity.clone()).or_insert((now, 0));
        if !is_current(*start) {
            (*start, *count) = (now, 0);
        }
        *count = count.saturating_add(1);
        (*count > limit).then(|| (*start + MINUTE).since(now))
    }
}

impl Engine {
    /// Stores an input for its room, within the caller's transaction.
    pub fn admit(&self, db: &Db, inbound: Inbound) -> Result<Admission<InputId>> {
        let Inbound { room, identity, name, language, sent, mut input } = inbound;
        if db.person(&identity)?.blocked {
            return Ok(Err(Unadmitted::Closed));
        }
        db.seen(&identity, name.as_deref(), language)?;
        let person = db.person(&identity)?;
        let room = db.room_at(&room)?;
        let policy = self.policy();
        let row = policy.row(person.circle);
        let is_chatter = matches!(input, Input::Chatter(_));
        let is_held_up =
            is_chatter || self.is_at_work(room.id) || sent.is_some_and(|sent| db.now.since(sent) > BACKLOG_AGE);
        if let Input::Request(said) | Input::Chatter(said) = &mut input
            && room.is_group()
            && is_held_up
        {
            said.said_to = Some(room.audience.less_trusted(person.circle));
        }
        let command = if let Input::Command(command) = &input { Some(command) } else { None };
        let is_invited =
            command.is_some_and(|command| command.name == CommandName::Start && !command.argument.is_empty());
        if !is_invited && (!is_chatter || room.audience != Circle::Others) {
            db.introduce(&person, &room)?;
        }
        // A stranger must be able to use an invitation and to learn their id even where strangers are not served.
        let needs_tick =
            command.is_none_or(|command| !matches!(command.name, CommandName::Start | CommandName::WhoAmI));
        let can_stop = self.is_at_work_for(room.id, &identity);
        let is_counted = !is_chatter && command.is_none_or(|command| command.name != CommandName::Stop || !can_stop);
        let wait = row
            .messages_per_minute
            .filter(|_| is_counted)
            .and_then(|limit| self.rates.count(&identity, limit, sent.unwrap_or(db.now)));
        let (refusal, phrase, quiet_for) = match wait {
            _ if needs_tick && row.message_tick().is_none() => (Unadmitted::Closed, Phrase::Closed, DAY),
            Some(wait) => (Unadmitted::TooFast(wait), Phrase::TooFast, MINUTE),
            None if input.said().is_some_and(|said| said.text.len() > MAX_TEXT_BYTES) => {
                (Unadmitted::TooLong, Phrase::TooLong, Duration::ZERO)
            }
            None => return db.enqueue(room.id, &identity, &input).map(Ok),
        };
        if !is_chatter && is_chat(&room) && db.first_time(&format!("{phrase:?} {identity}"), db.now + quiet_for)? {
            db.tell(&room, phrase.with(person.language(), &[&identity]))?;
        }
        Ok(Err(refusal))
    }

    /// Stores an input whose sender stays on the line. Dropping the receiver stops its turn.
    pub fn request(&self, inbound: Inbound) -> Result<Admission<mpsc::UnboundedReceiver<Progress>>> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let admission =
            self.store.write(|db| Ok(self.admit(db, inbound)?.map(|id| self.waiters.lock().insert(id, sender))))?;
        Ok(admission.map(|_| receiver))
    }
}

/// Programs get a refusal as their answer instead.
fn is_chat(room: &Room) -> bool {
    !matches!(room.address, Address::Agent(_))
}
