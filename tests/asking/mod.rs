//! Asking only when a person must judge.

mod cards;
mod deciders;
mod drafts;
mod grants;
mod retry;

use crate::rig::*;

const LOCAL_WEB: &str = "web.allow_private = ['127.0.0.1']";

/// Whether a turn made a card. The owner denies it.
#[track_caller]
fn asks(talk: Talk) -> bool {
    talk.refused().results().iter().any(|result| result.contains("Refused (denied)"))
}
