//! Circlet's use cases, its store, the guard's road, tools, turns and background work.
//!
//! It knows no chat service's API, and nothing of HTTP routes, HTML or the terminal. Adapters get an
//! [`engine::Engine`], hand it inputs, and are handed what to deliver.

// First, because the files that other modules mount from it use its macro.
#[macro_use]
mod compat;
pub use compat::*;

pub mod audit;
pub mod backup;
pub mod bench;
pub mod chain;
pub mod config;
pub mod cues;
pub mod engagement;
pub mod engine;
pub mod guard;
pub mod heap;
pub mod home;
pub mod recall;
pub mod store;
pub mod tools;
pub mod turn;

pub mod background;
mod budgets;
pub mod cards;
mod census_memo;
pub mod channel;
pub mod clock;
pub mod confined;
pub mod confirmer;
pub mod context;
pub mod disk;
pub mod event_search;
pub mod extensions;
pub mod file_labels;
pub mod first_steps;
mod grants;
mod ingest;
pub mod installation;
pub mod later;
pub mod leaving;
pub mod lists;
mod media;
pub mod metered;
pub mod node_work;
pub mod nodes;
pub mod oversight;
mod pages;
pub mod paths;
pub mod people;
pub mod policy_editor;
pub mod policy_file;
pub mod posts;
pub mod progress;
mod public_folder;
pub mod quotas;
pub mod random;
mod rates;
mod receipts;
mod relays;
pub mod reports;
pub mod requests;
mod retention;
pub mod rooms;
mod rulings;
mod snapshots;
pub mod update;
pub mod webhooks;
pub mod workspace;

/// What a program that runs the harness passes to `helper::dispatch`.
pub const HELPER_JOBS: &[&circlet_sandbox::helper::HelperJob] =
    &[&circlet_sandbox::shell::PARSE_JOB, &circlet_documents::JOB, &circlet_models::whisper::JOB];

// Lets the test binary serve as its own helper process.
#[cfg(test)]
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn dispatch_helper_jobs() {
        circlet_sandbox::helper::dispatch(HELPER_JOBS);
    }
}
