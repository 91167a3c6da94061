//! `/export` and `/forget all`.

use super::activity::RoomActivity;
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::recall::Recall;
use crate::store::inbox::QueuedInput;
use crate::store::{self, Db};
use crate::{background, leaving, posts};
use anyhow::Result;
use circlet_core::chat_command::{ChatCommand, CommandName};
use circlet_core::phrases::Phrase;
use circlet_core::post::{Button, Content, Post, Readers};
use circlet_core::request::Press;
use circlet_core::time::{MINUTE, Moment};
use std::sync::Arc;
use std::time::Duration;

const BUTTON_LIFE: Duration = MINUTE.saturating_mul(10);

/// Whether [`LeavingCommands`] answers it.
pub(super) fn is_about_leaving(command: &ChatCommand) -> bool {
    match command.name {
        CommandName::Forget => command.argument.eq_ignore_ascii_case("all"),
        name => matches!(name, CommandName::Export | CommandName::Erase),
    }
}

pub(super) struct LeavingCommands<'a> {
    pub installation: &'a Arc<Installation>,
    pub recall: &'a Arc<Recall>,
    pub activity: &'a RoomActivity,
}

impl LeavingCommands<'_> {
    pub(super) async fn obey(&self, context: &TurnContext, item: &QueuedInput, command: &ChatCommand) -> Result<()> {
        let (language, store) = (context.person.language(), &self.installation.store);
        let done = match command.name {
            _ if context.room.is_group() => Ok(Content::Plain(Phrase::PrivateOnly.text(language))),
            CommandName::Export => leaving::own_export(self.installation, context).await,
            CommandName::Erase => self.erase(context, &command.argument).await.map(Content::Plain),
            _ => return store.write(|db| ask(db, context).and_then(|()| store::inbox::dequeue(db, item.id).map(drop))),
        };
        let post = match done {
            Ok(file @ (Content::File { .. } | Content::Markdown(_))) => context.post(file),
            Ok(content) => Post::new(content, Readers::AnyoneInRoom),
            Err(error) if store::is_fault(&error) => return Err(error),
            // The context names a path, which may be news to this reader.
            Err(error) => Post::new(Content::Plain(error.root_cause().to_string()), Readers::AnyoneInRoom),
        };
        store.write(|db| {
            posts::send(db, &context.room, post).and_then(|()| store::inbox::dequeue(db, item.id).map(drop))
        })
    }

    /// `asked` is the time on the button.
    async fn erase(&self, TurnContext { person, .. }: &TurnContext, asked: &str) -> Result<String> {
        let (store, key) = (&self.installation.store, format!("erase {}", person.identity));
        let offered = store.read(|db| store::meta::get::<Moment>(db, &key))?;
        let now = self.installation.clock.now();
        if !offered.is_some_and(|offered| offered.0.to_string() == asked && now.since(offered) <= BUTTON_LIFE) {
            return Ok(Phrase::EraseExpired.text(person.language()));
        }
        self.activity.stop_all_of(person);
        let leaver = person.clone();
        let erase = move |installation: &_| leaving::erase(installation, &leaver, &leaver.identity);
        let count = background::blocking(self.installation, erase).await?;
        background::blocking(self.recall, Recall::purge).await?;
        store.write(|db| store::meta::clear(db, &key))?;
        Ok(Phrase::Forgotten.with(person.language(), &[&count]))
    }
}

fn ask(db: &Db, TurnContext { person, room, .. }: &TurnContext) -> Result<()> {
    let language = person.language();
    store::meta::set(db, &format!("erase {}", person.identity), db.now)?;
    let button = Button { label: Phrase::EraseButton.text(language), press: Press::Erase(room.id, db.now).to_string() };
    posts::offer(db, room, Phrase::EraseQuestion.text(language), vec![button], language)
}
