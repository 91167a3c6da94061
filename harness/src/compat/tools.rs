//! Released names in `tools`.

#![allow(deprecated, reason = "released items name each other")]

use super::{Origin, ToolSpec};
use crate::guard::Parsed;
use anyhow::{Context, Result};
use circlet_core::guard::{Facts, Subject};
use circlet_core::message::Call;
use circlet_core::rule::{Refusal, Rule};
use circlet_core::text::excerpt;
use std::sync::Arc;

pub use super::builtin::spec as builtin;
pub use crate::confined::open_file;
pub use circlet_core::record::describe_record;

deprecated! {
    "`ToolSpec`" => pub type Spec = ToolSpec;
}

/// A file's text before and after a call.
#[deprecated = "a `confirmer::Confirmer` is handed the change"]
pub fn preview(call: &Facts) -> Result<(String, String)> {
    let spec = super::builtin::spec(call.tool());
    let change = match (spec.as_ref().map(|spec| &spec.origin), call.subject()) {
        (Some(Origin::Builtin(tool)), Subject::Write(path)) => (tool.preview)(call.args(), path),
        _ => None,
    };
    change.map(|change| (change.before, change.after)).context("this call would change no file")
}

impl Parsed {
    pub fn new(spec: Option<Arc<ToolSpec>>, call: &Call) -> Result<Self, Refusal> {
        let unknown = || Refusal::because(Rule::UnknownTool, format!("there is no tool {:?}", excerpt(&call.tool, 64)));
        let claim = spec.ok_or_else(unknown)?.claim(&call.arguments, 1);
        claim.map(Self).map_err(|error| Refusal::because(Rule::BadArguments, error))
    }
}
