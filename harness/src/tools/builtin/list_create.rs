//! `list_create`: a list for this room, or as a release one that is open to a circle.

use crate::lists;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::sending::given;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::list::{self, List};
use circlet_core::release::Destination;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListCreate {
    name: String,
    /// opens it to board or insiders
    circle: Option<String>,
}

impl Tool for ListCreate {
    const NAME: &str = "list_create";
    const DESCRIPTION: &str = "Make a list for this chat.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        let name = list::clean_name(&self.name)?;
        Ok(match given(&self.circle) {
            Some(circle) => Touches::NewList { circle: circle.parse()?, name },
            None => Touches::Nothing,
        })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let home = match context.permitted.facts.release().map(|release| &release.to) {
            Some(Destination::NewList(circle)) => List::open_to(*circle),
            _ => context.ensure_same_readers().await.map(|()| context.turn.provenance())?,
        };
        let store = &context.installation.store;
        let list =
            store.try_write(|db| lists::create(db, &context.writer(), &context.turn.viewer, &self.name, home))?;
        Ok(ToolOutput::of(format!("Made list #{}.", list.id)))
    }
}
