//! Puts the harness's refusals into a visitor's words. Theirs are for the command line, and in English.

use super::page::PageError;
use crate::http::Problem;
use axum::http::StatusCode;
use circlet_core::list::{BadText, MAX_ENTRIES, MAX_LISTS};
use circlet_core::phrases::{Phrase, PortalPhrase};
use circlet_core::rule::{Refusal, Rule};
use circlet_harness::engine::Unadmitted;
use circlet_harness::later::LaterError;
use circlet_harness::lists::ListError;
use circlet_harness::people::PeopleError;
use circlet_harness::policy_editor::PolicyEditError;
use circlet_harness::recall::RecallError;
use circlet_harness::requests::DeputyError;
use circlet_harness::rooms::RoomError;

pub fn worded(error: &anyhow::Error) -> PageError {
    let worded = (error.downcast_ref().and_then(of_people))
        .or_else(|| error.downcast_ref().and_then(of_deputies))
        .or_else(|| error.downcast_ref().and_then(of_rooms))
        .or_else(|| error.downcast_ref().and_then(of_lists))
        .or_else(|| error.downcast_ref().and_then(of_recall))
        .or_else(|| error.downcast_ref().and_then(of_policy))
        .or_else(|| error.downcast_ref().map(of_admission))
        .or_else(|| matches!(error.downcast_ref(), Some(LaterError::NoSuchTask(_))).then_some(PageError::NotFound));
    worded.unwrap_or_else(|| PageError::bad(PortalPhrase::new("refused-because").with("reason", format!("{error:#}"))))
}

fn bad(key: &str) -> PageError {
    PageError::bad(PortalPhrase::new(key))
}

fn about(key: &str, who: impl std::fmt::Display) -> PageError {
    PageError::bad(PortalPhrase::new(key).with("who", who))
}

fn past(key: &str, limit: usize) -> PageError {
    PageError::bad(PortalPhrase::new(key).with("limit", limit))
}

fn of_people(error: &PeopleError) -> Option<PageError> {
    Some(match error {
        PeopleError::NotAnOwner => PageError::NotFound,
        PeopleError::TerminalIsOwner => about("not-a-person", "cli"),
        PeopleError::NotAPerson(who) | PeopleError::CannotSignIn(who) | PeopleError::NotAnAgent(who) => {
            about("not-a-person", who)
        }
        PeopleError::TrustEndsInThePast | PeopleError::ExpiresInThePast => bad("time-is-past"),
        PeopleError::NotListed(who) | PeopleError::Unknown(who) => about("not-listed", who),
        PeopleError::OnlyEnrolled(who) => about("only-enrolled", who),
        PeopleError::LastOwner(who) => about("last-owner", who),
        PeopleError::BadUses => bad("bad-uses"),
        PeopleError::Blocked(who) => about("is-blocked", who),
        PeopleError::OwnerExists(_) => bad("owner-exists"),
        PeopleError::NoChannel => bad("no-channel"),
        PeopleError::AlreadyOne(_, who) | PeopleError::LinkedElsewhere(who, _) => about("linked-already", who),
        PeopleError::LinkWouldLower(who, _) => about("link-would-lower", who),
        PeopleError::NotLinked(who) => about("not-linked", who),
        PeopleError::NoNewKeys(_) | PeopleError::Fault(_) => return None,
    })
}

fn of_deputies(error: &DeputyError) -> Option<PageError> {
    Some(match error {
        DeputyError::NotAnOwner => PageError::NotFound,
        DeputyError::NotAMember(who) | DeputyError::NotADeputy(who) => about("no-deputy", who),
        DeputyError::EndsInThePast => bad("time-is-past"),
        DeputyError::Fault(_) => return None,
    })
}

fn of_rooms(error: &RoomError) -> Option<PageError> {
    Some(match error {
        RoomError::TakesNoFiles | RoomError::NoSuchRequest | RoomError::NotAnOwner | RoomError::NotAGroup(_) => {
            PageError::NotFound
        }
        RoomError::FileTooBig => PageError::Refused(StatusCode::PAYLOAD_TOO_LARGE, PortalPhrase::new("too-big").into()),
        RoomError::NoRoom(why) => PageError::bad(why.phrase()),
        RoomError::NoCircleToEnrolIn | RoomError::NotEnrolled(_) => bad("bad-form"),
        RoomError::PublicGroup(_) => PageError::bad(Phrase::RaisePublic),
        RoomError::Fault(_) => return None,
    })
}

fn of_lists(error: &ListError) -> Option<PageError> {
    Some(match error {
        ListError::NoSuchList(_) | ListError::NoSuchEntry(_) | ListError::Ambiguous(..) => PageError::NotFound,
        ListError::NameTaken(_) => bad("list-name-taken"),
        ListError::NotTheirs => PageError::bad(Phrase::NotYourList),
        ListError::NotForTheirCircle => PageError::bad(Phrase::NotForYourCircle),
        ListError::CouldNotCheck => PageError::bad(Phrase::CouldNotCheck),
        ListError::NotItsCreator => bad("not-its-creator"),
        ListError::NoOpenPoll => PageError::conflict(Phrase::PollIsClosed),
        ListError::Full => past("list-is-full", MAX_ENTRIES),
        ListError::TooMany => past("too-many-lists", MAX_LISTS),
        ListError::BadText(BadText::Length(_, most)) => past("bad-length", *most),
        ListError::BadText(BadText::LikeAnId) => bad("name-like-an-id"),
        ListError::IsAPoll | ListError::BadText(BadText::Options) => bad("bad-form"),
        ListError::Fault(_) => return None,
    })
}

fn of_recall(error: &RecallError) -> Option<PageError> {
    Some(match error {
        RecallError::NoSuchRecord(_) | RecallError::MayNotPublish(_) => PageError::NotFound,
        RecallError::BadLength => bad("bad-notice"),
        RecallError::NoSuchFact(_) => PageError::conflict(PortalPhrase::new("cannot-replace")),
        RecallError::Fault(cause) => {
            cause.downcast_ref::<Refusal>().filter(|refusal| refusal.rule == Rule::TooManySends)?;
            PageError::Refused(StatusCode::TOO_MANY_REQUESTS, PortalPhrase::new("too-many-sends").into())
        }
    })
}

fn of_policy(error: &PolicyEditError) -> Option<PageError> {
    Some(match error {
        PolicyEditError::NotAnOwner | PolicyEditError::NoEarlierVersion => PageError::NotFound,
        PolicyEditError::ChangedSince => PageError::conflict(PortalPhrase::new("policy-has-changed")),
        PolicyEditError::Invalid(_) | PolicyEditError::Fault(_) => return None,
    })
}

fn of_admission(refusal: &Unadmitted) -> PageError {
    let phrase = match refusal {
        Unadmitted::Closed => Phrase::NotForYourCircle,
        Unadmitted::TooFast(_) => Phrase::TooFast,
        Unadmitted::TooLong => Phrase::TooLong,
        Unadmitted::OverQuota(_) => Phrase::OverQuota,
    };
    PageError::Refused(Problem::from(*refusal).status, phrase.into())
}
