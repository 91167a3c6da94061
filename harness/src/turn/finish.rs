//! What is kept of a turn that has ended, and what its room is told.

use super::active::{ActiveTurn, End};
use super::{compaction, pieces};
use crate::audit::{self, AuditEvent};
use crate::cues::Cue;
use crate::progress::Ending;
use crate::store::{self, Db};
use crate::{later, posts, receipts};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::checkpoint::TurnPurpose;
use circlet_core::message::{Message, Opaque};
use circlet_core::phrases::Phrase;
use circlet_core::post::{Content, Post, Readers};
use circlet_core::record::{Exchange, NewRecord, Role};
use circlet_core::turn_log::TurnState;
use circlet_core::{mask, text};
use serde_json::json;

/// What later turns are shown of each call and result, and of them all.
const KEPT_BYTES: usize = 2000;
const KEPT_TOKENS: usize = 4000;

impl ActiveTurn {
    pub(super) fn finish(&self, db: &Db, end: &End) -> Result<()> {
        let (context, checkpoint) = (&self.context, &self.checkpoint);
        let is_answered = end.ending == Ending::Answered;
        let searched =
            self.prompt.conversation().steps.iter().flat_map(Message::calls).any(|call| call.tool == "memory_search");
        let fell_short = searched || is_answered && Cue::Forgot.is_in(&end.text);
        let state = match end.ending {
            Ending::Answered | Ending::CallFailed => TurnState::Done,
            Ending::Stopped => TurnState::Cancelled,
            Ending::Failed | Ending::Overflowed | Ending::OverBudget(_) | Ending::Parked(_) => TurnState::Failed,
        };
        store::turns::finish(db, self.id, state, (checkpoint.teaches_depth && is_answered).then_some(fell_short))?;
        if state == TurnState::Failed {
            let why = mask::secrets(end.fault.as_ref().unwrap_or(&end.text));
            store::turns::set_failure(db, self.id, &text::excerpt(&why, 500))?;
        }
        store::rooms::touch(db, context.room.id)?;
        let mut depth_log = checkpoint.depth_log.clone();
        depth_log["fell_short"] = fell_short.into();
        audit::record(db, AuditEvent::DepthChosen, &context.person.identity, depth_log)?;

        if checkpoint.has_run_calls {
            for tool in store::turns::interrupted_calls(db, self.id)? {
                let details = json!({"turn": self.id, "tool": tool, "outcome": "interrupted"});
                audit::record(db, AuditEvent::CallExecuted, &context.person.identity, details)?;
            }
        }
        if let Some(links) = checkpoint.allowances.learnt_links() {
            store::turns::set_links(db, self.id, &links)?;
        }
        let mut sources = checkpoint.requests.clone();
        let (role, text) = match &checkpoint.purpose {
            // Kept for a day, for a caller that follows up.
            TurnPurpose::Call => {
                return store::turns::set_steps(
                    db,
                    self.id,
                    self.prompt.conversation().steps.last().filter(|step| step.is_result()).cloned().as_slice(),
                );
            }
            TurnPurpose::Draft { .. } => return self.end_draft(db, end),
            TurnPurpose::Chat => (Role::Reply, end.text.clone()),
            TurnPurpose::Task { id, is_late, origin, asked_in, .. } => {
                sources.extend(asked_in);
                // A run that began under an earlier store format has no such list.
                if let Some(turn) = origin.filter(|_| asked_in.is_empty()) {
                    sources.extend(store::records::requests_of(db, turn)?);
                }
                later::note_task_outcome(db, *id, state == TurnState::Failed)?;
                if is_answered
                    && matches!(end.text.trim_matches(|letter: char| !letter.is_alphanumeric()), "" | pieces::NOTHING)
                {
                    return Ok(());
                }
                let heading = match state {
                    TurnState::Failed => Phrase::TaskFailed.with(context.person.language(), &[id]) + " ",
                    _ if *is_late => Phrase::Late.text(context.person.language()) + "\n\n",
                    _ => String::new(),
                };
                (Role::TaskResult, heading + &end.text)
            }
        };
        let exchange = if self.has_lost_a_note(db)? { None } else { self.exchange(end.opaque.clone()) };
        self.deliver(db, end, NewRecord { sources, exchange, ..context.draft(role, text, self.id, db.now) })?;
        let is_chat = matches!(context.room.address, Address::Chat(_) | Address::Portal(_));
        if is_chat && role == Role::Reply && checkpoint.has_run_calls {
            receipts::send(&self.installation, db, context, self.id)?;
        }
        Ok(())
    }

    /// Nothing of a draft is kept. If it was sent, the person hears when it arrives.
    fn end_draft(&self, db: &Db, end: &End) -> Result<()> {
        let told = match end.ending {
            Ending::Answered => return Ok(()),
            _ if end.is_on_request => return Ok(()),
            Ending::CallFailed => Phrase::DraftNotSent.text(self.context.person.language()),
            _ => end.text.clone(),
        };
        posts::send(db, &self.context.room, self.context.post(Content::Plain(told)))
    }

    pub(super) fn deliver(&self, db: &Db, end: &End, draft: NewRecord) -> Result<()> {
        let (context, text) = (&self.context, draft.text.clone());
        let is_answered = end.ending == Ending::Answered;
        // A failure may quote the provider or a plugin. Code's other words are fit for anyone.
        let may_quote = matches!(end.ending, Ending::Failed | Ending::Overflowed);
        let readers = if may_quote { context.readers() } else { Readers::AnyoneInRoom };
        let mut post = Post {
            ends: Some(self.id),
            reply_to: self.checkpoint.reply_to.clone(),
            ..Post::new(Content::Plain(text.clone()), readers)
        };
        // What a turn did before it was cut short stays in the history too, so that "go on" works. But if it drew on
        // other groups, none of that has been said here, and a newcomer must not get it.
        let may_go_on =
            draft.exchange.is_some() && draft.role == Role::Reply && context.labels.recalled_for().is_none();
        if is_answered || may_go_on {
            post.readers = context.readers();
            if is_answered {
                post.content = Content::Markdown(text);
            }
            if store::records::existing(db, &draft.sources)?.len() == draft.sources.len() {
                post.record = Some(store::records::add(db, draft)?);
            } else {
                // What it answers was forgotten meanwhile.
                store::turns::blank_calls(db, self.id, false)?;
            }
        }
        // /stop has had its own answer. An empty post still ends what was streaming.
        if end.is_on_request && context.room.address.channel().is_some() {
            post.content = Content::Plain(String::new());
        }
        posts::send(db, &context.room, post)
    }

    /// Whether a note that this turn saved has been forgotten before its end. Its calls would bring the note back.
    pub(super) fn has_lost_a_note(&self, db: &Db) -> Result<bool> {
        let is_saving =
            |step: &&Message| matches!(step, Message::Tool { tool, failed: false, .. } if tool == "memory_save");
        let saved = self.prompt.conversation().steps.iter().filter(is_saving).count() as i64;
        Ok(saved > 0 && store::notes::count_saved_by(db, self.id)? < saved)
    }

    /// The turn's answered calls, shortened, without what they recalled.
    fn exchange(&self, last_reasoning: Option<Opaque>) -> Option<Exchange> {
        let steps = self.prompt.conversation().steps.chunk_by(|_, next| next.is_result());
        let mut kept: Vec<Vec<Message>> =
            steps.filter(|step| step.len() > 1 && step.len() == step[0].calls().len() + 1).map(Vec::from).collect();
        for message in kept.iter_mut().flatten() {
            if matches!(message, Message::Tool { call, .. } if self.checkpoint.recall_calls.contains(call)) {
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
