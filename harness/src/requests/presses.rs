//! Acts on the press of a card's button.

use crate::audit::{self, AuditEvent};
use crate::channel::Channels;
use crate::people::{self, TrustChange};
use crate::store::{self, Db};
use crate::{grants, relays, rulings};
use anyhow::Result;
use circlet_core::chat_command::{ChatCommand, CommandName};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{ListId, RelayId, RequestId, RoomId, TurnId};
use circlet_core::input::{Input, Lane};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::request::{Press, Request, Ruling};
use circlet_core::rule::Rule;
use circlet_core::time::Moment;
use serde_json::json;

/// Presses count against no rate, so this is what keeps them from filling a room's queue.
const MAX_WAITING_PRESSES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PressRefusal {
    NoSuchRequest,
    NotYours,
    AlreadyDecided,
}

impl PressRefusal {
    /// What to tell the presser. It does not show which requests exist.
    pub fn phrase(self) -> Phrase {
        match self {
            Self::NoSuchRequest | Self::NotYours => Phrase::NotYours,
            Self::AlreadyDecided => Phrase::AlreadyDecided,
        }
    }
}

/// What to tell the presser, or why the press changed nothing.
pub type PressOutcome = Result<Phrase, PressRefusal>;

/// Acts on a person's press. A press by someone who may not decide is logged.
pub(crate) fn press(db: &Db, channels: &Channels, by: &Identity, press: &Press) -> Result<PressOutcome> {
    let presser = store::people::get(db, by)?;
    let outcome = match press {
        Press::Place(identity, circle) => place(db, channels, &presser, identity, *circle)?,
        Press::Rule(id, ruling) => decide(db, &presser, *id, *ruling)?,
        Press::Undo(turn) => pass_on(db, &presser, Some(*turn), CommandName::Undo, turn.to_string())?,
        Press::Share(id) => {
            let turn = store::changes::get(db, *id)?.map(|change| change.turn);
            pass_on(db, &presser, turn, CommandName::Share, id.to_string())?
        }
        Press::Erase(room, asked) => erase(db, &presser, *room, *asked)?,
        Press::Draft(id) => about_relay(db, &presser, *id, ChatCommand::new(CommandName::Draft, id))?,
        Press::Mute(id) => about_relay(db, &presser, *id, ChatCommand::new(CommandName::Mute, format!("#{id}")))?,
        Press::ShowList(list, room) => show_list(db, &presser, *list, *room)?,
        // Whether the presser is one of the list's people may be for their chat service to say.
        Press::Tick(..) | Press::Vote(..) => {
            let room = store::rooms::direct(db, by)?.id;
            command_in(db, &presser, room, ChatCommand::new(CommandName::Mark, press))?
        }
        Press::AcceptKeys(_) if !presser.is_owner() => Err(PressRefusal::NotYours),
        Press::AcceptKeys(code) => {
            people::accept_keys(db, by, code)?.then_some(Phrase::KeysAccepted).ok_or(PressRefusal::AlreadyDecided)
        }
        Press::Link(id, agrees) => {
            people::answer_link(db, channels, &presser, *id, *agrees)?.ok_or(PressRefusal::NotYours)
        }
    };
    if let Err(PressRefusal::NoSuchRequest | PressRefusal::NotYours) = outcome {
        audit::record(db, AuditEvent::PressRefused, by, json!({"press": press.to_string()}))?;
    }
    Ok(outcome)
}

/// A receipt's button works on files, which is no job for a transaction. It becomes a command in the turn's room.
fn pass_on(
    db: &Db,
    presser: &Person,
    turn: Option<TurnId>,
    name: CommandName,
    argument: String,
) -> Result<PressOutcome> {
    let Some(turn) = turn else { return Ok(Err(PressRefusal::AlreadyDecided)) };
    let Some(room) = rulings::room_if_theirs(db, presser, turn)? else { return Ok(Err(PressRefusal::NotYours)) };
    command_in(db, presser, room.id, ChatCommand::new(name, argument))
}

fn command_in(db: &Db, presser: &Person, room: RoomId, command: ChatCommand) -> Result<PressOutcome> {
    if presser.blocked || store::inbox::waiting(db, room, Lane::Commands)?.len() >= MAX_WAITING_PRESSES {
        return Ok(Err(PressRefusal::NotYours));
    }
    store::inbox::enqueue(db, room, &presser.identity, &Input::Command(command))?;
    Ok(Ok(Phrase::OneMoment))
}

fn about_relay(db: &Db, presser: &Person, id: RelayId, command: ChatCommand) -> Result<PressOutcome> {
    match relays::relay_for(db, presser, id)? {
        Some(relay) => command_in(db, presser, relay.room, command),
        None => Ok(Err(PressRefusal::NotYours)),
    }
}

/// A press can name any room, so it counts only from someone who is known to read that one.
fn show_list(db: &Db, presser: &Person, list: ListId, room: RoomId) -> Result<PressOutcome> {
    let Ok(room) = store::rooms::get(db, room) else { return Ok(Err(PressRefusal::NotYours)) };
    let readers =
        room.address.person().map_or_else(|| store::rooms::members(db, room.place), |reader| Ok(vec![reader]))?;
    if !readers.contains(&presser.identity) {
        return Ok(Err(PressRefusal::NotYours));
    }
    command_in(db, presser, room.id, ChatCommand::new(CommandName::Lists, format!("#{list}")))
}

/// Erasing works on files too, and so becomes a command.
fn erase(db: &Db, presser: &Person, room: RoomId, asked: Moment) -> Result<PressOutcome> {
    let reader = store::rooms::get(db, room).ok().and_then(|room| room.address.person());
    if reader.as_ref() != Some(&presser.identity) {
        return Ok(Err(PressRefusal::NotYours));
    }
    command_in(db, presser, room, ChatCommand::new(CommandName::Erase, asked.0))
}

fn place(db: &Db, channels: &Channels, presser: &Person, identity: &Identity, circle: Circle) -> Result<PressOutcome> {
    if !presser.is_owner() {
        return Ok(Err(PressRefusal::NotYours));
    }
    // An old card must not undo what has been decided since.
    let newcomer = store::people::get(db, identity)?;
    if newcomer.placed.is_some() || newcomer.blocked {
        return Ok(Err(PressRefusal::AlreadyDecided));
    }
    people::change_trust(db, channels, &presser.identity, identity, TrustChange::place(circle))?;
    Ok(Ok(Phrase::Placed))
}

fn decide(db: &Db, presser: &Person, id: RequestId, ruling: Ruling) -> Result<PressOutcome> {
    let Some(request) = store::requests::get(db, id)? else { return Ok(Err(PressRefusal::NoSuchRequest)) };
    if !request.may_be_decided_by(presser) {
        return Ok(Err(PressRefusal::NotYours));
    }
    if request.ruling.is_some() || request.expires <= db.now {
        return Ok(Err(PressRefusal::AlreadyDecided));
    }
    // A press can be forged, so it gives no more than the card's own buttons do.
    let ruling = if request.rulings_for(presser).contains(&ruling) { ruling } else { Ruling::Once };
    if request.question.rule == Rule::TwoOwners && ruling != Ruling::Deny && !has_other_owner(db, &request, presser)? {
        store::requests::set_first_owner(db, id, &presser.identity)?;
        let details = json!({"approval": id, "turn": request.turn, "ruling": "first-of-two", "by": presser.identity});
        audit::record(db, AuditEvent::ApprovalDecided, &request.identity, details)?;
        return Ok(Ok(Phrase::SecondOwnerNeeded));
    }
    if let (Ruling::Always, Some(scope)) = (ruling, &request.question.standing) {
        grants::give(db, &presser.identity, &request.identity, request.room, scope)?;
    }
    rulings::record_ruling(db, &request, ruling, Some(presser))?;
    Ok(Ok(rulings::ruling_phrase(ruling)))
}

/// Whether someone else has allowed it, and is an owner still.
fn has_other_owner(db: &Db, request: &Request, presser: &Person) -> Result<bool> {
    match &request.first_owner {
        Some(first) if !presser.is(first) => Ok(store::people::get(db, first)?.is_owner()),
        _ => Ok(false),
    }
}
