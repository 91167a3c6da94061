//! What a tool states about itself, and about one call. The examiner finds out what that comes to.

use super::script::Script;
use crate::circle::Circle;
use crate::ids::{EntryId, RecordId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

words! {
    pub enum Effect {
        /// Returns data.
        Read = "read",
        /// Stays in the room and carries its labels along.
        Keep = "keep",
        Act = "act",
    }
}

/// Who can read a call's arguments, besides its room.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArgumentReaders {
    /// Nobody: they stay in circlet, under the room's labels.
    Room,
    /// Whoever may read the file that the call writes.
    FileReaders,
    /// The owners, who review what is proposed.
    Owners,
    /// The people whom the call names. Such a call is a release, and so is any other whose [`Touches`] name readers.
    Recipients,
    /// A service or a program that the owner named in the config.
    Service,
    /// Whoever is at the far end of a URL, a command or an untrusted server.
    Anyone,
}

/// Whose words a call's result holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultAuthors {
    /// Only circlet's, the turn's own, or those of a source that the owner trusts.
    Trusted,
    /// It differs from call to call, so each result names its sources. One that names none counts as a stranger's.
    Attributed,
    /// Anyone's. Even an error may quote them.
    Strangers,
}

/// It has no `Default`: a tool that forgets one of these must not build.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolLabels {
    pub effect: Effect,
    pub argument_readers: ArgumentReaders,
    pub result_authors: ResultAuthors,
}

impl ToolLabels {
    /// Whether a call of it changes nothing, and takes nothing out of circlet.
    pub fn only_looks(self) -> bool {
        self.effect == Effect::Read && self.argument_readers == ArgumentReaders::Room
    }
}

/// What a call says that it would touch, with paths and names as they were given.
#[derive(Clone, Debug)]
pub enum Touches {
    Nothing,
    ReadsFile(String),
    /// What may be read under this folder, or under the usual ones.
    Searches(Option<String>),
    WritesFile(String),
    Command {
        text: String,
        script: Script,
        /// It asks not to be made read-only while a question is answered.
        elevate: bool,
    },
    Url(String),
    /// Words for far ends that the tool finds by itself.
    Words(String),
    /// This one call only looks at what its tool has open.
    OnlyLooks,
    /// A click on an element of the room's open page, or text for it.
    OnPage {
        reference: usize,
        text: Option<String>,
        /// Filled in by whoever holds the page.
        element: Option<PageElement>,
    },
    Message {
        to: String,
        text: String,
    },
    /// As a message, but for one group or else only people, since all who are asked see the answers.
    Poll {
        to: String,
        text: String,
    },
    File {
        to: String,
        path: String,
    },
    Notice {
        circle: Circle,
        text: String,
    },
    Fact {
        circle: Circle,
        text: String,
        replaces: Option<RecordId>,
    },
    NewList {
        circle: Circle,
        name: String,
    },
    /// A new entry has only a text, and a tick only an id.
    ListEntry {
        list: String,
        id: Option<EntryId>,
        text: Option<String>,
    },
    /// Any of its arguments may be a path, as with an action or an outside server's tool.
    AnyNamedPath {
        /// All that the model was free to choose in the arguments.
        free_texts: Vec<String>,
        /// How many such tools there are to choose from.
        choices: usize,
    },
}

#[derive(Clone, Debug)]
pub struct PageElement {
    pub page: String,
    /// Such as `button "Pay"`.
    pub name: String,
    /// How many elements the page has to choose from.
    pub choices: usize,
}

/// A call of a known tool, with valid arguments.
pub struct Claim {
    pub tool: String,
    pub args: Value,
    pub labels: ToolLabels,
    pub touches: Touches,
}
