//! What a connector hands in.

use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::identity::Identity;
use circlet_core::input::Input;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::request::Press;
use circlet_core::time::Moment;

/// One thing that a service has sent. All its events are stored together.
pub struct Update {
    /// The same whenever the service repeats this update, and for no other within two days.
    pub key: String,
    pub events: Vec<ChatEvent>,
}

pub enum ChatEvent {
    Message {
        inbound: Box<Inbound>,
        /// The message that it replies to.
        replies_to: Option<MessageId>,
    },
    /// A message that wants an answer, of a kind that circlet cannot read.
    Unreadable {
        room: Address,
        from: Identity,
        language: Language,
    },
    /// Something of the connector's own to tell a person. All who are in the room read it.
    Notice {
        room: Address,
        to: Identity,
        phrase: Phrase,
    },
    Titled {
        group: Address,
        title: String,
    },
    Joined {
        group: Address,
        who: Identity,
        name: Option<String>,
    },
    /// Another program reads the group now. Nobody is asked where it belongs.
    BotJoined {
        group: Address,
        who: Identity,
    },
    Left {
        group: Address,
        who: Identity,
    },
    /// The readers have changed in another way, as when circlet's own account is added.
    ReadersChanged {
        group: Address,
    },
    Moved {
        from: Address,
        to: Address,
    },
    Pressed {
        by: Identity,
        press: Press,
    },
}

/// What became of an update.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Receipt {
    Taken,
    /// It was a repeat, or could not be used.
    Skipped,
    /// With what to tell the presser.
    Pressed {
        told: Phrase,
        took_effect: bool,
    },
}

pub struct Inbound {
    pub room: Address,
    /// As the channel verified it.
    pub identity: Identity,
    pub name: Option<String>,
    pub language: Option<Language>,
    /// When it was sent, if the channel says: a backlog after downtime is no flood.
    pub sent: Option<Moment>,
    pub input: Input,
}

impl Inbound {
    pub fn direct(identity: &Identity, input: Input) -> Self {
        Self {
            room: Address::direct(identity),
            identity: identity.clone(),
            name: None,
            language: None,
            sent: None,
            input,
        }
    }
}
