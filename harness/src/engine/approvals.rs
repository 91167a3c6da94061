//! Cards, and what their buttons do. Code writes every word of them.

use super::Engine;
use crate::audit::Event;
use crate::guard::Question;
use crate::phrases::{self, Language, Phrase};
use crate::store::{Approval, ApprovalId, Button, Db, Parcel, Person, Room, RoomId, Ruling, TurnState};
use crate::text::{self, BadValue};
use crate::time::{DAY, HOUR};
use crate::trust::Change;
use crate::{Address, Circle, Identity, mask};
use anyhow::Result;
use serde_json::{Value, json};

/// What fits on a card beside its other lines, in UTF-16 units.
const MAX_SHOWN: usize = 2800;
const INTRODUCTIONS_AN_HOUR: usize = 5;

/// What a button asks for. It grants nothing: the presser is checked on every press.
#[derive(Clone, Debug, PartialEq)]
pub enum Press {
    Rule(ApprovalId, Ruling),
    Place(Identity, Circle),
}

impl std::fmt::Display for Press {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Rule(id, ruling) => write!(formatter, "rule {id} {ruling}"),
            Self::Place(identity, circle) => write!(formatter, "place {identity} {circle}"),
        }
    }
}

impl std::str::FromStr for Press {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text.split(' ').collect::<Vec<_>>()[..] {
            ["rule", id, ruling @ ("once" | "task" | "deny")] => Ok(Self::Rule(id.parse()?, ruling.parse()?)),
            ["place", identity, circle] => Ok(Self::Place(identity.parse()?, circle.parse()?)),
            _ => Err(BadValue::new(text, "a button's data")),
        }
    }
}

pub struct Card {
    pub id: ApprovalId,
    pub heading: String,
    /// The exact call, or the exact words of a release.
    pub call: String,
    pub details: Vec<String>,
    pub buttons: Vec<Button>,
}

impl Card {
    fn is_too_long(&self) -> bool {
        self.call.encode_utf16().count() > MAX_SHOWN
    }

    /// The call comes last, so that nothing in it can pass for one of code's lines.
    fn text(&self, language: Language) -> String {
        let call = if self.is_too_long() {
            format!("{}\n{}", Phrase::CardAttached.text(language), text::excerpt(&self.call, 300))
        } else {
            self.call.clone()
        };
        format!("{}\n{}\n\n{call}", self.heading, self.details.join("\n"))
    }
}

impl Question {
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

impl Approval {
    pub fn may_be_decided_by(&self, person: &Person) -> bool {
        let is_own_release = !self.question.needs_owner && person.identity == self.identity;
        !person.blocked
            && (person.is_owner() || is_own_release && person.circle.is_at_least(self.question.labels.speaker()))
    }
}

impl Db<'_> {
    pub fn card(&self, approval: &Approval, language: Language) -> Result<Card> {
        let question = &approval.question;
        let person = self.person(&approval.identity)?;
        let room = self.room(approval.room)?;
        let labels = &question.labels;
        let readers = question
            .release
            .as_ref()
            .map_or_else(|| format!("{}, {}", room.label(), labels.circle()), |release| release.readers.clone());
        let mut details = vec![
            Phrase::CardWho.with(language, &[&person.label(), &labels.speaker()]),
            Phrase::CardWhere.with(language, &[&room.label()]),
            Phrase::CardRule.with(language, &[&question.rule, &phrases::explain(question.rule, language)]),
        ];
        details.extend(
            labels
                .lowered_by()
                .map(|what| Phrase::CardInfluence.with(language, &[&labels.influence(), &text::excerpt(what, 200)])),
        );
        details.push(Phrase::CardReaders.with(language, &[&readers]));
        let mut rulings = vec![(Phrase::AllowOnce, Ruling::Once), (Phrase::Deny, Ruling::Deny)];
        if question.release.is_none() {
            details.push(Phrase::CardTaskMeans.text(language));
            rulings.insert(1, (Phrase::AllowTask, Ruling::Task));
        }
        let button = |(label, ruling): (Phrase, Ruling)| Button {
            label: label.text(language),
            press: Press::Rule(approval.id, ruling).to_string(),
        };
        Ok(Card {
            id: approval.id,
            heading: Phrase::CardHeading.with(language, &[&approval.id]),
            call: question.exact_call(),
            details: details.iter().map(|line| text::reveal(&mask::single_words(line))).collect(),
            buttons: rulings.into_iter().map(button).collect(),
        })
    }

    /// Records a ruling, closes the cards and has the turn go on.
    pub(super) fn rule(&self, approval: &Approval, ruling: Ruling, by: Option<&Person>) -> Result<()> {
        let by_identity = by.map(|person| &person.identity);
        self.set_ruling(approval.id, ruling, by_identity)?;
        let details = json!({
            "approval": approval.id,
            "turn": approval.turn,
            "tool": approval.question.tool,
            "ruling": ruling,
            "by": by_identity,
        });
        self.audit(Event::ApprovalDecided, &approval.identity, details)?;
        for room in self.card_rooms(approval.id)? {
            let room = self.room(room)?;
            let language = room
                .address
                .person()
                .map(|reader| self.person(&reader))
                .transpose()?
                .map(|reader| reader.language())
                .unwrap_or_default();
            let verdict = ruling_phrase(ruling).text(language)
                + &by.map(|person| format!(": {}", person.label())).unwrap_or_default();
            let text = format!("{verdict}\n{}", self.card(approval, language)?.text(language));
            self.post(&room, Parcel::Closing { text, approval: approval.id }.into())?;
        }
        self.unpark(approval.turn, approval.room)
    }

    /// Takes a request back, and cancels its turn.
    pub(crate) fn withdraw(&self, approval: &Approval, by: Option<&Person>) -> Result<()> {
        self.finish_turn(approval.turn, TurnState::Cancelled, None)?;
        self.rule(approval, Ruling::Withdrawn, by)
    }

    /// Acts on a person's press, and returns what to tell them and whether it took effect.
    pub fn press(&self, by: &Identity, press: &Press) -> Result<(Phrase, bool)> {
        let presser = self.person(by)?;
        let refuse = || {
            self.audit(Event::PressRefused, by, json!({"press": press.to_string()})).map(|()| (Phrase::NotYours, false))
        };
        match press {
            Press::Place(..) if !presser.is_owner() => refuse(),
            // An old card must not undo what has been decided since.
            Press::Place(identity, _)
                if self.person(identity).map(|person| person.placed.is_some() || person.blocked)? =>
            {
                Ok((Phrase::AlreadyDecided, false))
            }
            Press::Place(identity, circle) => {
                self.change_trust(by, identity, Change::place(*circle)).map(|_| (Phrase::Placed, true))
            }
            Press::Rule(id, ruling) => {
                match self.approval(*id)?.filter(|approval| approval.may_be_decided_by(&presser)) {
                    None => refuse(),
                    Some(approval) if approval.ruling.is_some() || approval.expires <= self.now => {
                        Ok((Phrase::AlreadyDecided, false))
                    }
                    Some(approval) => {
                        let ruling = if *ruling == Ruling::Task && approval.question.release.is_some() {
                            Ruling::Once
                        } else {
                            *ruling
                        };
                        self.rule(&approval, ruling, Some(&presser)).map(|()| (ruling_phrase(ruling), true))
                    }
                }
            }
        }
    }

    /// Asks the owners, once, where a newcomer belongs.
    pub fn introduce(&self, person: &Person, room: &Room) -> Result<()> {
        let is_unknown = matches!(person.identity, Identity::Telegram(_))
            && person.identity.is_individual()
            && person.placed.is_none()
            && !person.blocked;
        if !is_unknown || !self.first_time(&format!("introduced {}", person.identity), self.now + DAY * 365)? {
            return Ok(());
        }
        let mut slots =
            (0..INTRODUCTIONS_AN_HOUR).map(|slot| self.first_time(&format!("introduction {slot}"), self.now + HOUR));
        if slots.find(|is_free| !matches!(is_free, Ok(false))).transpose()?.is_none() {
            return Ok(());
        }
        let button = |circle: Circle| Button {
            label: circle.to_string(),
            press: Press::Place(person.identity.clone(), circle).to_string(),
        };
        for owner in self.owners()? {
            let place = if room.is_group() { room.label() } else { Phrase::DirectChat.text(owner.language()) };
            let text = text::reveal(&Phrase::Newcomer.with(owner.language(), &[&person.label(), &place]));
            self.post(
                &self.direct_room(&owner.identity)?,
                Parcel::Card { text, buttons: Circle::ALL.map(button).into(), approval: None }.into(),
            )?;
        }
        Ok(())
    }
}

fn ruling_phrase(ruling: Ruling) -> Phrase {
    match ruling {
        Ruling::Once => Phrase::AllowedOnce,
        Ruling::Task => Phrase::AllowedTask,
        Ruling::Deny => Phrase::Denied,
        Ruling::Expired => Phrase::Expired,
        Ruling::Withdrawn => Phrase::Withdrawn,
    }
}

impl Engine {
    /// Sends the card, in private, to those who decide. Returns the rooms that it went to.
    pub(crate) fn send_cards(&self, db: &Db, approval: &Approval) -> Result<Vec<RoomId>> {
        let speaker_decides =
            !approval.question.needs_owner && !matches!(approval.identity, Identity::Agent(_) | Identity::Terminal);
        let deciders = if speaker_decides { vec![db.person(&approval.identity)?] } else { db.owners()? };
        let mut rooms = Vec::new();
        for decider in deciders {
            let room = db.direct_room(&decider.identity)?;
            let card = db.card(approval, decider.language())?;
            if card.is_too_long() && matches!(room.address, Address::Telegram { .. }) {
                db.post(&room, self.exact_parcel(&format!("request-{}.txt", card.id), card.call.as_bytes())?.into())?;
            }
            db.post(
                &room,
                Parcel::Card { text: card.text(decider.language()), buttons: card.buttons, approval: Some(card.id) }
                    .into(),
            )?;
            rooms.push(room.id);
        }
        Ok(rooms)
    }
}
