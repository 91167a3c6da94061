//! `list_change`: rewords or ticks an entry.

use crate::lists;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::sending::given;
use crate::tools::tool::Tool;
use anyhow::{Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::ids::EntryId;
use circlet_core::list;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListChange {
    list: String,
    id: i64,
    text: Option<String>,
    done: Option<bool>,
}

impl Tool for ListChange {
    const NAME: &str = "list_change";
    const DESCRIPTION: &str = "Reword or tick a list's entry.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        let text = given(&self.text).map(|text| list::clean_entry(&text)).transpose()?;
        ensure!(text.is_some() || self.done.is_some(), "give text, done or both");
        Ok(Touches::ListEntry { list: self.list.clone(), id: Some(EntryId(self.id)), text })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let id = EntryId(self.id);
        context
            .change_list(|db, by, list| {
                given(&self.text).map(|text| lists::reword(db, by, list, id, &text)).transpose()?;
                self.done.map(|done| lists::tick(db, by, list, id, done)).transpose()?;
                Ok(format!("Changed entry {id}."))
            })
            .await
    }
}
