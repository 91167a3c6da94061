//! Where a room is.

use crate::Identity;
use crate::text::BadValue;
use crate::visibility::Kind;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// A direct chat has its person's id; a group's is negative.
    Telegram {
        chat: i64,
        topic: Option<i64>,
    },
    Agent(String),
    /// The portal chat of a portal user, or of someone who signed in from Telegram.
    Portal(Identity),
    /// A session of the terminal agent.
    Terminal(String),
    /// Holds records, such as imports and digests, and has no reader.
    Archive(String),
}

impl Address {
    pub fn direct(person: &Identity) -> Self {
        match person {
            Identity::Telegram(id) => Self::Telegram { chat: *id, topic: None },
            Identity::Agent(name) => Self::Agent(name.clone()),
            Identity::Portal(_) => Self::Portal(person.clone()),
            Identity::Terminal => Self::Terminal("main".into()),
        }
    }

    /// The one reader of a direct room.
    pub fn person(&self) -> Option<Identity> {
        match self {
            Self::Telegram { chat, .. } => (*chat > 0).then_some(Identity::Telegram(*chat)),
            Self::Agent(name) => Some(Identity::Agent(name.clone())),
            Self::Portal(person) => Some(person.clone()),
            Self::Terminal(_) | Self::Archive(_) => Some(Identity::Terminal),
        }
    }

    pub fn kind(&self) -> Kind {
        if self.person().is_some() { Kind::Direct } else { Kind::Group }
    }

    /// The chat that a topic belongs to.
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Telegram { chat, topic: Some(_) } => Some(Self::Telegram { chat: *chat, topic: None }),
            _ => None,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Telegram { chat, topic: None } => write!(formatter, "tg:{chat}"),
            Self::Telegram { chat, topic: Some(topic) } => write!(formatter, "tg:{chat}/{topic}"),
            Self::Agent(name) => write!(formatter, "agent:{name}"),
            Self::Portal(Identity::Portal(name)) => write!(formatter, "portal:{name}"),
            Self::Portal(person) => write!(formatter, "web:{person}"),
            Self::Terminal(session) => write!(formatter, "cli:{session}"),
            Self::Archive(name) => write!(formatter, "archive:{name}"),
        }
    }
}

impl FromStr for Address {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let telegram = |rest: &str| match rest.split_once('/') {
            Some((chat, topic)) => Some(Self::Telegram { chat: chat.parse().ok()?, topic: Some(topic.parse().ok()?) }),
            None => Some(Self::Telegram { chat: rest.parse().ok()?, topic: None }),
        };
        let address = match text.trim().split_once(':') {
            Some(("cli", session)) => Some(Self::Terminal(session.into())),
            Some(("archive", name)) => Some(Self::Archive(name.into())),
            Some(("web", person)) => person.parse().ok().map(Self::Portal),
            Some(("tg", rest)) => telegram(rest),
            _ => text.parse().ok().map(|person| Self::direct(&person)),
        };
        address.ok_or_else(|| BadValue::new(text, "a room, such as tg:101, tg:-100123 or portal:NAME"))
    }
}

spelled!(Address);
