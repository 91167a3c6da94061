//! The next piece of a post, as any connector sends it.

use super::styled::{Markup, Part, Styled};
use circlet_core::chat_id::MessageId;
use circlet_core::phrases::Phrase;
use circlet_core::post::{Button, Content};
use circlet_core::request::Press;
use circlet_harness::channel::{Delivery, Receipt, Undelivered};

pub enum Piece<'a> {
    Text(TextPiece<'a>),
    File { name: &'a str, bytes: Vec<u8> },
}

pub struct TextPiece<'a> {
    pub part: Part,
    /// It must be shown exactly as it is.
    pub is_literal: bool,
    /// The message that it is an edit of.
    pub replaces: Option<MessageId>,
    pub reply_to: Option<&'a MessageId>,
    pub buttons: &'a [Button],
    pub is_last: bool,
}

impl TextPiece<'_> {
    /// The beginning of an answer that is still being written.
    pub fn preview<M: Markup>(text: &str, earlier: Option<&MessageId>) -> Option<Self> {
        let part = Styled::markdown(text).parts::<M>().into_iter().next()?;
        Some(Self { part, is_literal: false, replaces: earlier.cloned(), reply_to: None, buttons: &[], is_last: false })
    }
}

impl Piece<'_> {
    pub fn is_last(&self) -> bool {
        if let Self::Text(text) = self { text.is_last } else { true }
    }
}

/// `None` when nothing is left to send. `preview` is the message that has shown the answer as it was written.
pub async fn next_piece<'a, M: Markup>(
    delivery: &Delivery<'a>,
    preview: Option<MessageId>,
) -> Result<Option<Piece<'a>>, Undelivered> {
    let post = delivery.post;
    let (styled, buttons) = match &post.content {
        Content::Markdown(text) => (Styled::markdown(text), &[][..]),
        Content::Closing { .. } if delivery.card.is_none() => return Ok(None),
        Content::Plain(text) | Content::Closing { text, .. } => (Styled::plain(text), &[][..]),
        Content::Card { text, buttons, .. } => (Styled::plain(text), &buttons[..]),
        Content::File { copy, name } => {
            let bytes = tokio::fs::read(copy).await.map_err(|error| Undelivered::Never(error.to_string()))?;
            return Ok(Some(Piece::File { name, bytes }));
        }
    };
    let (parts, index) = (styled.parts::<M>(), delivery.parts_done as usize);
    let (is_first, is_last) = (index == 0, index + 1 == parts.len());
    Ok(parts.into_iter().nth(index).map(|part| {
        Piece::Text(TextPiece {
            part,
            is_literal: !matches!(post.content, Content::Markdown(_)),
            replaces: delivery.card.clone().or(preview).filter(|_| is_first),
            reply_to: post.reply_to.as_ref().filter(|_| is_first),
            buttons: if is_last { buttons } else { &[] },
            is_last,
        })
    }))
}

/// What to tell someone who has pressed a button, unless its effect will show by itself.
pub fn word_on_press(press: &Press, receipt: Receipt) -> Option<Phrase> {
    match (receipt, press) {
        (Receipt::Pressed { told: Phrase::OneMoment, .. } | Receipt::Skipped | Receipt::Taken, _) => None,
        (Receipt::Pressed { told, took_effect: true }, Press::Rule(..)) if told != Phrase::SecondOwnerNeeded => None,
        (Receipt::Pressed { told, .. }, _) => Some(told),
    }
}
