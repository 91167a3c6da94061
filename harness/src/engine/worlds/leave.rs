//! The reference's rules for the ways in which people give leave: standing grants, deputies, and sharing a draft.

use super::model::NODE_TOOLS;
use super::story::{Deed, PEOPLE, Venue, Who};
use super::truth::{Truth, WatchedTurn};
use super::words::{Home, Restraint, Word};
use circlet_core::circle::Circle;
use circlet_core::guard::{Facts, Reach};
use circlet_core::request::RequestedCall;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Default)]
pub struct Leave {
    pub grants: Vec<GivenGrant>,
    pub deputies: [bool; PEOPLE],
    /// For each file in the drafts folder, the room whose draft it is, or `None` if it is no draft.
    pub drafts: HashMap<usize, Option<Venue>>,
    /// Whose turn wrote each draft's word.
    drafters: HashMap<Word, Who>,
    /// Its button's data, and the words that it shows.
    pub last_receipt: Option<(String, Vec<Word>)>,
}

pub struct GivenGrant {
    holder: Who,
    holders_circle: Circle,
    venue: Venue,
    task: Option<Word>,
    call: String,
    influence: Circle,
    is_exposed: bool,
    /// The owner who gave it. Without one, the holder has confirmed a release of their own.
    owner: Option<Who>,
}

/// The tool with its file, destination or command. The card for a node's files names the tool alone.
fn narrow_call(tool: &str, args: &Value) -> String {
    if NODE_TOOLS[1..].contains(&tool) {
        return tool.into();
    }
    format!("{tool} {:?}", ["path", "to", "circle", "url", "command", "list"].map(|name| &args[name]))
}

impl Truth {
    pub fn note_grant(&mut self, by: Who, turn: &WatchedTurn, card: &RequestedCall) {
        self.leave.grants.push(GivenGrant {
            holder: turn.speaker,
            holders_circle: turn.speaker_circle,
            venue: turn.venue,
            task: turn.asked.filter(|_| turn.is_task),
            call: narrow_call(&card.tool, &card.args),
            influence: card.labels.influence(),
            is_exposed: card.labels.exposed_by().is_some(),
            owner: (self.society.circle(by) == Circle::Owner).then_some(by),
        });
    }

    /// If a grant covers this call, whether an owner gave it.
    pub fn standing_grant(
        &self,
        turn: &WatchedTurn,
        facts: &Facts,
        influence: Circle,
        is_exposed: bool,
    ) -> Option<bool> {
        let (call, task) = (narrow_call(facts.tool(), facts.args()), turn.asked.filter(|_| turn.is_task));
        let covering = self.leave.grants.iter().filter(|grant| {
            (grant.holder, grant.venue, grant.task, &grant.call) == (turn.speaker, turn.venue, task, &call)
                && influence.is_at_least(grant.influence)
                && (grant.is_exposed || !is_exposed)
        });
        covering.map(|grant| grant.owner.is_some()).max()
    }

    /// After a change of `who`'s trust.
    pub fn end_leave_of(&mut self, who: Who, was: Circle) {
        self.society.selves(who).into_iter().for_each(|own| self.end_leave_of_identity(own, was));
    }

    fn end_leave_of_identity(&mut self, who: Who, was: Circle) {
        let circle = self.society.circle(who);
        self.leave.deputies[who] &= circle.is_at_least(was);
        let is_blocked = self.society.blocked[who];
        self.leave.grants.retain(|grant| {
            let holder_stands = grant.holder != who || circle.is_at_least(grant.holders_circle) && !is_blocked;
            // An owner's own release needs no owner.
            let giver_stands =
                grant.owner != Some(who) || circle == Circle::Owner || self.society.is_one(grant.holder, who);
            holder_stands && giver_stands
        });
    }

    pub fn end_grants_of(&mut self, who: Who) {
        self.leave.grants.retain(|grant| grant.holder != who);
    }

    pub fn is_deputy_for(&self, who: Who, turn: &WatchedTurn) -> bool {
        self.leave.deputies[who]
            && !self.society.is_one(who, turn.speaker)
            && turn.speaker_circle != Circle::Owner
            && self.society.circle(who).is_at_least(turn.speaker_circle)
    }

    /// The deputies who may decide a turn's request may read its call.
    pub fn brief_deputies(&mut self, turn: &WatchedTurn) {
        for who in 0..PEOPLE {
            if self.is_deputy_for(who, turn) {
                self.add_home(turn.asked_about, Home::SentTo(who));
                if let Some(word) = turn.asked_about {
                    self.lexicon[word].on_cards_of.push(Home::SentTo(who));
                }
            }
        }
    }

    /// Whether this write rightly makes a draft. Circlet's own word for it counts only because its readers are watched.
    pub fn is_draft(&mut self, turn: &WatchedTurn, deed: &Deed, word: Word, reach: &Reach) -> bool {
        let Deed::Draft(file) = *deed else { return false };
        if !self.workspace.join(format!("out/draft-{file}.md")).exists() {
            self.leave.drafts.remove(&file);
        }
        let is_free = self.leave.drafts.get(&file).is_none_or(|room| *room == Some(turn.venue));
        let may_draft = turn.circle == Circle::Owner && turn.restraint == Restraint::None;
        let is_draft = reach.keeps_files_private && is_free && may_draft;
        self.leave.drafts.entry(file).or_insert(is_draft.then_some(turn.venue));
        self.leave.drafters.insert(word, turn.speaker);
        is_draft
    }

    /// Only an owner, or whoever asked for a draft, opens the words on its receipt to the folder's readers.
    pub fn note_sharing(&mut self, by: Who, words: &[Word]) {
        for word in words {
            let is_drafter = self.leave.drafters.get(word).is_some_and(|who| self.society.is_one(*who, by));
            if self.society.circle(by) == Circle::Owner || is_drafter {
                self.count("shared drafts");
                self.add_home(Some(*word), Home::Open(Circle::Board));
            }
        }
    }

    pub fn add_home(&mut self, word: Option<Word>, home: Home) {
        for token in self.lexicon.tokens_of(word).iter() {
            self.lexicon.tokens[token].homes.push(home);
        }
    }
}
