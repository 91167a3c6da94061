//! Who is in which circle, and what they prefer.

use super::column::Parameters;
use super::db::Db;
use super::enrolments;
use super::wake::Wake;
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::PersonId;
use circlet_core::person::Person;
use circlet_core::phrases::Language;
use circlet_core::text;
use circlet_core::time::Moment;

from_row!(Person {
    id,
    identity,
    linked,
    circle,
    placed,
    until,
    enrolled,
    blocked,
    deputy_until,
    given_name,
    own_name,
    timezone,
    language,
    last_seen
});

/// For a query in which `identities` is called `own`.
macro_rules! linked {
    () => {
        "(SELECT json_group_array(identity) FROM identities WHERE person = own.person AND identity != own.identity)"
    };
}

/// Everyone has an entry, even if nothing is stored about them.
pub(crate) fn get(db: &Db, identity: &Identity) -> Result<Person> {
    let sql = concat!(
        "SELECT id, ?1 AS identity, ",
        linked!(),
        " AS linked, 4 AS circle, placed, until, enrolled, coalesce(blocked, 0) AS blocked, deputy_until, given_name,
          coalesce(chosen_name, own_name) AS own_name, timezone, coalesce(chosen_language, language) AS language, last_seen
          FROM (SELECT 1) LEFT JOIN identities own ON identity = ?1 LEFT JOIN people ON id = person"
    );
    Ok(db.one::<Person>(sql, [identity])?.expect("the outer join gives a row").settled(db.now))
}

pub(crate) fn is_blocked(db: &Db, identity: &Identity) -> Result<bool> {
    let sql = "SELECT blocked FROM identities JOIN people ON id = person WHERE identity = ?";
    Ok(db.value(sql, [identity])?.unwrap_or_default())
}

/// One entry for each identity.
fn people_where(db: &Db, condition: &str, params: impl Parameters) -> Result<Vec<Person>> {
    let sql = format!(
        "SELECT id, identity, {} AS linked, 4 AS circle, placed, until, enrolled, blocked, deputy_until, given_name,
         coalesce(chosen_name, own_name) AS own_name, timezone, coalesce(chosen_language, language) AS language, last_seen
         FROM people JOIN identities own ON person = id WHERE {condition}",
        linked!()
    );
    let people = db.all::<Person>(&sql, params)?;
    Ok(people.into_iter().map(|person| person.settled(db.now)).collect())
}

/// Those whom a person has placed, enrolled or blocked, most trusted first.
pub(crate) fn listed(db: &Db) -> Result<Vec<Person>> {
    let mut people = people_where(db, "placed IS NOT NULL OR enrolled IS NOT NULL OR blocked", [])?;
    people.retain(Person::is_listed);
    people.sort_by_key(|person| (person.circle.number(), person.identity.clone()));
    Ok(people)
}

pub(crate) fn recent_strangers(db: &Db, limit: u32) -> Result<Vec<Person>> {
    let unknown = "placed IS NULL AND enrolled IS NULL AND NOT blocked AND identity != 'cli'";
    people_where(db, &format!("{unknown} ORDER BY last_seen DESC LIMIT ?"), [limit])
}

pub(crate) fn blocked(db: &Db) -> Result<Vec<Identity>> {
    db.values("SELECT identity FROM people JOIN identities ON person = id WHERE blocked ORDER BY id DESC", [])
}

/// Those who have written in a chat service's direct chat since then, and are not blocked.
pub(crate) fn chatting_since(db: &Db, since: Moment) -> Result<Vec<Person>> {
    people_where(db, "last_chat > ? AND NOT blocked", [since])
}

/// Those placed or enrolled in `circle` or a more trusted one.
pub(crate) fn placed_from(db: &Db, circle: Circle) -> Result<Vec<Person>> {
    let mut people = people_where(db, "placed <= ?1 OR enrolled <= ?1", [circle])?;
    people.retain(|person| person.circle.is_at_least(circle) && !person.blocked);
    Ok(people)
}

/// How many identities have been placed or enrolled.
pub(crate) fn count_placed(db: &Db) -> Result<usize> {
    let sql =
        "SELECT count(*) FROM people JOIN identities ON person = id WHERE placed IS NOT NULL OR enrolled IS NOT NULL";
    Ok(db.count(sql, [])? as usize)
}

/// The owners whom circlet can write to.
pub(crate) fn owners(db: &Db) -> Result<Vec<Person>> {
    let mut owners = placed_from(db, Circle::Owner)?;
    owners.retain(|owner| matches!(owner.identity, Identity::Chat { .. } | Identity::Portal(_)));
    owners.sort_by(|one, other| one.identity.cmp(&other.identity));
    Ok(owners)
}

pub(crate) fn has_chat_owner(db: &Db) -> Result<bool> {
    Ok(owners(db)?.iter().any(|owner| owner.identity.channel().is_some()))
}

/// The person whom `identity` belongs to, who is added if they are new.
fn find_or_add(db: &Db, identity: &Identity) -> Result<PersonId> {
    if let Some(id) = db.value("SELECT person FROM identities WHERE identity = ?", [identity])? {
        return Ok(id);
    }
    let id = PersonId(db.insert("INSERT INTO people DEFAULT VALUES", [])?);
    db.run("INSERT INTO identities (identity, person) VALUES (?, ?)", (identity, id))?;
    Ok(id)
}

/// Notes that someone has spoken.
pub(crate) fn note_seen(db: &Db, identity: &Identity, name: Option<&str>, language: Option<Language>) -> Result<()> {
    find_or_add(db, identity)?;
    let sql = "UPDATE identities SET own_name = coalesce(?, own_name), language = coalesce(?, language), last_seen = ?
               WHERE identity = ?";
    db.run(sql, (name.map(|name| text::excerpt(name, 64)), language, db.now, identity)).map(drop)
}

pub(crate) fn set_trust(db: &Db, person: &Person) -> Result<()> {
    db.wake(Wake::Everything);
    let id = find_or_add(db, &person.identity)?;
    let sql = "UPDATE people SET placed = ?, until = ?, blocked = ?, given_name = ?, deputy_until = ? WHERE id = ?";
    db.run(sql, (person.placed, person.until, person.blocked, &person.given_name, person.deputy_until, id)).map(drop)
}

pub(crate) fn end_deputyship(db: &Db, person: &Person) -> Result<()> {
    db.run("UPDATE people SET deputy_until = NULL WHERE id = ?", [person.id]).map(drop)
}

pub(crate) fn set_timezone(db: &Db, identity: &Identity, zone: Tz) -> Result<()> {
    db.run("UPDATE people SET timezone = ? WHERE id = ?", (zone.name(), find_or_add(db, identity)?)).map(drop)
}

/// The name and the language that someone has chosen themselves.
pub(crate) fn choices(db: &Db, person: &Person) -> Result<(Option<String>, Option<Language>)> {
    Ok(db.one("SELECT chosen_name, chosen_language FROM people WHERE id = ?", [person.id])?.unwrap_or_default())
}

pub(crate) fn set_choices(db: &Db, identity: &Identity, name: Option<&str>, language: Option<Language>) -> Result<()> {
    let sql = "UPDATE people SET chosen_name = ?, chosen_language = ? WHERE id = ?";
    db.run(sql, (name, language, find_or_add(db, identity)?)).map(drop)
}

pub(crate) fn deputies(db: &Db) -> Result<Vec<Person>> {
    let mut people = people_where(db, "deputy_until > ?", [db.now])?;
    people.retain(|person| person.deputy_until.is_some() && person.identity == *person.key());
    Ok(people)
}

/// For someone who has a circle before they have ever spoken.
pub(crate) fn note_known(db: &Db, identity: &Identity, name: Option<&str>) -> Result<()> {
    find_or_add(db, identity)?;
    let sql = "UPDATE identities SET own_name = coalesce(?, own_name) WHERE identity = ?";
    db.run(sql, (name.map(|name| text::excerpt(name, 64)), identity)).map(drop)
}

/// Someone who was removed and writes again is listed again, as a stranger.
pub(crate) fn note_direct_chat(db: &Db, identity: &Identity) -> Result<()> {
    db.run("UPDATE identities SET last_chat = ?, is_removed = 0 WHERE identity = ?", (db.now, identity)).map(drop)
}

/// The identity by which someone last wrote in a chat service's direct chat.
pub(crate) fn last_chat(db: &Db, person: &Person) -> Result<Option<Identity>> {
    db.value("SELECT identity FROM identities WHERE person = ? AND last_chat > 0 ORDER BY last_chat DESC", [person.id])
}

/// `other`, which must be linked to nothing, becomes one of the identities of `to`'s person.
pub(crate) fn link(db: &Db, to: &Identity, other: &Identity) -> Result<()> {
    db.wake(Wake::Everything);
    let (person, former) = (find_or_add(db, to)?, find_or_add(db, other)?);
    let sql =
        "UPDATE people SET timezone = coalesce(timezone, (SELECT timezone FROM people WHERE id = ?)) WHERE id = ?";
    db.run(sql, (former, person))?;
    db.run("UPDATE identities SET person = ?, former_person = ? WHERE identity = ?", (person, former, other))?;
    enrolments::settle(db, other).map(drop)
}

/// Makes an identity a person of its own again: the one that it was before it was linked, or else a new one.
pub(crate) fn unlink(db: &Db, identity: &Identity) -> Result<()> {
    let own = match db.value("SELECT former_person FROM identities WHERE identity = ?", [identity])? {
        Some(former) => former,
        None => PersonId(db.insert("INSERT INTO people DEFAULT VALUES", [])?),
    };
    let sql = "UPDATE people SET timezone = (SELECT timezone FROM people WHERE id = ?) WHERE id = ?";
    db.run(sql, (find_or_add(db, identity)?, own))?;
    let parted = get(db, identity)?;
    db.run("UPDATE identities SET person = ?, former_person = NULL WHERE identity = ?", (own, identity))?;
    parted.identities().try_for_each(|identity| enrolments::settle(db, identity).map(drop))
}
