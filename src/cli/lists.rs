//! `list`.

use crate::output::{self, Output};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::list::List;
use circlet_harness::engine::Engine;
use circlet_harness::lists::NamedEntry;
use clap::Subcommand;
use serde_json::{Value, json};

#[derive(Subcommand)]
pub enum ListCommand {
    /// Make a list that a circle, and those above it, edit together
    Create {
        name: String,
        /// owner, board, insiders or others
        #[arg(long)]
        circle: Circle,
    },
    /// Show a list's entries or a poll's votes, or without a name all lists
    Show {
        /// Its name, or #ID
        name: Option<String>,
    },
    /// Add an entry
    Add {
        name: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Print a list as CSV
    Export { name: String },
    /// Delete a list with its entries, for good
    Remove { name: String },
}

fn list_entry(list: &List, entries: usize) -> Value {
    json!({"id": list.id, "name": list.name, "circle": list.circle(), "is_poll": list.is_poll(), "entries": entries})
}

impl ListCommand {
    pub fn run(self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Create { name, circle } => {
                let list = engine.lists.create(&name, circle)?;
                output.one(&list_entry(&list, 0), || {
                    vec![format!("#{} {}, for {}", list.id, list.name, circle.and_above())]
                })
            }
            Self::Show { name: None } => {
                let row = |(list, count): &(List, usize)| {
                    let readers = list.circle().map_or("its chat".into(), |circle| circle.to_string());
                    cells![
                        format!("#{}", list.id),
                        if list.is_poll() { "poll" } else { "list" },
                        readers,
                        count,
                        list.name
                    ]
                };
                output.list_as(
                    &engine.lists.all()?,
                    |(list, count)| list_entry(list, *count),
                    "ID\tKIND\tFOR\tENTRIES\tNAME",
                    row,
                )
            }
            Self::Show { name: Some(name) } => {
                let json = |NamedEntry { entry, author }: &NamedEntry| json!({"id": entry.id, "text": entry.text, "author": author, "identity": entry.identity, "time": entry.time, "done": entry.done});
                let row = |NamedEntry { entry, author }: &NamedEntry| {
                    cells![
                        entry.id,
                        if entry.done { "yes" } else { "" },
                        entry.time.to_minute(engine.config.timezone),
                        author,
                        entry.text
                    ]
                };
                output.list_as(&engine.lists.entries(&name)?, json, "ID\tDONE\tTIME\tAUTHOR\tTEXT", row)
            }
            Self::Add { name, text } => {
                let id = engine.lists.add(&name, &text)?;
                output.one(&json!({"id": id}), || vec![id.to_string()])
            }
            Self::Export { name } => Ok(engine.lists.csv(&name).map(|csv| output::write(&csv))?),
            Self::Remove { name } => Ok(engine.lists.remove(&name).map(|()| eprintln!("Removed."))?),
        }
    }
}
