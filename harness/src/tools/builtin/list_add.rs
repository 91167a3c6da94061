//! `list_add`: one more entry. It does not read the others.

use crate::lists;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::list;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListAdd {
    list: String,
    /// one entry, in the person's own words
    text: String,
}

impl Tool for ListAdd {
    const NAME: &str = "list_add";
    const DESCRIPTION: &str = "Add an entry to a list.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::ListEntry { list: self.list.clone(), id: None, text: Some(list::clean_entry(&self.text)?) })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        context
            .change_list(|db, by, list| Ok(format!("Added as entry {}.", lists::add(db, by, list, &self.text)?)))
            .await
    }
}
