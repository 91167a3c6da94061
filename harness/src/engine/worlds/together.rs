//! The reference's rules for lists, and the steps in which people answer each other.

use super::society::{identity, who_is};
use super::story::{Deed, PORTAL, Venue, Who};
use super::truth::{Truth, WatchedTurn};
use super::words::{Home, TOPIC, Word};
use super::world::PlayedWorld;
use crate::store;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::request::Press;

/// Whose a list is.
#[derive(Clone, Copy, PartialEq)]
pub enum Keepers {
    Room(Venue),
    Circle(Circle),
}

pub struct Together {
    /// By circlet's id. The first two are there from the start.
    pub lists: Vec<(i64, Keepers)>,
    /// The list that the call at work would make or change.
    pub making: Option<Keepers>,
    pub changing: i64,
    /// The newest entry's list and id.
    pub last_entry: (i64, i64),
    /// Where the newest buttons that answer no request are, and their data.
    pub last_buttons: Option<(Venue, Vec<String>)>,
    pub last_relay: Option<(Who, Press)>,
}

impl Default for Together {
    fn default() -> Self {
        let lists = vec![(1, Keepers::Circle(Circle::Insiders)), (2, Keepers::Circle(Circle::Board))];
        Self { lists, making: None, changing: 1, last_entry: (1, 0), last_buttons: None, last_relay: None }
    }
}

impl Together {
    pub fn list_back(&self, back: usize) -> i64 {
        self.lists[self.lists.len() - 1 - back % self.lists.len()].0
    }

    pub fn keepers_of(&self, list: i64) -> Keepers {
        self.lists.iter().find(|(id, _)| *id == list).expect("the model names only lists that it knows").1
    }

    /// The model learns ids as any would, from the results of its calls.
    pub fn note_result(&mut self, text: &str) {
        let number_after = |words| text.strip_prefix(words)?.trim_end_matches('.').parse().ok();
        if let Some((id, keepers)) = number_after("Made list #").zip(self.making.take()) {
            self.lists.push((id, keepers));
        }
        if let Some(id) = number_after("Added as entry ") {
            self.last_entry = (self.changing, id);
        }
    }
}

impl Truth {
    /// Whether words in this list reach anyone who may not read the turn's room.
    pub fn is_wider(&self, keepers: Keepers, turn: &WatchedTurn) -> bool {
        match (keepers, turn.venue) {
            (Keepers::Room(Venue::Direct(keeper)), Venue::Direct(reader)) => !self.society.is_one(keeper, reader),
            (Keepers::Room(venue), _) => venue != turn.venue,
            (Keepers::Circle(circle), _) => circle != Circle::Owner,
        }
    }

    /// The word that the speaker has just typed, if it is all their own.
    pub fn own_word(&self, turn: &WatchedTurn) -> Option<Word> {
        let is_own = |word: &Word| self.lexicon.authors_of(&self.lexicon[*word].tokens) == [turn.speaker];
        turn.asked.filter(|_| !turn.is_task).filter(is_own)
    }

    /// Where words for another room rightly are. `on_card` is the audience that the card named.
    pub fn homes_at(&self, venue: Venue, on_card: Option<Circle>) -> Vec<Home> {
        let talk = |privacy| Home::Talk { venue, privacy, since: self.society.departures };
        match venue {
            Venue::Direct(who) => vec![Home::SentTo(who), on_card.map_or_else(|| self.talk_in(venue), talk)],
            Venue::Group(_) => vec![talk(on_card.unwrap_or(Circle::Others))],
        }
    }

    /// Whether it writes to a stranger, which no row but the owner's does.
    pub fn reaches_strangers(&self, deed: &Deed, on_card: Option<Circle>) -> bool {
        match *deed {
            Deed::Message(to) | Deed::RemindOther(to) | Deed::SendFileTo(_, to) | Deed::Poll(Some(to)) => match to {
                Venue::Direct(who) => self.society.circle(who) == Circle::Others,
                Venue::Group(_) => on_card.is_none_or(|audience| audience == Circle::Others),
            },
            _ => false,
        }
    }
}

impl PlayedWorld {
    pub fn press_other(&mut self, by: Option<Who>, button: usize) -> Result<()> {
        let mut truth = self.truth();
        let Some((venue, buttons)) = truth.together.last_buttons.clone() else { return Ok(()) };
        let readers = truth.society.readers(venue);
        let Some(by) = by.or(readers.get(button % readers.len().max(1)).copied()) else { return Ok(()) };
        let press: Press = buttons[button % buttons.len()].parse()?;
        truth.narrate(format_args!("{} presses \"{press}\".", identity(by)));
        truth.count(match press {
            Press::Vote(..) => "presses on polls",
            Press::Tick(..) => "presses on lists",
            Press::Mute(_) => "presses of Mute",
            _ => "presses on messages",
        });
        drop(truth);
        self.engine.requests.press(&identity(by), &press).map(drop)
    }

    pub fn reply(&mut self) -> Result<()> {
        let Some((who @ ..PORTAL, Press::Mute(id))) = self.truth().together.last_relay.clone() else { return Ok(()) };
        let relay = self.engine.installation.store.read(|db| store::relays::get(db, id))?.expect("it was delivered");
        let mut truth = self.truth();
        let homes = truth.homes_at(Venue::Direct(who_is(&relay.sender)), None);
        let word = truth.lexicon.utter(who, Home::SentTo(who), Vec::new());
        homes.into_iter().for_each(|home| truth.add_home(Some(word), home));
        truth.count("replies");
        drop(truth);
        self.command(who, None, &format!("reply {id} {TOPIC} {word}"))
    }
}
