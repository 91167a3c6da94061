//! The system's Chromium, driven over a pipe. Each room has one of its own, from its first page until it is idle.

mod chromium;
mod happenings;
mod outline;
mod page;
mod pipe;
mod pool;
mod proxy;

pub use chromium::program;
pub(super) use page::Browser;
pub(super) use pool::Browsers;
