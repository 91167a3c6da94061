//! Reminders and tasks, from their making to their due time, and the timer that also expires requests.

use super::{Engine, Next};
use crate::input::Input;
use crate::phrases::{Language, Phrase};
use crate::policy::{Policy, Tick};
use crate::schedule::{Cron, MIN_INTERVAL, When};
use crate::store::{Db, Draft, Errand, MadeFor, Parcel, Person, Post, Role, Room, Ruling, Task, TaskId, TurnId};
use crate::time::MINUTE;
use crate::visibility::{Provenance, Viewer};
use crate::{Address, Identity, Labels, mask, text};
use anyhow::{Context, Result, ensure};
use chrono_tz::Tz;

const MAX_TEXT_BYTES: usize = 4000;
const FAILURES_TO_PAUSE: u32 = 3;
const FIRED_AT_ONCE: u32 = 200;

pub struct Order {
    pub errand: Errand,
    pub text: String,
    pub when: When,
    pub zone: Tz,
    pub origin: Option<TurnId>,
}

impl Task {
    fn zone(&self) -> Tz {
        self.zone.parse().unwrap_or(Tz::UTC)
    }

    fn timing(&self, zone: Tz, language: Language) -> String {
        let next =
            self.next.map_or_else(|| Phrase::Paused.text(language), |next| format!("{} {zone}", next.to_minute(zone)));
        next + &self.cron.as_ref().map(|cron| format!(" ({cron})")).unwrap_or_default()
    }

    pub fn confirmation(&self, language: Language) -> String {
        let phrase = if self.errand == Errand::Reminder { Phrase::ReminderSet } else { Phrase::TaskSet };
        phrase.with(language, &[&self.id, &self.timing(self.zone(), language)])
    }

    pub fn line(&self, zone: Tz, language: Language) -> String {
        format!("#{} {} · {} · {}", self.id, self.errand, self.timing(zone, language), text::excerpt(&self.text, 300))
    }
}

impl Db<'_> {
    pub fn schedule(
        &self,
        policy: &Policy,
        person: &Person,
        room: &Room,
        labels: &Labels,
        order: Order,
    ) -> Result<Task> {
        let Order { errand, text, when, zone, origin } = order;
        let row = policy.row(person.circle);
        ensure!(
            errand == Errand::Reminder || row.ticks.contains(&Tick::Hour),
            "the {} circle has no hour tick, so it has no tasks",
            person.circle
        );
        ensure!((1..=MAX_TEXT_BYTES).contains(&text.trim().len()), "the text is 1 to {MAX_TEXT_BYTES} bytes");
        ensure!(row.max_tasks > 0, "the {} circle has no reminders or tasks: its max_tasks is 0", person.circle);
        ensure!(
            self.task_count(&person.identity)? < row.max_tasks.into(),
            "{} has max_tasks = {} waiting; cancel one first",
            person.identity,
            row.max_tasks
        );
        let first = when.first_run(self.now, zone)?;
        // Or a chain of tasks would get round the shortest interval.
        if let (Errand::Task, Some(turn)) = (errand, origin)
            && self.turn(turn)?.tick == Tick::Hour
        {
            ensure!(first.since(self.now) >= MIN_INTERVAL, "a task's own task must be at least 5 minutes ahead");
        }
        let next = Some(first);
        // A terminal is not there when the time comes.
        let room = match room.address {
            Address::Terminal(_) => {
                let owner = self
                    .owners()?
                    .into_iter()
                    .next()
                    .context("there is no owner in Telegram or the portal to deliver it to")?;
                self.direct_room(&owner.identity)?
            }
            _ => room.clone(),
        };
        let identity = person.identity.clone();
        let circle = labels.circle();
        let influence = labels.influence();
        let privacy = room.audience.more_trusted(circle);
        let text = mask::secrets(&text).into_owned();
        let zone = zone.name().into();
        let task = Task {
            id: TaskId(0),
            identity,
            room: room.id,
            circle,
            influence,
            privacy,
            errand,
            text,
            cron: when.cron,
            zone,
            next,
            failures: 0,
            origin,
        };
        Ok(Task { id: self.add_task(&task)?, ..task })
    }

    /// False when there is no such task, or none that this person may cancel.
    pub fn cancel_task(&self, id: TaskId, by: &Identity, is_owner: bool, viewer: &Viewer) -> Result<bool> {
        match self.task(id)? {
            Some(task)
                if is_owner
                    || task.identity == *by
                        && (self.sees_task(viewer, &task)? || !self.room(task.room)?.is_group()) =>
            {
                self.drop_task(id).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Starts a paused task again.
    pub fn resume_task(&self, id: TaskId) -> Result<Task> {
        let task = self.task(id)?.with_context(|| format!("there is no task {id}"))?;
        let next = task
            .cron
            .as_deref()
            .map(Cron::parse)
            .transpose()?
            .and_then(|cron| cron.next_after(self.now, task.zone()))
            .or(task.next);
        self.reschedule(id, next, 0).map(|()| Task { next, ..task })
    }

    pub(crate) fn note_task_outcome(&self, id: TaskId, has_failed: bool) -> Result<()> {
        let Some(task) = self.task(id)? else { return Ok(()) };
        let failures = if has_failed { task.failures + 1 } else { 0 };
        if failures == FAILURES_TO_PAUSE {
            let creator = self.person(&task.identity)?;
            let room = if task.identity == Identity::Terminal {
                self.room(task.room)?
            } else {
                self.direct_room(&task.identity)?
            };
            self.tell(&room, Phrase::TaskPaused.with(creator.language(), &[&id, &failures]))?;
        }
        self.reschedule(id, task.next.filter(|_| failures < FAILURES_TO_PAUSE), failures)
    }

    /// The next run is counted from now, so runs missed during downtime make one.
    fn fire(&self, task: Task) -> Result<()> {
        let due = task.next.unwrap_or(self.now);
        let creator = self.person(&task.identity)?;
        match task.cron.as_deref().and_then(|cron| Cron::parse(cron).ok()?.next_after(self.now, task.zone())) {
            Some(next) => self.reschedule(task.id, Some(next), task.failures)?,
            None => self.drop_task(task.id)?,
        }
        if creator.blocked || self.task_is_under_way(&task)? {
            return Ok(());
        }
        if task.errand == Errand::Task {
            return self.enqueue(task.room, &creator.identity, &Input::Task { task, due }).map(drop);
        }
        let room = self.room(task.room)?;
        let late = (self.now.since(due) > MINUTE)
            .then(|| Phrase::LateSince.with(creator.language(), &[&due.to_minute(task.zone())]) + "\n");
        let text = late.unwrap_or_default() + &task.text;
        let provenance = Provenance { privacy: task.privacy, ..room.provenance() };
        let record = self.add_record(Draft {
            provenance,
            sources: task.origin.map(|turn| self.requests_of(turn)).transpose()?.unwrap_or_default(),
            ..Draft::new(&room, Role::Reminder, task.influence, text.clone(), self.now).by(&creator)
        })?;
        let made_for = Some(MadeFor { circle: task.circle, speaker: creator.identity, members: None });
        self.post(&room, Post { record: Some(record), made_for, ..Parcel::Plain(text).into() })
    }
}

impl Engine {
    /// Looks at the clock at least every minute, since it may jump or the machine may sleep.
    pub(super) fn fire_due(&self) -> Result<Next> {
        let now = self.clock.now();
        let next_due = self.store.read(|db| db.next_due())?;
        if next_due.is_none_or(|due| due > now) {
            return Ok(next_due.map_or(Next::Idle, |due| Next::After(due.since(now).min(MINUTE))));
        }
        self.store.write(|db| {
            for approval in db.undecided()?.iter().filter(|approval| approval.expires <= db.now) {
                db.rule(approval, Ruling::Expired, None)?;
            }
            db.due_tasks(FIRED_AT_ONCE)?.into_iter().try_for_each(|task| db.fire(task))
        })?;
        Ok(Next::Again)
    }
}
