//! A room's lane: one turn at a time, resumed ones first.

use super::batch::{Plan, join_albums, next_batch};
use super::{Engine, Heard, Next, Screen};
use crate::input::{Input, Said};
use crate::phrases::Phrase;
use crate::policy::{Policy, Tick};
use crate::store::{Db, Lane, Person, Room, RoomId, TurnId, Waiting};
use crate::turn::{self, Ending, Frame, Opening, Outcome, Progress, Run, Scene, Watcher};
use crate::{Address, Circle, Identity, Labels};
use anyhow::Result;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedSender;

/// Chatter is labelled by a check this old at most; a turn always makes its own.
const CHATTER_CHECK_AGE: Duration = Duration::from_secs(30);

const RECHECK: Duration = Duration::from_millis(100);

type Waiter = Option<UnboundedSender<Progress>>;

impl Engine {
    pub(super) async fn serve_room(self: &Arc<Self>, id: RoomId) -> Result<Next> {
        let (resumable, mut waiting) =
            self.store.read(|db| Ok((db.resumable_turn(id)?, db.waiting(id, Lane::Turns)?)))?;
        if let Some((turn, frame)) = resumable {
            // A group's move can bring over a turn that its old lane is still driving.
            if self.is_driving(turn) {
                return Ok(Next::After(RECHECK));
            }
            return self.resume(id, turn, frame).await.map(|()| Next::Again);
        }
        if waiting.is_empty() {
            return Ok(Next::Idle);
        }
        let (room, senders, must_wait) = self.store.read(|db| {
            let room = db.room(id)?;
            let senders = waiting.iter().map(|item| Ok((item.identity.clone(), db.person(&item.identity)?)));
            // That answer may yet have to leave this room's history.
            let must_wait = room.is_group() && db.has_unchecked_answer(id)?;
            Ok((room, senders.collect::<Result<HashMap<_, _>>>()?, must_wait))
        })?;
        if must_wait {
            return Ok(Next::After(RECHECK));
        }
        let policy = self.policy();
        let gather = |identity: &Identity| {
            let tick = policy.row(senders[identity].circle).message_tick();
            tick.map_or(Duration::ZERO, |tick| policy.tick(tick).gather.0)
        };
        join_albums(&mut waiting);
        let chosen = match next_batch(&waiting, gather, self.clock.now()) {
            Plan::Wait(wait) => return Ok(Next::After(wait)),
            Plan::Take(chosen) => chosen,
        };
        let batch: Vec<_> =
            waiting.drain(..).enumerate().filter(|(at, _)| chosen.contains(at)).map(|(_, item)| item).collect();
        match &batch[0].input {
            Input::Chatter(_) => self.overhear(room, &batch).await?,
            Input::Command(command) => self.obey(room, &batch[0], command).await?,
            Input::Request(_) | Input::Conversation { .. } | Input::Call(_) | Input::Task { .. } => {
                self.begin(room, senders[&batch[0].identity].clone(), &policy, &batch).await?
            }
        }
        Ok(Next::Again)
    }

    async fn overhear(&self, mut room: Room, batch: &[Waiting]) -> Result<()> {
        if self.clock.now().since(room.checked) > CHATTER_CHECK_AGE {
            room = self.check_audience(room, &batch[0].identity).await?;
        }
        for (item, said) in batch.iter().filter_map(|item| Some((item, item.input.said()?))) {
            let person = self.store.read(|db| db.person(&item.identity))?;
            let heard = self.hear(said, item.received, &room, &person, false).await?;
            self.store.write(|db| {
                db.touch(db.enter(db.room(room.id)?)?.id, Circle::Owner)?;
                let audience = said.said_to.map_or(room.audience, |circle| circle.more_trusted(room.audience));
                heard.record(db, &Room { audience, ..room.clone() }, &person, None)?;
                db.dequeue(item.id)
            })?;
        }
        Ok(())
    }

    /// Ends a batch without a turn.
    fn decline(&self, batch: &[Waiting], room: &Room, told: Option<String>, outcome: (Ending, String)) -> Result<()> {
        self.store.write(|db| {
            if let Some(text) = told {
                db.tell(room, text)?;
            }
            batch.iter().try_for_each(|item| db.dequeue(item.id).map(drop))
        })?;
        let waiter = self.waiters.lock().remove(&batch[0].id);
        let (ending, text) = outcome;
        if let Some(waiter) = waiter {
            // The caller may have hung up.
            let _ = waiter.send(Progress::Ended(Outcome { turn: None, ending, text }));
        }
        Ok(())
    }

    async fn begin(self: &Arc<Self>, room: Room, person: Person, policy: &Policy, batch: &[Waiting]) -> Result<()> {
        let task = if let Input::Task { task, .. } = &batch[0].input { Some(task) } else { None };
        let row = policy.row(person.circle);
        let tick =
            if task.is_some() { row.ticks.contains(&Tick::Hour).then_some(Tick::Hour) } else { row.message_tick() };
        let has_hung_up = self.waiters.lock().get(&batch[0].id).is_some_and(UnboundedSender::is_closed);
        let Some(tick) = tick.filter(|_| !person.blocked && !has_hung_up) else {
            if let Some(task) = &task {
                self.store.write(|db| db.note_task_outcome(task.id, true))?;
            }
            let told = task.filter(|task| task.cron.is_none() && !person.blocked).map(|task| {
                let why = Phrase::NoTasks.with(person.language(), &[&person.circle]);
                format!("{} {why}", Phrase::TaskSkipped.with(person.language(), &[&task.id]))
            });
            return self.decline(batch, &room, told, (Ending::Stopped, super::Unadmitted::Closed.to_string()));
        };
        if !matches!(batch[0].input, Input::Call(_))
            && let Some(spent) = self.spent_budget(&person, policy)?
        {
            let skipped =
                task.map(|task| format!("{} {}", Phrase::TaskSkipped.with(person.language(), &[&task.id]), spent.text));
            return self.decline(
                batch,
                &room,
                skipped.or(spent.is_news.then(|| spent.text.clone())),
                (Ending::OverBudget(spent.resets_in), spent.text),
            );
        }
        let room = self.check_audience(room, &person.identity).await?;
        let audience = task.map_or(Circle::Owner, |task| task.circle).less_trusted(room.assumed_audience());
        let mut meant_for =
            batch.iter().filter_map(|item| item.input.said()?.said_to).chain(task.map(|task| task.privacy));
        let has_widened = meant_for.any(|circle| !room.assumed_audience().is_at_least(circle));
        if has_widened && room.address.person().as_ref() != Some(&person.identity) {
            return self.store.write(|db| take_aside(db, batch, &room, &person));
        }
        let Some(heard) = self.hear_all(batch, &room, &person).await? else {
            return self.decline(batch, &room, None, (Ending::Stopped, String::new()));
        };
        if !heard.is_empty() && !heard.iter().any(|heard| heard.has_substance) {
            return self.decline(batch, &room, None, (Ending::Failed, String::new()));
        }
        let labels = Labels::new(person.circle, audience);
        let room = if room.is_idle(self.clock.now()) { self.store.write(|db| db.enter(room))? } else { room };
        let mut scene = self.store.read(|db| Scene::new(self, db, room, person, labels, None))?;
        let (id, frame) = turn::open(self, &mut scene, Opening { batch, heard, tick }).await?;
        let waiter = self.waiters.lock().remove(&batch[0].id);
        self.run(id, scene, frame, tick, waiter).await
    }

    /// `None` when the person has stopped it.
    async fn hear_all(&self, batch: &[Waiting], room: &Room, person: &Person) -> Result<Option<Vec<Heard>>> {
        let is_slow = batch.iter().filter_map(|item| item.input.said()).any(Said::has_files);
        let _typing = self.channel.get().filter(|_| is_slow).map(|channel| channel.watch(&room.address, TurnId::NONE));
        let work = self.start_work(room.id, &person.identity, None);
        let mut heard = Vec::new();
        for (item, said) in batch.iter().filter_map(|item| Some((item, item.input.said()?))) {
            let Some(next) = work.stop.run_until_cancelled(self.hear(said, item.received, room, person, true)).await
            else {
                return Ok(None);
            };
            heard.push(next?);
        }
        let mut apologies: Vec<_> = heard.iter().flat_map(|heard| &heard.apologies).collect();
        apologies.dedup();
        for apology in apologies {
            self.store.write(|db| db.tell(room, apology.text(person.language())))?;
        }
        Ok(Some(heard))
    }

    /// The turn keeps its labels. If the audience has widened, the courier takes its answer to the speaker.
    async fn resume(self: &Arc<Self>, room: RoomId, id: TurnId, frame: Frame) -> Result<()> {
        let (room, turn) = self.store.read(|db| Ok((db.room(room)?, db.turn(id)?)))?;
        let room = self.check_audience(room, &turn.identity).await?;
        let scene = self.store.read(|db| Scene::new(self, db, room, db.person(&turn.identity)?, turn.labels, None))?;
        self.run(id, scene, frame, turn.tick, None).await
    }

    async fn run(self: &Arc<Self>, id: TurnId, scene: Scene, frame: Frame, tick: Tick, waiter: Waiter) -> Result<()> {
        let work = self.start_work(scene.room.id, &scene.person.identity, Some(id));
        let watcher =
            if frame.purpose.task().is_some() { Watcher::default() } else { self.watcher(&scene, id, waiter.clone()) };
        let hang_up = async {
            if let Some(waiter) = &waiter {
                waiter.closed().await;
                work.stop.cancel();
            }
            std::future::pending().await
        };
        let run = async { Run::new(self, id, scene, frame, watcher).await?.drive(tick, &work.stop).await };
        tokio::select! {
            outcome = run => outcome.map(drop),
            never = hang_up => never,
        }
    }

    fn watcher(&self, scene: &Scene, turn: TurnId, waiter: Waiter) -> Watcher {
        let (room, screens) = (scene.room.id, self.screens.clone());
        match (&scene.room.address, waiter, self.channel.get()) {
            (_, Some(waiter), _) => Watcher::new(move |progress| drop(waiter.send(progress))),
            (Address::Portal(_), ..) => {
                Watcher::new(move |progress| drop(screens.send(Screen::Progress(room, progress))))
            }
            // Above circle 4, what streamed into a group would come before the check of its audience.
            (address @ Address::Telegram { .. }, _, Some(channel))
                if scene.room.is_group() && scene.labels.circle() != Circle::Others =>
            {
                channel.watch(address, turn).muted()
            }
            (address @ Address::Telegram { .. }, _, Some(channel)) => channel.watch(address, turn),
            _ => Watcher::default(),
        }
    }
}

/// Moves inputs to their sender's direct chat, because they were said to more trusted readers than the room has now.
fn take_aside(db: &Db, batch: &[Waiting], room: &Room, person: &Person) -> Result<()> {
    let private = db.direct_room(&person.identity)?;
    db.tell(&private, Phrase::SentPrivately.with(person.language(), &[&room.label()]))?;
    for item in batch {
        let mut input = item.input.clone();
        match &mut input {
            // Message ids mean nothing in another chat.
            Input::Request(said) | Input::Chatter(said) => {
                if let Some(quote) = &mut said.quote {
                    quote.message = None;
                }
                input = Input::Request(Said { message: None, ..said.clone() });
            }
            Input::Task { task, .. } => task.circle = task.circle.less_trusted(room.assumed_audience()),
            Input::Command(_) | Input::Conversation { .. } | Input::Call(_) => {}
        }
        db.dequeue(item.id)?;
        db.enqueue(private.id, &person.identity, &input)?;
    }
    Ok(())
}
