//! What the guard decides on, and how. It is handed what it needs to know.

mod claim;
mod decide;
mod examiner;
mod facts;
mod forbidden;
mod granting;
mod grounds;
mod lookup;
pub mod paths;
mod releasing;
mod scope;
mod script;

pub use claim::{ArgumentReaders, Claim, Effect, PageElement, ResultAuthors, ToolLabels, Touches};
pub use decide::{Judgement, RESEARCH_TOOLS, Reach, Situation};
pub use examiner::examine;
pub use facts::{CommandLine, Facts, Subject};
pub use forbidden::{PERSONAL_COMMANDS, circlet_words};
pub use grounds::Grounds;
pub use lookup::{FoundList, Lookup, Recipient};
pub use scope::{ScopeFinding, Standing};
pub use script::{Script, SimpleCommand, UNKNOWN};
