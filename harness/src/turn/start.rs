//! From a batch of inputs to a stored turn: its labels, its depth, and the records that it is shown.

use super::{Frame, Purpose, Scene};
use crate::config::LearnerMode;
use crate::engine::Heard;
use crate::input::Input;
use crate::model::Message;
use crate::policy::{Depth, Tick};
use crate::recall::{Learner, Search};
use crate::store::{Db, Record, Role, TurnId, Waiting};
use crate::time::MINUTE;
use crate::{Address, Circle, Engine, cues};
use anyhow::Result;
use serde_json::json;
use std::sync::Arc;

const MAX_NOTES: u32 = 50;
const MAX_NOTE_BYTES: usize = 4000;

pub(crate) struct Opening<'a> {
    pub batch: &'a [Waiting],
    /// The batch's words, with their attachments taken in.
    pub heard: Vec<Heard>,
    pub tick: Tick,
}

#[derive(Default)]
struct Choice {
    depth: Depth,
    by_cues: Depth,
    guess: Option<f32>,
}

/// Stores the turn and takes its inputs off the queue, in one commit.
pub(crate) async fn open(engine: &Arc<Engine>, scene: &mut Scene, opening: Opening<'_>) -> Result<(TurnId, Frame)> {
    let Opening { batch, heard, tick } = opening;
    let (mut frame, mut steps) = (Frame::default(), Vec::new());
    let mut asked = heard.iter().map(|heard| heard.own_words.as_str()).collect::<Vec<_>>().join("\n");
    match &batch[0].input {
        Input::Task { task, due } => {
            scene.labels.absorb(task.influence, "the turn that made this task");
            frame.purpose = Purpose::Task {
                id: task.id,
                prompt: task.text.clone(),
                origin: task.origin,
                is_late: batch[0].received.since(*due) > MINUTE,
            };
            asked = task.text.clone();
        }
        Input::Call(call) => {
            frame.purpose = Purpose::Call;
            steps.push(Message::Assistant { text: String::new(), calls: vec![call.clone()], opaque: None });
        }
        Input::Conversation { earlier, .. } => frame.supplied = earlier.clone(),
        Input::Request(_) | Input::Chatter(_) | Input::Command(_) => {}
    }
    if matches!(scene.room.address, Address::Agent(_)) {
        scene.labels.absorb(scene.room.floor, "what this agent was shown within the last hour");
    }
    for heard in &heard {
        if let Some((circle, what)) = &heard.source {
            scene.labels.absorb(*circle, what);
        }
        frame.pictures.extend(heard.pictures.iter().cloned());
        frame.learn_urls(&heard.verbatim);
        frame.reply_to = heard.message.filter(|_| scene.room.is_group());
    }
    frame.is_question = scene.session.is_none() && heard.iter().any(|heard| cues::is_question(&heard.own_words));

    let (mut choice, mut recalled) = (Choice::default(), 0);
    if !matches!(frame.purpose, Purpose::Call) {
        let has_own_history = matches!(batch[0].input, Input::Conversation { .. });
        engine.store.read(|db| {
            choice = choose_depth(engine, db, scene, tick, &heard, &asked)?;
            surround(engine, db, scene, &mut frame, choice.depth, has_own_history)
        })?;
        let could_recall = scene.policy.row(scene.labels.circle()).max_depth >= Depth::RECALL;
        frame.teaches_depth = !heard.is_empty() && choice.depth < Depth::RECALL && could_recall;
        recalled = recall(engine, scene, &mut frame, choice.depth, &asked).await;
    }
    engine.store.write(|db| {
        let (room, identity) = (&scene.room, &scene.person.identity);
        for waiting in batch.iter() {
            db.dequeue(waiting.id)?;
        }
        let id = db.add_turn(room.id, identity, tick, choice.depth, recalled, &scene.labels)?;
        for heard in heard {
            frame.requests.extend(heard.record(db, room, &scene.person, Some(id))?);
        }
        if room.is_group() {
            frame.members = db.members(room.place)?;
        }
        for step in &steps {
            db.add_step(id, step)?;
        }
        db.count_turn(engine.today(), scene.labels.circle())?;
        frame.depth_log = json!({
            "turn": id,
            "depth": choice.depth,
            "by_cues": choice.by_cues,
            "guess": choice.guess,
            "recalled": recalled,
        });
        db.save_turn(id, &scene.labels, &frame)?;
        Ok((id, frame))
    })
}

fn choose_depth(engine: &Engine, db: &Db, scene: &Scene, tick: Tick, heard: &[Heard], asked: &str) -> Result<Choice> {
    let usual = scene.policy.tick(tick).depth;
    let of_message = |heard: &Heard| match cues::depth(&heard.own_words, usual) {
        depth if heard.answers_old_message => depth.max(Depth::RECALL),
        // A bare forward or file has no words of its own, yet is no monosyllable.
        depth if heard.text != heard.own_words || heard.quotation.is_some() => depth.max(usual),
        depth => depth,
    };
    let by_cues = heard.iter().map(of_message).max().unwrap_or_else(|| cues::depth(asked, usual).max(usual));
    let mode = engine.config.memory.learner;
    let guess = if mode == LearnerMode::Off || heard.is_empty() {
        None
    } else {
        Learner::champion(db)?.map(|learner| learner.guess(asked))
    };
    let is_raised = mode == LearnerMode::On && guess.is_some_and(Learner::is_confident);
    let wanted = if is_raised { by_cues.max(Depth::RECALL) } else { by_cues };
    Ok(Choice { depth: wanted.min(scene.policy.row(scene.labels.circle()).max_depth), by_cues, guess })
}

/// Adds the room's history and notes.
pub(super) fn surround(
    engine: &Engine,
    db: &Db,
    scene: &mut Scene,
    frame: &mut Frame,
    depth: Depth,
    has_own_history: bool,
) -> Result<()> {
    let limit = scene.policy.depth(depth).history;
    let mut history = if has_own_history { Vec::new() } else { db.history(&scene.room, &scene.viewer, limit)? };
    history.retain(|record| depth > Depth::BARE || record.role != Role::Summary);
    for record in &history {
        scene.labels.absorb(record.influence, "an earlier message in this chat (/clean drops it)");
        // The rest of a record may be a quotation of the model, or its reading of a picture.
        if record.role == Role::Message && !record.text.starts_with('[') {
            frame.learn_urls(&record.text);
        }
    }
    let is_full = history.len() >= limit as usize;
    let oldest =
        history.first().filter(|first| is_full || first.covers.is_some()).map(|first| first.covers.unwrap_or(first.id));
    if !has_own_history && db.has_cleaned(&scene.room, scene.labels.circle(), oldest.unwrap_or_default())? {
        frame
            .remarks
            .push("Less trusted exchanges were dropped from this conversation; memory_search still finds them.".into());
    }
    let has_notes = depth > Depth::BARE && engine.config.memory.enabled;
    let mut notes = if has_notes { db.notes(&scene.room, &scene.viewer, MAX_NOTES)? } else { Vec::new() };
    notes.retain(|note| frame.purpose.task().is_none() || note.influence.is_at_least(scene.labels.influence()));
    while notes.iter().map(|note| note.text.len()).sum::<usize>() > MAX_NOTE_BYTES {
        notes.remove(0);
    }
    for note in notes.iter() {
        scene.labels.absorb(note.influence, &format!("saved note {} (/clean sets it aside)", note.id));
    }
    frame.notes = notes.iter().map(|note| note.id).collect();
    frame.history = history.iter().map(|record| record.id).collect();
    frame.history_at_hand = Some(history);
    Ok(())
}

/// Returns how many records were recalled. A turn can do without them, so a failed search is only logged.
async fn recall(engine: &Arc<Engine>, scene: &mut Scene, frame: &mut Frame, depth: Depth, asked: &str) -> usize {
    let limit = scene.policy.depth(depth).recall as usize;
    if limit == 0 || !engine.config.memory.enabled {
        return 0;
    }
    let is_task = frame.purpose.task().is_some();
    let least = if is_task { scene.labels.influence().more_trusted(Circle::Insiders) } else { Circle::Insiders };
    let without = [&frame.history[..], &frame.notes].concat();
    let search = Search {
        least_influence: least,
        with_digests: depth == Depth::DEEP,
        without,
        ..Search::new(asked, scene.viewer.clone(), limit, scene.zone)
    };
    let found =
        engine.search(search).await.inspect_err(|error| tracing::warn!("recall failed: {error:#}")).unwrap_or_default();
    let reply_to = |record: &Record| {
        let turn = record.turn.filter(|_| record.role == Role::Message)?;
        let reply = engine.store.read(|db| db.last_word_of(turn)).ok()??;
        (reply.role == Role::Reply && scene.viewer.sees(reply.provenance()) && reply.influence.is_at_least(least))
            .then_some(reply)
    };
    let replies: Vec<_> = found.iter().filter_map(reply_to).collect();
    for record in found.iter().chain(&replies) {
        scene.labels.absorb(record.influence, &format!("recalled record {}", record.id));
        frame.recalled.push(record.id);
    }
    frame.recalled.sort();
    frame.recalled.dedup();
    if scene.policy.row(scene.labels.circle()).has_tool("memory_search") {
        frame.remarks.push("Less trusted records are not recalled on their own; memory_search would find more.".into());
    }
    found.len()
}
