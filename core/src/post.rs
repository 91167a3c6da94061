//! What is sent to a room. Its serde shape is part of the store's format.

use crate::chat_id::MessageId;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::{ListId, RecordId, RelayId, RequestId, TurnId};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Markdown(String),
    /// Shown exactly as it is.
    Plain(String),
    /// `copy` is circlet's own, and is removed once it is sent.
    File {
        copy: PathBuf,
        name: String,
    },
    Card {
        text: String,
        buttons: Vec<Button>,
        approval: Option<RequestId>,
    },
    /// Replaces a card's text and takes its buttons away.
    Closing {
        text: String,
        approval: RequestId,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Button {
    pub label: String,
    /// A [`crate::request::Press`], spelled.
    pub press: String,
}

/// Whom something was made for, so that it is not sent to a group that has widened since.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MadeFor {
    pub circle: Circle,
    pub speaker: Identity,
    /// The members at the time, when it draws on other rooms that they all belong to.
    pub members: Option<Vec<Identity>>,
}

/// Who may read a post. The courier checks it against the room just before sending.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Option<MadeFor>", into = "Option<MadeFor>")]
pub enum Readers {
    /// Whoever reads the room by then. Only for code's own words, when they tell nothing private.
    AnyoneInRoom,
    Only(MadeFor),
}

/// Every post names its readers:
///
/// ```
/// # use circlet_core::post::{Content, Post, Readers};
/// let content = Content::Plain("Hello.".into());
/// let readers = Readers::AnyoneInRoom;
/// let post = Post { content, readers, record: None, ends: None, reply_to: None, relay: None, list: None };
/// ```
///
/// One that does not is no post:
///
/// ```compile_fail,E0063
/// # use circlet_core::post::{Content, Post};
/// let content = Content::Plain("Hello.".into());
/// let post = Post { content, record: None, ends: None, reply_to: None, relay: None, list: None };
/// ```
///
/// ```compile_fail,E0277
/// # use circlet_core::post::{Content, Post};
/// let post: Post = Content::Plain("Hello.".into()).into();
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Post {
    #[serde(rename = "parcel")]
    pub content: Content,
    pub record: Option<RecordId>,
    /// The turn that this is the last word of.
    pub ends: Option<TurnId>,
    pub reply_to: Option<MessageId>,
    #[serde(rename = "made_for")]
    pub readers: Readers,
    /// Whose sender is told how it has fared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay: Option<RelayId>,
    /// With this, its content and its readers are worked out as it is sent, from the list as it is then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list: Option<(ListId, ListMessage)>,
}

/// What becomes of the one message that shows a list in a room.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ListMessage {
    Send,
    Update,
    /// It loses its entries and buttons, since a newer one follows or the list is gone.
    Retire,
}

impl MadeFor {
    /// Whether there is anyone who may not read it.
    pub fn is_restricted(&self) -> bool {
        self.circle != Circle::Others || self.members.is_some()
    }
}

impl Post {
    pub fn new(content: Content, readers: Readers) -> Self {
        Self { content, readers, record: None, ends: None, reply_to: None, relay: None, list: None }
    }
}

impl Readers {
    /// Those of `circle` and the more trusted ones. If the room has widened beyond them, the post goes to `speaker`.
    pub fn up_to(circle: Circle, speaker: &Identity) -> Self {
        Self::Only(MadeFor { circle, speaker: speaker.clone(), members: None })
    }
}

impl From<Option<MadeFor>> for Readers {
    fn from(stored: Option<MadeFor>) -> Self {
        stored.map_or(Self::AnyoneInRoom, Self::Only)
    }
}

impl From<Readers> for Option<MadeFor> {
    fn from(readers: Readers) -> Self {
        match readers {
            Readers::AnyoneInRoom => None,
            Readers::Only(made_for) => Some(made_for),
        }
    }
}
