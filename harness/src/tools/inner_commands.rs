//! `circlet …` commands of a turn. They are answered here, as that turn, since the real binary would act as the owner.

use super::call::CallContext;
use super::output::ToolOutput;
use super::{memory, scheduling};
use crate::{later, store};
use anyhow::{Result, bail};
use circlet_core::guard::circlet_words;
use circlet_core::turn_log::TurnFilter;

pub(super) async fn answer(words: &[String], context: &CallContext<'_>) -> Result<ToolOutput> {
    let (turn, store) = (context.turn, &context.installation.store);
    match circlet_words(words).as_slice() {
        ["status"] => {
            let labels = &turn.labels;
            let version = env!("CARGO_PKG_VERSION");
            let tasks = store.read(|db| later::tasks_seen_by(db, &turn.viewer))?.len();
            let whom =
                format!("{}, circle {}, influence {}", turn.person.identity, labels.circle(), labels.influence());
            Ok(ToolOutput::of(format!("circlet {version} is running. This turn: {whom}. Tasks in view: {tasks}."))
                .in_own_words())
        }
        ["task" | "job", "list"] => scheduling::list(true, context).await,
        ["memory", "search", rest @ ..] if context.installation.config.memory.enabled => {
            let (query, limit) = match rest.iter().position(|word| *word == "--limit") {
                Some(at) => (
                    [&rest[..at], rest.get(at + 2..).unwrap_or_default()].concat(),
                    rest.get(at + 1).and_then(|limit| limit.parse().ok()),
                ),
                None => (rest.to_vec(), None),
            };
            memory::search(&query.join(" "), limit, context).await
        }
        ["turn", "list"] => {
            let filter = TurnFilter {
                identity: Some(turn.person.identity.clone()),
                room: Some(turn.room.id),
                ..TurnFilter::default()
            };
            let turns = store
                .read(|db| store::turns::list(db, &filter, 20))?
                .into_iter()
                .filter(|past| turn.labels.circle().is_at_least(past.circle));
            Ok(ToolOutput::of_lines(
                turns.map(|turn| {
                    format!("#{} {} {} {}", turn.id, turn.started.to_minute(context.turn.zone), turn.tick, turn.state)
                }),
                "",
            )
            .in_own_words())
        }
        _ => bail!(
            "from a turn, circlet answers only: status, task list, job list, turn list, and memory search where memory is on"
        ),
    }
}
