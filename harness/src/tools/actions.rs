//! The owner's named actions: run outside the sandbox and without a shell, at once or as a job.

use super::call::CallContext;
use super::files;
use super::made_files::{ActionRun, KeptFile};
use super::output::ToolOutput;
use super::spec::{Origin, ToolSpec};
use crate::config::ActionConfig;
use crate::installation::Installation;
use crate::{paths, posts, store};
use anyhow::{Context as _, Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, ToolLabels};
use circlet_core::ids::{JobId, TurnId};
use circlet_core::job::{Job, JobState};
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::Content;
use circlet_core::time::{HOUR, MINUTE};
use circlet_sandbox::TURN_VARIABLE;
use circlet_sandbox::process::{self, RunOptions};
use serde_json::Value;
use std::sync::Arc;

const MAX_WAITING: i64 = 100;
const MAX_FILES: usize = 10;

pub(super) async fn start(name: &str, context: &CallContext<'_>) -> Result<ToolOutput> {
    let (installation, turn, args) = (context.installation, context.turn, context.permitted.facts.args());
    let action = installation.config.actions.get(name).context("this action is no longer configured")?;
    let Some(resource) = action.resource.clone() else {
        let (mut output, made) = execute(installation, action, args, context.turn_id).await?;
        let run = ActionRun {
            installation,
            models: &context.tools.models,
            action: Some(action),
            args,
            turn: context.turn_id,
            person: &turn.person,
            labels: &turn.labels,
            room: &turn.room,
            provenance: turn.provenance(),
        };
        for (name, bytes) in made {
            let KeptFile { line, contents } = run.keep(&name, bytes).await?;
            installation.store.write(|db| contents.into_iter().try_for_each(|content| context.post(db, content)))?;
            output.text += &format!("\n[Sent to this chat: {line}]");
        }
        return Ok(output);
    };
    action.arguments(args, "")?;
    installation.store.write(|db| {
        let (done, running, waiting) = store::jobs::counts(db, &resource)?;
        let only_if_free = action.only_if_free || args["only_if_free"] == true;
        ensure!(
            !only_if_free || running + waiting == 0,
            "{resource} is busy ({running} running, {waiting} waiting), so nothing was queued"
        );
        ensure!(waiting < MAX_WAITING, "{MAX_WAITING} jobs are waiting for {resource} already");
        let identity = turn.person.identity.clone();
        let labels = turn.labels.clone();
        let action = name.into();
        let args = args.clone();
        let state = JobState::Waiting;
        let job = Job {
            id: JobId(0),
            action,
            args,
            resource,
            turn: context.turn_id,
            room: turn.room.id,
            identity,
            labels,
            privacy: turn.provenance().privacy,
            state,
            created: db.now,
        };
        let id = store::jobs::add(db, &job)?;
        let report =
            |language| Phrase::JobQueued.with(language, &[&id, &job.resource, &done, &running, &(waiting + 1)]);
        posts::send(db, &turn.room, turn.post(Content::Plain(report(turn.person.language()))))?;
        Ok(ToolOutput::of(report(Language::English) + " Its result will be posted here."))
    })
}

/// Returns the output, and the names and contents of the files that it left in its `{out}` folder.
pub(crate) async fn execute(
    installation: &Installation,
    action: &ActionConfig,
    args: &Value,
    turn: TurnId,
) -> Result<(ToolOutput, Vec<(String, Vec<u8>)>)> {
    let out = circlet_sandbox::scratch::folder()?;
    let folder = out.path().canonicalize()?;
    let mut command = process::command(&action.arguments(args, &folder.to_string_lossy())?)?;
    command.current_dir(paths::resolve(&installation.home.workspace(), action.folder.as_deref().unwrap_or(".")));
    command.envs(installation.config.variables(&action.env)).env(TURN_VARIABLE, turn.to_string());
    let timeout = action.timeout.map_or(if action.resource.is_some() { HOUR } else { MINUTE * 2 }, |span| span.0);
    let finished = process::run(command, RunOptions { timeout, input: None, may_leave_children: true }).await?;
    let mut paths: Vec<_> = std::fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let made = paths
        .iter()
        .filter_map(|path| Some((path.file_name()?.to_string_lossy().into(), files::content(path).ok()??.bytes)));
    let mut output = ToolOutput::of_program(finished, timeout);
    if paths.len() > MAX_FILES {
        output.text += &format!("\n[Only the first {MAX_FILES} of its {} files were kept.]", paths.len());
    }
    Ok((output, made.take(MAX_FILES).collect()))
}

pub(super) fn spec(name: &str, action: &ActionConfig) -> Arc<ToolSpec> {
    // A queued action answers only that it is queued; its job posts the output, with labels of its own.
    let result_authors =
        if action.trusted || action.resource.is_some() { ResultAuthors::Trusted } else { ResultAuthors::Strangers };
    // A program whose output may be anyone's talks to the outside.
    let argument_readers = if action.trusted { ArgumentReaders::Service } else { ArgumentReaders::Anyone };
    let labels = ToolLabels { effect: Effect::Act, argument_readers, result_authors };
    ToolSpec::new(
        format!("action_{name}"),
        action.description.clone(),
        action.schema(),
        labels,
        Origin::Action(name.into()),
    )
}
