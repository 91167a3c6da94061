//! The owner's controls: approvals, people and the policy.

use super::visitor::{Owner, Visitor};
use super::{Page, Trouble, markdown, page};
use anyhow::{Context, Result};
use askama::Template;
use axum::Form;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use circlet_harness::engine::{BOT_NAME_KEY, Card, Explanation, Press, invitation_url};
use circlet_harness::phrases::{Language, Phrase};
use circlet_harness::policy::{Depth, Policy, Tick};
use circlet_harness::recall::Search;
use circlet_harness::store::{Pass, PassId, Person, Purpose, Record, Room};
use circlet_harness::time::DAY;
use circlet_harness::trust::Change;
use circlet_harness::{Circle, Identity};
use serde::Deserialize;
use std::sync::Arc;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    visitor: Visitor,
    cards: Vec<(Card, bool)>,
}

pub async fn approvals(Owner(visitor): Owner) -> Page {
    let cards = visitor.engine.store.read(|db| {
        db.pending_approvals()?.iter().map(|approval| Ok((db.card(approval, Language::English)?, true))).collect()
    })?;
    page(Approvals { visitor, cards })
}

#[derive(Deserialize)]
pub struct Pressed {
    press: String,
}

/// Not only for owners: a member confirms their own release here. The harness checks the presser.
pub async fn decide(
    Visitor { engine, person, .. }: Visitor,
    headers: axum::http::HeaderMap,
    Form(Pressed { press }): Form<Pressed>,
) -> Page {
    let press: Press = press.parse().map_err(|_| Trouble::NotFound)?;
    let is_from_list = headers.get("referer").is_some_and(|page| page.as_bytes().ends_with(b"/approvals"));
    match engine.store.write(|db| db.press(&person.identity, &press))? {
        (Phrase::NotYours, _) => Err(Trouble::NotFound),
        _ => Ok(Redirect::to(if is_from_list { "/approvals" } else { "/" }).into_response()),
    }
}

#[derive(Template)]
#[template(path = "people.html")]
struct People {
    visitor: Visitor,
    /// Each with their tokens and cost over 30 days.
    people: Vec<(Person, i64, f64)>,
    groups: Vec<Room>,
    passes: Vec<Pass>,
    /// A link or a token that has just been made, with what it is.
    issued: Option<(&'static str, String)>,
}

impl People {
    fn reason(&self, group: &Room) -> String {
        group.reason.phrase().text(Language::English)
    }
}

fn people_page(visitor: Visitor, issued: Option<(&'static str, String)>) -> Page {
    let (people, groups, passes) = visitor.engine.store.read(|db| {
        let mut spent = std::collections::HashMap::<_, (i64, f64)>::new();
        for spend in db.spending_since(visitor.engine.today() - chrono::Days::new(29))? {
            let (tokens, cost) = spent.entry(spend.identity).or_default();
            (*tokens, *cost) = (*tokens + spend.input_tokens + spend.output_tokens, *cost + spend.cost);
        }
        let with_spend = |person: Person| {
            spent.get(&person.identity).map_or((person.clone(), 0, 0.0), |(tokens, cost)| (person, *tokens, *cost))
        };
        let strangers = db.recent_strangers(30)?.into_iter().filter(|person| person.identity.is_individual());
        let passes =
            db.passes(Purpose::ALL)?.into_iter().filter(|pass| pass.expires.is_none_or(|expires| expires > db.now));
        Ok((db.listed_people()?.into_iter().chain(strangers).map(with_spend).collect(), db.groups()?, passes.collect()))
    })?;
    page(People { visitor, people, groups, passes, issued })
}

pub async fn people(Owner(visitor): Owner) -> Page {
    people_page(visitor, None)
}

#[derive(Deserialize)]
pub struct Placing {
    #[serde(default)]
    identity: String,
    /// Or `block`, or `remove`.
    circle: String,
}

pub async fn set_trust(
    Owner(Visitor { engine, person, .. }): Owner,
    Form(Placing { identity, circle }): Form<Placing>,
) -> Page {
    let change = match circle.as_str() {
        "block" => Change::Block,
        "remove" => Change::Remove,
        circle => Change::place(circle.parse()?),
    };
    engine.store.write(|db| db.change_trust(&person.identity, &identity.parse()?, change))?;
    engine.sync().await?;
    Ok(Redirect::to("/people").into_response())
}

/// With no identity, a Telegram invitation; for an agent, a token; for anyone else, a sign-in link.
pub async fn invite(Owner(visitor): Owner, Form(Placing { identity, circle }): Form<Placing>) -> Page {
    let engine = &visitor.engine;
    let by = &visitor.person.identity;
    let circle = circle.parse()?;
    let issued = engine.store.write(|db| {
        if identity.trim().is_empty() {
            let bot: String = db
                .meta(BOT_NAME_KEY)?
                .context("There is no Telegram bot yet. Run `circlet init`, or name a portal user.")?;
            return Ok((
                "A Telegram invitation. It works once, within a day.",
                invitation_url(&bot, &db.invite(by, circle)?),
            ));
        }
        let identity: Identity = identity.parse()?;
        // A new link for a member must not move them to the circle that the form happens to show.
        if db.person(&identity)?.placed.is_none() {
            db.change_trust(by, &identity, Change::place(circle))?;
        }
        Ok(match identity {
            Identity::Agent(_) => {
                ("The agent's token. It is shown only this once.", db.create_token(by, &identity, None)?)
            }
            _ => (
                "A sign-in link. It works once, within a day.",
                engine.sign_in_url(&db.sign_in_code(by, &identity, DAY)?),
            ),
        })
    })?;
    people_page(visitor, Some(issued))
}

#[derive(Deserialize)]
pub struct Revoked {
    pass: PassId,
}

pub async fn revoke(Owner(Visitor { engine, person, .. }): Owner, Form(Revoked { pass: id }): Form<Revoked>) -> Page {
    engine.store.write(|db| db.revoke(&person.identity, Purpose::ALL, |pass| pass.id == id))?;
    engine.sync().await?;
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
        let person = engine.store.read(|db| db.person(&asked.who.parse()?))?;
        let verdicts = engine
            .tools()
            .iter()
            .map(|spec| Ok((spec.name.clone(), engine.explain(&person.identity, &spec.name, None)?)))
            .collect::<Result<_>>()?;
        let search =
            Search::new(&asked.q, engine.store.read(|db| db.viewer_of(&person, &policy))?, 10, engine.config.timezone);
        view = Some(View {
            person,
            verdicts,
            records: if asked.q.trim().is_empty() { Vec::new() } else { engine.search(search).await? },
        });
    }
    page(PolicyPage { known: engine.store.read(|db| db.listed_people())?, visitor, policy, asked, view })
}
