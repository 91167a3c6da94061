//! The tools of an installation. [`Toolbox::run`] is the only entrance, and it takes a [`Permit`].

use super::browser::Browsers;
use super::call::{CallContext, PermittedCall};
use super::mcp::McpServers;
use super::output::{MAX_RESULT_BYTES, ToolOutput};
use super::probe::Probe;
use super::public::PublicFiles;
use super::spec::{Origin, ToolSpec};
use super::{actions, builtin, node_tools, plugin_tools};
use crate::confirmer::FileChange;
use crate::context::TurnContext;
use crate::extensions::{Plugins, Skills};
use crate::file_labels::FileView;
use crate::guard::{self, Judged, Permit, Verdict};
use crate::installation::Installation;
use crate::metered::MeteredModels;
use crate::nodes::Nodes;
use crate::recall::{Library, Recall};
use crate::store;
use anyhow::{Context, Result};
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{Claim, Facts, Subject, Touches};
use circlet_core::ids::TurnId;
use circlet_core::labelled::Labelled;
use circlet_core::labels::Labels;
use circlet_core::message::Call;
use circlet_core::phrases::Phrase;
use circlet_core::policy::{Policy, TOOL_FINDER};
use circlet_core::rule::{Refusal, Rule};
use circlet_core::{mask, text};
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Toolbox {
    installation: Arc<Installation>,
    recall: Arc<Recall>,
    skills: Arc<Skills>,
    pub(crate) mcp: Arc<McpServers>,
    plugins: Arc<Plugins>,
    nodes: Arc<Nodes>,
    pub(super) models: Arc<MeteredModels>,
    /// Those of the active plugins and the paired nodes, as of the last [`Self::connect`].
    attached: Mutex<Vec<Arc<ToolSpec>>>,
    library: Arc<Library>,
    pub(super) browsers: Browsers,
    pub(crate) public: PublicFiles,
    actions: Vec<Arc<ToolSpec>>,
    pub(crate) probe: Option<Arc<dyn Probe>>,
}

impl Toolbox {
    pub(crate) fn new(
        installation: Arc<Installation>,
        recall: Arc<Recall>,
        skills: Arc<Skills>,
        plugins: Arc<Plugins>,
        nodes: Arc<Nodes>,
        models: Arc<MeteredModels>,
        probe: Option<Arc<dyn Probe>>,
    ) -> Self {
        let actions = installation.config.actions.iter().map(|(name, action)| actions::spec(name, action));
        #[cfg(test)]
        let actions = actions.chain(probe.iter().flat_map(|probe| probe.served_tools()));
        let actions = actions.collect();
        Self {
            mcp: Arc::new(McpServers::new(installation.clone(), plugins.clone())),
            installation,
            recall,
            skills,
            plugins,
            nodes,
            models,
            attached: Mutex::default(),
            library: Arc::default(),
            browsers: Browsers::default(),
            public: PublicFiles::default(),
            actions,
            probe,
        }
    }

    /// Brings the tools of outside servers, plugins and nodes in line with the config and the store.
    pub fn connect(&self) -> Result<()> {
        let plugins: Vec<_> = self.plugins.active()?.into_iter().flatten().collect();
        let mut attached: Vec<_> = plugins.iter().flat_map(plugin_tools::specs).collect();
        attached.extend(self.nodes.paired()?.iter().flat_map(|name| node_tools::specs(name)));
        // A row that was given a server's `NAME__*` must not get anything else by it.
        let servers = &self.installation.config.mcp;
        attached.retain(|spec| spec.origin.provider().is_some_and(|name| !servers.contains_key(name)));
        *self.attached.lock() = attached;
        self.mcp.connect()
    }

    fn outside_tools(&self) -> Vec<Arc<ToolSpec>> {
        [self.actions.clone(), self.mcp.tools(), self.attached.lock().clone()].concat()
    }

    /// Every tool that this installation has now, in a fixed order.
    pub fn all(&self) -> Vec<Arc<ToolSpec>> {
        let is_set_up = |spec: &&Arc<ToolSpec>| matches!(spec.origin, Origin::Builtin(tool) if (tool.is_set_up)(&self.installation.config));
        builtin::specs().iter().filter(is_set_up).cloned().chain(self.outside_tools()).collect()
    }

    pub fn find(&self, name: &str) -> Option<Arc<ToolSpec>> {
        self.all().into_iter().find(|spec| spec.name == name)
    }

    /// As [`Self::find`], with the tools that only some turns have.
    pub(crate) fn find_for(&self, turn: &TurnContext, name: &str) -> Option<Arc<ToolSpec>> {
        let own = || self.mcp.own_tools(turn).into_iter().find(|spec| spec.name == name);
        self.find(name).or_else(own).or_else(|| builtin::spec(name).filter(|_| name == TOOL_FINDER))
    }

    /// As [`Self::offered`], with the tools of the speaker's own accounts.
    pub(crate) fn offered_to(&self, turn: &TurnContext) -> Vec<Arc<ToolSpec>> {
        let mut tools = [self.all(), self.mcp.own_tools(turn)].concat();
        // Nodes dial the server, which a terminal's process is not.
        tools.retain(|spec| turn.session.is_none() || !matches!(spec.origin, Origin::Node { .. }));
        Self::within_reach(tools, &turn.policy, &turn.labels)
    }

    /// The row's tools, and those that could be asked for when the speaker may escalate.
    pub fn offered(&self, policy: &Policy, labels: &Labels) -> Vec<Arc<ToolSpec>> {
        Self::within_reach(self.all(), policy, labels)
    }

    fn within_reach(mut tools: Vec<Arc<ToolSpec>>, policy: &Policy, labels: &Labels) -> Vec<Arc<ToolSpec>> {
        let (row, speaker) = (policy.row(labels.circle()), policy.row(labels.speaker()));
        tools.retain(|spec| match spec.origin {
            Origin::Builtin(tool) if !(tool.is_of_use_to)(speaker) => false,
            Origin::Builtin(tool) => row.has_tool(&spec.name) || speaker.escalate && tool.is_worth_asking_for,
            Origin::Action(_) | Origin::Mcp { .. } | Origin::Plugin { .. } => {
                row.has_tool(&spec.name) || speaker.escalate
            }
            Origin::Node { .. } => row.has_tool(&spec.name),
        });
        tools
    }

    /// Takes a call to the guard.
    pub(crate) fn judge(&self, turn: &TurnContext, map: &PathMap, checkpoint: &Checkpoint, call: &Call) -> Judged {
        let Some(spec) = self.find_for(turn, &call.tool) else {
            let detail = format!("there is no tool {:?}", text::excerpt(&call.tool, 64));
            return Refusal::because(Rule::UnknownTool, detail).into();
        };
        let outside_tools = self.outside_tools().len() + self.mcp.own_tools(turn).len();
        let mut judged =
            match spec.claim(&call.arguments, outside_tools).and_then(|claim| self.with_element(turn, claim)) {
                Ok(claim) => guard::judge(&self.installation, turn, map, checkpoint, claim),
                Err(error) => Refusal::because(Rule::BadArguments, error).into(),
            };
        // Any other reason would tell someone without this tool which names and files exist.
        let may_ask = turn.policy.row(turn.labels.speaker()).escalate || turn.session.is_some();
        if !may_ask && !checkpoint.is_research && !turn.policy.row(turn.labels.circle()).has_tool(&call.tool) {
            judged.verdict = Verdict::Refuse(Rule::OutsideRow.into());
        }
        judged
    }

    /// Says which element of the room's page a call names, so that a card shows it and an approval holds for it alone.
    fn with_element(&self, turn: &TurnContext, mut claim: Claim) -> Result<Claim> {
        if let Touches::OnPage { reference, element, .. } = &mut claim.touches {
            *element = Some(self.browsers.of(turn)?.element(*reference)?);
        }
        Ok(claim)
    }

    /// What a call would make of its file.
    pub(crate) fn preview(&self, facts: &Facts) -> Option<FileChange> {
        match (&self.find(facts.tool())?.origin, facts.subject()) {
            (Origin::Builtin(tool), Subject::Write(path)) => (tool.preview)(facts.args(), path),
            _ => None,
        }
    }

    pub(crate) async fn run(
        &self,
        permit: Permit,
        turn: &TurnContext,
        turn_id: TurnId,
        files: FileView,
    ) -> Labelled<ToolOutput> {
        let is_typed = permit.rule() == Rule::OwnWords;
        let (facts, reach, confirmed_by) = permit.spend();
        let confirmed_by = confirmed_by.or_else(|| is_typed.then(|| turn.person.identity.clone()));
        let confirmer =
            confirmed_by.and_then(|identity| self.installation.store.read(|db| store::people::get(db, &identity)).ok());
        let authorship = confirmer.map_or_else(|| turn.labels.authorship(), |person| person.authorship());
        let permitted = Arc::new(PermittedCall { facts, reach, files, authorship });
        let PermittedCall { facts, files, .. } = &*permitted;
        let Self { installation, recall, skills, library, .. } = self;
        let context = CallContext {
            installation,
            recall,
            skills,
            library,
            tools: self,
            turn,
            turn_id,
            permitted: permitted.clone(),
        };
        let outcome = match self.probe.as_ref().and_then(|probe| probe.stand_in(facts, &files.map)) {
            Some(result) => Ok(ToolOutput::of(result).in_own_words()),
            None => self.dispatch(&context).await,
        };
        // An error quotes nothing but the arguments, unless the tool's results are strangers' anyway.
        let mut output =
            outcome.unwrap_or_else(|error| ToolOutput::failure(format!("Error: {error:#}")).in_own_words());
        output.text = text::cut_middle(&mask::secrets(&output.text), MAX_RESULT_BYTES);
        let output = output.labelled(facts.tool(), facts.labels().result_authors);
        match facts.subject() {
            Subject::Read(_) | Subject::Search(_) | Subject::Command(_) if turn.session.is_some() => {
                output.also_from(Authorship::project(turn.room.id), Phrase::CauseProjectFiles.to_store(&[]))
            }
            _ => output,
        }
    }

    async fn dispatch(&self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let facts = &context.permitted.facts;
        match &self.find_for(context.turn, facts.tool()).context("this tool is no longer there")?.origin {
            Origin::Builtin(tool) => (tool.run)(context).await,
            Origin::Action(name) => actions::start(name, context).boxed().await,
            Origin::Mcp { server, tool } => self.mcp.call(server, tool, context).boxed().await,
            Origin::Plugin { plugin, tool } => plugin_tools::call(&self.plugins, plugin, tool, context).boxed().await,
            Origin::Node { node, tool } => node_tools::call(&self.nodes, node, tool, context).boxed().await,
        }
    }
}
