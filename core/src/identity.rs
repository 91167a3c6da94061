//! Who is speaking, as a channel verified it.

use crate::chat_id::ChatId;
use crate::circle::Circle;
use crate::text::BadValue;
use anyhow::Result;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Identity {
    /// A user of a chat service. `channel` is the service's prefix, such as `tg`.
    Chat {
        channel: String,
        id: ChatId,
    },
    Agent(String),
    Portal(String),
    Terminal,
}

impl Identity {
    pub fn chat(channel: &str, id: impl ToString) -> Self {
        Self::Chat { channel: channel.into(), id: ChatId::new(id) }
    }

    /// The circle of someone whom nobody has placed.
    pub fn starting_circle(&self) -> Circle {
        match self {
            Self::Chat { .. } => Circle::Others,
            Self::Agent(_) | Self::Portal(_) => Circle::Insiders,
            Self::Terminal => Circle::Owner,
        }
    }

    /// The prefix of the chat service that verified it, if one did.
    pub fn channel(&self) -> Option<&str> {
        match self {
            Self::Chat { channel, .. } => Some(channel),
            Self::Agent(_) | Self::Portal(_) | Self::Terminal => None,
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Chat { channel, id } => write!(formatter, "{channel}:{id}"),
            Self::Agent(name) => write!(formatter, "agent:{name}"),
            Self::Portal(name) => write!(formatter, "portal:{name}"),
            Self::Terminal => formatter.write_str("cli"),
        }
    }
}

/// Takes any channel's prefix, since a store may outlive a channel. What people type is also checked by the channel.
impl FromStr for Identity {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let unknown = || BadValue::new(text, "an identity: use CHANNEL:USER_ID, agent:NAME, portal:NAME or cli");
        let Some((prefix, rest)) = text.split_once(':') else {
            return if text.trim().eq_ignore_ascii_case("cli") { Ok(Self::Terminal) } else { Err(unknown()) };
        };
        let (prefix, rest) = (prefix.trim().to_ascii_lowercase(), rest.trim());
        let bad_name = || BadValue::new(text, "an identity: a name is 1 to 64 letters, digits, dots, - or _");
        match prefix.as_str() {
            "agent" => plain_name(rest).map(Self::Agent).ok_or_else(bad_name),
            "portal" => plain_name(rest).map(Self::Portal).ok_or_else(bad_name),
            channel if is_channel_prefix(channel) => {
                Ok(Self::Chat { id: ChatId::from_spelling(rest).ok_or_else(unknown)?, channel: prefix })
            }
            _ => Err(unknown()),
        }
    }
}

fn plain_name(text: &str) -> Option<String> {
    let name = text.to_lowercase();
    let is_plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter));
    (is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= 64).then_some(name)
}

/// Lowercase letters, and not the prefix of one of circlet's own kinds of identity or room.
pub fn is_channel_prefix(prefix: &str) -> bool {
    let is_taken = ["agent", "archive", "cli", "portal", "web"].contains(&prefix);
    !is_taken && !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_lowercase())
}

spelled!(Identity);
