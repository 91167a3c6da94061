//! A shell command, as the simple commands that it would run.

use serde::{Deserialize, Serialize};

/// Stands in a word for a part that is known only at run time.
pub const UNKNOWN: char = '\u{fffc}';

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Script {
    /// In order, including those in substitutions and those that a wrapper such as `sudo` or `sh -c` would start.
    pub commands: Vec<SimpleCommand>,
    /// The argument vector, when the whole is one command with no operator, redirection, expansion, assignment or path.
    pub plain: Option<Vec<String>>,
}

/// Words have their quotes removed, and [`UNKNOWN`] for each expansion.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SimpleCommand {
    pub words: Vec<String>,
    pub assignments: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// It only starts the command that follows it in the script.
    pub is_wrapper: bool,
    pub line: usize,
}

impl SimpleCommand {
    /// Without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default()
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }
}
