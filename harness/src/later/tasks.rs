//! Reminders and tasks, from their making to their due time.

use super::error::{LaterError, MAX_TASK_BYTES};
use crate::context::TurnContext;
use crate::posts;
use crate::relays::{self, Batch, Heading, Words};
use crate::store::{self, Db};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::address::Address;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{TaskId, TurnId};
use circlet_core::input::Input;
use circlet_core::labels::Labels;
use circlet_core::mask;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::policy::{Policy, PolicyRow, Tick};
use circlet_core::post::{Content, Post};
use circlet_core::record::{NewRecord, Role};
use circlet_core::relay::Addressee;
use circlet_core::room::Room;
use circlet_core::schedule::{Cron, MIN_INTERVAL, When};
use circlet_core::task::{Inherited, Restraints, Task, TaskKind};
use circlet_core::time::MINUTE;
use circlet_core::visibility::{Provenance, Viewer};

const FAILURES_TO_PAUSE: u32 = 3;

pub struct NewTask {
    pub kind: TaskKind,
    pub text: String,
    pub when: When,
    pub zone: Tz,
    pub origin: Option<TurnId>,
    pub restraints: Restraints,
}

pub(crate) fn schedule(
    db: &Db,
    policy: &Policy,
    person: &Person,
    room: &Room,
    labels: &Labels,
    new: NewTask,
) -> Result<Task, LaterError> {
    add(db, plan(db, policy, person, room, labels, new)?)
}

/// A reminder for other rooms, whose words were confirmed as those of `authorship`. It is listed in the room that made it.
pub(crate) fn schedule_for(
    db: &Db,
    turn: &TurnContext,
    new: NewTask,
    authorship: Authorship,
    addressees: Vec<Addressee>,
) -> Result<Task, LaterError> {
    let task = plan(db, &turn.policy, &turn.person, &turn.room, &turn.labels, new)?;
    let inherited = Inherited { authors: authorship.authors, addressees, ..task.inherited.clone() };
    add(db, Task { influence: authorship.influence, inherited, ..task })
}

fn add(db: &Db, task: Task) -> Result<Task, LaterError> {
    Ok(Task { id: store::tasks::add(db, &task)?, ..task })
}

fn plan(
    db: &Db,
    policy: &Policy,
    person: &Person,
    room: &Room,
    labels: &Labels,
    new: NewTask,
) -> Result<Task, LaterError> {
    ensure_allowed(db, policy.row(person.circle), person, &new)?;
    let NewTask { kind, text, when, zone, origin, restraints } = new;
    let first = when.first_run(db.now, zone).map_err(LaterError::BadTime)?;
    // Or a chain of tasks would get round the shortest interval.
    if let (TaskKind::Task, Some(turn)) = (kind, origin)
        && store::turns::get(db, turn)?.tick == Tick::Hour
        && first.since(db.now) < MIN_INTERVAL
    {
        return Err(LaterError::TooSoon);
    }
    // A terminal is not there when the time comes.
    let room = match room.address {
        Address::Terminal(_) => {
            let owner = store::people::owners(db)?.into_iter().next().ok_or(LaterError::NowhereToDeliver)?;
            store::rooms::direct(db, &owner.identity)?
        }
        _ => room.clone(),
    };
    Ok(Task {
        id: TaskId(0),
        identity: person.identity.clone(),
        room: room.id,
        circle: labels.circle(),
        influence: labels.influence(),
        privacy: room.audience.more_trusted(labels.circle()),
        kind,
        text: mask::secrets(&text).into_owned(),
        cron: when.cron,
        zone: zone.name().into(),
        next: Some(first),
        failures: 0,
        origin,
        inherited: Inherited {
            authors: labels.authorship().authors,
            recalled_for: labels.recalled_for().map(Vec::from),
            restraints,
            addressees: Vec::new(),
        },
    })
}

fn ensure_allowed(db: &Db, row: &PolicyRow, person: &Person, new: &NewTask) -> Result<(), LaterError> {
    if new.kind == TaskKind::Task && !row.ticks.contains(&Tick::Hour) {
        Err(LaterError::NoHourTick(person.circle))
    } else if !(1..=MAX_TASK_BYTES).contains(&new.text.trim().len()) {
        Err(LaterError::BadLength)
    } else if row.max_tasks == 0 {
        Err(LaterError::NoneAllowed(person.circle))
    } else if store::tasks::count(db, person)? >= row.max_tasks.into() {
        Err(LaterError::TooMany(person.identity.clone(), row.max_tasks))
    } else {
        Ok(())
    }
}

/// An owner cancels any task. Others cancel their own, except that one in a group must be visible from here.
pub(super) fn may_cancel(db: &Db, task: &Task, by: &Identity, is_owner: bool, viewer: &Viewer) -> Result<bool> {
    let is_in_reach = sees_task(db, viewer, task)? || !store::rooms::get(db, task.room)?.is_group();
    Ok(is_owner || store::people::get(db, by)?.is(&task.identity) && is_in_reach)
}

pub(crate) fn cancel_task(
    db: &Db,
    id: TaskId,
    by: &Identity,
    is_owner: bool,
    viewer: &Viewer,
) -> Result<(), LaterError> {
    match store::tasks::get(db, id)? {
        Some(task) if may_cancel(db, &task, by, is_owner, viewer)? => Ok(store::tasks::remove(db, id)?),
        _ => Err(LaterError::NoSuchTask(id)),
    }
}

/// Starts a paused task again.
pub(crate) fn resume_task(db: &Db, id: TaskId) -> Result<Task, LaterError> {
    let task = store::tasks::get(db, id)?.ok_or(LaterError::NoSuchTask(id))?;
    let next = match &task.cron {
        Some(cron) => Cron::parse(cron)?.next_after(db.now, task.zone()).or(task.next),
        None => task.next,
    };
    store::tasks::reschedule(db, id, next, 0)?;
    Ok(Task { next, ..task })
}

/// Sets someone's time zone. Returns whether they have anything scheduled.
pub(crate) fn move_person(db: &Db, person: &Person, zone: Tz) -> Result<bool> {
    store::people::set_timezone(db, &person.identity, zone)?;
    move_to_zone(db, person, zone)
}

/// Has what repeats in someone's direct rooms come at the same hour of their new zone. A group's other readers have not
/// moved. Returns whether they have anything scheduled at all.
pub(crate) fn move_to_zone(db: &Db, person: &Person, zone: Tz) -> Result<bool> {
    let mut tasks = store::tasks::list(db)?;
    tasks.retain(|task| person.is(&task.identity));
    for task in &tasks {
        if let Some(cron) = &task.cron
            && !store::rooms::get(db, task.room)?.is_group()
        {
            let cron = Cron::parse(cron)?;
            // One that is paused stays so, and one that is overdue is still to run.
            let moved = |next| if next <= db.now { next } else { cron.next_after(db.now, zone).unwrap_or(next) };
            store::tasks::set_zone(db, task.id, zone, task.next.map(moved))?;
        }
    }
    Ok(!tasks.is_empty())
}

pub(crate) fn note_task_outcome(db: &Db, id: TaskId, has_failed: bool) -> Result<()> {
    let Some(task) = store::tasks::get(db, id)? else { return Ok(()) };
    let failures = if has_failed { task.failures + 1 } else { 0 };
    if failures == FAILURES_TO_PAUSE {
        let creator = store::people::get(db, &task.identity)?;
        let room = if task.identity == Identity::Terminal {
            store::rooms::get(db, task.room)?
        } else {
            store::rooms::direct(db, &task.identity)?
        };
        posts::tell(db, &room, Phrase::TaskPaused.with(creator.language(), &[&id, &failures]))?;
    }
    store::tasks::reschedule(db, id, task.next.filter(|_| failures < FAILURES_TO_PAUSE), failures)
}

/// The next run is counted from now, so runs missed during downtime make one.
pub(crate) fn fire(db: &Db, policy: &Policy, task: Task) -> Result<()> {
    let due = task.next.unwrap_or(db.now);
    let creator = store::people::get(db, &task.identity)?;
    match task.cron.as_deref().and_then(|cron| Cron::parse(cron).ok()?.next_after(db.now, task.zone())) {
        Some(next) => store::tasks::reschedule(db, task.id, Some(next), task.failures)?,
        None => store::tasks::remove(db, task.id)?,
    }
    if creator.blocked || store::tasks::is_under_way(db, &task)? {
        return Ok(());
    }
    if task.kind == TaskKind::Task {
        return store::inbox::enqueue(db, task.room, &creator.identity, &Input::Task { task, due }).map(drop);
    }
    let room = store::rooms::get(db, task.room)?;
    let late = (db.now.since(due) > MINUTE)
        .then(|| Phrase::LateSince.with(creator.language(), &[&due.to_minute(task.zone())]) + "\n");
    let text = late.unwrap_or_default() + &task.text;
    let mut sources = task.origin.map(|turn| store::records::requests_of(db, turn)).transpose()?.unwrap_or_default();
    if !task.inherited.addressees.is_empty() {
        let words =
            Words { heading: Heading::Reminder, text: &text, authorship: task.authorship(), turn: None, sources };
        return remind_others(db, policy, &creator, &task, words);
    }
    let last_used = last_used_instead(db, &room)?;
    // It is kept where it was made as well as where it goes, so that both have it should they be unlinked.
    for (room, is_sent) in [(&room, last_used.is_none() || room.address.channel().is_none())]
        .into_iter()
        .chain(last_used.iter().map(|room| (room, true)))
    {
        let provenance = Provenance { privacy: task.privacy, ..room.provenance() };
        let draft = NewRecord::new(room, Role::Reminder, task.authorship(), text.clone(), db.now).by(&creator);
        let record = store::records::add(db, NewRecord { provenance, sources, ..draft })?;
        if is_sent {
            posts::send(
                db,
                room,
                Post { record: Some(record), ..Post::new(Content::Plain(text.clone()), task.readers()) },
            )?;
        }
        sources = vec![record];
    }
    Ok(())
}

/// Its words were confirmed when it was made, so nobody is asked again while its creator has the trust that they had,
/// and belongs to its groups.
fn remind_others(db: &Db, policy: &Policy, creator: &Person, task: &Task, words: Words) -> Result<()> {
    let to = &task.inherited.addressees;
    let mut has_left = false;
    for group in to.iter().filter(|to| to.address.person().is_none() && !creator.is_owner()) {
        let place = store::rooms::find_or_add(db, &group.address)?.place;
        has_left |= !store::rooms::groups_of(db, &creator.identity)?.contains(&place);
    }
    if has_left
        || !creator.circle.is_at_least(task.circle)
        || relays::ensure_within_rate(db, policy, creator, to.len()).is_err()
    {
        let told = Phrase::ReminderNotSent.with(creator.language(), &[&task.id]);
        return posts::tell(db, &store::rooms::direct(db, &creator.identity)?, told);
    }
    Batch::send(db, policy, creator, to.len(), false, |batch| {
        to.iter().try_for_each(|to| batch.words(to, words.clone(), None))
    })
}

/// A private reminder follows its reader to the chat service that they last wrote in. An agent collects its own.
fn last_used_instead(db: &Db, room: &Room) -> Result<Option<Room>> {
    let reader = room.address.person().filter(|reader| !matches!(reader, Identity::Agent(_)));
    let Some(reader) = reader else { return Ok(None) };
    let last = store::people::last_chat(db, &store::people::get(db, &reader)?)?;
    let other = last.filter(|last| *last != reader || room.address.channel().is_none());
    other.map(|last| store::rooms::direct(db, &last)).transpose()
}

/// A task is listed only where a record of its room would be seen. One that drew on other rooms is not for newcomers.
pub(crate) fn sees_task(db: &Db, viewer: &Viewer, task: &Task) -> Result<bool> {
    let has_newcomer = task.inherited.recalled_for.as_ref().is_some_and(|members| {
        viewer.readers().is_empty() || viewer.readers().iter().any(|reader| !members.contains(reader))
    });
    Ok(viewer.sees(provenance(db, task)?) && (viewer.circle() == Circle::Owner || !has_newcomer))
}

pub(super) fn provenance(db: &Db, task: &Task) -> Result<Provenance> {
    Ok(Provenance { privacy: task.privacy, ..store::rooms::get(db, task.room)?.provenance() })
}

pub(crate) fn tasks_seen_by(db: &Db, viewer: &Viewer) -> Result<Vec<Task>> {
    let mut seen = Vec::new();
    for task in store::tasks::list(db)? {
        if sees_task(db, viewer, &task)? {
            seen.push(task);
        }
    }
    Ok(seen)
}
