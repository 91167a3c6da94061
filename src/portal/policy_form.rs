//! The form for one circle's row: what it would have changed, and then saving it.

use super::page::{Page, PageError, given, id_in, page};
use super::visitor::{Owner, Visitor};
use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect};
use circlet_core::phrases::PortalPhrase;
use circlet_harness::engine::Engine;
use circlet_harness::oversight::ChangedDecision;
use circlet_harness::policy_editor::{KeyChange, RowEdit, RowKey};
use std::collections::{HashMap, VecDeque};

const MAX_DECISIONS: usize = 30;

type Fields = Form<HashMap<String, String>>;

#[derive(Template)]
#[template(path = "policy_form.html")]
struct FormPage {
    visitor: Visitor,
    edit: RowEdit,
    preview: Option<Preview>,
}

impl FormPage {
    /// Of a list, the entries that come and go.
    fn difference(&self, KeyChange { key, was, now }: &KeyChange) -> String {
        if !key.is_list() {
            let [was, now] = [was, now].map(|limit| given(limit).unwrap_or("∞"));
            return format!("{was} → {now}");
        }
        let only_in = |one: &str, other: &str, sign: char| {
            let entries = one.lines().filter(|entry| other.lines().all(|kept| kept != *entry));
            entries.map(|entry| format!("{sign} {entry}")).collect::<Vec<_>>()
        };
        [only_in(now, was, '+'), only_in(was, now, '−')].concat().join(", ")
    }
}

struct Preview {
    changes: Vec<KeyChange>,
    /// The latest, newest first.
    decisions: VecDeque<ChangedDecision>,
    count: usize,
}

pub async fn form(Owner(visitor): Owner, Path(circle): Path<String>) -> Page {
    let circle = id_in(&circle)?;
    // In this order, a change in between makes the form outdated, and is not written over.
    let (version, policy) = (visitor.engine.policy_editor.version()?, visitor.engine.policy());
    let typed = RowKey::ALL.iter().map(|&key| (key, key.text_in(policy.row(circle)))).collect();
    page(FormPage { visitor, edit: RowEdit { circle, typed, version }, preview: None })
}

fn edit_in(circle: &str, Form(mut fields): Fields) -> Result<RowEdit, PageError> {
    let typed = RowKey::ALL.iter().filter_map(|&key| Some((key, fields.remove(key.word())?))).collect();
    Ok(RowEdit { circle: id_in(circle)?, typed, version: fields.remove("version").unwrap_or_default() })
}

pub async fn preview(Owner(visitor): Owner, Path(circle): Path<String>, fields: Fields) -> Page {
    let edit = edit_in(&circle, fields)?;
    let draft = visitor.engine.policy_editor.draft(&edit)?;
    let replay = move |engine: &Engine| {
        let mut preview = Preview { changes: draft.changes, decisions: VecDeque::new(), count: 0 };
        for decision in engine.oversight.changed_by(draft.policy) {
            preview.decisions.push_front(decision?);
            preview.decisions.truncate(MAX_DECISIONS);
            preview.count += 1;
        }
        Ok(preview)
    };
    page(FormPage { preview: Some(visitor.engine.blocking(replay).await?), visitor, edit })
}

pub async fn save(Owner(visitor): Owner, Path(circle): Path<String>, fields: Fields) -> Page {
    visitor.engine.policy_editor.save(&visitor.person, &edit_in(&circle, fields)?)?;
    visitor.tell(PortalPhrase::new("policy-saved"));
    Ok(Redirect::to("/policy").into_response())
}

pub async fn restore(Owner(visitor): Owner, Form(fields): Fields) -> Page {
    visitor.engine.policy_editor.restore(&visitor.person, fields.get("version").map_or("", String::as_str))?;
    visitor.tell(PortalPhrase::new("policy-restored"));
    Ok(Redirect::to("/policy").into_response())
}
