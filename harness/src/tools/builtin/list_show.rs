//! `list_show`: the lists that the turn sees, one list's entries, or how a poll stands.

use crate::context::TurnContext;
use crate::lists::{self, Tally};
use crate::store::{self, Db};
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::sending::given;
use crate::tools::tool::Tool;
use anyhow::Result;
use circlet_core::authorship::Authorship;
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::list::List;
use circlet_core::person::Person;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::text;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub(super) struct ListShow {
    /// without it, all their names
    list: Option<String>,
}

impl Tool for ListShow {
    const NAME: &str = "list_show";
    const DESCRIPTION: &str = "Read a list, or who has answered a poll.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Room;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;
    const IS_WORTH_ASKING_FOR: bool = false;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let (turn, mut viewer) = (context.turn, context.turn.viewer.clone());
        lists::confirm_groups(context.installation, &mut viewer).await?;
        context.installation.store.read(|db| {
            let lines = match given(&self.list).map(|name| lists::find(db, &viewer, &turn.person, &name)).transpose()? {
                None => lists::near(db, &viewer, &turn.person)?.iter().map(heading).collect(),
                Some(poll) if poll.is_poll() => answers(db, turn, &poll)?,
                Some(list) => entries(db, turn, &list)?,
            };
            let authorship = Authorship::of_all(lines.iter().map(|(_, authorship)| authorship.clone()));
            let output = ToolOutput::of_lines(lines.into_iter().map(|(line, _)| line), "[There are no lists.]");
            Ok(ToolOutput { is_recall: true, ..output.attributed(authorship, Phrase::CauseList.to_store(&[])) })
        })
    }
}

/// With the authors of its words.
type Line = (String, Authorship);

fn heading(list: &List) -> Line {
    let kind = if list.is_poll() { "Poll" } else { "List" };
    (
        format!("{kind} #{} ({}): {}", list.id, lists::readers(list, Language::English), list.name),
        list.authorship.clone(),
    )
}

fn entries(db: &Db, turn: &TurnContext, list: &List) -> Result<Vec<Line>> {
    let mut lines = vec![heading(list)];
    for entry in store::entries::of_list(db, list.id)? {
        let author = store::people::get(db, &entry.identity)?;
        let (mark, time) = (if entry.done { 'x' } else { ' ' }, entry.time.to_minute(turn.zone));
        let line = format!("{} [{mark}] {time} {}: {}", entry.id, text::reveal(&author.name()), entry.text);
        lines.push((line, entry.authorship.and(&author.name_authorship())));
    }
    Ok(lines)
}

fn answers(db: &Db, turn: &TurnContext, poll: &List) -> Result<Vec<Line>> {
    let tally = Tally::of(db, poll)?;
    let named = |what: &str, people: &[Person]| {
        let names: Vec<_> = people.iter().map(|person| text::reveal(&person.label())).collect();
        (
            format!("{what} ({}): {}", people.len(), names.join(", ")),
            Authorship::of_all(people.iter().map(Person::name_authorship)),
        )
    };
    let state = match poll.closes {
        _ if !poll.takes_votes(db.now) => "[It is closed.]".into(),
        Some(closes) => format!("[It closes {}.]", closes.to_minute(turn.zone)),
        None => "[It is open.]".into(),
    };
    let mut lines = vec![heading(poll), (state, Authorship::trusted())];
    lines.extend(poll.options.iter().zip(&tally.voters).map(|(option, voters)| named(option, voters)));
    lines.push(named("[Have not answered]", &tally.silent));
    let more = "[The group may have further members, whom circlet does not know.]";
    lines.extend(tally.may_have_asked_more.then(|| (more.into(), Authorship::trusted())));
    Ok(lines)
}
