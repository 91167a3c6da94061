//! `portal_members`: who is an insider or more.

use crate::store;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct PortalMembers {}

impl Tool for PortalMembers {
    const NAME: &str = "portal_members";
    const DESCRIPTION: &str = "List the members and their circles.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let people = context.installation.store.read(|db| store::people::placed_from(db, Circle::Insiders))?;
        let source = Authorship::of_all(people.iter().map(Person::name_authorship));
        Ok(ToolOutput::of_lines(
            people.iter().map(|person| format!("{}: {}", person.label(), person.circle)),
            "[Nobody yet.]",
        )
        .attributed(source, Phrase::CauseMemberNames.to_store(&[])))
    }
}
