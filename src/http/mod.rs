//! The HTTP server: its routes, and the checks that come before any of them.
mod connections;
mod conversation;
mod gateway;
mod listener;
mod login;
mod mcp;
mod metrics;
mod nodes;
mod problem;
mod reading;
mod routes;
mod webhooks;

pub use listener::{HttpListener, Serving};
pub use problem::Problem;
pub use reading::{MAX_BODY_BYTES, read_body};
pub use routes::router;
