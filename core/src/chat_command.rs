//! The commands that people type in a chat, which code answers.

use crate::circle::Circle;
use crate::ids::RecordId;
use serde::{Deserialize, Serialize};

words! {
    pub enum CommandName {
        Start = "start",
        Help = "help",
        WhoAmI = "whoami",
        New = "new",
        Clean = "clean",
        Compact = "compact",
        Plan = "plan",
        Stop = "stop",
        Why = "why",
        Tasks = "tasks",
        Jobs = "jobs",
        Lists = "lists",
        Timezone = "timezone",
        Cost = "cost",
        Forget = "forget",
        Portal = "portal",
        Trust = "trust",
        Invite = "invite",
        Publish = "publish",
        Status = "status",
        Vouch = "vouch",
        Undo = "undo",
        Share = "share",
        Grants = "grants",
        Approvals = "approvals",
        Link = "link",
        Export = "export",
        Erase = "erase",
        Press = "press",
        Mute = "mute",
        Unmute = "unmute",
        Private = "private",
        Enrol = "enrol",
        Closed = "closed",
        Reply = "reply",
        Draft = "draft",
        Mark = "mark",
        Login = "login",
        Logout = "logout",
        Answer = "answer",
    }
}

impl CommandName {
    /// These change the conversation, so they keep their place among its messages.
    pub fn waits_its_turn(self) -> bool {
        matches!(self, Self::New | Self::Clean | Self::Compact)
    }

    /// Its answer is one person's business, or a secret.
    pub fn is_private(self) -> bool {
        matches!(
            self,
            Self::Cost
                | Self::Portal
                | Self::Trust
                | Self::Invite
                | Self::Status
                | Self::Vouch
                | Self::Grants
                | Self::Approvals
                | Self::Link
                | Self::Export
                | Self::Erase
                | Self::Mute
                | Self::Unmute
                | Self::Reply
                | Self::Draft
                | Self::Mark
                | Self::Login
                | Self::Logout
        )
    }

    pub fn depends_on_audience(self) -> bool {
        matches!(
            self,
            Self::WhoAmI
                | Self::Why
                | Self::Tasks
                | Self::Jobs
                | Self::Compact
                | Self::Publish
                | Self::Forget
                | Self::Lists
                | Self::Enrol
        )
    }

    /// Whether help and menus show it. The others are typed from a link or a card, or need a server with logins.
    pub fn is_listed(self) -> bool {
        !matches!(
            self,
            Self::Start
                | Self::Closed
                | Self::Press
                | Self::Share
                | Self::Erase
                | Self::Reply
                | Self::Draft
                | Self::Mark
                | Self::Login
                | Self::Logout
                | Self::Answer
        )
    }

    /// Those that help and menus show to a circle.
    pub fn listed_for(circle: Circle) -> impl Iterator<Item = Self> {
        let is_open = move |name: &Self| name.is_listed() && (circle == Circle::Owner || !name.is_for_owners());
        Self::ALL.iter().copied().filter(is_open)
    }

    pub fn is_for_owners(self) -> bool {
        matches!(self, Self::Trust | Self::Invite | Self::Publish | Self::Status | Self::Vouch | Self::Enrol)
    }
}

/// A person's own, unforwarded command, which code answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChatCommand {
    pub name: CommandName,
    pub argument: String,
    /// The record of the message that it replies to.
    pub about: Option<RecordId>,
}

impl ChatCommand {
    pub fn new(name: CommandName, argument: impl ToString) -> Self {
        Self { name, argument: argument.to_string(), about: None }
    }

    /// Whether its answer quotes words that someone may later have erased.
    pub fn lists_stored_words(&self) -> bool {
        match self.name {
            CommandName::Forget => self.argument.is_empty() && self.about.is_none(),
            name => matches!(name, CommandName::Tasks | CommandName::Jobs | CommandName::Lists | CommandName::Why),
        }
    }

    /// Reads `/name argument`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().strip_prefix('/')?;
        let (name, argument) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        Some(Self { name: name.parse().ok()?, argument: argument.trim().into(), about: None })
    }
}
