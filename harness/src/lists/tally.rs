//! Counts a poll.

use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::list::List;
use circlet_core::person::Person;
use circlet_core::room::AudienceReason;

pub(crate) struct Tally {
    /// For each option, those who chose it.
    pub voters: Vec<Vec<Person>>,
    /// Those who are known to have been asked, and have not answered.
    pub silent: Vec<Person>,
    /// Its group may have readers of whom circlet knows nothing.
    pub may_have_asked_more: bool,
}

impl Tally {
    pub fn of(db: &Db, poll: &List) -> Result<Self> {
        let mut voters = vec![Vec::new(); poll.options.len()];
        let has_voted =
            |voters: &[Vec<Person>], person: &Person| voters.iter().flatten().any(|voter| voter.is(&person.identity));
        // Newest first, since two accounts that have both voted may have been linked since.
        for vote in store::entries::of_list(db, poll.id)?.iter().rev() {
            let voter = store::people::get(db, &vote.identity)?;
            if let Some(option) = poll.options.iter().position(|option| *option == vote.text)
                && !voter.blocked
                && !has_voted(&voters, &voter)
            {
                voters[option].insert(0, voter);
            }
        }
        let (mut asked, mut may_have_asked_more) = (Vec::new(), false);
        for home in &poll.homes {
            let room = store::rooms::get(db, home.place)?;
            match room.address.person() {
                Some(reader) => asked.extend(Some(reader).filter(|reader| *reader != poll.creator)),
                None => {
                    asked.extend(store::rooms::members(db, room.place)?);
                    may_have_asked_more = room.reason != AudienceReason::Confirmed;
                }
            }
        }
        let mut silent: Vec<Person> = Vec::new();
        for identity in asked {
            let person = store::people::get(db, &identity)?;
            if !person.blocked && !has_voted(&voters, &person) && silent.iter().all(|known| !known.is(&identity)) {
                silent.push(person);
            }
        }
        Ok(Self { voters, silent, may_have_asked_more })
    }
}
