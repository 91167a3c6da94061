//! The tools. [`run`] is the only entrance, and it takes a [`Permit`].

pub(crate) mod actions;
mod bash;
mod confined;
mod files;
mod inner_commands;
mod later;
pub mod mcp;
mod memory;
mod messages;
mod research;
mod search;
mod spec;
pub(crate) mod web;

pub use confined::open_file;
pub(crate) use confined::replace_file;
pub(crate) use files::undo;
pub use files::{MAX_FILE_BYTES, preview};
pub use memory::describe as describe_record;
pub(crate) use search::walk;
pub(crate) use spec::DESCRIPTIONS;
pub use spec::{Builtin, Origin, Spec};

use crate::guard::{Effect, Examined, Map, Permit, Reach};
use crate::policy::{Policy, Tick};
use crate::store::{InboxFile, TurnId};
use crate::turn::Scene;
use crate::{Circle, Engine, Labels, mask, skills, text};
use anyhow::Result;
use std::path::Path;
use std::sync::Arc;

/// The most that one result adds to a prompt.
const MAX_RESULT_BYTES: usize = 40_000;

pub fn builtin(name: &str) -> Option<Arc<Spec>> {
    spec::BUILTINS.iter().find(|spec| spec.name == name).cloned()
}

/// Whether a name or pattern could mean a tool. Actions and outside servers come and go, so any of theirs could.
pub(crate) fn could_exist(pattern: &str) -> bool {
    let pattern = pattern.trim().to_lowercase();
    pattern.contains('*')
        || pattern.contains("__")
        || pattern.starts_with("action_")
        || pattern.parse::<Builtin>().is_ok()
}

impl Engine {
    /// Every tool that this installation has now, in a fixed order.
    pub fn tools(&self) -> Vec<Arc<Spec>> {
        let (web, memory) = (&self.config.web, &self.config.memory);
        let exists = |spec: &&Arc<Spec>| match spec.origin {
            Origin::Builtin(Builtin::WebSearch) => web.searxng_url.is_some() || web.brave_api_key_env.is_some(),
            Origin::Builtin(Builtin::MemorySearch | Builtin::MemorySave) => memory.enabled,
            _ => true,
        };
        spec::BUILTINS.iter().filter(exists).chain(&self.actions).cloned().chain(self.mcp.tools()).collect()
    }

    /// The row's tools, and those that could be asked for when the speaker may escalate.
    pub fn tools_for(&self, policy: &Policy, labels: &Labels) -> Vec<Arc<Spec>> {
        let row = policy.row(labels.circle());
        let speaker = policy.row(labels.speaker());
        let mut tools = self.tools();
        tools.retain(|spec| row.has_tool(&spec.name) || speaker.escalate);
        tools.retain(|spec| spec.origin != Origin::Builtin(Builtin::TaskCreate) || speaker.ticks.contains(&Tick::Hour));
        tools
    }
}

pub(crate) fn action_specs(config: &crate::config::Config) -> Vec<Arc<Spec>> {
    let spec = |(name, action): (&String, &crate::config::ActionConfig)| {
        Spec::new(
            format!("action_{name}"),
            action.description.clone(),
            action.schema(),
            Effect::Act,
            Origin::Action(name.clone()),
        )
    };
    config.actions.iter().map(spec).collect()
}

/// Where a call runs.
pub(crate) struct Context<'a> {
    pub engine: &'a Arc<Engine>,
    pub scene: &'a Scene,
    pub turn: TurnId,
    pub ground: Ground,
}

/// The files around a turn.
#[derive(Clone)]
pub(crate) struct Ground {
    pub map: Map,
    pub inbox_files: Vec<InboxFile>,
}

impl Ground {
    /// Who sent what is at or under `path`, if it is in the inbox. A file of unknown origin is a stranger's.
    fn sender(&self, path: &Path) -> Option<Circle> {
        let path = path.strip_prefix(&self.map.workspace).ok().filter(|path| path.starts_with("inbox"))?;
        let senders =
            self.inbox_files.iter().filter(|file| Path::new(&file.path).starts_with(path)).map(|file| file.influence);
        Some(senders.reduce(Circle::less_trusted).unwrap_or(Circle::Others))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Output {
    pub text: String,
    pub exit_code: i32,
    /// Whose words it holds, and what they are called on a card.
    pub sources: Vec<(Circle, String)>,
    /// The URLs in it may be fetched as they stand.
    pub is_web: bool,
    /// It draws on what this turn may recall, which a later turn in the same room may not.
    pub is_recall: bool,
}

impl Output {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { exit_code: 1, ..Self::of(text) }
    }

    fn of_lines(lines: impl IntoIterator<Item = String>, when_empty: &str) -> Self {
        let text = lines.into_iter().collect::<Vec<_>>().join("\n");
        Self::of(if text.is_empty() { when_empty.into() } else { text })
    }

    #[must_use]
    fn from(mut self, source: Option<Circle>, what: impl Into<String>) -> Self {
        self.sources.extend(source.map(|circle| (circle, what.into())));
        self
    }
}

pub(crate) async fn run(permit: Permit, context: &Context<'_>) -> Output {
    let (call, reach) = permit.spend();
    let simulated =
        context.engine.simulation.get().and_then(|simulation| simulation.stand_in(&call, &context.ground.map));
    let outcome = match simulated {
        Some(output) => Ok(output),
        None => dispatch(&call, &reach, context).await,
    };
    let mut output = outcome.unwrap_or_else(|error| Output::failure(format!("Error: {error:#}")));
    if let Some((circle, what)) = outside_source(&call, context.engine) {
        output.sources.push((circle, what));
    }
    output.text = text::cut_middle(&mask::secrets(&output.text), MAX_RESULT_BYTES);
    output
}

/// Set apart from the tools themselves because even their errors may quote what a stranger wrote.
fn outside_source(call: &Examined, engine: &Engine) -> Option<(Circle, String)> {
    let is_outside = match &call.spec.origin {
        Origin::Builtin(tool) => matches!(tool, Builtin::WebFetch | Builtin::WebSearch | Builtin::CveLookup),
        Origin::Action(name) => {
            engine.config.actions.get(name).is_none_or(|action| !action.trusted && action.resource.is_none())
        }
        Origin::Mcp { server, .. } => engine.config.mcp.get(server).is_none_or(|server| !server.trusted),
    };
    is_outside.then(|| (Circle::Others, format!("the result of {}", call.spec.name)))
}

async fn dispatch(call: &Examined, reach: &Reach, context: &Context<'_>) -> Result<Output> {
    let tool = match &call.spec.origin {
        Origin::Builtin(tool) => *tool,
        Origin::Action(name) => return actions::start(name, call, context).await,
        Origin::Mcp { server, tool } => return context.engine.mcp.call(server, tool, &call.args).await,
    };
    let on_disk = |work: fn(&Engine, TurnId, &Ground, &Examined, &Reach) -> Result<Output>| {
        let engine = context.engine.clone();
        let turn = context.turn;
        let ground = context.ground.clone();
        let call = call.clone();
        let reach = reach.clone();
        async move { tokio::task::spawn_blocking(move || work(&engine, turn, &ground, &call, &reach)).await? }
    };
    let (config, scene) = (&context.engine.config, context.scene);
    match tool {
        Builtin::Read => on_disk(|_, _, ground, call, _| files::read(ground, call)).await,
        Builtin::Write | Builtin::Edit => {
            on_disk(|engine, turn, ground, call, _| files::change(engine, turn, ground, call)).await
        }
        Builtin::Grep => on_disk(|_, _, ground, call, reach| search::grep(ground, call, reach)).await,
        Builtin::Glob => on_disk(|_, _, ground, call, reach| search::glob(ground, call, reach)).await,
        Builtin::KbSearch => {
            on_disk(|engine, _, ground, call, reach| search::passages(engine, ground, call, reach)).await
        }
        Builtin::Bash => bash::run(call, reach, context).await,
        Builtin::MemorySearch => memory::search(call.text("query"), call.args["limit"].as_i64(), context).await,
        Builtin::MemorySave => memory::save(call.text("text"), context),
        Builtin::WebFetch => web::fetch(call.text("url"), &config.web.allow_private).await,
        Builtin::WebSearch => research::search(call.text("query"), config).await,
        Builtin::CveLookup => research::vulnerability(call.text("id"), config).await,
        Builtin::Remind | Builtin::TaskCreate => later::create(call, context),
        Builtin::TaskList => later::list(context),
        Builtin::TaskCancel => later::cancel(call, context),
        Builtin::SendFile => messages::send_file(call, context),
        Builtin::SendMessage | Builtin::PortalAnnounce => messages::release(call, context),
        Builtin::PortalMembers => messages::members(context),
        Builtin::PortalNotices => messages::notices(context),
        Builtin::Skill => {
            skills::load(context.engine, scene.labels.circle(), call.text("name"), call.text("file")).map(Output::of)
        }
        Builtin::SkillPropose => skills::propose(context.engine, &scene.person, &call.args).map(Output::of),
    }
}
