//! `approvals` and `grants`: what waits for a person's word, and what need not ask again.

use super::times::shown;
use crate::output::Output;
use anyhow::{Result, bail, ensure};
use circlet_core::grant::Grant;
use circlet_core::identity::Identity;
use circlet_core::ids::{GrantId, RequestId};
use circlet_core::phrases::{Language, Phrase};
use circlet_core::request::{Press, Request, Ruling};
use circlet_harness::engine::Engine;
use circlet_harness::requests::PressRefusal;
use clap::Subcommand;
use serde_json::json;

#[derive(Subcommand)]
pub enum ApprovalsCommand {
    /// Show the requests that are waiting
    List,
    /// Let that one call run
    Allow {
        id: RequestId,
        /// Give the rest of its turn the owner's rights too
        #[arg(long)]
        task: bool,
    },
    /// Refuse it
    Deny { id: RequestId },
}

impl ApprovalsCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let (id, ruling) = match self {
            Self::Allow { id, task } => (id, if task { Ruling::Task } else { Ruling::Once }),
            Self::Deny { id } => (id, Ruling::Deny),
            Self::List => {
                let pending = engine.requests.pending()?;
                let cards = pending
                    .iter()
                    .map(|request| engine.requests.card(request, Language::English))
                    .collect::<Result<Vec<_>>>()?;
                let entry = |Request { id, identity, turn, question, expires, .. }: &Request| {
                    json!({
                        "id": id,
                        "identity": identity,
                        "tool": question.tool,
                        "args": question.args,
                        "turn": turn,
                        "rule": question.rule,
                        "expires": expires,
                    })
                };
                let lines = || {
                    cards
                        .into_iter()
                        .flat_map(|card| [card.heading].into_iter().chain(card.details).chain([card.call + "\n"]))
                        .collect()
                };
                return output.one(&pending.iter().map(entry).collect::<Vec<_>>(), lines);
            }
        };
        let phrase = match engine.requests.press(&Identity::Terminal, &Press::Rule(id, ruling))? {
            Ok(phrase) => phrase,
            Err(PressRefusal::NoSuchRequest) => bail!("there is no request {id}"),
            Err(refusal) => bail!("request {id}: {}", refusal.phrase().text(Language::English)),
        };
        output.one(&json!({"id": id, "ruling": ruling}), || vec![phrase.text(Language::English)])
    }
}

#[derive(Subcommand)]
pub enum GrantsCommand {
    /// Show the standing grants
    List,
    /// End one, so that its calls ask again
    Revoke { id: GrantId },
}

impl GrantsCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        let me = engine.people.get(&Identity::Terminal)?;
        if let Self::Revoke { id } = self {
            ensure!(engine.requests.revoke_grant(&me, id)?, "there is no grant {id}");
            return output.one(&json!({"id": id}), || vec![Phrase::Revoked.text(Language::English)]);
        }
        let entry = |Grant { id, identity, scope, granted_by, expires, .. }: &Grant| {
            json!({
                "id": id,
                "identity": identity,
                "tool": scope.tool,
                "target": scope.target.to_string(),
                "task": scope.task,
                "influence": scope.influence,
                "granted_by": granted_by,
                "expires": expires,
            })
        };
        let row = |Grant { id, identity, scope, expires, .. }: &Grant| {
            cells![id, identity, scope.tool, scope.target, scope.influence, shown(engine, *expires)]
        };
        output.list_as(&engine.requests.grants(&me)?, entry, "ID\tIDENTITY\tTOOL\tTARGET\tINFLUENCE\tEXPIRES", row)
    }
}
