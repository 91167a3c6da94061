//! `memory_save`: keeps a note in the room, with the turn's labels.

use crate::config::Config;
use crate::recall::{self, Saved};
use crate::store::Db;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::{Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::ids::RecordId;
use circlet_core::mask;
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_NOTE_BYTES: usize = 2000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct MemorySave {
    text: String,
    /// Id of an outdated note
    replaces: Option<i64>,
}

impl Tool for MemorySave {
    const NAME: &str = "memory_save";
    const DESCRIPTION: &str = "Save a lasting fact or preference as a note for this chat.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let text = self.text.trim();
        ensure!((1..=MAX_NOTE_BYTES).contains(&text.len()), "a note is 1 to {MAX_NOTE_BYTES} bytes");
        // Models fill a field that they do not mean with 0.
        let replaces = self.replaces.filter(|id| *id != 0).map(RecordId);
        let save = |db: &Db| recall::save_note(db, context.turn, context.turn_id, &mask::secrets(text), replaces);
        Ok(ToolOutput::of(match context.installation.store.write(save)? {
            Saved::New(id) => format!("Saved as #{id}."),
            Saved::Already(id) => format!("That is saved already, as #{id}."),
        }))
    }

    fn is_set_up(config: &Config) -> bool {
        config.memory.enabled
    }
}
