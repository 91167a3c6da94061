//! Why a plugin or a skill could not be installed or changed.

#[derive(Debug, thiserror::Error)]
pub enum ExtensionError {
    #[error("no plugin {0:?} is installed")]
    NoSuchPlugin(String),
    #[error("there is no skill {0:?}")]
    NoSuchSkill(String),
    #[error("{0} is active: deactivate it before you replace it")]
    StillActive(String),
    #[error("the config has a server named {0} already")]
    ServerNameTaken(String),
    #[error("a node is named {0} already")]
    NodeNameTaken(String),
    /// With one finding on each line.
    #[error("{0} cannot be approved:{1}")]
    Unsafe(String, String),
    /// The package is damaged, or the store or the disk failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}
