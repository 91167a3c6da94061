//! Lists as a person reads and changes them with their own hands, in the portal.

use super::editing::{self, Writer};
use super::error::ListError;
use super::service::{Lists, NamedEntry};
use super::tally::Tally;
use super::{access, export, polls, removal};
use crate::rooms::{self, Readership};
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::ids::{EntryId, ListId};
use circlet_core::list::{Entry, List};
use circlet_core::person::Person;
use circlet_core::room::Room;
use circlet_core::visibility::Viewer;

pub struct ListView {
    pub list: List,
    /// `None` for a poll that several people were asked, who all read it.
    pub readership: Option<Readership>,
    pub creator: String,
    /// What is still to do comes first. A poll has options instead.
    pub entries: Vec<NamedEntry>,
    pub options: Vec<PollOption>,
    /// Those who were asked and have not answered.
    pub silent: Vec<String>,
    pub takes_votes: bool,
}

pub struct PollOption {
    pub text: String,
    pub voters: Vec<String>,
    pub is_chosen: bool,
}

pub enum ListChange {
    Add(String),
    Tick(EntryId, bool),
    /// With the option's number, from 0.
    Vote(usize),
    Clear,
    Close,
    Delete,
}

impl ListChange {
    /// Whoever was asked may vote, whatever their row says.
    fn needed_tool(&self) -> Option<&'static str> {
        match self {
            Self::Vote(_) => None,
            Self::Add(_) => Some("list_add"),
            Self::Tick(..) | Self::Clear | Self::Close | Self::Delete => Some("list_change"),
        }
    }
}

impl Lists {
    fn viewer_of(&self, person: &Person) -> Result<Viewer> {
        self.installation.store.read(|db| rooms::viewer_of(db, person, &self.installation.policy()))
    }

    /// The lists that are this person's business, each with the number of its entries. The newest come first, and
    /// closed polls last.
    pub async fn near(&self, person: &Person) -> Result<Vec<(List, usize)>> {
        let mut viewer = self.viewer_of(person)?;
        access::confirm_groups(&self.installation, &mut viewer).await?;
        self.installation.store.read(|db| {
            let mut near = access::near(db, &viewer, person)?;
            near.sort_by_key(|list| (list.is_closed, std::cmp::Reverse(list.id)));
            near.into_iter().map(|list| store::entries::count(db, list.id).map(|count| (list, count))).collect()
        })
    }

    /// A list that this person sees, with what they see.
    async fn seen(&self, person: &Person, id: ListId) -> Result<Option<(List, Viewer)>> {
        let Some(list) = self.installation.store.read(|db| store::lists::get(db, id))? else { return Ok(None) };
        let mut viewer = self.viewer_of(person)?;
        rooms::confirm_membership(&self.installation, &mut viewer, list.homes.clone()).await?;
        Ok(list.is_seen_by(&viewer).then_some((list, viewer)))
    }

    /// `None` also for one that this person may not see.
    pub async fn view(&self, person: &Person, id: ListId) -> Result<Option<ListView>> {
        let Some((_, viewer)) = self.seen(person, id).await? else { return Ok(None) };
        let policy = self.installation.policy();
        self.installation.store.read(|db| {
            let Some(list) = still_seen(db, &viewer, id)? else { return Ok(None) };
            let readership = match list.homes[..] {
                [home] => Some(rooms::readership(db, &policy, person, home)?),
                _ => None,
            };
            let (creator, takes_votes) = (store::people::get(db, &list.creator)?.name(), list.takes_votes(db.now));
            let (entries, (options, silent)) = match list.is_poll() {
                true => (Vec::new(), options_of(db, &list, person)?),
                false => (entries_of(db, &list)?, Default::default()),
            };
            Ok(Some(ListView { list, readership, creator, entries, options, silent, takes_votes }))
        })
    }

    /// `None` also for one that this person may not see.
    pub async fn csv_for(&self, person: &Person, id: ListId) -> Result<Option<String>> {
        let Some((_, viewer)) = self.seen(person, id).await? else { return Ok(None) };
        let zone = person.zone(self.installation.config.timezone);
        self.installation
            .store
            .read(|db| still_seen(db, &viewer, id)?.map(|list| export::csv(db, &list, zone)).transpose())
    }

    /// The circles to which this person may open a new list.
    pub fn circles_open_to(&self, person: &Person) -> Vec<Circle> {
        let policy = self.installation.policy();
        let is_open =
            |circle: &Circle| person.circle.is_at_least(*circle) && policy.row(person.circle).write_to.contains(circle);
        Circle::ALL.into_iter().filter(is_open).collect()
    }

    /// A list that is open to a circle, or without one that belongs to the person's own `room`.
    pub fn create_as(
        &self,
        person: &Person,
        room: &Room,
        name: &str,
        circle: Option<Circle>,
    ) -> Result<List, ListError> {
        let is_allowed = self.installation.policy().row(person.circle).has_tool("list_create")
            && circle.is_none_or(|circle| self.circles_open_to(person).contains(&circle));
        if !is_allowed {
            return Err(ListError::NotForTheirCircle);
        }
        let (viewer, home) = (self.viewer_of(person)?, circle.map_or(room.provenance(), List::open_to));
        self.installation.store.try_write(|db| editing::create(db, &Writer::in_person(person), &viewer, name, home))
    }

    pub async fn change(&self, person: &Person, id: ListId, change: ListChange) -> Result<(), ListError> {
        let (installation, unknown) = (&self.installation, || ListError::NoSuchList(format!("#{id}")));
        let (list, viewer) = self.seen(person, id).await?.ok_or_else(unknown)?;
        if change.needed_tool().is_some_and(|tool| !installation.policy().row(person.circle).has_tool(tool)) {
            return Err(ListError::NotForTheirCircle);
        }
        // An owner may change any list that they recall, but votes only where they were asked.
        if !person.is_owner() || matches!(change, ListChange::Vote(_)) {
            let is_theirs = access::is_within_reach(installation, person, &list).await;
            if !is_theirs.map_err(|_| ListError::CouldNotCheck)? {
                return Err(ListError::NotTheirs);
            }
        }
        installation.store.try_write(|db| {
            let (list, by) = (still_seen(db, &viewer, id)?.ok_or_else(unknown)?, Writer::in_person(person));
            match &change {
                ListChange::Add(text) => editing::add(db, &by, &list, text).map(drop),
                ListChange::Tick(entry, done) => editing::tick(db, &by, &list, *entry, *done),
                ListChange::Vote(option) => polls::vote(db, person, &list, *option),
                ListChange::Clear => editing::clear(db, &list).map(drop),
                ListChange::Close => polls::close(db, person, &list, installation.config.timezone),
                ListChange::Delete => removal::remove(db, person, &list),
            }
        })?;
        if matches!(change, ListChange::Delete) {
            installation.store.scrub()?;
        }
        Ok(())
    }
}

/// It may have become more private while its chat service was asked.
fn still_seen(db: &Db, viewer: &Viewer, id: ListId) -> Result<Option<List>> {
    Ok(store::lists::get(db, id)?.filter(|list| list.is_seen_by(viewer)))
}

fn entries_of(db: &Db, list: &List) -> Result<Vec<NamedEntry>> {
    let mut entries = store::entries::of_list(db, list.id)?;
    entries.sort_by_key(|entry| entry.done);
    let named = |entry: Entry| Ok(NamedEntry { author: store::people::get(db, &entry.identity)?.name(), entry });
    entries.into_iter().map(named).collect()
}

/// With the names of those who have not answered.
fn options_of(db: &Db, poll: &List, reader: &Person) -> Result<(Vec<PollOption>, Vec<String>)> {
    let tally = Tally::of(db, poll)?;
    let names = |people: &[Person]| people.iter().map(Person::name).collect();
    let option = |(text, voters): (&String, &Vec<Person>)| PollOption {
        text: text.clone(),
        voters: names(voters),
        is_chosen: voters.iter().any(|voter| reader.is(&voter.identity)),
    };
    Ok((poll.options.iter().zip(&tally.voters).map(option).collect(), names(&tally.silent)))
}
