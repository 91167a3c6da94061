//! `poll`: a question with buttons, here or as a release for others. Code counts the answers.

use crate::lists::{self, NewPoll};
use crate::store::{self, Db};
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::sending::given;
use crate::tools::tool::Tool;
use anyhow::{Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::list;
use circlet_core::relay::Addressee;
use circlet_core::time::Moment;
use circlet_core::visibility::Provenance;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Poll {
    question: String,
    options: Vec<String>,
    /// as in send_message
    to: Option<String>,
    /// local time
    closes: Option<String>,
}

impl Tool for Poll {
    const NAME: &str = "poll";
    const DESCRIPTION: &str = "Ask this chat a question with buttons.";
    const EFFECT: Effect = Effect::Keep;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Trusted;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        let text = [list::clean_name(&self.question)?, list::clean_options(&self.options)?.join("\n")].join("\n");
        Ok(given(&self.to).map_or(Touches::Nothing, |to| Touches::Poll { to, text }))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let (turn, installation) = (context.turn, context.installation);
        let (now, zone) = (installation.clock.now(), installation.config.timezone);
        let closes = given(&self.closes).map(|time| Moment::parse_ahead(&time, now, turn.zone)).transpose()?;
        ensure!(closes.is_none_or(|closes| closes > now), "its closing time is in the past");
        let ask = |db: &Db, homes| {
            lists::ask(
                db,
                &context.writer(),
                NewPoll { question: &self.question, options: &self.options, closes, homes },
            )
        };
        let Some(release) = context.permitted.facts.release() else {
            context.ensure_same_readers().await?;
            return installation.store.write(|db| {
                let poll = ask(db, vec![turn.provenance()])?;
                lists::show(db, &poll, &turn.room, zone, None)?;
                Ok(ToolOutput::of(format!("Asked as poll #{}. The chat sees it with its buttons.", poll.id)))
            });
        };
        installation.store.write(|db| {
            let addressees = &release.terms.addressees;
            let mut homes = addressees.iter().map(|to| home_at(db, to)).collect::<Result<Vec<_>>>()?;
            // People are asked one by one, so whoever asks them follows the answers in their own chat.
            let own_room = store::rooms::direct(db, &turn.person.identity)?;
            let is_watched =
                addressees.iter().all(|to| to.address.person().is_some() && to.address != own_room.address);
            if is_watched {
                homes.insert(0, own_room.provenance());
            }
            let poll = ask(db, homes)?;
            if is_watched {
                lists::show_once(db, poll.id, &own_room)?;
            }
            context.send(db, |batch| {
                addressees
                    .iter()
                    .try_for_each(|to| batch.other(to, |room, relay| lists::show(db, &poll, room, zone, Some(relay))))
            })
        })
    }
}

/// It stays as private as the audience that the card named, even if a group has widened since.
fn home_at(db: &Db, to: &Addressee) -> Result<Provenance> {
    let room = store::rooms::find_or_add(db, &to.address)?;
    Ok(Provenance { privacy: room.audience.more_trusted(to.least), ..room.provenance() })
}
