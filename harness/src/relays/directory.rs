//! Finds the rooms that a name, an address or a circle stands for. It never chooses between two that fit.

use crate::channel::Channels;
use crate::store::{self, Db};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::address::Address;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::guard::Recipient;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::relay::{Addressee, MAX_RECIPIENTS};
use circlet_core::room::Room;
use circlet_core::rule::{Refusal, Rule};
use circlet_core::text;

/// How many who share a name are offered to choose from.
const MAX_CHOICES: usize = 8;

pub(crate) struct Directory<'a> {
    pub db: &'a Db<'a>,
    pub channels: &'a Channels,
    pub sender: &'a Person,
    /// The least trusted circle that the sender's row may write to.
    pub widest: Circle,
}

/// Whether this is someone's whole name, or the first word of it.
pub(crate) fn is_called(person: &Person, name: &str) -> bool {
    let mut known = [&person.given_name, &person.own_name].into_iter().flatten().map(|known| plain(known));
    let name = plain(name);
    known.any(|known| known == name || known.split(' ').next() == Some(&name))
}

fn plain(name: &str) -> String {
    name.trim().trim_start_matches('@').split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// One entry for each person, whatever the number of their identities.
pub(super) fn each_once(mut people: Vec<Person>) -> Vec<Person> {
    people.sort_by_key(|person| (person.id, person.identity.channel().is_none()));
    people.dedup_by_key(|person| person.id);
    people
}

/// Where someone is written to: the chat that they last used, if there is one.
pub(super) fn address_of(db: &Db, person: &Person) -> Result<Address> {
    Ok(Address::direct(store::people::last_chat(db, person)?.as_ref().unwrap_or(&person.identity)))
}

impl Directory<'_> {
    /// `to` is one name, or several with commas between them.
    pub fn find(&self, to: &str) -> Result<Vec<Recipient>> {
        let too_many = || format!("at most {MAX_RECIPIENTS} can be written to at once: use a group or an announcement");
        let mut found = self.one(to)?;
        if found.is_empty() {
            ensure!(to.split(',').count() <= MAX_RECIPIENTS, too_many());
            for name in to.split(',').filter(|name| !name.trim().is_empty()) {
                let more = self.one(name)?;
                let name = text::excerpt(name, 64);
                ensure!(!more.is_empty(), "nobody is known as {name:?}: use an identity, as /whoami shows it");
                for recipient in more {
                    if found.iter().all(|known| known.addressee.address != recipient.addressee.address) {
                        found.push(recipient);
                    }
                }
            }
        }
        ensure!(!found.is_empty(), "`to` names nobody");
        ensure!(found.len() <= MAX_RECIPIENTS, too_many());
        Ok(found)
    }

    /// Empty when nobody is called so.
    fn one(&self, name: &str) -> Result<Vec<Recipient>> {
        if let Some(address) = self.channels.read_address(name) {
            return Ok(vec![self.at(address)?]);
        }
        let name = plain(name);
        let bare = name.strip_prefix("the ").unwrap_or(&name);
        // Only the trust list counts, since a stranger can take any name.
        let mut people = store::people::listed(self.db)?;
        people.retain(|person| !person.blocked && is_called(person, &name));
        let people = each_once(people);
        let own_groups = store::rooms::groups_of(self.db, &self.sender.identity)?;
        let mut groups = store::rooms::groups(self.db)?;
        groups.retain(|group| self.sender.is_owner() || own_groups.contains(&group.place));
        groups.retain(|group| group.title.as_ref().is_some_and(|title| [&name, bare].contains(&&*plain(title))));
        match (&people[..], &groups[..]) {
            ([], []) => Circle::ALL
                .into_iter()
                .find(|circle| circle.name() == bare)
                .map_or(Ok(Vec::new()), |circle| self.circle(circle)),
            ([person], []) => Ok(vec![self.person(person, address_of(self.db, person)?)]),
            ([], [group]) => Ok(vec![self.group(group)?]),
            _ => bail!(ambiguous(&name, &people, &groups)),
        }
    }

    fn at(&self, address: Address) -> Result<Recipient> {
        let Some(identity) = address.person() else {
            let group = store::rooms::find(self.db, &address)?;
            return self.group(&group.with_context(|| format!("circlet is in no group {address}"))?);
        };
        let person = store::people::get(self.db, &identity)?;
        let is_reachable = match identity {
            Identity::Chat { .. } => self.channels.is_individual(&identity),
            Identity::Agent(_) | Identity::Portal(_) => person.placed.is_some(),
            Identity::Terminal => false,
        };
        ensure!(is_reachable, "{address} cannot be written to");
        Ok(self.person(&person, address))
    }

    fn person(&self, person: &Person, address: Address) -> Recipient {
        Recipient {
            addressee: Addressee { address, least: self.widest.less_trusted(person.circle) },
            readers: format!("{}, {}", person.label(), person.circle),
            as_one_of: None,
            circle: person.circle,
            is_group: false,
            is_foreign: false,
        }
    }

    fn group(&self, group: &Room) -> Result<Recipient> {
        let audience = group.assumed_audience();
        Ok(Recipient {
            addressee: Addressee { address: group.address.clone(), least: audience },
            readers: format!("{}, {audience}", group.label()),
            as_one_of: None,
            circle: audience,
            is_group: true,
            is_foreign: !store::rooms::groups_of(self.db, &self.sender.identity)?.contains(&group.place),
        })
    }

    /// The people of a circle and of those above it, without its programs. The card names the circle, not them.
    fn circle(&self, circle: Circle) -> Result<Vec<Recipient>> {
        ensure!(circle != Circle::Others, "strangers are not written to all at once: publish or announce it");
        let mut people = store::people::placed_from(self.db, circle)?;
        people.retain(|person| !matches!(person.identity, Identity::Agent(_)));
        ensure!(!people.is_empty(), "nobody is in the {circle} circle");
        let recipient = |person: &Person| {
            Ok(Recipient {
                addressee: Addressee { address: address_of(self.db, person)?, least: circle },
                readers: circle.and_above(),
                as_one_of: Some(circle),
                circle,
                is_group: false,
                is_foreign: false,
            })
        };
        each_once(people).iter().map(recipient).collect()
    }
}

/// A group's title is its members' words, and is left out: it is the name that was asked for.
fn ambiguous(name: &str, people: &[Person], groups: &[Room]) -> Refusal {
    let people = &people[..people.len().min(MAX_CHOICES)];
    let persons = people.iter().map(|person| format!("{}, {}", text::reveal(&person.label()), person.circle));
    let rooms = groups.iter().take(MAX_CHOICES).map(|group| format!("a group ({})", group.address));
    let choices = persons.chain(rooms).collect::<Vec<_>>().join("; ");
    let detail = format!("several are called {name:?}. Ask which is meant, and give that one's identity: {choices}");
    Refusal::because(Rule::BadArguments, detail).quoting(Authorship::of_all(people.iter().map(Person::name_authorship)))
}
