//! What is kept of a turn that has ended, and what its room is told.

use super::{End, Ending, Purpose, Run, compaction, prompt};
use crate::Address;
use crate::audit::Event;
use crate::cues::Cue;
use crate::model::{Message, Opaque};
use crate::phrases::Phrase;
use crate::store::{Db, Draft, Exchange, Parcel, Post, Role, TurnState};
use anyhow::Result;
use serde_json::json;

/// What later turns are shown of each call and result, and of them all.
const KEPT_BYTES: usize = 2000;
const KEPT_TOKENS: usize = 4000;

impl Run {
    pub(super) fn finish(&self, db: &Db, end: &End) -> Result<()> {
        let (scene, frame) = (&self.scene, &self.frame);
        let is_answered = end.ending == Ending::Answered;
        let searched = self.conversation.steps.iter().flat_map(Message::calls).any(|call| call.tool == "memory_search");
        let fell_short = searched || is_answered && Cue::Forgot.is_in(&end.text);
        let state = match end.ending {
            Ending::Answered | Ending::CallFailed => TurnState::Done,
            Ending::Stopped => TurnState::Cancelled,
            Ending::Failed | Ending::Overflowed | Ending::OverBudget(_) | Ending::Parked(_) => TurnState::Failed,
        };
        db.finish_turn(self.id, state, (frame.teaches_depth && is_answered).then_some(fell_short))?;
        db.touch(scene.room.id, scene.labels.influence())?;
        let mut depth_log = frame.depth_log.clone();
        depth_log["fell_short"] = fell_short.into();
        db.audit(Event::DepthChosen, &scene.person.identity, depth_log)?;

        if frame.has_run_calls {
            for tool in db.interrupted_calls(self.id)? {
                let details = json!({"turn": self.id, "tool": tool, "outcome": "interrupted"});
                db.audit(Event::CallExecuted, &scene.person.identity, details)?;
            }
        }
        let mut sources = frame.requests.clone();
        let (role, text) = match &frame.purpose {
            // Kept for a day, for a caller that follows up.
            Purpose::Call => {
                return db.set_steps(
                    self.id,
                    self.conversation.steps.last().filter(|step| step.is_result()).cloned().as_slice(),
                );
            }
            Purpose::Chat => (Role::Reply, end.text.clone()),
            Purpose::Task { id, is_late, origin, .. } => {
                sources.extend(origin.map(|turn| db.requests_of(turn)).transpose()?.unwrap_or_default());
                db.note_task_outcome(*id, state == TurnState::Failed)?;
                if is_answered
                    && matches!(end.text.trim_matches(|letter: char| !letter.is_alphanumeric()), "" | prompt::NOTHING)
                {
                    return Ok(());
                }
                let heading = match state {
                    TurnState::Failed => Phrase::TaskFailed.with(scene.person.language(), &[id]) + " ",
                    _ if *is_late => Phrase::Late.text(scene.person.language()) + "\n\n",
                    _ => String::new(),
                };
                (Role::TaskResult, heading + &end.text)
            }
        };
        self.deliver(db, end, Draft { sources, ..scene.draft(role, text, self.id, db.now) })
    }

    fn deliver(&self, db: &Db, end: &End, draft: Draft) -> Result<()> {
        let (scene, text) = (&self.scene, draft.text.clone());
        let is_answered = end.ending == Ending::Answered;
        let mut post =
            Post { ends: Some(self.id), reply_to: self.frame.reply_to, ..Parcel::Plain(text.clone()).into() };
        // A failure may quote the provider or a plugin.
        if matches!(end.ending, Ending::Failed | Ending::Overflowed) {
            post.made_for = scene.post(post.parcel.clone()).made_for;
        }
        let exchange = self.exchange(end.opaque.clone());
        // What a turn did before it was cut short stays in the history too, so that "go on" works.
        if is_answered || exchange.is_some() && draft.role == Role::Reply {
            let scoped = scene.post(if is_answered { Parcel::Markdown(text) } else { Parcel::Plain(text) });
            post = Post { parcel: scoped.parcel, made_for: scoped.made_for, ..post };
            if db.records(&draft.sources)?.len() == draft.sources.len() {
                post.record = Some(db.add_record(Draft { exchange, ..draft })?);
            } else {
                // What it answers was forgotten meanwhile.
                db.erase_calls(self.id, false)?;
            }
        }
        // /stop has had its own answer. An empty post still ends what was streaming.
        if end.is_on_request && matches!(scene.room.address, Address::Telegram { .. }) {
            post.parcel = Parcel::Plain(String::new());
        }
        db.post(&scene.room, post)
    }

    /// The turn's answered calls, shortened, without what they recalled.
    fn exchange(&self, last_reasoning: Option<Opaque>) -> Option<Exchange> {
        let steps = self.conversation.steps.chunk_by(|_, next| next.is_result());
        let mut kept: Vec<Vec<Message>> =
            steps.filter(|step| step.len() > 1 && step.len() == step[0].calls().len() + 1).map(Vec::from).collect();
        for message in kept.iter_mut().flatten() {
            if matches!(message, Message::Tool { call, .. } if self.frame.recall_calls.contains(call)) {
                *message.text_mut() = "[Not kept. Search again if you need it.]".into();
            }
            compaction::cut(message, KEPT_BYTES);
        }
        while compaction::tokens(kept.iter().flatten()) > KEPT_TOKENS {
            kept.remove(0);
        }
        let last = last_reasoning.map(|opaque| Message::Assistant {
            text: String::new(),
            calls: Vec::new(),
            opaque: Some(opaque),
        });
        Some(Exchange(kept.into_iter().flatten().chain(last).collect())).filter(|exchange| !exchange.0.is_empty())
    }
}
