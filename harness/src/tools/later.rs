//! `remind`, `task_create`, `task_list` and `task_cancel`.

use super::{Builtin, Context, Origin, Output};
use crate::engine::Order;
use crate::guard::Examined;
use crate::phrases::Language;
use crate::schedule::When;
use crate::store::{Errand, Parcel, TaskId};
use anyhow::Result;

pub(super) fn create(call: &Examined, context: &Context) -> Result<Output> {
    let is_reminder = call.spec.origin == Origin::Builtin(Builtin::Remind);
    let (errand, text) =
        if is_reminder { (Errand::Reminder, call.text("text")) } else { (Errand::Task, call.text("prompt")) };
    // Models fill the fields that they do not mean with nothing.
    let given = |name| Some(call.text(name).trim().to_owned()).filter(|text| !text.is_empty());
    let at = given("at");
    let cron = given("cron");
    let in_seconds = call.args["in_seconds"].as_i64().filter(|seconds| *seconds != 0 || at.is_none() && cron.is_none());
    let scene = context.scene;
    let order = Order {
        errand,
        text: text.into(),
        when: When { in_seconds, at, cron },
        zone: scene.zone,
        origin: Some(context.turn),
    };
    context.engine.store.write(|db| {
        let task = db.schedule(&scene.policy, &scene.person, &scene.room, &scene.labels, order)?;
        db.post(&scene.room, scene.post(Parcel::Plain(task.confirmation(scene.person.language()))))?;
        Ok(Output::of(task.confirmation(Language::English)))
    })
}

pub(super) fn list(context: &Context) -> Result<Output> {
    let scene = context.scene;
    let (tasks, jobs) =
        context.engine.store.read(|db| Ok((db.tasks_seen_by(&scene.viewer)?, db.jobs_seen_by(&scene.viewer)?)))?;
    let lines =
        tasks.iter().map(|task| task.line(scene.zone, Language::English)).chain(jobs.iter().map(|job| job.line()));
    let sources = tasks.iter().map(|task| (task.influence, format!("the text of task {}", task.id))).collect();
    Ok(Output { sources, is_recall: true, ..Output::of_lines(lines, "[Nothing is waiting.]") })
}

pub(super) fn cancel(call: &Examined, context: &Context) -> Result<Output> {
    let scene = context.scene;
    let id = TaskId(call.args["id"].as_i64().unwrap_or_default());
    // An owner's reach over other people's tasks does not pass to whoever has lowered the turn's influence.
    let is_owner = scene.labels.influence() == crate::Circle::Owner;
    let cancelled =
        context.engine.store.write(|db| db.cancel_task(id, &scene.person.identity, is_owner, &scene.viewer))?;
    Ok(if cancelled {
        Output::of(format!("Cancelled #{id}."))
    } else {
        Output::failure(format!("There is no task #{id} that you may cancel."))
    })
}
