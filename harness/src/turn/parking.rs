//! Parks a turn until a person has decided, and sends the cards.

use super::active::ActiveTurn;
use crate::store::{self, Db};
use crate::{posts, requests, rooms};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::decider::Decider;
use circlet_core::ids::RequestId;
use circlet_core::phrases::Phrase;
use circlet_core::post::{Content, Post, Readers};
use circlet_core::request::{Request, RequestedCall};
use circlet_core::room::AudienceReason;
use circlet_core::rule::{Refusal, Rule};

impl ActiveTurn {
    /// Why this question cannot be put to anyone now, if it cannot.
    pub(super) async fn obstacle_to_asking(&self, question: &RequestedCall) -> Result<Option<Refusal>> {
        if self.has_decider_left(question).await? {
            return Ok(Some(Rule::NobodyToAsk.into()));
        }
        let pending = self.installation.store.read(|db| store::requests::pending_of(db, &self.context.person))?;
        let is_equal = |first: &&Request| first.room == self.context.room.id && first.question.is_same_call(question);
        if let Some(first) = pending.iter().find(is_equal) {
            return Ok(Some(Refusal::because(Rule::AlreadyWaiting, format!("request {}", first.id))));
        }
        let are_too_many = pending.len() >= self.context.policy.approvals.max_pending as usize;
        Ok(are_too_many.then(|| Rule::TooManyPending.into()))
    }

    /// A card in private shows what the turn has read, so it is only for a speaker who is still in the group.
    async fn has_decider_left(&self, question: &RequestedCall) -> Result<bool> {
        let (room, speaker) = (&self.context.room, &self.context.person);
        if !room.is_group() || question.decider != Decider::Speaker || speaker.is_owner() {
            return Ok(false);
        }
        let room = rooms::check_audience(&self.installation, room.clone(), &speaker.identity).await?;
        let members = self.installation.store.read(|db| store::rooms::members(db, room.place))?;
        Ok(room.reason == AudienceReason::Failed || !members.contains(&speaker.identity))
    }

    /// `note` puts the request's id where the turn will look for it when it goes on.
    pub(super) fn park(
        &self,
        db: &Db,
        question: &RequestedCall,
        note: impl FnOnce(&mut Checkpoint, RequestId),
    ) -> Result<RequestId> {
        let (room, speaker) = (&self.context.room, &self.context.person);
        let expires = db.now + self.context.policy.approvals.expire.0;
        let request = store::requests::add(db, self.id, &speaker.identity, room.id, question, expires)?;
        let mut checkpoint = self.checkpoint.clone();
        note(&mut checkpoint, request.id);
        self.save(db, &[], &checkpoint)?;
        store::turns::park(db, self.id)?;
        // A card in this very room says it all.
        if !requests::send_cards(&self.installation, db, &request)?.contains(&room.id) {
            let phrase = if question.decider == Decider::Owner { Phrase::OwnerAsked } else { Phrase::ConfirmInPrivate };
            let mut told = phrase.text(speaker.language());
            if matches!(room.address, Address::Chat(_) | Address::Portal(_)) && !room.is_group() {
                told += &format!("\n{}", Phrase::HowToWithdraw.with(speaker.language(), &[&request.id]));
            }
            let post = Post::new(Content::Plain(told), Readers::AnyoneInRoom);
            posts::send(db, room, Post { ends: Some(self.id), ..post })?;
        }
        Ok(request.id)
    }
}
