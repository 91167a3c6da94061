//! What owners add: plugins, which can veto but never grant, and skills, which are text.

mod error;
mod manifest;
mod package;
mod plugins;
mod scan;
mod skills;

pub use error::ExtensionError;
pub use manifest::{DeclaredServer, DeclaredTool, Hook, Manifest};
pub use package::Package;
pub(crate) use package::check_name;
pub(crate) use plugins::CheckedPlugin;
pub use plugins::{Plugin, Plugins};
pub use scan::SkillFinding;
pub(crate) use skills::SkillProposal;
pub use skills::Skills;
pub(crate) use skills::open_skills;
