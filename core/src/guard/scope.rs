//! How a command stands to an engagement.

use serde::{Deserialize, Serialize};

words! {
    pub enum Standing {
        In = "in",
        Out = "out",
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScopeFinding {
    pub decision: Standing,
    pub targets: Vec<String>,
    /// Those of the targets that are out of scope.
    pub outside: Vec<String>,
}
