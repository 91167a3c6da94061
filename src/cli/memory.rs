//! `memory`.

use super::progress::Progress;
use super::times::shown;
use crate::channels;
use crate::output::{self, Output};
use anyhow::{Context, Result, ensure};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RecordId;
use circlet_harness::engine::Engine;
use circlet_harness::leaving::record_entry;
use circlet_harness::recall::{Search, import};
use clap::Subcommand;
use serde_json::json;
use std::io::BufRead;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Search records, best first
    Search {
        /// Plain text; `-` reads one query a line
        #[arg(allow_hyphen_values = true)]
        query: String,
        #[arg(hide = true)]
        more_words: Vec<String>,
        /// As this person in their direct chat
        #[arg(long = "as", value_name = "IDENTITY", default_value = "cli", value_parser = channels::typed_identity)]
        who: Identity,
        #[arg(long, default_value_t = 8)]
        limit: u16,
    },
    /// Import JSON Lines, a Telegram Desktop result.json, or a folder of Markdown
    Import {
        file: PathBuf,
        /// Publish to this circle [default: private to the owner]
        #[arg(long)]
        circle: Option<Circle>,
        /// Leave the embedding to the server
        #[arg(long)]
        background: bool,
    },
    /// Print every record as JSON Lines
    Export {
        /// Only this person's, with their tasks and files
        #[arg(long, value_name = "IDENTITY", value_parser = channels::typed_identity)]
        person: Option<Identity>,
    },
    /// Erase a record and all that was made from it
    Forget { id: RecordId },
    /// Rebuild the search indexes from the store
    Reindex,
    /// Measure recall on your own questions: lines of {"query": …, "evidence": […]}
    Eval { file: PathBuf },
    /// Train the depth learner now
    Train,
}

impl MemoryCommand {
    pub async fn run(self, engine: &Arc<Engine>, output: Output) -> Result<()> {
        match self {
            Self::Search { query, more_words, who, limit } => {
                search(engine, &[vec![query], more_words].concat().join(" "), &who, limit.into(), output).await
            }
            Self::Import { file, circle, background } => {
                let items = import::read(&file, engine.config.timezone)?;
                let total = items.len();
                let _under_way = engine.recall.begin_import()?;
                let mut progress = Progress::of("importing", Some(total));
                let added = engine.recall.import(items, circle, || progress.add(1))?;
                drop(progress);
                catch_up(engine, !background)
                    .await
                    .context("the records are stored, and found by their words, but not yet by their meaning")?;
                output.one(&json!({"added": added, "skipped": total - added}), || {
                    vec![format!("Added {added} records; {} were empty or there already.", total - added)]
                })
            }
            Self::Export { person: Some(person) } => {
                Ok(engine.leaving.export(&Identity::Terminal, &person, |entry| output::write(&format!("{entry}\n")))?)
            }
            Self::Export { person: None } => {
                let mut after = RecordId(0);
                while let records @ [.., last] = &engine.recall.export_after(after, 1000)?[..] {
                    output::write(
                        &records.iter().map(|record| format!("{}\n", record_entry(record))).collect::<String>(),
                    );
                    after = last.id;
                }
                Ok(())
            }
            Self::Forget { id } => {
                let count = engine.recall.forget(id, &engine.people.get(&Identity::Terminal)?)?;
                output.one(&json!({"erased": count}), || vec![format!("Records erased: {count}.")])
            }
            Self::Reindex => {
                engine.recall.clear_index()?;
                catch_up(engine, true).await
            }
            Self::Eval { file } => {
                ensure!(file.is_file(), "there is no file {}", file.display());
                catch_up(engine, true).await?;
                engine.recall.prepare_search().await?;
                let result = engine.recall.evaluate(&file).await?;
                output.one(&result, || {
                    vec![format!(
                        "Evidence found: {:.1}% in the top 8, {:.1}% in the top 15, over {} questions.",
                        result.top_8, result.top_15, result.questions
                    )]
                })
            }
            Self::Train => {
                let training = engine.recall.train_learner()?;
                let verdict = match training.challenger {
                    None => "that is too few to train on".into(),
                    Some(score) => format!(
                        "the challenger scores {score:.2} against {:.2}, and {}",
                        training.champion,
                        if training.replaced { "takes over" } else { "is dropped" }
                    ),
                };
                output.one(&training, || {
                    vec![format!("Of {} turns, {} fell short: {verdict}.", training.turns, training.shortfalls)]
                })
            }
        }
    }
}

async fn search(engine: &Arc<Engine>, query: &str, who: &Identity, limit: usize, output: Output) -> Result<()> {
    let viewer = engine.rooms.viewer_of(who)?;
    engine.recall.prepare_search().await?;
    let queries: Box<dyn Iterator<Item = _>> = if query == "-" {
        Box::new(std::io::stdin().lock().split(b'\n'))
    } else {
        Box::new([Ok(query.into())].into_iter())
    };
    for query in queries {
        let found = engine
            .recall
            .search_by_stored_membership(Search::new(
                &String::from_utf8_lossy(&query?),
                viewer.clone(),
                limit,
                engine.config.timezone,
            ))
            .await?;
        output.list_as(&found, record_entry, "ID\tTIME\tCIRCLE\tAUTHOR\tTEXT", |record| {
            cells![record.id, shown(engine, record.time), record.privacy, record.author, record.text]
        })?;
    }
    Ok(())
}

async fn catch_up(engine: &Arc<Engine>, embeds: bool) -> Result<()> {
    let mut progress = Progress::of("indexing", None);
    engine.recall.update_index(&mut |count| progress.add(count))?;
    progress = Progress::of("embedding", None);
    while embeds && let count @ 1.. = engine.recall.embed_more().await? {
        progress.add(count);
    }
    Ok(())
}
