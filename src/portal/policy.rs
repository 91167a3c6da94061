//! The policy as a picture, and as one person meets it.

use super::markdown;
use super::memory::ShownRecord;
use super::page::{Page, PageError, given, page};
use super::visitor::{Owner, Visitor};
use askama::Template;
use axum::extract::Query;
use circlet_core::circle::Circle;
use circlet_core::person::Person;
use circlet_core::phrases::PortalPhrase;
use circlet_core::policy::{Depth, Policy, Tick};
use circlet_core::rule::Decision;
use circlet_harness::oversight::Trial;
use circlet_harness::recall::Search;
use serde::Deserialize;
use std::sync::Arc;

const MAX_RECALLED: usize = 10;

#[derive(Template)]
#[template(path = "policy.html")]
struct PolicyPage {
    visitor: Visitor,
    policy: Arc<Policy>,
    /// That of the file, if there is an earlier one to restore.
    version: Option<String>,
    asked: ViewAs,
    view: Option<View>,
}

impl PolicyPage {
    /// A row's list, with its shorthand in words.
    fn spell(&self, entries: &[String]) -> String {
        let word = |key| self.visitor.t(key).to_string();
        let spelled = entries.iter().map(|entry| match entry.as_str() {
            "*" => word("entry-all"),
            "/" => word("entry-machine"),
            "." => word("entry-workspace"),
            "{inbox}" => word("entry-inbox"),
            entry => entry.into(),
        });
        if entries.is_empty() { word("entry-none") } else { spelled.collect::<Vec<_>>().join(", ") }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ViewAs {
    who: String,
    /// A topic to recall.
    q: String,
    /// A call to try.
    tool: String,
    with: String,
}

struct View {
    person: Person,
    /// The tools that are in their row, those that they may ask for, and the rest.
    tools: Vec<(Decision, Vec<String>)>,
    trial: Option<Trial>,
    records: Vec<ShownRecord>,
}

fn person_called(visitor: &Visitor, typed: &str) -> Result<Person, PageError> {
    let people = &visitor.engine.people;
    let called = people.called(typed)?;
    let unclear = |key| PageError::bad(PortalPhrase::new(key).with("typed", typed));
    let person = people.get(called.first().ok_or_else(|| unclear("nobody-is-called"))?)?;
    if called.iter().all(|identity| person.is(identity)) { Ok(person) } else { Err(unclear("several-are-called")) }
}

async fn view_as(visitor: &Visitor, who: &str, asked: &ViewAs) -> Result<View, PageError> {
    let engine = &visitor.engine;
    let person = engine.rooms.confirmed(person_called(visitor, who)?).await?;
    let standings = engine.oversight.tools_of(&person);
    let named = |decision| standings.iter().filter(|(_, own)| *own == decision).map(|(name, _)| name.clone()).collect();
    let tools = Decision::ALL.iter().map(|&decision| (decision, named(decision))).collect();
    let (identity, tool, typed) = (person.identity.clone(), asked.tool.clone(), asked.with.trim().to_owned());
    let trial = match given(&tool) {
        Some(_) => Some(engine.blocking(move |engine| engine.oversight.try_call(&identity, &tool, &typed)).await?),
        None => None,
    };
    let search = Search::new(&asked.q, engine.rooms.viewer_as(&person)?, MAX_RECALLED, visitor.zone);
    let found = if given(&asked.q).is_some() { engine.recall.search(search).await? } else { Vec::new() };
    Ok(View { person, tools, trial, records: ShownRecord::all(visitor, found)? })
}

pub async fn overview(Owner(visitor): Owner, Query(asked): Query<ViewAs>) -> Page {
    let view = match given(&asked.who) {
        Some(who) => Some(view_as(&visitor, who, &asked).await?),
        None => None,
    };
    let editor = &visitor.engine.policy_editor;
    let version = editor.has_earlier_version().then(|| editor.version()).transpose()?;
    page(PolicyPage { policy: visitor.engine.policy(), visitor, version, asked, view })
}
