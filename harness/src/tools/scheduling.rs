//! Makes and lists reminders and tasks, for the tools that do.

use super::call::CallContext;
use super::output::ToolOutput;
use crate::later::{self, NewTask};
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::ids::RoomId;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::post::Content;
use circlet_core::schedule::When;
use circlet_core::task::{Task, TaskKind};

/// Models fill the fields that they do not mean with nothing, or with 0.
pub(super) fn when(in_seconds: Option<i64>, at: Option<String>, cron: Option<String>) -> When {
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let (at, cron) = (given(at), given(cron));
    let is_only_choice = at.is_none() && cron.is_none();
    When { in_seconds: in_seconds.filter(|seconds| *seconds != 0 || is_only_choice), at, cron }
}

/// Code confirms it in the room, so that the person does not depend on the model's word.
pub(super) fn create(kind: TaskKind, text: String, when: When, context: &CallContext) -> Result<ToolOutput> {
    let turn = context.turn;
    let new = NewTask { kind, text, when, zone: turn.zone, origin: Some(context.turn_id), restraints: turn.restraints };
    context.installation.store.write(|db| {
        let task = match context.permitted.facts.release() {
            Some(release) => later::schedule_for(
                db,
                turn,
                new,
                context.permitted.authorship.clone(),
                release.terms.addressees.clone(),
            )?,
            None => later::schedule(db, &turn.policy, &turn.person, &turn.room, &turn.labels, new)?,
        };
        context.post(db, Content::Plain(task.confirmation(turn.person.language())))?;
        Ok(ToolOutput::of(task.confirmation(Language::English)))
    })
}

pub(super) async fn list(everyone: bool, context: &CallContext<'_>) -> Result<ToolOutput> {
    let turn = context.turn;
    let (mut tasks, mut jobs) = later::waiting(context.installation, turn.viewer.clone()).await?;
    let is_wanted = |whose: &Identity, room: RoomId| everyone || turn.person.is(whose) || room == turn.room.id;
    tasks.retain(|task| is_wanted(&task.identity, task.room));
    jobs.retain(|job| is_wanted(&job.identity, job.room));
    let line = |task: &Task| {
        let whose =
            if turn.person.is(&task.identity) { String::new() } else { format!(" · set by {}", task.identity) };
        task.line(turn.zone, Language::English) + &whose
    };
    let lines = tasks.iter().map(line).chain(jobs.iter().map(|job| job.line()));
    let sources = tasks.iter().map(|task| (task.authorship(), Phrase::CauseTaskText.to_store(&[&task.id]))).collect();
    Ok(ToolOutput { sources: Some(sources), is_recall: true, ..ToolOutput::of_lines(lines, "[Nothing is waiting.]") })
}
