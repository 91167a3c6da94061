//! The owner's named actions: run outside the sandbox and without a shell, at once or as a job.

use super::{Context, Output, bash, files};
use crate::config::ActionConfig;
use crate::guard::{Examined, paths};
use crate::phrases::{Language, Phrase};
use crate::sandbox::process::{self, Options};
use crate::store::{Job, JobId, JobState, Parcel, TurnId};
use crate::time::{HOUR, MINUTE};
use crate::{Circle, Engine, sandbox};
use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

const MAX_WAITING: i64 = 100;
const MAX_FILES: usize = 10;

pub(super) async fn start(name: &str, call: &Examined, context: &Context<'_>) -> Result<Output> {
    let (engine, scene) = (context.engine, context.scene);
    let action = engine.config.actions.get(name).context("this action is no longer configured")?;
    let Some(resource) = action.resource.clone() else {
        let (mut output, made) = execute(engine, action, &call.args, context.turn).await?;
        let influence = if action.trusted { scene.labels.influence() } else { Circle::Others };
        for (name, bytes) in made {
            let (path, parcel) = engine.keep_for(&scene.room, scene.provenance(), influence, &name, &bytes)?;
            engine.store.write(|db| db.post(&scene.room, scene.post(parcel)))?;
            output.text += &format!("\n[Sent to this chat: {path}]");
        }
        return Ok(output);
    };
    action.arguments(&call.args, "")?;
    engine.store.write(|db| {
        let (done, running, waiting) = db.job_counts(&resource)?;
        let only_if_free = action.only_if_free || call.args["only_if_free"] == true;
        ensure!(
            !only_if_free || running + waiting == 0,
            "{resource} is busy ({running} running, {waiting} waiting), so nothing was queued"
        );
        ensure!(waiting < MAX_WAITING, "{MAX_WAITING} jobs are waiting for {resource} already");
        let identity = scene.person.identity.clone();
        let labels = scene.labels.clone();
        let action = name.into();
        let args = call.args.clone();
        let state = JobState::Waiting;
        let job = Job {
            id: JobId(0),
            action,
            args,
            resource,
            turn: context.turn,
            room: scene.room.id,
            identity,
            labels,
            state,
            created: db.now,
        };
        let id = db.add_job(&job)?;
        let report =
            |language| Phrase::JobQueued.with(language, &[&id, &job.resource, &done, &running, &(waiting + 1)]);
        db.post(&scene.room, scene.post(Parcel::Plain(report(scene.person.language()))))?;
        Ok(Output::of(report(Language::English) + " Its result will be posted here."))
    })
}

/// Returns the output, and the names and contents of the files that it left in its `{out}` folder.
pub(crate) async fn execute(
    engine: &Engine,
    action: &ActionConfig,
    args: &Value,
    turn: TurnId,
) -> Result<(Output, Vec<(String, Vec<u8>)>)> {
    let out = tempfile::Builder::new().prefix("circlet-out-").tempdir()?;
    let folder = out.path().canonicalize()?;
    let mut command = process::command(&action.arguments(args, &folder.to_string_lossy())?)?;
    command.current_dir(paths::resolve(&engine.home.workspace(), action.folder.as_deref().unwrap_or(".")));
    command.envs(engine.config.variables(&action.env)).env(sandbox::TURN_VARIABLE, turn.to_string());
    let timeout = action.timeout.map_or(if action.resource.is_some() { HOUR } else { MINUTE * 2 }, |span| span.0);
    let finished = process::run(command, Options { timeout, input: None, may_leave_children: true }).await?;
    let mut paths: Vec<_> = std::fs::read_dir(&folder)?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let made = paths
        .iter()
        .filter_map(|path| Some((path.file_name()?.to_string_lossy().into(), files::content(path).ok()??.bytes)));
    let mut output = bash::report(finished, timeout);
    if paths.len() > MAX_FILES {
        output.text += &format!("\n[Only the first {MAX_FILES} of its {} files were kept.]", paths.len());
    }
    Ok((output, made.take(MAX_FILES).collect()))
}
