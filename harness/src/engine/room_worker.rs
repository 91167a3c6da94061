//! A room's lane: one turn at a time, resumed ones first.

use super::activity::{RoomActivity, Screen};
use super::admission::Unadmitted;
use super::batch::{NextBatch, join_albums, next_batch};
use super::commands::ChatCommands;
use super::giving_up::{self, Restart, Suspects};
use crate::background::Next;
use crate::context::TurnContext;
use crate::ingest::{Ingested, Ingester};
use crate::installation::Installation;
use crate::progress::{Ending, Outcome, Progress, Watcher};
use crate::store::inbox::QueuedInput;
use crate::store::{self, Db};
use crate::turn::{self, ActiveTurn, Opening, TurnServices};
use crate::{budgets, later, posts, rooms};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TurnId};
use circlet_core::input::{Input, Lane, Said};
use circlet_core::labels::Labels;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::policy::{Policy, Tick};
use circlet_core::room::{AudienceReason, Room};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc::UnboundedSender;

/// Chatter is labelled by a check this old at most; a turn always makes its own.
const CHATTER_CHECK_AGE: Duration = Duration::from_secs(30);

const RECHECK: Duration = Duration::from_millis(100);

type Waiter = Option<UnboundedSender<Progress>>;

pub(super) struct RoomWorker {
    pub installation: Arc<Installation>,
    pub services: Arc<TurnServices>,
    pub activity: Arc<RoomActivity>,
    pub ingester: Arc<Ingester>,
    pub commands: Arc<ChatCommands>,
    pub suspects: Suspects,
}

enum Work {
    Nothing,
    Later,
    Resume(TurnId, Box<Checkpoint>),
    Inputs(Box<WaitingInputs>),
}

struct WaitingInputs {
    room: Room,
    waiting: Vec<QueuedInput>,
    senders: HashMap<Identity, Person>,
}

fn find_work(db: &Db, id: RoomId) -> Result<Work> {
    if let Some((turn, checkpoint)) = store::turns::resumable(db, id)? {
        return Ok(Work::Resume(turn, Box::new(checkpoint)));
    }
    let waiting = store::inbox::waiting(db, id, Lane::Turns)?;
    if waiting.is_empty() {
        return Ok(Work::Nothing);
    }
    let room = store::rooms::get(db, id)?;
    // That answer may yet have to leave this room's history.
    if room.is_group() && store::outbox::has_unchecked_answer(db, id)? {
        return Ok(Work::Later);
    }
    let senders = waiting.iter().map(|item| Ok((item.identity.clone(), store::people::get(db, &item.identity)?)));
    let senders = senders.collect::<Result<_>>()?;
    Ok(Work::Inputs(Box::new(WaitingInputs { room, waiting, senders })))
}

impl RoomWorker {
    pub(super) async fn serve_room(&self, id: RoomId) -> Result<Next> {
        // The two long futures are boxed, or every look at an idle room would copy them.
        match self.installation.store.read(|db| find_work(db, id))? {
            Work::Nothing => Ok(Next::Idle),
            Work::Later => Ok(Next::After(RECHECK)),
            // A group's move can bring over a turn that its old lane is still driving.
            Work::Resume(turn, _) if self.activity.is_driving(turn) => Ok(Next::After(RECHECK)),
            Work::Resume(turn, checkpoint) => Box::pin(self.resume(id, turn, *checkpoint)).await.map(|()| Next::Again),
            Work::Inputs(inputs) => Box::pin(self.take_batch(*inputs)).await,
        }
    }

    async fn take_batch(&self, WaitingInputs { room, mut waiting, senders }: WaitingInputs) -> Result<Next> {
        let policy = self.installation.policy();
        let gather = |identity: &Identity| {
            let tick = policy.row(senders[identity].circle).message_tick();
            tick.map_or(Duration::ZERO, |tick| policy.tick(tick).gather.0)
        };
        join_albums(&mut waiting);
        let chosen = match next_batch(&waiting, gather, self.installation.clock.now()) {
            NextBatch::Wait(wait) => return Ok(Next::After(wait)),
            NextBatch::Take(chosen) => chosen,
        };
        let batch: Vec<_> =
            waiting.drain(..).enumerate().filter(|(at, _)| chosen.contains(at)).map(|(_, item)| item).collect();
        match &batch[0].input {
            Input::Chatter(_) => self.record_chatter(room, &batch).await?,
            Input::Command(command) => self.commands.obey(room, &batch[0], command).await?,
            Input::Request(_) | Input::Conversation { .. } | Input::Call(_) | Input::Task { .. } | Input::Draft(_) => {
                let (room, person) = self.confirmed(room, senders[&batch[0].identity].clone()).await?;
                self.begin(room, person, &policy, &batch).await?
            }
        }
        Ok(Next::Again)
    }

    /// The speaker with no more trust from enrolment than the service confirms, and the room as it is after that.
    async fn confirmed(&self, room: Room, person: Person) -> Result<(Room, Person)> {
        if !person.rests_on_enrolment() {
            return Ok((room, person));
        }
        let person = rooms::confirm_enrolment(&self.installation, person).await?.person;
        Ok((self.installation.store.read(|db| store::rooms::get(db, room.id))?, person))
    }

    async fn record_chatter(&self, mut room: Room, batch: &[QueuedInput]) -> Result<()> {
        if room.reason == AudienceReason::Failed
            || self.installation.clock.now().since(room.checked) > CHATTER_CHECK_AGE
        {
            room = rooms::check_audience(&self.installation, room, &batch[0].identity).await?;
        }
        for (item, said) in batch.iter().filter_map(|item| Some((item, item.input.said()?))) {
            let person = self.installation.store.read(|db| store::people::get(db, &item.identity))?;
            let ingested = self.ingester.ingest(said, item.received, &room, &person, false).await?;
            self.installation.store.write(|db| {
                store::rooms::touch(db, store::rooms::enter(db, store::rooms::get(db, room.id)?)?.id)?;
                let audience = said.said_to.map_or(room.audience, |circle| circle.more_trusted(room.audience));
                ingested.record(db, &Room { audience, ..room.clone() }, &person, None)?;
                store::inbox::dequeue(db, item.id)
            })?;
        }
        Ok(())
    }

    /// Ends a batch without a turn.
    fn decline(
        &self,
        batch: &[QueuedInput],
        room: &Room,
        told: Option<String>,
        outcome: (Ending, String),
    ) -> Result<()> {
        self.installation.store.write(|db| {
            if let Some(text) = told {
                posts::tell(db, room, text)?;
            }
            batch.iter().try_for_each(|item| store::inbox::dequeue(db, item.id).map(drop))
        })?;
        let waiter = self.activity.waiters.lock().remove(&batch[0].id);
        let (ending, text) = outcome;
        if let Some(waiter) = waiter {
            // The caller may have hung up.
            let _ = waiter.send(Progress::Ended(Outcome { turn: None, ending, text }));
        }
        Ok(())
    }

    async fn begin(&self, room: Room, person: Person, policy: &Policy, batch: &[QueuedInput]) -> Result<()> {
        let task = if let Input::Task { task, .. } = &batch[0].input { Some(task) } else { None };
        let row = policy.row(person.circle);
        let tick =
            if task.is_some() { row.ticks.contains(&Tick::Hour).then_some(Tick::Hour) } else { row.message_tick() };
        let has_hung_up = self.activity.waiters.lock().get(&batch[0].id).is_some_and(UnboundedSender::is_closed);
        let Some(tick) = tick.filter(|_| !person.blocked && !has_hung_up) else {
            if let Some(task) = &task {
                self.installation.store.write(|db| later::note_task_outcome(db, task.id, true))?;
            }
            let told = task.filter(|task| task.cron.is_none() && !person.blocked).map(|task| {
                let why = Phrase::NoTasks.with(person.language(), &[&person.circle]);
                format!("{} {why}", Phrase::TaskSkipped.with(person.language(), &[&task.id]))
            });
            return self.decline(batch, &room, told, (Ending::Stopped, Unadmitted::Closed.to_string()));
        };
        if !matches!(batch[0].input, Input::Call(_))
            && let Some(spent) = budgets::spent(&self.installation, &person, policy)?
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
        let room = rooms::check_audience(&self.installation, room, &person.identity).await?;
        let (readers, has_left) = match task {
            Some(_) => self.installation.store.read(|db| {
                Ok((rooms::known_readers(db, &room)?, store::movements::has_left(db, room.place, &person.identity)?))
            })?,
            None => Default::default(),
        };
        if has_left {
            return self.decline(batch, &room, None, (Ending::Stopped, String::new()));
        }
        let audience = task.map_or(Circle::Owner, |task| task.circle).less_trusted(room.assumed_audience());
        let mut meant_for =
            batch.iter().filter_map(|item| item.input.said()?.said_to).chain(task.map(|task| task.privacy));
        let has_newcomer = task
            .and_then(|task| task.inherited.recalled_for.as_ref())
            .is_some_and(|members| readers.is_empty() || readers.iter().any(|reader| !members.contains(reader)));
        let has_widened = has_newcomer || meant_for.any(|circle| !room.assumed_audience().is_at_least(circle));
        if has_widened && room.address.person().as_ref() != Some(&person.identity) {
            return self.installation.store.write(|db| take_aside(db, batch, &room, &person));
        }
        let Some(ingested) = self.ingest_all(batch, &room, &person).await? else {
            return self.decline(batch, &room, None, (Ending::Stopped, String::new()));
        };
        if !ingested.is_empty() && !ingested.iter().any(|ingested| ingested.has_substance) {
            return self.decline(batch, &room, None, (Ending::Failed, String::new()));
        }
        let labels = Labels::new(person.circle, audience);
        let store = &self.installation.store;
        let is_idle = room.is_idle(self.installation.clock.now());
        let context_in = |db: &Db, room| TurnContext::new(&self.installation, db, room, person, labels, None);
        let mut context = match is_idle {
            true => store.write(|db| context_in(db, store::rooms::enter(db, room)?))?,
            false => store.read(|db| context_in(db, room))?,
        };
        let (id, checkpoint) = turn::open(&self.services, &mut context, Opening { batch, ingested, tick }).await?;
        let waiter = self.activity.waiters.lock().remove(&batch[0].id);
        self.run(id, context, checkpoint, tick, waiter).await
    }

    /// `None` when the person has stopped it, or it has been given up.
    async fn ingest_all(&self, batch: &[QueuedInput], room: &Room, person: &Person) -> Result<Option<Vec<Ingested>>> {
        let is_slow = batch.iter().filter_map(|item| item.input.said()).any(Said::has_files);
        if is_slow {
            let first = &batch[0];
            if self.installation.store.write(|db| giving_up::tried_too_often(db, room.id, first.id, &first.identity))? {
                return Ok(None);
            }
        }
        let _typing = self
            .installation
            .channels
            .connector(&room.address)
            .filter(|_| is_slow)
            .map(|channel| channel.watch(&room.address, TurnId::NONE));
        let work = self.activity.start_work(room.id, &person.identity, None);
        let mut ingested = Vec::new();
        for (item, said) in batch.iter().filter_map(|item| Some((item, item.input.said()?))) {
            let Some(next) =
                work.stop.run_until_cancelled(self.ingester.ingest(said, item.received, room, person, true)).await
            else {
                return Ok(None);
            };
            ingested.push(next?);
        }
        let mut apologies: Vec<_> = ingested.iter().flat_map(|ingested| &ingested.apologies).collect();
        apologies.dedup();
        for apology in apologies {
            self.installation.store.write(|db| posts::tell(db, room, apology.text(person.language())))?;
        }
        Ok(Some(ingested))
    }

    /// The turn keeps its labels. If the audience has widened, the courier takes its answer to the speaker.
    async fn resume(&self, room: RoomId, id: TurnId, checkpoint: Checkpoint) -> Result<()> {
        let restart = self.suspects.restart(&self.installation, room, id, &checkpoint).await?;
        if let Restart::GivenUp = restart {
            return Ok(());
        }
        let (room, turn, speaker) = self.installation.store.read(|db| {
            let turn = store::turns::get(db, id)?;
            Ok((store::rooms::get(db, room)?, turn.clone(), store::people::get(db, &turn.identity)?))
        })?;
        let (room, _) = self.confirmed(room, speaker).await?;
        let mut room = rooms::check_audience(&self.installation, room, &turn.identity).await?;
        // After a failed check its circle says nothing of how private its request is, and the answer may repeat that.
        if turn.labels.circle() == Circle::Others {
            let requests = self.installation.store.read(|db| store::records::existing(db, &checkpoint.requests))?;
            room.audience = requests.iter().map(|request| request.privacy).fold(room.audience, Circle::more_trusted);
        }
        let context = self.installation.store.read(|db| {
            let speaker = store::people::get(db, &turn.identity)?;
            let mut context = TurnContext::new(&self.installation, db, room, speaker, turn.labels, None)?;
            if context.room.is_group() {
                // After a failed check its answer will go to a speaker who may have left, so it sees no more than it has.
                let is_unchecked = context.room.reason == AudienceReason::Failed;
                let circle = if is_unchecked { Circle::Others } else { context.labels.circle() };
                context.viewer =
                    rooms::resumed_viewer(db, &context.room, &checkpoint.members, circle, &context.policy)?;
            }
            Ok(context)
        })?;
        self.run(id, context, checkpoint, turn.tick, None).await
    }

    async fn run(
        &self,
        id: TurnId,
        context: TurnContext,
        checkpoint: Checkpoint,
        tick: Tick,
        waiter: Waiter,
    ) -> Result<()> {
        let work = self.activity.start_work(context.room.id, &context.person.identity, Some(id));
        let watcher = if checkpoint.purpose.task().is_some() || checkpoint.purpose.is_draft() {
            Watcher::default()
        } else {
            self.watcher(&context, &checkpoint, id, waiter.clone())
        };
        let hang_up = async {
            if let Some(waiter) = &waiter {
                waiter.closed().await;
                work.stop.cancel();
            }
            std::future::pending().await
        };
        let turn = ActiveTurn::new(&self.services, id, context, checkpoint, watcher).await?;
        tokio::select! {
            outcome = Box::pin(turn.drive(tick, &work.stop)) => outcome.map(drop),
            never = hang_up => never,
        }
    }

    fn watcher(&self, context: &TurnContext, checkpoint: &Checkpoint, turn: TurnId, waiter: Waiter) -> Watcher {
        // A turn ends when its speaker is demoted. Other readers are checked only for a post, and a stream would come first.
        let has_other_readers = context.room.address.person().is_none_or(|reader| !context.person.is(&reader));
        let mut circles =
            [context.labels.circle(), context.room.assumed_audience()].into_iter().chain(checkpoint.said_to);
        let must_be_checked = circles.any(|circle| circle != Circle::Others)
            || context.viewer.has_other_groups()
            || context.labels.recalled_for().is_some();
        let (room, screens) = (context.room.id, self.activity.screens.clone());
        match (&context.room.address, waiter, self.installation.channels.connector(&context.room.address)) {
            (_, Some(waiter), _) => Watcher::new(move |progress| drop(waiter.send(progress))),
            (Address::Portal(_), ..) if has_other_readers && must_be_checked => Watcher::default(),
            (Address::Portal(_), ..) => {
                Watcher::new(move |progress| drop(screens.send(Screen::Progress(room, progress))))
            }
            (address, _, Some(channel)) if has_other_readers && must_be_checked => channel.watch(address, turn).muted(),
            (address, _, Some(channel)) => channel.watch(address, turn),
            _ => Watcher::default(),
        }
    }
}

/// Moves inputs to their sender's direct chat, because they were said to more trusted readers than the room has now.
fn take_aside(db: &Db, batch: &[QueuedInput], room: &Room, person: &Person) -> Result<()> {
    let private = store::rooms::direct(db, &person.identity)?;
    posts::tell(db, &private, Phrase::SentPrivately.with(person.language(), &[&room.label()]))?;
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
            Input::Command(_) | Input::Conversation { .. } | Input::Call(_) | Input::Draft(_) => {}
        }
        store::inbox::dequeue(db, item.id)?;
        store::inbox::enqueue(db, private.id, &person.identity, &input)?;
    }
    Ok(())
}
