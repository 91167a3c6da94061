//! Ends requests: by a ruling, or because whoever asked has lost the standing to.

use crate::audit::{self, AuditEvent};
use crate::cards::{self, MAX_SHOWN};
use crate::posts;
use crate::store::{self, Db, Wake};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TurnId};
use circlet_core::job::JobState;
use circlet_core::labels::Labels;
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::{Content, Post, Readers};
use circlet_core::request::{Request, Ruling};
use circlet_core::room::Room;
use circlet_core::turn_log::TurnState;
use serde_json::json;
use std::collections::BTreeSet;

/// Records a ruling, closes the cards and has the turn go on.
pub(crate) fn record_ruling(db: &Db, request: &Request, ruling: Ruling, by: Option<&Person>) -> Result<()> {
    let by_identity = by.map(|person| &person.identity);
    store::requests::set_ruling(db, request.id, ruling, by_identity)?;
    let details = json!({
        "approval": request.id,
        "turn": request.turn,
        "tool": request.question.tool,
        "ruling": ruling,
        "by": by_identity,
    });
    audit::record(db, AuditEvent::ApprovalDecided, &request.identity, details)?;
    for room in store::shown::card_rooms(db, request.id)? {
        let room = store::rooms::get(db, room)?;
        let language = match room.address.person() {
            Some(reader) => store::people::get(db, &reader)?.language(),
            None => Language::default(),
        };
        let verdict = ruling_phrase(ruling).text(language)
            + &by.map(|person| format!(": {}", person.label())).unwrap_or_default();
        let text = format!("{verdict}\n{}", cards::card(db, request, language)?.text(language, MAX_SHOWN));
        posts::send(db, &room, Post::new(Content::Closing { text, approval: request.id }, Readers::AnyoneInRoom))?;
    }
    store::turns::unpark(db, request.turn, request.room)
}

/// Takes a request back, and cancels its turn.
pub(crate) fn withdraw(db: &Db, request: &Request, by: Option<&Person>) -> Result<()> {
    store::turns::finish(db, request.turn, TurnState::Cancelled, None)?;
    record_ruling(db, request, Ruling::Withdrawn, by)
}

pub(crate) fn ruling_phrase(ruling: Ruling) -> Phrase {
    match ruling {
        Ruling::Once => Phrase::AllowedOnce,
        Ruling::Task => Phrase::AllowedTask,
        Ruling::Always => Phrase::AllowedAlways,
        Ruling::Deny => Phrase::Denied,
        Ruling::Expired => Phrase::Expired,
        Ruling::Withdrawn => Phrase::Withdrawn,
    }
}

/// Whether someone still has the trust that they had as the speaker of a turn.
pub(crate) fn is_still_trusted(db: &Db, speaker: &Identity, as_speaker: Circle) -> Result<bool> {
    let person = store::people::get(db, speaker)?;
    let is_revoked = matches!(speaker, Identity::Agent(_)) && !store::passes::has_token(db, speaker)?;
    Ok(person.circle.is_at_least(as_speaker) && !person.blocked && !is_revoked)
}

/// After a change of trust or a revocation: ends the requests and jobs that rested on what someone has lost.
pub(crate) fn withdraw_unfounded(db: &Db, identity: &Identity) -> Result<()> {
    let rooms = withdraw_where(db, identity, |_, labels| Ok(!is_still_trusted(db, identity, labels.speaker())?))?;
    let person = store::people::get(db, identity)?;
    if !person.blocked {
        for room in rooms {
            posts::tell(db, &store::rooms::get(db, room)?, Phrase::TrustWithdrawn.text(person.language()))?;
        }
    }
    Ok(())
}

/// Ends someone's waiting requests and open jobs for whose room and labels `is_void` holds. Returns the rooms that
/// they were asked for in.
pub(crate) fn withdraw_where(
    db: &Db,
    identity: &Identity,
    is_void: impl Fn(RoomId, &Labels) -> Result<bool>,
) -> Result<BTreeSet<RoomId>> {
    let mut rooms = BTreeSet::new();
    for request in store::requests::undecided_of(db, identity)? {
        if is_void(request.room, &request.question.labels)? {
            withdraw(db, &request, None)?;
            rooms.insert(request.room);
        }
    }
    for job in store::jobs::open(db)? {
        if job.identity == *identity && is_void(job.room, &job.labels)? {
            store::jobs::set_state(db, &job, JobState::Cancelled)?;
            audit::record(db, AuditEvent::JobEnded, identity, json!({"job": job.id, "state": JobState::Cancelled}))?;
            // It may be running.
            db.wake(Wake::Everything);
            rooms.insert(job.room);
        }
    }
    Ok(rooms)
}

/// The turn's room, if this person may act on its receipts: an owner, or its speaker while still as trusted and there.
pub(crate) fn room_if_theirs(db: &Db, by: &Person, turn: TurnId) -> Result<Option<Room>> {
    let Some(turn) = store::turns::find(db, turn)? else { return Ok(None) };
    let Some(room) = store::rooms::find(db, &turn.room)? else { return Ok(None) };
    let is_speaker = by.identity == turn.identity
        && is_still_trusted(db, &by.identity, turn.labels.speaker())?
        && !store::movements::has_left(db, room.place, &by.identity)?;
    Ok((is_speaker || by.is_owner()).then_some(room))
}
