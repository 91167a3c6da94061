//! `send_file`: puts a file that the turn may read before its own room, or as a release before others.

use crate::relays::{Heading, Words};
use crate::tools::call::CallContext;
use crate::tools::files;
use crate::tools::output::ToolOutput;
use crate::tools::sending::given;
use crate::tools::tool::Tool;
use crate::{background, posts, relays, rooms, store};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::address::Address;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::post::Content;
use circlet_core::release::Release;
use circlet_core::visibility::Provenance;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SendFile {
    path: String,
    /// as in send_message
    to: Option<String>,
}

impl Tool for SendFile {
    const NAME: &str = "send_file";
    const DESCRIPTION: &str = "Send a file to this chat.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        let path = self.path.clone();
        Ok(match given(&self.to) {
            Some(to) => Touches::File { to, path },
            None => Touches::ReadsFile(path),
        })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        if let Some(release) = context.permitted.facts.release() {
            return send_to_others(context, release);
        }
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

/// Each recipient's copy takes room on the disk.
const MAX_COPIED_BYTES: usize = 100 << 20;

/// Each room gets it in its inbox too, so that its own turns can read it. Its words keep their authors.
fn send_to_others(context: &CallContext, release: &Release) -> Result<ToolOutput> {
    let (installation, addressees) = (context.installation, &release.terms.addressees);
    let file = release.terms.file.as_ref().context("the guard was told of no file")?;
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let bytes = background::aside(|| rooms::read_sent_file(file)).context(name.to_string())?;
    ensure!(bytes.len() * addressees.len() <= MAX_COPIED_BYTES, "its copies would be over 100 MiB: send it to a group");
    let masked = str::from_utf8(&bytes).ok().map(circlet_core::mask::secrets);
    let bytes = masked.as_ref().map_or(&bytes[..], |masked| masked.as_bytes());
    let authorship = context.permitted.files.authorship(&file.path).and(&context.permitted.authorship);
    let mut copies = Vec::new();
    for to in addressees {
        let (room, is_welcome) = installation.store.write(|db| {
            Ok((store::rooms::find_or_add(db, &to.address)?, relays::is_welcome(db, &context.turn.person, to)?))
        })?;
        let said = Provenance { privacy: room.audience.more_trusted(to.least), ..room.provenance() };
        let keep = || background::aside(|| rooms::keep_for(installation, &room, said, &authorship, &name, bytes));
        copies.push(is_welcome.then(keep).transpose()?.unzip());
    }
    installation.store.write(|db| {
        context.send(db, |batch| {
            for (to, (path, content)) in addressees.iter().zip(copies) {
                // The file's name is its authors' words.
                let words = context.words(db, Heading::File, path.as_deref().unwrap_or_default())?;
                batch.words(to, Words { authorship: authorship.clone(), ..words }, content)?;
            }
            Ok(())
        })
    })
}
