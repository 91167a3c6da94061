//! What a confined program may reach, and how much of that the kernel can enforce.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// What a program may reach besides the system's programs, libraries and settings. No path here may go through a
/// symbolic link: the caller resolves them first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    /// Files and folders that it may read and execute.
    pub read: Vec<PathBuf>,
    /// Files and folders that it may change as well as read.
    pub write: Vec<PathBuf>,
    /// Whether it may open internet sockets.
    pub network: bool,
    /// With the network, Unix sockets too. They reach the machine's services, so no turn's command gets them.
    pub unix_sockets: bool,
    /// Paths that it can neither read nor write, even inside a granted folder. It may still list the names in them,
    /// and a path in `read` or `write` that lies inside one is still granted.
    pub closed: Vec<PathBuf>,
    /// Paths that it cannot read, write or list, whatever is granted above or inside them.
    pub hidden: Vec<PathBuf>,
    /// Paths that it cannot write, whatever is granted above or inside them.
    pub protected: Vec<PathBuf>,
    /// Environment variables to set. None is inherited.
    pub variables: BTreeMap<String, String>,
}

/// Whether this kernel can confine a program.
#[derive(Clone, Debug, PartialEq)]
pub enum Support {
    None,
    Present {
        /// What this kernel is too old to prevent, worded for the operator.
        gaps: Vec<&'static str>,
    },
}
