//! Sends one person's words to other rooms, with the sender's name and a way to answer.

use super::{directory, reports};
use crate::posts;
use crate::store::{self, Db};
use anyhow::{Result, bail};
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{BatchId, RecordId, RelayId, TurnId};
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::policy::Policy;
use circlet_core::post::{Button, Content, Post, Readers};
use circlet_core::record::{NewRecord, Record, Role};
use circlet_core::relay::{Addressee, Relay, RelayState};
use circlet_core::request::Press;
use circlet_core::room::Room;
use circlet_core::rule::{Refusal, Rule};
use circlet_core::time::{DAY, HOUR};
use circlet_core::{mask, text};
use std::time::Duration;

/// An announcement to everyone reaches the strangers who have written within this time.
const STRANGERS_REACHED: Duration = DAY.saturating_mul(90);

/// What the line of code's own above the words calls them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Heading {
    Message,
    Answer,
    Reminder,
    File,
}

#[derive(Clone)]
pub(crate) struct Words<'a> {
    pub heading: Heading,
    pub text: &'a str,
    pub authorship: Authorship,
    pub turn: Option<TurnId>,
    /// Forgetting any of these erases what was sent.
    pub sources: Vec<RecordId>,
}

/// Fails with a [`Refusal`] if so many more would be past the sender's rate.
pub(crate) fn ensure_within_rate(db: &Db, policy: &Policy, sender: &Person, count: usize) -> Result<()> {
    if let Some(limit) = policy.row(sender.circle).sends_per_hour
        && store::relays::counted_since(db, sender, db.now - HOUR)? + count > limit as usize
    {
        bail!(Refusal::because(Rule::TooManySends, format!("{limit} an hour, each recipient counted")));
    }
    Ok(())
}

/// False for a person who has muted the sender, is blocked, or has lost the trust that the words were meant for.
pub(crate) fn is_welcome(db: &Db, sender: &Person, to: &Addressee) -> Result<bool> {
    let Some(reader) = to.address.person() else { return Ok(true) };
    let reader = store::people::get(db, &reader)?;
    let is_muted = store::mutes::muted_by(db, &reader)?.iter().any(|muted| sender.is(muted));
    Ok(!is_muted && !reader.blocked && reader.circle.is_at_least(to.least))
}

/// What is sent together. Its sender hears once how all of it has fared.
pub(crate) struct Batch<'a> {
    db: &'a Db<'a>,
    policy: &'a Policy,
    sender: &'a Person,
    id: BatchId,
    reports_arrival: bool,
    /// How many more of its relays count against the sender's rate.
    to_count: usize,
}

impl<'a> Batch<'a> {
    /// Runs `fill`, which sends to the rooms. The batch counts `count` times against the sender's rate. With
    /// `reports_arrival` the sender is told of success too.
    pub fn send(
        db: &'a Db<'a>,
        policy: &'a Policy,
        sender: &'a Person,
        count: usize,
        reports_arrival: bool,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        ensure_within_rate(db, policy, sender, count)?;
        let id = store::relays::next_batch(db)?;
        fill(&mut Self { db, policy, sender, id, reports_arrival, to_count: count })?;
        reports::report_if_done(db, id)
    }

    /// Notes that something is on its way to a room, or with `state` that it has failed already.
    fn note(
        &mut self,
        room: &Room,
        record: Option<RecordId>,
        state: RelayState,
        takes_replies: bool,
    ) -> Result<RelayId> {
        // A reader to whom nothing is sent has it as soon as it is stored.
        let is_stored = state == RelayState::Waiting && room.address.channel().is_none();
        let relay = Relay {
            id: RelayId(0),
            batch: self.id,
            sender: self.sender.identity.clone(),
            room: room.id,
            record,
            state: if is_stored { RelayState::Delivered } else { state },
            takes_replies,
            reports_arrival: self.reports_arrival,
        };
        let is_counted = self.to_count > 0;
        self.to_count = self.to_count.saturating_sub(1);
        store::relays::add(self.db, &relay, is_counted)
    }

    /// The room, with an audience no wider than the one that the words were confirmed for. `None` where they are not
    /// welcome, which counts as a failure.
    fn room(&mut self, to: &Addressee) -> Result<Option<Room>> {
        let room = store::rooms::find_or_add(self.db, &to.address)?;
        if !is_welcome(self.db, self.sender, to)? {
            return self.note(&room, None, RelayState::Failed, false).map(|_| None);
        }
        Ok(Some(Room { audience: room.audience.more_trusted(to.least), ..room }))
    }

    fn post(&self, to: &Addressee, relay: RelayId, record: Option<RecordId>, content: Content) -> Post {
        Post { record, relay: Some(relay), ..Post::new(content, Readers::up_to(to.least, &self.sender.identity)) }
    }

    /// Sends words, and after them a file if there is one.
    pub fn words(&mut self, to: &Addressee, words: Words, file: Option<Content>) -> Result<()> {
        let (db, sender) = (self.db, self.sender);
        let Some(room) = self.room(to)? else { return Ok(()) };
        let text = mask::secrets(words.text).into_owned();
        let draft = NewRecord::new(&room, Role::Broadcast, words.authorship, text.clone(), db.now).by(sender);
        let record = store::records::add(db, NewRecord { turn: words.turn, sources: words.sources, ..draft })?;
        let reader = room.address.person().map(|reader| store::people::get(db, &reader)).transpose()?;
        // Nobody is at the terminal when an answer comes.
        let takes_replies = reader.is_some() && sender.identity != Identity::Terminal;
        let relay = self.note(&room, Some(record), RelayState::Waiting, takes_replies)?;

        let language = reader.as_ref().unwrap_or(sender).language();
        let phrase = match words.heading {
            Heading::Message => Phrase::MessageFrom,
            Heading::Answer => Phrase::AnswerFrom,
            Heading::Reminder => Phrase::ReminderFrom,
            Heading::File => Phrase::FileFrom,
        };
        let mut heading = phrase.with(language, &[&text::reveal(&sender.label())]);
        let buttons = reader.filter(|_| takes_replies).map(|reader| self.buttons(&reader, words.heading, relay));
        if takes_replies && room.address.channel().is_some() {
            heading += &format!("\n{}", Phrase::HowToReply.text(language));
        }
        // The words come last, so that nothing in them can pass for one of code's lines.
        let shown = format!("{heading}\n\n{}", text::reveal(&text));
        let content = match buttons {
            Some(buttons) => Content::Card { text: shown, buttons, approval: None },
            None => Content::Plain(shown),
        };
        posts::send(db, &room, self.post(to, relay, Some(record), content))?;
        if let Some(file) = file {
            let record = matches!(file, Content::File { .. }).then_some(record);
            posts::send(db, &room, self.post(to, relay, record, file))?;
        }
        Ok(())
    }

    fn buttons(&self, reader: &Person, heading: Heading, relay: RelayId) -> Vec<Button> {
        let button =
            |label: Phrase, press: Press| Button { label: label.text(reader.language()), press: press.to_string() };
        let may_draft =
            self.policy.row(reader.circle).sends_messages() && matches!(heading, Heading::Message | Heading::Answer);
        let draft = may_draft.then(|| button(Phrase::DraftButton, Press::Draft(relay)));
        draft.into_iter().chain([button(Phrase::MuteButton, Press::Mute(relay))]).collect()
    }

    /// For what `show` puts before the room itself. It is handed the relay to name in its post.
    pub fn other(&mut self, to: &Addressee, show: impl FnOnce(&Room, RelayId) -> Result<()>) -> Result<()> {
        let Some(room) = self.room(to)? else { return Ok(()) };
        let relay = self.note(&room, None, RelayState::Waiting, false)?;
        show(&room, relay)
    }
}

/// Brings a published notice to the chats of its circle. The portal's users find it on its page.
pub(crate) fn announce(
    db: &Db,
    policy: &Policy,
    sender: &Person,
    notice: &Record,
    reports_arrival: bool,
) -> Result<()> {
    let circle = notice.privacy;
    let mut people = store::people::placed_from(db, circle.more_trusted(Circle::Insiders))?;
    if circle == Circle::Others && policy.row(circle).message_tick().is_some() {
        people.extend(store::people::chatting_since(db, db.now - STRANGERS_REACHED)?);
    }
    people.retain(|person| person.identity.channel().is_some() && !sender.is(&person.identity));
    let name = text::reveal(&sender.label());
    let content = |language: Language| {
        let heading = Phrase::AnnouncementFrom.with(language, &[&name, &circle]);
        Content::Plain(format!("{heading}\n\n{}", text::reveal(&notice.text)))
    };
    Batch::send(db, policy, sender, 1, reports_arrival, |batch| {
        for person in directory::each_once(people) {
            let to = Addressee { address: directory::address_of(db, &person)?, least: circle };
            let Some(room) = batch.room(&to)? else { continue };
            let relay = batch.note(&room, None, RelayState::Waiting, false)?;
            posts::send(db, &room, batch.post(&to, relay, Some(notice.id), content(person.language())))?;
        }
        Ok(())
    })
}
