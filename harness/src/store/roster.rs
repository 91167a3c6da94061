//! Finds people by name and standing, a page at a time.

use super::db::Db;
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::words;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    #[default]
    Any,
    In(Circle),
    /// Nobody has placed, enrolled or blocked them.
    Unplaced,
    Blocked,
}

words! {
    #[derive(Default)]
    pub enum PeopleOrder {
        #[default]
        Circle = "circle",
        Name = "name",
        LastSeen = "seen",
        Spending = "spending",
    }
}

#[derive(Clone, Debug, Default)]
pub struct PeopleSearch {
    /// Part of a name or an identity, in any case.
    pub words: String,
    pub standing: Standing,
    pub order: PeopleOrder,
    pub skip: u32,
}

/// SQLite's `LIKE` knows the cases of Latin letters alone, so each letter is spelled in both.
fn pattern(words: &str) -> String {
    let class = |letter: char| match letter {
        '*' | '?' | '[' => format!("[{letter}]"),
        _ if letter.is_alphabetic() => format!("[{letter}{}{}]", letter.to_lowercase(), letter.to_uppercase()),
        _ => letter.into(),
    };
    format!("*{}*", words.trim().chars().take(100).map(class).collect::<String>())
}

const IS_CALLED: &str = "(identity GLOB ?1 OR given_name GLOB ?1 OR coalesce(chosen_name, own_name) GLOB ?1)";

pub(crate) fn identities_called(db: &Db, words: &str, limit: u32) -> Result<Vec<Identity>> {
    let sql = format!("SELECT identity FROM people JOIN identities ON person = id WHERE {IS_CALLED} LIMIT ?2");
    db.values(&sql, (pattern(words), limit))
}

/// Each identity with its tokens and their cost from `first_day` on. Whoever was removed is left out.
pub(crate) fn search(
    db: &Db,
    search: &PeopleSearch,
    first_day: NaiveDate,
    limit: u32,
) -> Result<Vec<(Identity, i64, f64)>> {
    let is_listed = "(placed IS NOT NULL OR enrolled IS NOT NULL OR blocked)";
    let is_named_by_owner = "(identity GLOB 'agent:*' OR identity GLOB 'portal:*')";
    let circle = format!(
        "iif(blocked, 4, min(coalesce(enrolled, 4),
         coalesce(iif(until <= ?2, NULL, placed), iif({is_named_by_owner}, 3, 4))))"
    );
    let standing = match search.standing {
        Standing::Any => "1".into(),
        Standing::In(wanted) => format!("{circle} = {} AND NOT blocked", wanted.number()),
        Standing::Unplaced => format!("NOT {is_listed}"),
        Standing::Blocked => "blocked".into(),
    };
    let name = "coalesce(given_name, chosen_name, own_name, identity) COLLATE NOCASE";
    let order = match search.order {
        PeopleOrder::Circle => format!("{circle}, NOT {is_listed}, {name}"),
        PeopleOrder::Name => name.into(),
        PeopleOrder::LastSeen => "last_seen DESC NULLS LAST".into(),
        PeopleOrder::Spending => "3 DESC, 2 DESC".into(),
    };
    let sql = format!(
        "SELECT identity, coalesce(tokens, 0), coalesce(cost, 0.0) FROM people JOIN identities ON person = id
         LEFT JOIN (SELECT identity, sum(input_tokens + output_tokens) AS tokens, sum(cost) AS cost FROM usage
                    WHERE day >= ?3 GROUP BY identity) USING (identity)
         WHERE {IS_CALLED} AND {standing} AND identity != 'cli'
         AND ({is_listed} OR NOT is_removed AND NOT {is_named_by_owner})
         ORDER BY {order}, identity LIMIT ?4 OFFSET ?5"
    );
    db.all(&sql, (pattern(&search.words), db.now, first_day.to_string(), limit, search.skip))
}
