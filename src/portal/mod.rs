//! The web portal. Its pages hold no rules of their own: they ask the harness, as the command line does.
mod activity;
mod chat;
mod control;
mod markdown;
mod page;
mod routes;
mod shared;
mod visitor;

pub use routes::routes;
