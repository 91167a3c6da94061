//! The chat commands about what people have been asked, and what they have allowed.

use crate::context::TurnContext;
use crate::store::{self, Db};
use crate::{grants, rulings};
use anyhow::Result;
use circlet_core::grant::{Grant, GrantTarget};
use circlet_core::ids::RequestId;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::request::Request;
use circlet_core::text;

/// `/approvals [withdraw ID]`: one's own requests, and those that one may decide.
pub(super) fn approvals(db: &Db, person: &Person, argument: &str) -> Result<String> {
    let language = person.language();
    let mut waiting = store::requests::pending(db)?;
    if !argument.is_empty() {
        let Some(id) = id_after::<RequestId>("withdraw", argument) else {
            return Ok(Phrase::ApprovalsUsage.text(language));
        };
        return match waiting.iter().find(|request| request.id == id && person.is(&request.identity)) {
            Some(request) => rulings::withdraw(db, request, Some(person)).map(|()| Phrase::Cancelled.text(language)),
            None => Ok(Phrase::NoSuchRequest.text(language)),
        };
    }
    waiting.retain(|request| person.is(&request.identity) || request.may_be_decided_by(person));
    let mut lines = Vec::new();
    // The arguments are left to the cards, whose readers are checked.
    for Request { id, identity, room, question, .. } in &waiting {
        let (asker, room) = (store::people::get(db, identity)?.label(), store::rooms::get(db, *room)?.label());
        lines.push(text::reveal(&Phrase::RequestLine.with(language, &[id, &asker, &room, &question.tool])));
    }
    lines.push(if lines.is_empty() { Phrase::NothingWaiting } else { Phrase::ApprovalsUsage }.text(language));
    Ok(lines.join("\n"))
}

/// `/grants [revoke ID]`
pub(super) fn grants(db: &Db, context: &TurnContext, argument: &str) -> Result<String> {
    let (person, language) = (&context.person, context.person.language());
    if !argument.is_empty() {
        let Some(id) = id_after("revoke", argument) else { return Ok(Phrase::HowToRevoke.text(language)) };
        return Ok(if grants::revoke(db, person, id)? { Phrase::Revoked } else { Phrase::NoSuchGrant }.text(language));
    }
    let mut lines = Vec::new();
    for Grant { id, identity, room, scope, expires, .. } in grants::seen_by(db, person)? {
        let (holder, room) = (store::people::get(db, &identity)?.label(), store::rooms::get(db, room)?.label());
        let mut line = Phrase::GrantLine.with(
            language,
            &[&id, &holder, &room, &scope.describe(language), &expires.in_zone(context.zone).date_naive()],
        );
        if let GrantTarget::Command { text, .. } = &scope.target {
            line += &format!("\n    {}", text::excerpt(text, 200));
        }
        lines.push(text::reveal(&line));
    }
    lines.push(if lines.is_empty() { Phrase::NoGrants } else { Phrase::HowToRevoke }.text(language));
    Ok(lines.join("\n"))
}

/// The id in an argument such as `revoke 7` or `Revoke #7`.
fn id_after<Id: std::str::FromStr>(word: &str, argument: &str) -> Option<Id> {
    argument.to_lowercase().strip_prefix(word)?.trim().trim_start_matches('#').parse().ok()
}
