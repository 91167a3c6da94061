//! Who is in which circle, and what they prefer.

use super::{Db, Wake};
use crate::phrases::Language;
use crate::time::Moment;
use crate::{Circle, Identity};
use anyhow::Result;
use chrono_tz::Tz;

row! {
    pub struct Person {
        pub identity: Identity,
        /// The circle in force: a placing that has lapsed no longer counts.
        pub circle: Circle,
        pub placed: Option<Circle>,
        pub until: Option<Moment>,
        pub blocked: bool,
        pub given_name: Option<String>,
        pub own_name: Option<String>,
        pub timezone: Option<String>,
        pub language: Option<Language>,
        pub last_seen: Option<Moment>,
    }
}

impl Person {
    pub fn name(&self) -> String {
        self.given_name.clone().or_else(|| self.own_name.clone()).unwrap_or_else(|| self.identity.to_string())
    }

    /// The name with the identity, since anyone can take any name.
    pub fn label(&self) -> String {
        let name = self.given_name.as_ref().or(self.own_name.as_ref());
        name.map_or_else(|| self.identity.to_string(), |name| format!("{name} ({})", self.identity))
    }

    pub fn language(&self) -> Language {
        self.language.unwrap_or_default()
    }

    pub fn zone(&self, usual: Tz) -> Tz {
        self.timezone.as_ref().and_then(|name| name.parse().ok()).unwrap_or(usual)
    }

    pub fn is_owner(&self) -> bool {
        self.circle == Circle::Owner
    }

    fn settled(mut self, now: Moment) -> Self {
        self.placed = self.placed.filter(|_| self.until.is_none_or(|until| now < until));
        self.circle =
            if self.blocked { Circle::Others } else { self.placed.unwrap_or(self.identity.starting_circle()) };
        self
    }
}

impl Db<'_> {
    /// Everyone has an entry, even if nothing is stored about them.
    pub fn person(&self, identity: &Identity) -> Result<Person> {
        let sql =
            "SELECT ?1 AS identity, 4 AS circle, placed, until, coalesce(blocked, 0) AS blocked, given_name, own_name,
                   timezone, language, last_seen FROM (SELECT 1) LEFT JOIN people ON identity = ?1";
        Ok(self.one::<Person>(sql, [identity])?.expect("the outer join gives a row").settled(self.now))
    }

    fn people_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Person>> {
        let people = self.all::<Person>(&format!("SELECT *, 4 AS circle FROM people WHERE {condition}"), params)?;
        Ok(people.into_iter().map(|person| person.settled(self.now)).collect())
    }

    /// Those whom a person has placed or blocked, most trusted first.
    pub fn listed_people(&self) -> Result<Vec<Person>> {
        let mut people = self.people_where("placed IS NOT NULL OR blocked", [])?;
        people.retain(|person| person.placed.is_some() || person.blocked);
        people.sort_by_key(|person| (person.circle.number(), person.identity.clone()));
        Ok(people)
    }

    pub fn recent_strangers(&self, limit: u32) -> Result<Vec<Person>> {
        self.people_where(
            "placed IS NULL AND NOT blocked AND identity != 'cli' ORDER BY last_seen DESC LIMIT ?",
            [limit],
        )
    }

    /// Those placed in `circle` or a more trusted one.
    pub fn people_from(&self, circle: Circle) -> Result<Vec<Person>> {
        let mut people = self.people_where("placed <= ?", [circle])?;
        people.retain(|person| person.circle.is_at_least(circle) && !person.blocked);
        Ok(people)
    }

    /// The owners whom circlet can write to.
    pub fn owners(&self) -> Result<Vec<Person>> {
        let mut owners = self.people_from(Circle::Owner)?;
        owners.retain(|owner| matches!(owner.identity, Identity::Telegram(_) | Identity::Portal(_)));
        owners.sort_by(|one, other| one.identity.cmp(&other.identity));
        Ok(owners)
    }

    pub fn has_telegram_owner(&self) -> Result<bool> {
        Ok(self.owners()?.iter().any(|owner| matches!(owner.identity, Identity::Telegram(_))))
    }

    /// Notes that someone has spoken.
    pub fn seen(&self, identity: &Identity, name: Option<&str>, language: Option<Language>) -> Result<()> {
        let sql =
            "INSERT INTO people (identity, own_name, language, last_seen) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE
                   SET own_name = coalesce(?2, own_name), language = coalesce(?3, language), last_seen = ?4";
        self.run(sql, (identity, name.map(|name| crate::text::excerpt(name, 64)), language, self.now)).map(drop)
    }

    pub(crate) fn set_trust(&self, person: &Person) -> Result<()> {
        let sql = "INSERT INTO people (identity, placed, until, blocked, given_name) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT DO UPDATE SET placed = ?2, until = ?3, blocked = ?4, given_name = ?5";
        self.wake(Wake::Everything);
        self.run(sql, (&person.identity, person.placed, person.until, person.blocked, &person.given_name)).map(drop)
    }

    pub(crate) fn set_timezone(&self, identity: &Identity, zone: Tz) -> Result<()> {
        let sql = "INSERT INTO people (identity, timezone) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET timezone = ?2";
        self.run(sql, (identity, zone.name())).map(drop)
    }
}
