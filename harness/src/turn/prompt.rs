//! A turn's prompt. Its fields are private, and every way in takes a labelled piece and the turn's labels, so those
//! labels are the join of all that the model is shown.

use super::compaction::Conversation;
use super::pieces::Pieces;
use circlet_core::labelled::Labelled;
use circlet_core::labels::Labels;
use circlet_core::message::{Message, Picture};

/// Past this many, the oldest pictures give way.
const MAX_PICTURES: usize = 20;

pub(super) struct Prompt {
    system: String,
    conversation: Conversation,
}

impl Prompt {
    pub fn assemble(pieces: Pieces, labels: &mut Labels) -> Self {
        let system = pieces.system.admit(labels);
        let earlier = admit_all(pieces.earlier, labels);
        let request = Message::User {
            text: admit_all(pieces.request, labels).join("\n"),
            pictures: admit_all(pieces.pictures, labels),
        };
        Self {
            system,
            conversation: Conversation { earlier, request: Some(request), steps: admit_all(pieces.steps, labels) },
        }
    }

    pub fn system(&self) -> &str {
        &self.system
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    /// Adds one of the model's messages, or a call's result.
    pub fn push(&mut self, step: Labelled<Message>, labels: &mut Labels) {
        self.conversation.steps.push(step.admit(labels));
    }

    /// They join the request, since some providers take no picture in a call's result. They are not stored.
    pub fn add_pictures(&mut self, more: Labelled<Vec<Picture>>, labels: &mut Labels) {
        if let Some(Message::User { pictures, .. }) = &mut self.conversation.request {
            pictures.extend(more.admit(labels));
            pictures.drain(..pictures.len().saturating_sub(MAX_PICTURES));
        }
    }

    /// Takes the outcome of a compaction.
    pub fn replace(&mut self, conversation: Labelled<Conversation>, labels: &mut Labels) {
        self.conversation = conversation.admit(labels);
    }

    /// For a compaction that a person asked for, where nothing is to be answered.
    pub fn drop_request(&mut self) {
        self.conversation.request = None;
    }
}

fn admit_all<T>(pieces: Vec<Labelled<T>>, labels: &mut Labels) -> Vec<T> {
    pieces.into_iter().map(|piece| piece.admit(labels)).collect()
}
