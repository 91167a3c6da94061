//! A turn: the loop between the model and the tools, each step stored before the next.

mod active;
mod advice;
mod answers;
mod call_log;
mod calls;
mod compaction;
mod drive;
mod finish;
mod looking;
mod memories;
mod parking;
mod pieces;
mod planning;
mod prompt;
mod published;
mod recalling;
mod research;
mod retry;
mod services;
mod start;
mod thinking;

pub(crate) use active::ActiveTurn;
pub(crate) use call_log::summary;
pub(crate) use compaction::fit_lines;
pub(crate) use drive::PROMPTS;
pub(crate) use services::TurnServices;
pub(crate) use start::{Opening, open};

#[path = "../compat/turn.rs"]
mod released;
pub use released::*;
