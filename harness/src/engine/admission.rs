//! Decides whose inputs are taken at all, and how often.

use super::activity::RoomActivity;
use crate::channel::Inbound;
use crate::installation::Installation;
use crate::progress::Progress;
use crate::rates::Rates;
use crate::store::{self, Db};
use crate::{people, posts, quotas};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::chat_command::CommandName;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{InputId, RoomId};
use circlet_core::input::{Input, MAX_TEXT_BYTES};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::quota::Amount;
use circlet_core::room::Room;
use circlet_core::time::{DAY, HOUR, MINUTE, Moment};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

/// A message this old has been waiting for circlet to come back.
const BACKLOG_AGE: Duration = Duration::from_secs(30);

pub type Admission<T> = Result<T, Unadmitted>;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unadmitted {
    #[error("this identity is blocked, or its circle is not served")]
    Closed,
    #[error("too many requests for this circle; try again in {} s", .0.as_secs() + 1)]
    TooFast(Duration),
    #[error("the message is longer than 256 KiB")]
    TooLong,
    /// With the time until the day ends.
    #[error("today's quota of messages or bytes is used up")]
    OverQuota(Duration),
}

/// The one entrance for what people and programs hand in.
pub struct Intake {
    pub(super) installation: Arc<Installation>,
    activity: Arc<RoomActivity>,
    rates: Arc<Rates<Identity>>,
}

impl Intake {
    pub(super) fn new(installation: Arc<Installation>, activity: Arc<RoomActivity>) -> Self {
        Self { installation, activity, rates: Arc::default() }
    }

    /// Stops the work in a room and the turns parked there, as far as they are this person's to stop.
    pub fn stop(&self, room: RoomId, by: &Person) -> Result<bool> {
        self.installation.store.write(|db| self.activity.stop(db, room, by))
    }

    pub fn is_at_work(&self, room: RoomId) -> bool {
        self.activity.is_at_work(room)
    }

    /// Stores an input for its room, within the caller's transaction.
    pub(crate) fn admit(&self, db: &Db, inbound: Inbound) -> Result<Admission<InputId>> {
        let Inbound { room, identity, name, language, sent, input } = inbound;
        let mut input = input.with_plan_unwrapped();
        if store::people::is_blocked(db, &identity)? {
            return Ok(Err(Unadmitted::Closed));
        }
        store::people::note_seen(db, &identity, name.as_deref(), language)?;
        let person = store::people::get(db, &identity)?;
        let room = store::rooms::find_or_add(db, &room)?;
        if room.address.channel().is_some() && !room.is_group() {
            store::people::note_direct_chat(db, &identity)?;
        }
        let is_chatter = matches!(input, Input::Chatter(_));

        // The group may widen before a message that has to wait is read, so it keeps the audience that it was said to.
        let is_backlog = sent.is_some_and(|sent| db.now.since(sent) > BACKLOG_AGE);
        if let Input::Request(said) | Input::Chatter(said) = &mut input {
            said.written = sent.filter(|_| is_backlog);
        }
        let may_wait = is_chatter || is_backlog || self.activity.is_at_work(room.id);
        if let Input::Request(said) | Input::Chatter(said) = &mut input
            && room.is_group()
            && (may_wait || store::outbox::has_unchecked_answer(db, room.id)?)
        {
            said.said_to = Some(room.audience.less_trusted(person.circle));
        }

        // Owners need not hear of someone who brings an invitation, or who only talks where strangers read anyway.
        let is_invited = matches!(&input, Input::Command(command) if matches!(command.name, CommandName::Start | CommandName::Link) && !command.argument.is_empty());
        let is_bystander = is_chatter && room.audience == Circle::Others;
        if !is_invited && !is_bystander {
            people::introduce(db, &self.installation.channels, &person, &room)?;
        }

        let refusal = match self.refusal(db, &person, &room, &input, sent.unwrap_or(db.now)) {
            None => self.past_quota(db, &person, &input)?,
            refusal => refusal,
        };
        let Some(refusal) = refusal else {
            return store::inbox::enqueue(db, room.id, &identity, &input).map(Ok);
        };
        if !is_chatter && is_chat(&room) {
            tell_refusal(db, &person, &room, refusal)?;
        }
        Ok(Err(refusal))
    }

    /// Counts an input against its sender's rate, and says why it is not taken, if it is not.
    fn refusal(&self, db: &Db, person: &Person, room: &Room, input: &Input, sent: Moment) -> Option<Unadmitted> {
        let policy = self.installation.policy();
        let row = policy.row(person.circle);
        let command = if let Input::Command(command) = input { Some(command.name) } else { None };
        let stops_own_work =
            command == Some(CommandName::Stop) && self.activity.is_at_work_for(room.id, &person.identity);
        let wait = match row.messages_per_minute {
            Some(limit) if !stops_own_work && !matches!(input, Input::Chatter(_)) => {
                // The service sends it again if it cannot be stored, and it must not count each time.
                let (rates, key) = (self.rates.clone(), person.key().clone());
                db.unless_committed(move || rates.take_back(&key));
                self.rates.count(person.key(), limit, sent)
            }
            _ => None,
        };
        // A stranger must be able to use an invitation or a code, to learn their id, and to answer whoever has
        // written to them, even where strangers are not served.
        let is_always_answered =
            matches!(command, Some(CommandName::Start | CommandName::Link | CommandName::WhoAmI | CommandName::Reply));
        if !is_always_answered && row.message_tick().is_none() {
            return Some(Unadmitted::Closed);
        }
        if let Some(wait) = wait {
            return Some(Unadmitted::TooFast(wait));
        }
        input.said().is_some_and(|said| said.text.len() > MAX_TEXT_BYTES).then_some(Unadmitted::TooLong)
    }

    /// Counts words against their sender's quotas. Commands go on working, so that people can stop, export and erase.
    fn past_quota(&self, db: &Db, person: &Person, input: &Input) -> Result<Option<Unadmitted>> {
        let bytes = match input {
            Input::Call(call) => call.arguments.len(),
            _ if let Some(said) = input.said() => said.bytes(),
            _ => return Ok(None),
        };
        let fits = quotas::take(&self.installation, db, person, Amount::message(bytes))?;
        Ok((!fits).then(|| Unadmitted::OverQuota(self.installation.end_of_today().since(db.now))))
    }

    /// Stores an input, and returns once it is on the disk.
    pub async fn hand_in(&self, inbound: Inbound) -> Result<Admission<InputId>> {
        let admission = self.installation.store.write(|db| self.admit(db, inbound))?;
        self.installation.sync().await?;
        Ok(admission)
    }

    /// Stores an input whose sender stays on the line. Dropping the receiver stops its turn.
    pub fn request(&self, inbound: Inbound) -> Result<Admission<mpsc::UnboundedReceiver<Progress>>> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let admission = self.installation.store.write(|db| {
            let admission = self.admit(db, inbound)?;
            Ok(admission.map(|id| self.activity.add_waiter(db, id, sender)))
        })?;
        Ok(admission.map(|_| receiver))
    }
}

/// Programs get a refusal as their answer instead.
fn is_chat(room: &Room) -> bool {
    !matches!(room.address, Address::Agent(_))
}

/// Each refusal is told only once in a while, or a flood would be answered by a flood.
fn tell_refusal(db: &Db, person: &Person, room: &Room, refusal: Unadmitted) -> Result<()> {
    let (phrase, quiet_for) = match refusal {
        Unadmitted::Closed => (Phrase::Closed, DAY),
        Unadmitted::TooFast(_) => (Phrase::TooFast, MINUTE),
        Unadmitted::TooLong => (Phrase::TooLong, Duration::ZERO),
        Unadmitted::OverQuota(_) => (Phrase::OverQuota, HOUR),
    };
    if store::meta::first_time(db, &format!("{phrase:?} {}", person.identity), db.now + quiet_for)? {
        posts::tell(db, room, phrase.with(person.language(), &[&person.identity]))?;
    }
    Ok(())
}
