//! What else opens something besides a circle: standing grants, deputies and passes.

use super::page::{Page, given, id_in, page};
use super::paging::{Paging, Wanted};
use super::visitor::{Owner, Visitor};
use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::extract::{Path, Query};
use circlet_core::grant::{Grant, GrantTarget};
use circlet_core::ids::PassId;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::{mask, text};
use circlet_harness::requests::DeputyError;
use serde::Deserialize;

pub struct ShownGrant {
    pub grant: Grant,
    pub holder: String,
    pub room: String,
    pub rule: String,
    pub command: Option<String>,
}

impl ShownGrant {
    pub fn all(visitor: &Visitor, grants: Vec<Grant>) -> Result<Vec<Self>> {
        let shown = |words: &str| text::reveal(&mask::single_words(words));
        let show = |grant: Grant| {
            let target = &grant.scope.target;
            Ok(Self {
                holder: visitor.engine.people.get(&grant.identity)?.label(),
                room: visitor.engine.rooms.get(grant.room)?.label(),
                rule: shown(&grant.scope.describe(visitor.language)),
                command: matches!(target, GrantTarget::Command { .. }).then(|| shown(&target.to_string())),
                grant,
            })
        };
        grants.into_iter().map(show).collect()
    }
}

#[derive(Template)]
#[template(path = "access.html")]
struct AccessPage {
    visitor: Visitor,
    query: String,
    grants: Vec<ShownGrant>,
    deputies: Vec<Person>,
    passes: Vec<Pass>,
    paging: Paging,
}

pub async fn overview(Owner(visitor): Owner, Query(Wanted { q: query, skip }): Query<Wanted>) -> Page {
    let engine = &visitor.engine;
    let holders = given(&query).map(|words| engine.people.called(words)).transpose()?;
    let is_wanted = |pass: &Pass| {
        let is_held = |holders: &Vec<_>| pass.identity.as_ref().is_some_and(|holder| holders.contains(holder));
        pass.expires.is_none_or(|expires| expires > engine.clock.now()) && holders.as_ref().is_none_or(is_held)
    };
    let newest = engine.people.passes(PassPurpose::ALL)?.into_iter().rev();
    let mut passes = newest.filter(is_wanted).skip(skip as usize).collect();
    page(AccessPage {
        grants: ShownGrant::all(&visitor, engine.requests.grants(&visitor.person)?)?,
        deputies: engine.people.deputies()?,
        paging: Paging::of(&visitor.uri, skip, &mut passes),
        passes,
        query,
        visitor,
    })
}

/// Members revoke their own grants. One that is gone already, or is not theirs, is left alone.
pub async fn revoke_grant(visitor: Visitor, Path(id): Path<String>) -> Page {
    let key = if visitor.engine.requests.revoke_grant(&visitor.person, id_in(&id)?)? { "revoked" } else { "was-gone" };
    visitor.done(key, "/me")
}

#[derive(Deserialize)]
pub struct Term {
    identity: String,
    /// Empty to end it.
    #[serde(default)]
    until: String,
}

pub async fn appoint_deputy(Owner(visitor): Owner, Form(Term { identity, until }): Form<Term>) -> Page {
    let until = given(&until).map(|until| visitor.read_time(until)).transpose()?;
    match visitor.engine.requests.appoint_deputy(&visitor.person, &visitor.read_identity(&identity)?, until) {
        Ok(_) | Err(DeputyError::NotADeputy(_)) => visitor.done("saved", "/access"),
        Err(refusal) => Err(refusal.into()),
    }
}

#[derive(Deserialize)]
pub struct Revoked {
    pass: PassId,
}

pub async fn revoke_pass(Owner(visitor): Owner, Form(Revoked { pass: id }): Form<Revoked>) -> Page {
    let count = visitor.engine.people.revoke(&visitor.person.identity, PassPurpose::ALL, |pass| pass.id == id)?;
    visitor.done(if count > 0 { "revoked" } else { "was-gone" }, "/access")
}
