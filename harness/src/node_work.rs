//! A node's own side. Each order of the server's passes this machine's guard, under the owner's row of this machine's
//! policy, so a server can narrow what runs here and never widen it.

use crate::audit::{self, AuditEvent};
use crate::context::TurnContext;
use crate::file_labels::FileView;
use crate::guard::{Permit, Verdict};
use crate::installation::Installation;
use crate::nodes::{self, NodeOrder, NodeResult};
use crate::tools::{ToolOutput, Toolbox};
use crate::{background, paths, store, turn};
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::message::Call;
use circlet_core::rule::{Refusal, Rule};
use circlet_core::text;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct NodeWork {
    pub(crate) installation: Arc<Installation>,
    pub(crate) tools: Arc<Toolbox>,
    /// Where commands start, without links.
    pub(crate) folder: PathBuf,
}

impl NodeWork {
    pub async fn run(&self, order: NodeOrder) -> NodeResult {
        self.try_run(order).await.unwrap_or_else(|error| failure(format!("Error on the node: {error:#}")))
    }

    async fn try_run(&self, order: NodeOrder) -> Result<NodeResult> {
        let owner = self.installation.store.read(|db| store::people::get(db, &Identity::Terminal))?;
        let mut context = TurnContext::imagined(&self.installation, owner)?;
        let (call, files) = (Call::new(&order.tool, &order.args), self.files(&context)?);
        let about = |rule| json!({"tool": text::excerpt(&call.tool, 64), "about": turn::summary(&call), "rule": rule});
        let permit = match self.judge(&context, &files, &call) {
            Ok(permit) => permit.narrowed(order.is_read_only, order.is_offline),
            Err(refusal) => {
                self.log(AuditEvent::TrustDenied, about(refusal.rule)).await?;
                return Ok(failure(format!("Refused by the node's own limits ({}): {refusal}.", refusal.rule)));
            }
        };
        self.log(AuditEvent::TrustAllowed, about(permit.rule())).await?;
        // The server's guard has weighed these authors. Here they only label the files that the call changes.
        context.labels.absorb(order.authorship, "the server's turn");
        let output = self.tools.run(permit, &context, TurnId::NONE, files).await;
        let ToolOutput { text, exit_code, sight, .. } = output.peek();
        let ended = json!({"tool": call.tool, "exit_code": exit_code, "output_sha256": text::sha256(text)});
        self.log(AuditEvent::CallExecuted, ended).await.unwrap_or_else(|error| tracing::warn!("{error:#}"));
        let remark = if sight.is_some() { "\n[Pictures and scans on a node cannot be looked at.]" } else { "" };
        Ok(NodeResult {
            text: format!("{text}{remark}"),
            exit_code: *exit_code,
            authorship: output.authorship().clone(),
        })
    }

    fn files(&self, context: &TurnContext) -> Result<FileView> {
        let mut map = paths::map(&self.installation.home, &self.folder, "inbox", &context.policy);
        // The built-in row reads the whole machine, which is too much to hand to another one unasked.
        for root in map.read.iter_mut().flatten().filter(|root| *root == Path::new("/")) {
            root.clone_from(&self.folder);
        }
        map.drafts = Default::default();
        FileView::load(&self.installation, map, context.room.place, &context.viewer)
    }

    /// Nobody is here to be asked, so what would ask is refused.
    fn judge(&self, context: &TurnContext, files: &FileView, call: &Call) -> Result<Permit, Refusal> {
        if !nodes::TOOLS.contains(&call.tool.as_str()) {
            return Err(Rule::UnknownTool.into());
        }
        match background::aside(|| self.tools.judge(context, &files.map, &Checkpoint::default(), call)).verdict {
            Verdict::Run(permit) => Ok(permit),
            Verdict::Ask(held) => Err(held.question().rule.into()),
            Verdict::Refuse(refusal) => Err(refusal),
        }
    }

    async fn log(&self, event: AuditEvent, details: Value) -> Result<()> {
        self.installation.store.write(|db| audit::record(db, event, &Identity::Terminal, details))?;
        background::blocking(&self.installation, Installation::flush_logs).await
    }
}

fn failure(text: String) -> NodeResult {
    NodeResult { text, exit_code: 1, authorship: Authorship::trusted() }
}
