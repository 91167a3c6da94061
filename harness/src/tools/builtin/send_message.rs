//! `send_message`: a release to another person or group.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use crate::{posts, store};
use anyhow::{Context, Result, bail};
use circlet_core::circle::Circle;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::mask;
use circlet_core::post::{Content, Post, Readers};
use circlet_core::record::{NewRecord, Role};
use circlet_core::release::Destination;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct SendMessage {
    /// an identity such as tg:101, or a known name
    to: String,
    text: String,
}

impl Tool for SendMessage {
    const NAME: &str = "send_message";
    const DESCRIPTION: &str = "Send text to another person or group. A person confirms it first.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Recipients;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Message { to: self.to.clone(), text: self.text.clone() })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let release = context.permitted.facts.release().context("the readers were not worked out")?;
        let (turn, text) = (context.turn, mask::secrets(&release.text).into_owned());
        let Destination::Room(address) = &release.to else { bail!("the readers are not a room") };
        context.installation.store.write(|db| {
            let mut room = store::rooms::find_or_add(db, address)?;
            // The record stays as private as the audience that the card named, even if the group has widened since.
            room.audience = release.audience.map_or(room.audience, |named| named.more_trusted(room.audience));
            let message =
                NewRecord::new(&room, Role::Broadcast, context.permitted.authorship.clone(), text.clone(), db.now)
                    .by(&turn.person);
            let record = store::records::add(
                db,
                NewRecord {
                    turn: Some(context.turn_id),
                    sources: store::records::requests_of(db, context.turn_id)?,
                    ..message
                },
            )?;
            let readers = Readers::up_to(release.audience.unwrap_or(Circle::Others), &turn.person.identity);
            posts::send(db, &room, Post { record: Some(record), ..Post::new(Content::Plain(text), readers) })
        })?;
        Ok(ToolOutput::of(format!("Sent to {}.", release.to)))
    }
}
