//! A call that waits for a person's word, and the presses that answer cards.

use crate::circle::Circle;
use crate::decider::Decider;
use crate::grant::GrantScope;
use crate::identity::Identity;
use crate::ids::{ChangeId, EntryId, LinkId, ListId, RelayId, RequestId, RoomId, TurnId};
use crate::labels::Labels;
use crate::mask;
use crate::person::Person;
use crate::release::Release;
use crate::rule::Rule;
use crate::text::{self, BadValue};
use crate::time::Moment;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

words! {
    pub enum Ruling {
        Once = "once",
        Task = "task",
        /// With a standing grant.
        Always = "always",
        Deny = "deny",
        Expired = "expired",
        /// Its turn was stopped.
        Withdrawn = "withdrawn",
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    pub turn: TurnId,
    pub identity: Identity,
    pub room: RoomId,
    pub question: RequestedCall,
    pub created: Moment,
    pub expires: Moment,
    pub ruling: Option<Ruling>,
    pub decided_by: Option<Identity>,
    /// Who has allowed it, while it waits for a second owner.
    pub first_owner: Option<Identity>,
}

impl Request {
    pub fn may_be_decided_by(&self, person: &Person) -> bool {
        if person.blocked {
            return false;
        }
        match self.question.decider {
            _ if person.is_owner() => true,
            Decider::Owner => self.is_for_deputy(person),
            // Not after a demotion: the words were within the rights that they had when they asked.
            Decider::Speaker => person.is(&self.identity) && person.circle.is_at_least(self.question.labels.speaker()),
        }
    }

    /// Whether its card belongs in this room of the person who asked.
    pub fn is_own_card_in(&self, room: RoomId, person: &Person) -> bool {
        let is_own = person.is(&self.identity) && person.circle.is_at_least(self.question.labels.circle());
        is_own && (self.room == room || self.may_be_decided_by(person))
    }

    /// A card shows what its turn has read, so a deputy gets none from a circle above their own.
    pub fn is_for_deputy(&self, person: &Person) -> bool {
        let RequestedCall { labels, rule, decider, steps, .. } = &self.question;
        let is_the_speakers = |step: &RequestedCall| step.decider == Decider::Speaker && !step.is_within_rights();
        person.deputy_until.is_some()
            && !person.is_owner()
            && !person.is(&self.identity)
            && person.circle.is_at_least(labels.speaker())
            && labels.speaker() != Circle::Owner
            && *decider == Decider::Owner
            && *rule != Rule::TwoOwners
            && !steps.iter().any(is_the_speakers)
    }

    /// The answers that this person's card offers. A deputy decides one call at a time.
    pub fn rulings_for(&self, person: &Person) -> Vec<Ruling> {
        if self.is_for_deputy(person) { vec![Ruling::Once, Ruling::Deny] } else { self.question.rulings() }
    }
}

/// All that a card shows. Its serde shape is part of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestedCall {
    pub tool: String,
    pub args: Value,
    pub target: Option<String>,
    pub release: Option<Release>,
    /// Who outside the room could read the arguments, when that is a reason for care.
    #[serde(default)]
    pub leaves_to: Option<String>,
    /// It writes over all of a file that is there.
    #[serde(default)]
    pub replaces_a_file: bool,
    /// What the Always button would grant, if the card has one.
    #[serde(default)]
    pub standing: Option<GrantScope>,
    pub rule: Rule,
    pub labels: Labels,
    #[serde(rename = "needs_owner")]
    pub decider: Decider,
    /// If it is about a plan, what each of its calls would ask alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<RequestedCall>,
}

impl RequestedCall {
    /// Whether only these words are in question, so that allowing it opens nothing else.
    pub fn is_release(&self) -> bool {
        self.release.is_some() || self.rule == Rule::Exposed
    }

    pub fn is_same_call(&self, other: &Self) -> bool {
        (&self.tool, &self.args, &self.target) == (&other.tool, &other.args, &other.target)
    }

    /// The answers that its card offers.
    pub fn rulings(&self) -> Vec<Ruling> {
        let offers = [
            (Ruling::Once, true),
            // Confirming some words opens nothing else.
            (Ruling::Task, !self.is_release() && !matches!(self.rule, Rule::TwoOwners | Rule::Plan)),
            (Ruling::Always, self.standing.is_some()),
            (Ruling::Deny, true),
        ];
        offers.into_iter().filter_map(|(ruling, is_offered)| is_offered.then_some(ruling)).collect()
    }

    /// Every argument, with what could hide from a reader spelled out.
    pub fn exact_call(&self) -> String {
        let argument = |(name, value): (&String, &Value)| {
            format!("\n{name}: {}", value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        let arguments: String = self.args.as_object().into_iter().flatten().map(argument).collect();
        let is_evident =
            |target: &&String| self.args.as_object().is_some_and(|args| args.values().any(|value| value == *target));
        let target = self.target.as_ref().filter(|target| !is_evident(target)).map(|target| format!(" → {target}"));
        text::reveal(&mask::single_words(&format!("{}{}{arguments}", self.tool, target.unwrap_or_default())))
    }
}

/// What a button asks for. It grants nothing: the presser is checked on every press.
#[derive(Clone, Debug, PartialEq)]
pub enum Press {
    Rule(RequestId, Ruling),
    Place(Identity, Circle),
    /// On a receipt.
    Undo(TurnId),
    Share(ChangeId),
    /// Whether two identities are one person.
    Link(LinkId, bool),
    /// `/forget all`, as it was asked for in this room at this time.
    Erase(RoomId, Moment),
    /// On a message from somebody else.
    Draft(RelayId),
    Mute(RelayId),
    ShowList(ListId, RoomId),
    /// It says how the entry is to be, so that two people who press at once agree.
    Tick(EntryId, bool),
    /// With the option's number, from 0.
    Vote(ListId, usize),
    /// With the code of somebody's new encryption keys.
    AcceptKeys(String),
}

impl std::fmt::Display for Press {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rule(id, ruling) => write!(formatter, "rule {id} {ruling}"),
            Self::Undo(turn) => write!(formatter, "undo {turn}"),
            Self::Share(change) => write!(formatter, "share {change}"),
            Self::Erase(room, asked) => write!(formatter, "erase {room} {}", asked.0),
            Self::Link(id, agrees) => write!(formatter, "link {id} {}", if *agrees { "yes" } else { "no" }),
            Self::Draft(relay) => write!(formatter, "draft {relay}"),
            Self::Mute(relay) => write!(formatter, "mute {relay}"),
            Self::ShowList(list, room) => write!(formatter, "list {list} {room}"),
            Self::Tick(entry, done) => write!(formatter, "tick {entry} {}", if *done { "yes" } else { "no" }),
            Self::Vote(list, option) => write!(formatter, "vote {list} {option}"),
            Self::AcceptKeys(code) => write!(formatter, "keys {code}"),
            Self::Place(identity, circle) => write!(formatter, "place {identity} {circle}"),
        }
    }
}

impl std::str::FromStr for Press {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["rule", id, ruling @ ("once" | "task" | "always" | "deny")] => {
                Ok(Self::Rule(id.parse()?, ruling.parse()?))
            }
            ["undo", turn] => Ok(Self::Undo(turn.parse()?)),
            ["share", change] => Ok(Self::Share(change.parse()?)),
            ["erase", room, asked] if let Ok(asked) = asked.parse() => Ok(Self::Erase(room.parse()?, Moment(asked))),
            ["link", id, answer @ ("yes" | "no")] => Ok(Self::Link(id.parse()?, answer == "yes")),
            ["draft", relay] => Ok(Self::Draft(relay.parse()?)),
            ["mute", relay] => Ok(Self::Mute(relay.parse()?)),
            ["list", list, room] => Ok(Self::ShowList(list.parse()?, room.parse()?)),
            ["tick", entry, answer @ ("yes" | "no")] => Ok(Self::Tick(entry.parse()?, answer == "yes")),
            ["vote", list, option] if let Ok(option) = option.parse() => Ok(Self::Vote(list.parse()?, option)),
            ["keys", code] => Ok(Self::AcceptKeys(code.into())),
            ["place", identity, circle] => Ok(Self::Place(identity.parse()?, circle.parse()?)),
            _ => Err(BadValue::new(text, "a button's data")),
        }
    }
}
