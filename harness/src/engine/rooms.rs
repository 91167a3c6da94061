//! A room's lane: one turn at a time, resumed ones first.

use super::batch::{Plan, next_batch};
use super::{Engine, Heard, Next, Screen};
use crate::input::{Input, Said};
use crate::phrases::Phrase;
use crate::policy::Tick;
use crate::store::{Db, InputId, Lane, Person, Room, RoomId, TurnId, Waiting};
use crate::turn::{self, Ending, Frame, Opening, Outcome, Progress, Run, Scene, Session, Watcher};
use crate::{Address, Circle, Identity, Labels};
use anyhow::Result;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

/// Chatter is labelled by a check this old at most; a turn always makes its own.
const CHATTER_CHECK_AGE: Duration = Duration::from_secs(30);

const RECHECK: Duration = Duration::from_millis(100);

type Waiter = Option<UnboundedSender<Progress>>;

/// The turn at work in a room.
pub(super) struct Work {
    turn: TurnId,
    pub identity: Identity,
    pub stop: CancellationToken,
}

impl Engine {
    pub(super) async fn serve_room(self: &Arc<Self>, id: RoomId) -> Result<Next> {
        let (room, resumable, mut waiting) =
            self.store.read(|db| Ok((db.room(id)?, db.resumable_turn(id)?, db.waiting(id, Lane::Turns)?)))?;
        if let Some((turn, frame)) = resumable {
            // A group's move can bring over a turn that its old lane is still driving.
            if self.at_work.lock().values().any(|work| work.turn == turn) {
                return Ok(Next::After(RECHECK));
            }
            return self.resume(room, turn, frame).await.map(|()| Next::Again);
        }
        if waiting.is_empty() {
            return Ok(Next::Idle);
        }
        // That answer may yet have to leave this room's history.
        if room.is_group() && self.store.read(|db| db.has_unchecked_answer(id))? {
            return Ok(Next::After(RECHECK));
        }
        let policy = self.policy();
        let gather = |identity: &Identity| {
            let tick = self
                .store
                .read(|db| db.person(identity))
                .ok()
                .and_then(|person| policy.row(person.circle).message_tick());
            tick.map_or(Duration::ZERO, |tick| policy.tick(tick).gather.0)
        };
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
                self.begin(room, &batch).await?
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
                let record = db.add_record(heard.draft(&Room { audience, ..room.clone() }, &person))?;
                if let Some(message) = &heard.message {
                    db.note_shown(room.place, *message, Some(record), None)?;
                }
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

    async fn begin(self: &Arc<Self>, room: Room, batch: &[Waiting]) -> Result<()> {
        let person = self.store.read(|db| db.person(&batch[0].identity))?;
        let policy = self.policy();
        let task = if let Input::Task { task, .. } = &batch[0].input { Some(task) } else { None };
        let row = policy.row(person.circle);
        let tick =
            if task.is_some() { row.ticks.contains(&Tick::Hour).then_some(Tick::Hour) } else { row.message_tick() };
        let has_hung_up = self.waiters.lock().get(&batch[0].id).is_some_and(UnboundedSender::is_closed);
        let Some(tick) = tick.filter(|_| !person.blocked && !has_hung_up) else {
            if let Some(task) = &task {
                self.store.write(|db| db.note_task_outcome(task.id, true))?;
            }
            return self.decline(batch, &room, None, (Ending::Stopped, super::Unadmitted::Closed.to_string()));
        };
        if !matches!(batch[0].input, Input::Call(_))
            && let Some(spent) = self.spent_budget(&person, &policy)?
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
        let heard = self.hear_all(batch, &room, &person).await?;
        if !heard.is_empty() && !heard.iter().any(|heard| heard.has_substance) {
            return self.decline(batch, &room, None, (Ending::Failed, String::new()));
        }
        let labels = Labels::new(person.circle, audience);
        let mut scene = self.store.write(|db| Scene::new(self, db, db.enter(room)?, person, labels, None))?;
        let (id, frame) = turn::open(self, &mut scene, Opening { batch, heard, tick }).await?;
        let waiter = self.waiters.lock().remove(&batch[0].id);
        self.run(id, scene, frame, tick, waiter).await
    }

    async fn hear_all(&self, batch: &[Waiting], room: &Room, person: &Person) -> Result<Vec<Heard>> {
        let mut heard = Vec::new();
        for (item, said) in batch.iter().filter_map(|item| Some((item, item.input.said()?))) {
            heard.push(self.hear(said, item.received, room, person, true).await?);
        }
        let mut apologies: Vec<_> = heard.iter().flat_map(|heard| &heard.apologies).collect();
        apologies.dedup();
        for apology in apologies {
            self.store.write(|db| db.tell(room, apology.text(person.language())))?;
        }
        Ok(heard)
    }

    /// The turn keeps its labels. If the audience has widened, the courier takes its answer to the speaker.
    async fn resume(self: &Arc<Self>, room: Room, id: TurnId, frame: Frame) -> Result<()> {
        let turn = self.store.read(|db| db.turn(id))?;
        let room = self.check_audience(room, &turn.identity).await?;
        let scene = self.store.read(|db| Scene::new(self, db, room, db.person(&turn.identity)?, turn.labels, None))?;
        self.run(id, scene, frame, turn.tick, None).await
    }

    async fn run(self: &Arc<Self>, id: TurnId, scene: Scene, frame: Frame, tick: Tick, waiter: Waiter) -> Result<()> {
        let (room, stop) = (scene.room.id, CancellationToken::new());
        let watcher =
            if frame.purpose.task().is_some() { Watcher::default() } else { self.watcher(&scene, id, waiter.clone()) };
        self.at_work
            .lock()
            .insert(room, Work { turn: id, identity: scene.person.identity.clone(), stop: stop.clone() });
        let hang_up = async {
            if let Some(waiter) = &waiter {
                waiter.closed().await;
                stop.cancel();
            }
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = async { Run::new(self, id, scene, frame, watcher).await?.drive(tick, &stop).await } => outcome,
            never = hang_up => never,
        };
        self.at_work.lock().remove(&room);
        drop(self.screens.send(Screen::Changed(Some(room))));
        outcome.map(drop)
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

    pub fn is_at_work(&self, room: RoomId) -> bool {
        self.at_work.lock().contains_key(&room)
    }

    fn terminal_scene(&self, room: &Address, session: Session) -> Result<Scene> {
        self.store.write(|db| {
            let room = db.enter(db.room_at(room)?)?;
            let owner = db.person(&Identity::Terminal)?;
            Scene::new(self, db, room, owner, Labels::new(Circle::Owner, Circle::Owner), Some(session))
        })
    }

    /// Runs one turn of a terminal session in this process, with or without a server.
    pub async fn converse(
        self: &Arc<Self>,
        room: &Address,
        session: Session,
        text: &str,
        watcher: Watcher,
        stop: &CancellationToken,
    ) -> Result<Outcome> {
        let mut scene = self.terminal_scene(room, session)?;
        let said = Said::text(text);
        let received = self.clock.now();
        let heard = vec![self.hear(&said, received, &scene.room, &scene.person, true).await?];
        let batch = &[Waiting { id: InputId(0), identity: Identity::Terminal, received, input: Input::Request(said) }];
        let (id, frame) = turn::open(self, &mut scene, Opening { batch, heard, tick: Tick::Sec }).await?;
        let outcome = Run::new(self, id, scene, frame, watcher).await?.drive(Tick::Sec, stop).await?;
        self.flush_logs().map(|()| outcome)
    }

    pub async fn compact_session(self: &Arc<Self>, room: &Address, session: Session, focus: &str) -> Result<String> {
        Run::compact_room(self, self.terminal_scene(room, session)?, focus).await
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
