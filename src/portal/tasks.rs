//! Reminders and tasks.

use super::page::{Page, id_in, page};
use super::paging::{Paging, ROWS, Wanted};
use super::visitor::Visitor;
use anyhow::Result;
use askama::Template;
use axum::extract::{Path, Query};
use circlet_core::task::Task;
use circlet_harness::rooms::Readership;

struct ShownTask {
    task: Task,
    creator: String,
    readership: Readership,
    may_cancel: bool,
}

#[derive(Template)]
#[template(path = "tasks.html")]
struct TasksPage {
    visitor: Visitor,
    tasks: Vec<ShownTask>,
    paging: Paging,
}

pub async fn list(visitor: Visitor, Query(Wanted { skip, .. }): Query<Wanted>) -> Page {
    let (later, person, viewer) = (&visitor.engine.later, &visitor.person, visitor.viewer()?);
    let show = |task: Task| {
        Ok(ShownTask {
            creator: visitor.name_of(&task.identity)?,
            readership: later.readership(person, &task)?,
            may_cancel: later.may_cancel(&task, person, &viewer)?,
            task,
        })
    };
    let seen = later.tasks_seen_by(viewer.clone()).await?;
    let mut tasks = seen.into_iter().skip(skip as usize).take(ROWS + 1).map(show).collect::<Result<_>>()?;
    page(TasksPage { paging: Paging::of(&visitor.uri, skip, &mut tasks), visitor, tasks })
}

pub async fn cancel(visitor: Visitor, Path(id): Path<String>) -> Page {
    visitor.engine.later.cancel_task(id_in(&id)?, &visitor.person, &visitor.viewer()?)?;
    visitor.done("cancelled", "/tasks")
}
