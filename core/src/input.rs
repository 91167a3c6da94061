//! What a channel hands in. Its serde shape is part of the store's format.

use crate::chat_command::{ChatCommand, CommandName};
use crate::chat_id::MessageId;
use crate::checkpoint::AskedDraft;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::message::{Call, Message};
use crate::task::Task;
use crate::time::Moment;
use serde::{Deserialize, Serialize};

/// The most text that one input may hold.
pub const MAX_TEXT_BYTES: usize = 256 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// Words that want an answer.
    Request(Said),
    /// Talk in a group that is only context.
    Chatter(Said),
    Command(ChatCommand),
    /// A program's conversation, whose last message is the request.
    Conversation {
        earlier: Vec<Message>,
        said: Said,
    },
    /// A program's own tool call.
    Call(Call),
    Task {
        task: Task,
        due: Moment,
    },
    /// A message's recipient wants an answer to it drafted.
    Draft(AskedDraft),
}

impl Input {
    /// `/plan REQUEST` is that request, and no command for code to answer.
    #[must_use]
    pub fn with_plan_unwrapped(self) -> Self {
        match self {
            Self::Command(ChatCommand { name: CommandName::Plan, argument, .. }) if !argument.is_empty() => {
                Self::Request(Said { wants_plan: true, ..Said::text(argument) })
            }
            other => other,
        }
    }

    pub fn lane(&self) -> Lane {
        match self {
            Self::Command(command) if !command.name.waits_its_turn() => Lane::Commands,
            _ => Lane::Turns,
        }
    }

    pub fn said(&self) -> Option<&Said> {
        match self {
            Self::Request(said) | Self::Chatter(said) | Self::Conversation { said, .. } => Some(said),
            Self::Command(_) | Self::Call(_) | Self::Task { .. } | Self::Draft(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Said {
    pub text: String,
    /// The channel's id of the message.
    pub message: Option<MessageId>,
    /// The text is somebody else's, passed on from this origin.
    pub forwarded_from: Option<String>,
    pub quote: Option<Quote>,
    /// Text that a program has piped in after it.
    pub piped: Option<String>,
    /// The webhook whose delivery is the piped text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    pub attachments: Vec<Attachment>,
    /// A contact or a named place that it shares, whose words are not the sender's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub card: Option<String>,
    /// It is the new wording of the earlier message with this id.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_edit: bool,
    /// It came with `/plan`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wants_plan: bool,
    /// It looks like a part of an album or of a long paste.
    pub may_continue: bool,
    /// Its sender is waiting on the line, so it is a whole batch.
    pub is_awaited: bool,
    /// Its group's last confirmed audience, when it may have to wait while that changes.
    pub said_to: Option<Circle>,
    /// When it was written, if it had to wait for circlet to come back.
    pub written: Option<Moment>,
}

impl Said {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn of_webhook(name: &str, prompt: &str, body: String) -> Self {
        Self { webhook: Some(name.into()), piped: Some(body), ..Self::text(prompt) }
    }

    /// Of all its texts. Files are counted as they are saved.
    pub fn bytes(&self) -> usize {
        let others = [self.piped.as_ref(), self.card.as_ref(), self.quote.as_ref().map(|quote| &quote.text)];
        self.text.len() + others.into_iter().flatten().map(String::len).sum::<usize>()
    }

    pub fn has_files(&self) -> bool {
        !self.attachments.is_empty() || self.quote.as_ref().is_some_and(|quote| quote.attachment.is_some())
    }
}

/// The message that one replies to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
    pub author: String,
    /// Its id, when it is in this same chat.
    pub message: Option<MessageId>,
    /// Who wrote it, when it is a person's own message in this same chat.
    pub speaker: Option<Identity>,
    /// It is the bot's and over 48 hours old.
    pub is_old_answer: bool,
    /// Circlet has fetched it with its own access, and it may be hidden from the person who replies.
    #[serde(default)]
    pub may_be_hidden: bool,
    /// Its file, which was not fetched when it was only talk.
    pub attachment: Option<Attachment>,
}

words! {
    pub enum Medium {
        Document = "document",
        Picture = "picture",
        Voice = "voice",
        // Sound in which anyone may speak.
        Recording = "recording",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub medium: Medium,
    /// As the sender spelled it; never a path.
    pub name: String,
    pub source: AttachmentSource,
    pub size: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentSource {
    /// The channel's handle for fetching it.
    Remote(String),
    /// Already in the room's inbox, at this path from the workspace.
    Saved(String),
    /// It came with the request, in base64.
    Inline(String),
}

words! {
    /// A room's queues. Most commands need not wait for the turn at work, and `/stop` must not.
    pub enum Lane {
        Turns = "turns",
        Commands = "commands",
    }
}

/// The most that a person may hand in as one file.
pub const MAX_UPLOAD_BYTES: usize = 20 << 20;
