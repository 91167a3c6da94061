//! Where a room is.

use crate::chat_id::ChatId;
use crate::identity::{Identity, is_channel_prefix};
use crate::text::BadValue;
use crate::visibility::PlaceKind;
use anyhow::Result;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Chat(ChatRoom),
    Agent(String),
    /// The portal chat of a portal user, or of someone who signed in from a chat service.
    Portal(Identity),
    /// A session of the terminal agent.
    Terminal(String),
    /// Holds records, such as imports and digests, and has no reader.
    Archive(String),
}

/// A room in a chat service. A direct chat is spelled `CHANNEL:USER`, a group `CHANNEL:-GROUP`, and a thread of either
/// adds `/THREAD`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ChatRoom {
    /// The service's prefix.
    pub channel: String,
    pub is_group: bool,
    /// The group's id, or in a direct chat its person's.
    pub id: ChatId,
    pub thread: Option<ChatId>,
}

impl ChatRoom {
    fn from_spelling(channel: &str, spelled: &str) -> Option<Self> {
        let (chat, thread) = match spelled.split_once('/') {
            Some((chat, thread)) => (chat, Some(ChatId::from_spelling(thread)?)),
            None => (spelled, None),
        };
        let group = chat.strip_prefix('-');
        Some(Self {
            channel: channel.into(),
            is_group: group.is_some(),
            id: ChatId::from_spelling(group.unwrap_or(chat))?,
            thread,
        })
    }
}

impl fmt::Display for ChatRoom {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (channel, id) = (&self.channel, self.id.to_string());
        match id.strip_prefix('-') {
            _ if self.is_group => write!(formatter, "{channel}:-{id}")?,
            // Or this person's direct chat would be read back as a group.
            Some(rest) => write!(formatter, "{channel}:%2D{rest}")?,
            None => write!(formatter, "{channel}:{id}")?,
        }
        self.thread.as_ref().map_or(Ok(()), |thread| write!(formatter, "/{thread}"))
    }
}

impl Address {
    pub fn group(channel: &str, id: impl ToString) -> Self {
        Self::Chat(ChatRoom { channel: channel.into(), is_group: true, id: ChatId::new(id), thread: None })
    }

    /// A thread of the same chat, or with `None` the chat itself. Only chat services have threads.
    #[must_use]
    pub fn in_thread(self, thread: Option<ChatId>) -> Self {
        match self {
            Self::Chat(chat) => Self::Chat(ChatRoom { thread, ..chat }),
            other => other,
        }
    }

    /// The prefix of the chat service that it is in. Posts are sent to such a room; other rooms' readers come and look.
    pub fn channel(&self) -> Option<&str> {
        if let Self::Chat(chat) = self { Some(&chat.channel) } else { None }
    }

    pub fn direct(person: &Identity) -> Self {
        match person {
            Identity::Chat { channel, id } => {
                Self::Chat(ChatRoom { channel: channel.clone(), is_group: false, id: id.clone(), thread: None })
            }
            Identity::Agent(name) => Self::Agent(name.clone()),
            Identity::Portal(_) => Self::Portal(person.clone()),
            Identity::Terminal => Self::Terminal("main".into()),
        }
    }

    /// The one reader of a direct room.
    pub fn person(&self) -> Option<Identity> {
        match self {
            Self::Chat(chat) if chat.is_group => None,
            Self::Chat(chat) => Some(Identity::Chat { channel: chat.channel.clone(), id: chat.id.clone() }),
            Self::Agent(name) => Some(Identity::Agent(name.clone())),
            Self::Portal(person) => Some(person.clone()),
            Self::Terminal(_) | Self::Archive(_) => Some(Identity::Terminal),
        }
    }

    pub fn kind(&self) -> PlaceKind {
        if self.person().is_some() { PlaceKind::Direct } else { PlaceKind::Group }
    }

    /// The chat that a thread belongs to.
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Chat(chat) if chat.thread.is_some() => Some(self.clone().in_thread(None)),
            _ => None,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Chat(chat) => chat.fmt(formatter),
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
        let address = match text.trim().split_once(':') {
            Some(("cli", session)) => Some(Self::Terminal(session.into())),
            Some(("archive", name)) => Some(Self::Archive(name.into())),
            Some(("web", person)) => person.parse().ok().map(Self::Portal),
            Some((channel, rest)) if is_channel_prefix(channel) => {
                ChatRoom::from_spelling(channel, rest).map(Self::Chat)
            }
            _ => text.parse().ok().map(|person| Self::direct(&person)),
        };
        address.ok_or_else(|| BadValue::new(text, "a room, such as CHANNEL:USER_ID, CHANNEL:-GROUP_ID or portal:NAME"))
    }
}

spelled!(Address);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::seeded;
    use proptest::prelude::*;

    #[test]
    fn the_addresses_of_format_1_keep_their_spelling_and_their_reader() {
        for (spelled, person) in [
            ("tg:101", Some("tg:101")),
            ("tg:101/7", Some("tg:101")),
            ("tg:-100123", None),
            ("tg:-100123/7", None),
            ("web:tg:101", Some("tg:101")),
        ] {
            let address: Address = spelled.parse().unwrap();
            assert_eq!(address.to_string(), spelled);
            assert_eq!(address.person().map(|person| person.to_string()).as_deref(), person);
        }
    }

    #[test]
    fn no_id_can_pass_for_another_room_or_person() {
        let id = || "[-/%: @!aZ0я\n]{1,6}";
        seeded(500, (id(), prop::option::of(id()), any::<bool>()), |(id, thread, is_group)| {
            let person = Identity::chat("test", &id);
            let chat = if is_group { Address::group("test", &id) } else { Address::direct(&person) };
            let address = chat.in_thread(thread.map(ChatId::new));
            assert_eq!(address.to_string().parse::<Address>().unwrap(), address);
            assert_eq!(person.to_string().parse::<Identity>().unwrap(), person);
        });
    }
}
