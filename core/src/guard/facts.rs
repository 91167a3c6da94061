//! All that the guard's decision needs to know of a call.

use super::claim::{Effect, ToolLabels};
use super::scope::ScopeFinding;
use super::script::Script;
use crate::allowance::Allowance;
use crate::ids::ListId;
use crate::release::{Destination, Release};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

/// Only [`super::examine`] finds these out. A stored copy can be decided on again, but never becomes a permit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Facts {
    pub(super) tool: String,
    pub(super) args: Value,
    /// The tool's own, except that fetching a typed or known link is a read, and a release is an act.
    pub(super) labels: ToolLabels,
    pub(super) subject: Subject,
    /// Why it may leave even an exposed turn without a card.
    pub(super) allowance: Option<Allowance>,
    /// It writes where there is no file yet.
    pub(super) makes_a_file: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    Nothing,
    Url(String),
    /// An element of an open page.
    Page {
        url: String,
        element: String,
    },
    Read(PathBuf),
    /// What may be read under this folder, or under the usual ones.
    Search(Option<PathBuf>),
    Write(PathBuf),
    Command(Box<CommandLine>),
    Release(Box<Release>),
    /// A list whose readers may all read the turn's room.
    List(ListId),
    /// The existing paths that the arguments of an action or an outside tool name.
    Outside(Vec<PathBuf>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandLine {
    pub text: String,
    /// It asks not to be made read-only while a question is answered.
    pub elevate: bool,
    pub script: Script,
    /// The existing paths that it names, and those that it redirects output to.
    pub named: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
    /// The existing paths that it hands to a program such as `chmod`, each with whether all under it is meant too.
    pub changed: Vec<(PathBuf, bool)>,
    /// How it stands to the active engagement.
    pub scope: Option<ScopeFinding>,
}

impl Facts {
    pub fn tool(&self) -> &str {
        &self.tool
    }

    pub fn args(&self) -> &Value {
        &self.args
    }

    pub fn labels(&self) -> ToolLabels {
        self.labels
    }

    pub fn effect(&self) -> Effect {
        self.labels.effect
    }

    pub fn makes_a_file(&self) -> bool {
        self.makes_a_file
    }

    pub fn allowance(&self) -> Option<&Allowance> {
        self.allowance.as_ref()
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn command(&self) -> Option<&CommandLine> {
        if let Subject::Command(line) = &self.subject { Some(line) } else { None }
    }

    pub fn release(&self) -> Option<&Release> {
        if let Subject::Release(release) = &self.subject { Some(release) } else { None }
    }

    /// The list that it would change.
    pub fn list(&self) -> Option<ListId> {
        match (&self.subject, self.release().map(|release| &release.to)) {
            (Subject::List(id), _) | (_, Some(Destination::List(id))) => Some(*id),
            _ => None,
        }
    }

    /// The one file that it would read, write or send.
    pub fn file(&self) -> Option<&PathBuf> {
        match &self.subject {
            Subject::Read(path) | Subject::Write(path) => Some(path),
            Subject::Release(release) => release.terms.file.as_ref().map(|file| &file.path),
            _ => None,
        }
    }

    /// Whether it is code's own call, which would send a drafted answer.
    pub(super) fn is_drafted_answer(&self) -> bool {
        self.release().is_some_and(|release| release.terms.answers.is_some())
    }

    pub fn scope(&self) -> Option<&ScopeFinding> {
        self.command()?.scope.as_ref()
    }

    /// What the arguments resolved to. An approval holds only while this stays the same.
    pub fn target(&self) -> Option<String> {
        match &self.subject {
            Subject::Read(path) | Subject::Write(path) | Subject::Search(Some(path)) => {
                Some(path.display().to_string())
            }
            Subject::Page { url, element } => Some(format!("{element} on {url}")),
            Subject::Release(release) => Some(release.target()),
            Subject::List(id) => Some(Destination::List(*id).to_string()),
            Subject::Nothing | Subject::Url(_) | Subject::Search(None) | Subject::Command(_) | Subject::Outside(_) => {
                None
            }
        }
    }
}

/// Every string in a JSON value.
pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}
