//! Works out the release that a call would make: its readers, and the terms on which a row may make it.

use super::facts::Subject;
use super::lookup::{FoundList, Lookup, Recipient};
use crate::allowance::Allowance;
use crate::circle::Circle;
use crate::ids::RecordId;
use crate::release::{Destination, Release, Replaced, SentFile, Terms};
use anyhow::{Result, ensure};
use std::path::PathBuf;

const MAX_RELEASE_BYTES: usize = 16_000;

fn checked(text: String) -> Result<String> {
    ensure!((1..=MAX_RELEASE_BYTES).contains(&text.trim().len()), "text is 1 to {MAX_RELEASE_BYTES} bytes");
    Ok(text)
}

pub(super) fn message(to: &str, text: String, lookup: &impl Lookup) -> Result<Release> {
    let text = checked(text)?;
    to_rooms(&lookup.recipients(to)?, text, lookup)
}

pub(super) fn poll(to: &str, text: String, lookup: &impl Lookup) -> Result<Release> {
    let recipients = lookup.recipients(to)?;
    let is_mixed = recipients.len() > 1 && recipients.iter().any(|recipient| recipient.is_group);
    ensure!(!is_mixed, "all who are asked see the answers, so a poll goes to one group or else to people");
    to_rooms(&recipients, text, lookup)
}

pub(super) fn file(to: &str, path: PathBuf, lookup: &impl Lookup) -> Result<Release> {
    let mut release = to_rooms(&lookup.recipients(to)?, String::new(), lookup)?;
    release.terms.file = Some(SentFile { version: lookup.version(&path), path });
    Ok(release)
}

fn to_rooms(recipients: &[Recipient], text: String, lookup: &impl Lookup) -> Result<Release> {
    lookup.may_send(recipients.len())?;
    let audience = |recipient: &Recipient| recipient.is_group.then_some(recipient.circle);
    let spelled = |recipient: &Recipient| match (recipient.as_one_of, audience(recipient)) {
        (Some(circle), _) => format!("circle:{circle}"),
        (None, Some(audience)) => format!("{}, {audience}", recipient.addressee.address),
        (None, None) => recipient.addressee.address.to_string(),
    };
    let (to, audience) = match recipients {
        [only] if only.as_one_of.is_none() => (Destination::Room(only.addressee.address.clone()), audience(only)),
        several => (Destination::Rooms(without_repeats(several.iter().map(spelled))), None),
    };
    let terms = Terms {
        addressees: recipients.iter().map(|recipient| recipient.addressee.clone()).collect(),
        reaches: recipients.iter().map(|recipient| recipient.circle).collect(),
        needs: recipients.iter().any(|recipient| recipient.is_foreign).then_some(Circle::Owner),
        answers: lookup.answered_relay(),
        ..Terms::default()
    };
    let readers = without_repeats(recipients.iter().map(|recipient| recipient.readers.clone()));
    Ok(Release { to, readers: readers.join(", "), audience, text, terms })
}

/// A circle's people stand side by side, and are named once.
fn without_repeats(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut names: Vec<_> = names.collect();
    names.dedup();
    names
}

pub(super) fn notice(circle: Circle, text: String, lookup: &impl Lookup) -> Result<Release> {
    lookup.may_send(1)?;
    Ok(to_circle(Destination::Notices(circle), circle, checked(text)?, Terms::default()))
}

/// A fact gives way only to words that are trusted at least as much.
pub(super) fn fact(circle: Circle, text: String, replaces: Option<RecordId>, lookup: &impl Lookup) -> Result<Release> {
    let needs = replaces.map(|id| lookup.trust_in_fact(id)).transpose()?;
    let terms = Terms { needs, replaces: replaces.map(Replaced::Fact), ..Terms::default() };
    Ok(to_circle(Destination::Facts(circle), circle, checked(text)?, terms))
}

/// Nobody makes a list that they could not see.
pub(super) fn new_list(circle: Circle, name: String) -> Release {
    let terms = Terms { reaches: vec![circle], needs: Some(circle), ..Terms::default() };
    to_circle(Destination::NewList(circle), circle, name, terms)
}

fn to_circle(to: Destination, circle: Circle, text: String, terms: Terms) -> Release {
    Release { to, readers: circle.and_above(), audience: None, text, terms }
}

/// A change of a list, and why it needs no card if it does not.
pub(super) fn list_entry(list: FoundList, text: Option<String>, lookup: &impl Lookup) -> (Subject, Option<Allowance>) {
    let Some((readers, audience)) = list.wider_readers else { return (Subject::List(list.id), None) };
    let (allowances, budget) = lookup.allowances();
    let allowance = match (&text, &list.entry) {
        (Some(text), _) => allowances.for_entry(text),
        // A tick has no words, but tells which entry was picked, unless the speaker named it.
        (None, entry) => entry
            .as_ref()
            .and_then(|entry| allowances.for_entry(&entry.text.to_lowercase()))
            .or_else(|| allowances.for_texts(&[], list.length, budget)),
    };
    // A card may go to a deputy, or to someone who has left a group unnoticed, so it shows no room's own entry.
    let replaces = list.entry.filter(|_| list.is_open_to_a_circle).map(|entry| Replaced::Entry(entry.wording));
    let release = Release {
        to: Destination::List(list.id),
        readers,
        audience: Some(audience),
        text: text.unwrap_or_default(),
        terms: Terms { replaces, ..Terms::default() },
    };
    (Subject::Release(Box::new(release)), allowance)
}
