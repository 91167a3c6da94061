//! `send_file`: puts a file that the turn may read before its own room.

use crate::tools::call::CallContext;
use crate::tools::files;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::{posts, rooms};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::address::Address;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::post::Content;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SendFile {
    path: String,
}

impl Tool for SendFile {
    const NAME: &str = "send_file";
    const DESCRIPTION: &str = "Send a file to this chat.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::ReadsFile(self.path.clone()))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let turn = context.turn;
        let path = context.permitted.path()?;
        let shown = context.permitted.files.map.show(path);
        let bytes = files::content(path)
            .and_then(|content| content.context("there is no such file"))
            .context(shown.clone())?
            .bytes;
        ensure!(!bytes.is_empty(), "{shown} is empty");
        let content = match turn.room.address {
            Address::Chat(_) => rooms::masked_file(
                context.installation,
                &path.file_name().unwrap_or_default().to_string_lossy(),
                &bytes,
            )?,
            Address::Portal(_) => Content::Markdown(rooms::file_link(&shown)),
            Address::Agent(_) | Address::Terminal(_) | Address::Archive(_) => {
                bail!("this room cannot take files; give the path or the text instead")
            }
        };
        context.installation.store.write(|db| posts::send(db, &turn.room, turn.post(content)))?;
        Ok(ToolOutput::of(format!("Sent {shown}.")))
    }
}
