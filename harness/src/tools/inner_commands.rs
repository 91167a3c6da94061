//! `circlet …` commands of a turn. They are answered here, as that turn, since the real binary would act as the owner.

use super::{Context, Output, later, memory};
use crate::guard::circlet_words;
use crate::store::TurnFilter;
use anyhow::{Result, bail};

pub(super) async fn answer(words: &[String], context: &Context<'_>) -> Result<Output> {
    let (scene, store) = (context.scene, &context.engine.store);
    match circlet_words(words).as_slice() {
        ["status"] => {
            let labels = &scene.labels;
            let version = env!("CARGO_PKG_VERSION");
            let tasks = store.read(|db| db.tasks_seen_by(&scene.viewer))?.len();
            let whom =
                format!("{}, circle {}, influence {}", scene.person.identity, labels.circle(), labels.influence());
            Ok(Output::of(format!("circlet {version} is running. This turn: {whom}. Tasks in view: {tasks}.")))
        }
        ["task" | "job", "list"] => later::list(context),
        ["memory", "search", rest @ ..] if context.engine.config.memory.enabled => {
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
                identity: Some(scene.person.identity.clone()),
                room: Some(scene.room.id),
                ..TurnFilter::default()
            };
            let turns = store
                .read(|db| db.turns(&filter, 20))?
                .into_iter()
                .filter(|turn| scene.labels.circle().is_at_least(turn.circle));
            Ok(Output::of_lines(
                turns.map(|turn| {
                    format!("#{} {} {} {}", turn.id, turn.started.to_minute(scene.zone), turn.tick, turn.state)
                }),
                "",
            ))
        }
        _ => bail!(
            "from a turn, circlet answers only: status, task list, job list, turn list, and memory search where memory is on"
        ),
    }
}
