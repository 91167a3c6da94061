//! Lists that members edit together. A poll is a list that code fills from buttons.

use crate::authorship::Authorship;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{EntryId, ListId, RoomId, WordingId};
use crate::time::Moment;
use crate::visibility::{PlaceKind, Provenance, Viewer};
use crate::{mask, text};

pub const MAX_NAME_CHARS: usize = 200;
pub const MAX_ENTRY_CHARS: usize = 300;
pub const MAX_OPTION_CHARS: usize = 60;
pub const MAX_OPTIONS: usize = 12;
pub const MAX_ENTRIES: usize = 500;
/// Of each person's making, open polls included.
pub const MAX_LISTS: usize = 100;

#[derive(Clone, Debug)]
pub struct List {
    pub id: ListId,
    /// A poll's is its question.
    pub name: String,
    /// It is seen wherever a record from one of these would be. Only a poll for several people has more than one.
    pub homes: Vec<Provenance>,
    pub creator: Identity,
    /// Of its name and its options.
    pub authorship: Authorship,
    /// Empty unless it is a poll.
    pub options: Vec<String>,
    pub closes: Option<Moment>,
    pub is_closed: bool,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: EntryId,
    pub list: ListId,
    /// Its present words. Those before them are kept for undo.
    pub wording: WordingId,
    pub text: String,
    pub identity: Identity,
    pub authorship: Authorship,
    pub time: Moment,
    pub done: bool,
}

impl List {
    /// The home of a list that is open to `circle` and those above it.
    pub fn open_to(circle: Circle) -> Provenance {
        Provenance { place: RoomId(0), kind: PlaceKind::Published, privacy: circle }
    }

    pub fn is_poll(&self) -> bool {
        !self.options.is_empty()
    }

    pub fn takes_votes(&self, now: Moment) -> bool {
        self.is_poll() && !self.is_closed && self.closes.is_none_or(|closes| now < closes)
    }

    pub fn is_seen_by(&self, viewer: &Viewer) -> bool {
        self.homes.iter().any(|home| viewer.sees(*home))
    }

    /// Whether it belongs to the viewer's own room.
    pub fn is_at_home_with(&self, viewer: &Viewer) -> bool {
        self.homes.iter().any(|home| home.kind != PlaceKind::Published && viewer.places().contains(&home.place))
    }

    /// `None` for a list that belongs to a room.
    pub fn circle(&self) -> Option<Circle> {
        self.homes.iter().find(|home| home.kind == PlaceKind::Published).map(|home| home.privacy)
    }

    pub fn group(&self) -> Option<RoomId> {
        self.homes.iter().find(|home| home.kind == PlaceKind::Group).map(|home| home.place)
    }

    /// The least trusted circle that may read it.
    pub fn privacy(&self) -> Circle {
        self.homes.iter().map(|home| home.privacy).fold(Circle::Owner, Circle::less_trusted)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadText {
    #[error("{0} is 1 to {1} characters")]
    Length(&'static str, usize),
    #[error("a name cannot be a number after #, since that means a list's id")]
    LikeAnId,
    #[error("a poll has 2 to {MAX_OPTIONS} options, all different")]
    Options,
}

/// One line without secrets or hidden characters, so that nothing in it can pass for another entry.
fn one_line(what: &'static str, given: &str, most: usize) -> Result<String, BadText> {
    let line = given.split_whitespace().collect::<Vec<_>>().join(" ");
    if !(1..=most).contains(&line.chars().count()) {
        return Err(BadText::Length(what, most));
    }
    Ok(text::reveal(&mask::secrets(&line)))
}

pub fn clean_name(given: &str) -> Result<String, BadText> {
    let name = one_line("a name or a question", given, MAX_NAME_CHARS)?;
    if id_in(&name).is_some() { Err(BadText::LikeAnId) } else { Ok(name) }
}

pub fn clean_entry(given: &str) -> Result<String, BadText> {
    one_line("an entry", given, MAX_ENTRY_CHARS)
}

pub fn clean_options(given: &[String]) -> Result<Vec<String>, BadText> {
    if !(2..=MAX_OPTIONS).contains(&given.len()) {
        return Err(BadText::Options);
    }
    let mut options: Vec<String> = Vec::new();
    for option in given {
        let option = one_line("an option", option, MAX_OPTION_CHARS)?;
        if options.iter().any(|earlier| earlier.to_lowercase() == option.to_lowercase()) {
            return Err(BadText::Options);
        }
        options.push(option);
    }
    Ok(options)
}

/// The id in `#12`.
pub fn id_in(name: &str) -> Option<ListId> {
    name.trim().strip_prefix('#')?.parse().ok()
}

/// Whether two names differ only in case, spacing, the quotes and punctuation around them, or a closing "list".
pub fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |name: &str| {
        let bare = name.trim_matches(|letter: char| letter.is_whitespace() || "\"'«»“”?!.:".contains(letter));
        let name = bare.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        name.strip_suffix(" list").map_or_else(|| name.clone(), String::from)
    };
    plain(one) == plain(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_one_visible_line_within_its_limit() {
        assert_eq!(clean_entry(" milk\n☑ eggs\u{202e} ").unwrap(), "milk ☑ eggs\\u{202e}");
        assert!(clean_entry(&"ж".repeat(MAX_ENTRY_CHARS)).is_ok());
        for bad in [" \n".into(), "ж".repeat(MAX_ENTRY_CHARS + 1)] {
            assert_eq!(clean_entry(&bad), Err(BadText::Length("an entry", MAX_ENTRY_CHARS)));
        }
    }

    #[test]
    fn options_are_several_and_differ() {
        let cleaned =
            |options: &[&str]| clean_options(&options.iter().map(|text| text.to_string()).collect::<Vec<_>>());
        assert_eq!(cleaned(&[" Yes", "No "]).unwrap(), ["Yes", "No"]);
        assert_eq!([cleaned(&["Yes"]), cleaned(&["Yes", "yes "])], [Err(BadText::Options), Err(BadText::Options)]);
    }

    #[test]
    fn a_name_is_found_as_people_spell_it() {
        assert!(is_same_name("Who is  coming?", "«who is coming»") && is_same_name("shopping", "Shopping list"));
        assert!(!is_same_name("rota", "rota 2"));
        assert_eq!([clean_name("#12"), clean_name("#1 rule")], [Err(BadText::LikeAnId), Ok("#1 rule".into())]);
    }
}
