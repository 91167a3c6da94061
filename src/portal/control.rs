//! The owner's controls: approvals, people and the policy.

use super::markdown;
use super::page::{Page, PageError, page};
use super::visitor::{Owner, Visitor};
use anyhow::Result;
use askama::Template;
use axum::Form;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::PassId;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::phrases::Language;
use circlet_core::policy::{Depth, Policy, Tick};
use circlet_core::record::Record;
use circlet_core::request::Press;
use circlet_core::room::Room;
use circlet_harness::cards::RequestCard;
use circlet_harness::oversight::Explanation;
use circlet_harness::people::TrustChange;
use circlet_harness::recall::Search;
use circlet_harness::requests::PressRefusal;
use serde::Deserialize;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Template)]
#[template(path = "approvals.html")]
struct ApprovalsPage {
    visitor: Visitor,
    cards: Vec<(RequestCard, bool)>,
}

pub async fn approvals(visitor: Visitor) -> Page {
    let (requests, person) = (&visitor.engine.requests, &visitor.person);
    if !visitor.decides_requests() {
        return Err(PageError::NotFound);
    }
    let cards = requests
        .pending()?
        .iter()
        .filter(|request| request.may_be_decided_by(person))
        .map(|request| Ok((requests.card_for(request, person, Language::English)?, true)))
        .collect::<Result<_>>()?;
    page(ApprovalsPage { visitor, cards })
}

#[derive(Deserialize)]
pub struct Pressed {
    press: String,
}

/// Handles a button on a request. Members use it too, to confirm their own releases; the harness checks who may press.
pub async fn decide(
    Visitor { engine, person, .. }: Visitor,
    headers: axum::http::HeaderMap,
    Form(Pressed { press }): Form<Pressed>,
) -> Page {
    let press: Press = press.parse().map_err(|_| PageError::NotFound)?;
    let is_from_list = headers.get("referer").is_some_and(|page| page.as_bytes().ends_with(b"/approvals"));
    match engine.requests.press(&person.identity, &press)? {
        Err(PressRefusal::NoSuchRequest | PressRefusal::NotYours) => Err(PageError::NotFound),
        // It is no error that somebody else was quicker.
        Err(refusal) => Err(PageError::Refused(StatusCode::OK, refusal.phrase().text(person.language()))),
        Ok(_) => Ok(Redirect::to(if is_from_list { "/approvals" } else { "/" }).into_response()),
    }
}

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage {
    visitor: Visitor,
    /// Each person, with their tokens and cost over 30 days.
    people: Vec<(Person, i64, f64)>,
    groups: Vec<Room>,
    passes: Vec<Pass>,
    /// A link or a token that has just been made, with what it is.
    issued: Option<(&'static str, String)>,
}

impl PeoplePage {
    fn reason(&self, group: &Room) -> String {
        group.reason.phrase().text(Language::English)
    }
}

fn people_page(visitor: Visitor, issued: Option<(&'static str, String)>) -> Page {
    let engine = &visitor.engine;
    let mut spent = HashMap::<_, (i64, f64)>::new();
    for spend in engine.reports.spending_since(engine.today() - chrono::Days::new(29))? {
        let (tokens, cost) = spent.entry(spend.identity).or_default();
        *tokens += spend.input_tokens + spend.output_tokens;
        *cost += spend.cost;
    }
    let with_spend = |person: Person| {
        let (tokens, cost) = spent.get(&person.identity).copied().unwrap_or_default();
        (person, tokens, cost)
    };
    let people =
        engine.people.listed()?.into_iter().chain(engine.people.recent_strangers(30)?).map(with_spend).collect();
    let mut passes = engine.people.passes(PassPurpose::ALL)?;
    passes.retain(|pass| pass.expires.is_none_or(|expires| expires > engine.clock.now()));
    let groups = engine.rooms.groups()?;
    page(PeoplePage { visitor, people, groups, passes, issued })
}

pub async fn people(Owner(visitor): Owner) -> Page {
    people_page(visitor, None)
}

#[derive(Deserialize)]
pub struct Placing {
    #[serde(default)]
    identity: String,
    /// A circle's name, `block` or `remove`.
    circle: String,
}

pub async fn set_trust(
    Owner(Visitor { engine, person, .. }): Owner,
    Form(Placing { identity, circle }): Form<Placing>,
) -> Page {
    let change = match circle.as_str() {
        "block" => TrustChange::Block,
        "remove" => TrustChange::Remove,
        circle => TrustChange::place(circle.parse()?),
    };
    engine.people.change_trust(&person.identity, &engine.channels.read_identity(&identity)?, change)?;

    Ok(Redirect::to("/people").into_response())
}

/// With no identity, an invitation to a chat service; for an agent, a token; for anyone else, a sign-in link.
pub async fn invite(Owner(visitor): Owner, Form(Placing { identity, circle }): Form<Placing>) -> Page {
    let engine = &visitor.engine;
    let by = &visitor.person.identity;
    let circle = circle.parse()?;
    let issued = if identity.trim().is_empty() {
        ("An invitation. It works once, within a day.", engine.people.invite(by, circle, None).await?)
    } else {
        match engine.channels.read_identity(&identity)? {
            agent @ Identity::Agent(_) => (
                "The agent's token. It is shown only this once.",
                engine.people.create_token(by, &agent, Some(circle), None)?,
            ),
            person => {
                ("A sign-in link. It works once, within a day.", engine.people.sign_in_link(by, &person, Some(circle))?)
            }
        }
    };
    people_page(visitor, Some(issued))
}

#[derive(Deserialize)]
pub struct Revoked {
    pass: PassId,
}

pub async fn revoke(Owner(Visitor { engine, person, .. }): Owner, Form(Revoked { pass: id }): Form<Revoked>) -> Page {
    engine.people.revoke(&person.identity, PassPurpose::ALL, |pass| pass.id == id)?;

    Ok(Redirect::to("/people").into_response())
}

#[derive(Template)]
#[template(path = "policy.html")]
struct PolicyPage {
    visitor: Visitor,
    policy: Arc<Policy>,
    known: Vec<Person>,
    asked: ViewAs,
    view: Option<View>,
}

impl PolicyPage {
    /// A row's list, with its shorthand in words.
    fn spell(&self, entries: &[String]) -> String {
        let spelled = entries.iter().map(|entry| match entry.as_str() {
            "*" => "all",
            "/" => "the whole machine",
            "." => "the workspace",
            "{inbox}" => "their own inbox",
            entry => entry,
        });
        if entries.is_empty() { "none".into() } else { spelled.collect::<Vec<_>>().join(", ") }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ViewAs {
    who: String,
    q: String,
}

struct View {
    person: Person,
    verdicts: Vec<(String, Explanation)>,
    records: Vec<Record>,
}

pub async fn policy(Owner(visitor): Owner, Query(asked): Query<ViewAs>) -> Page {
    let engine = &visitor.engine;
    let policy = visitor.engine.policy();
    let mut view = None;
    if !asked.who.trim().is_empty() {
        let person = engine.people.get(&engine.channels.read_identity(&asked.who)?)?;
        let verdicts = engine
            .tools
            .all()
            .iter()
            .map(|spec| Ok((spec.name.clone(), engine.oversight.explain(&person.identity, &spec.name, None)?)))
            .collect::<Result<_>>()?;
        let search = Search::new(&asked.q, engine.rooms.viewer_of(&person.identity)?, 10, engine.config.timezone);
        view = Some(View {
            person,
            verdicts,
            records: if asked.q.trim().is_empty() { Vec::new() } else { engine.recall.search(search).await? },
        });
    }
    page(PolicyPage { known: engine.people.listed()?, visitor, policy, asked, view })
}
