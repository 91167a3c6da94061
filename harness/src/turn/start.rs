//! From a batch of inputs to a stored turn: its labels, its depth, and the records that it is shown.

use super::memories::{self, Surroundings};
use super::services::TurnServices;
use super::{planning, published, recalling};
use crate::config::LearnerMode;
use crate::context::{CleanStart, TurnContext};
use crate::ingest::Ingested;
use crate::recall::Learner;
use crate::store::inbox::QueuedInput;
use crate::store::{self, Db};
use crate::{cues, rooms};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::authorship::Authorship;
use circlet_core::checkpoint::{Checkpoint, TurnPurpose};
use circlet_core::ids::TurnId;
use circlet_core::input::Input;
use circlet_core::message::Message;
use circlet_core::phrases::Phrase;
use circlet_core::policy::{Depth, Tick};
use circlet_core::rule::Mode;
use circlet_core::time::MINUTE;
use serde_json::json;

pub(crate) struct Opening<'a> {
    pub batch: &'a [QueuedInput],
    /// The batch's words, with their attachments taken in.
    pub ingested: Vec<Ingested>,
    pub tick: Tick,
}

#[derive(Default)]
struct Choice {
    depth: Depth,
    by_cues: Depth,
    guess: Option<f32>,
}

/// Stores the turn and takes its inputs off the queue, in one commit.
pub(crate) async fn open(
    services: &TurnServices,
    context: &mut TurnContext,
    opening: Opening<'_>,
) -> Result<(TurnId, Checkpoint)> {
    let Opening { batch, ingested, tick } = opening;
    let (mut checkpoint, mut steps) = (Checkpoint::default(), Vec::new());
    let mut asked = ingested.iter().map(|ingested| ingested.own_words.as_str()).collect::<Vec<_>>().join("\n");
    match &batch[0].input {
        Input::Task { task, due } => {
            context.labels.absorb(task.authorship(), &Phrase::CauseTaskOrigin.to_store(&[]));
            context.labels.note_recall(
                task.inherited.recalled_for.as_deref().filter(|_| context.room.is_group()).unwrap_or_default(),
            );
            checkpoint.restraints = task.inherited.restraints;
            checkpoint.said_to = context.room.is_group().then_some(task.privacy);
            let asked_in = |db: &Db| task.origin.map(|turn| store::records::requests_of(db, turn)).transpose();
            checkpoint.purpose = TurnPurpose::Task {
                asked_in: services.installation.store.read(asked_in)?.unwrap_or_default(),
                id: task.id,
                prompt: task.text.clone(),
                origin: task.origin,
                is_late: batch[0].received.since(*due) > MINUTE,
            };
            asked = task.text.clone();
        }
        Input::Call(call) => {
            checkpoint.purpose = TurnPurpose::Call;
            steps.push(Message::Assistant { text: String::new(), calls: vec![call.clone()], opaque: None });
        }
        Input::Draft(draft) => {
            // The message is this turn's request, so the turn has its sender's influence and none of anybody's own words.
            let message = services.installation.store.read(|db| store::records::existing(db, &[draft.record]))?;
            for message in message {
                context.labels.absorb(message.authorship(), &Phrase::CauseRecord.to_store(&[&message.id]));
                checkpoint.requests.push(message.id);
                asked = message.text;
            }
            checkpoint.purpose = TurnPurpose::Draft { asked: draft.clone(), is_written: false };
        }
        Input::Conversation { earlier, .. } => checkpoint.supplied = earlier.clone(),
        Input::Request(_) | Input::Chatter(_) | Input::Command(_) => {}
    }
    let mut speaks_for_itself = true;
    if matches!(context.room.address, Address::Agent(_)) {
        context.labels.absorb(context.room.floor_authorship(), &Phrase::CauseAgentHour.to_store(&[]));
        services.installation.store.read(|db| context.refresh_labels(db))?;
        // An agent that has read an outsider's words may be repeating them.
        speaks_for_itself = context.labels.exposed_by().is_none();
    }
    for ingested in &ingested {
        for (source, what) in &ingested.sources {
            context.labels.absorb(source.clone(), what);
        }
        checkpoint.pictures.extend(ingested.pictures.iter().cloned());
        if speaks_for_itself {
            checkpoint.allowances.add_own_words(&ingested.own_words);
            checkpoint.allowances.learn_links(&ingested.verbatim, |_| false);
        }
        checkpoint.reply_to = ingested.message.clone().filter(|_| context.room.is_group());
    }
    match &context.session {
        // Yolo is for the session at hand; work left for later asks as usual.
        Some(session) => checkpoint.restraints.mode = Some(session.mode).filter(|mode| *mode != Mode::Yolo),
        None => {
            checkpoint.restraints.is_question |= ingested.iter().any(|ingested| cues::is_question(&ingested.own_words))
        }
    }
    checkpoint.is_planning = batch.iter().any(|item| item.input.said().is_some_and(|said| said.wants_plan))
        || checkpoint.restraints.mode == Some(Mode::Plan) && context.session.is_some();
    if checkpoint.is_planning {
        // "How would you mend it?" is answered by the steps, and none runs unconfirmed.
        checkpoint.restraints.is_question = false;
        checkpoint.remarks.push(planning::HOW_TO_PLAN.into());
    }

    let (mut choice, mut recalled, mut history_start) = (Choice::default(), 0, None);
    if !matches!(checkpoint.purpose, TurnPurpose::Call) {
        // An agent keeps its own history, so nothing can be hidden from it.
        if !matches!(context.room.address, Address::Agent(_)) && !checkpoint.purpose.is_draft() {
            context.clean_start = Some(CleanStart {
                labels: context.labels.clone(),
                allowances: checkpoint.allowances.clone(),
                results: Authorship::trusted(),
            });
        }
        let has_own_history = matches!(batch[0].input, Input::Conversation { .. });
        let mut has_facts = false;
        history_start = services.installation.store.read(|db| {
            choice = choose_depth(services, db, context, tick, &ingested, &asked)?;
            if checkpoint.purpose.is_draft() {
                choice.depth =
                    choice.depth.max(Depth::RECALL).min(context.policy.row(context.labels.circle()).max_depth);
            }
            has_facts = services.installation.config.memory.enabled
                && store::records::has_published(db, context.labels.circle())?;
            let wanted = Surroundings { depth: choice.depth, asked: &asked, has_own_history };
            memories::surround(services, db, context, &mut checkpoint, wanted)
        })?;
        if choice.depth > Depth::BARE {
            published::add(services, context, &mut checkpoint, &asked, has_facts).await;
        }
        (choice.depth, recalled) = recalling::recall(services, context, &mut checkpoint, choice.depth, &asked).await;
        let could_recall = context.policy.row(context.labels.circle()).max_depth >= Depth::RECALL;
        checkpoint.teaches_depth = !ingested.is_empty() && choice.depth < Depth::RECALL && could_recall;
    }
    services.installation.store.write(|db| {
        context.refresh_labels(db)?;
        let (room, identity) = (&context.room, &context.person.identity);
        for waiting in batch.iter() {
            store::inbox::dequeue(db, waiting.id)?;
        }
        if let Some(start) = history_start {
            store::rooms::set_history_start(db, room.id, start)?;
        }
        let id = store::turns::add(db, room.id, identity, tick, choice.depth, recalled, &context.labels)?;
        for ingested in ingested {
            checkpoint.requests.extend(ingested.record(db, room, &context.person, Some(id))?);
        }
        if room.is_group() {
            checkpoint.members = rooms::known_readers(db, room)?;
        }
        for step in &steps {
            store::turns::add_step(db, id, step)?;
        }
        store::usage::count_turn(db, services.installation.today(), context.labels.circle())?;
        checkpoint.depth_log = json!({
            "turn": id,
            "depth": choice.depth,
            "by_cues": choice.by_cues,
            "guess": choice.guess,
            "recalled": recalled,
        });
        store::turns::save(db, id, &context.labels, &checkpoint)?;
        Ok((id, checkpoint))
    })
}

fn choose_depth(
    services: &TurnServices,
    db: &Db,
    context: &TurnContext,
    tick: Tick,
    ingested: &[Ingested],
    asked: &str,
) -> Result<Choice> {
    let usual = context.policy.tick(tick).depth;
    let of_message = |ingested: &Ingested| match cues::depth(&ingested.own_words, usual) {
        depth if ingested.answers_old_message => depth.max(Depth::RECALL),
        // A bare forward or file has no words of its own, yet is no monosyllable.
        depth if ingested.text != ingested.own_words || ingested.quotation.is_some() => depth.max(usual),
        depth => depth,
    };
    let by_cues = ingested.iter().map(of_message).max().unwrap_or_else(|| cues::depth(asked, usual).max(usual));
    let mode = services.installation.config.memory.learner;
    let guess = if mode == LearnerMode::Off || ingested.is_empty() {
        None
    } else {
        Learner::champion(db)?.map(|learner| learner.guess(asked))
    };
    let is_raised = mode == LearnerMode::On && guess.is_some_and(Learner::is_confident);
    let wanted = if is_raised { by_cues.max(Depth::RECALL) } else { by_cues };
    Ok(Choice { depth: wanted.min(context.policy.row(context.labels.circle()).max_depth), by_cues, guess })
}
