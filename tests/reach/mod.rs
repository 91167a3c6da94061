//! Research, the browser, plans, webhooks, nodes, editors, plugins' tools, jobs' files and updates.

mod browser;
mod editors;
mod jobs;
mod nodes;
mod plans;
mod research;
mod updates;
mod webhooks;
