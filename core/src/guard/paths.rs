//! What each circle's row makes of a path whose links have been resolved.

use crate::circle::Circle;
use crate::text;
use std::path::{Path, PathBuf};

/// In the workspace. Passages of its files reach everyone.
pub const PUBLIC_FOLDER: &str = "public";

const CREDENTIAL_NAMES: &[&str] = &[
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "*.kdbx",
    "*.ppk",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".htpasswd",
    "credentials.json",
    ".ssh",
    ".gnupg",
    ".aws",
];

const HARMLESS_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".pub"];

const INSTRUCTION_NAMES: &[&str] = &["circlet.md", "agents.md", "claude.md", "persona.md", "skill.md"];

const INSTRUCTION_FOLDERS: &[&str] = &[".git", ".husky", ".githooks", ".agents", ".claude", "skills"];

/// A turn's surroundings with every link resolved. Building one reads the disk; asking it does not.
#[derive(Clone, Debug, Default)]
pub struct PathMap {
    /// Where relative paths start.
    pub base: PathBuf,
    pub home: PathBuf,
    /// The part of the home that is not circlet's own state.
    pub workspace: PathBuf,
    pub credentials: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    /// Changed only by the word of two owners.
    pub two_owners: Vec<PathBuf>,
    /// Files and folders of other rooms that this turn may not see.
    pub hidden: Vec<PathBuf>,
    /// The files that are private to this very room, outside its inbox.
    pub own_drafts: Vec<PathBuf>,
    /// The folders of the skills that are open to this turn. They lie in the home, yet can be read.
    pub skills: Vec<PathBuf>,
    /// By circle, from the owner on.
    pub read: [Vec<PathBuf>; 4],
    pub write: [Vec<PathBuf>; 4],
    pub drafts: [Vec<PathBuf>; 4],
}

impl PathMap {
    pub fn readable(&self, circle: Circle) -> &[PathBuf] {
        &self.read[usize::from(circle.number() - 1)]
    }

    pub fn writable(&self, circle: Circle) -> &[PathBuf] {
        &self.write[usize::from(circle.number() - 1)]
    }

    pub fn draft_folders(&self, circle: Circle) -> &[PathBuf] {
        &self.drafts[usize::from(circle.number() - 1)]
    }

    /// Circlet's own files.
    pub fn is_state(&self, path: &Path) -> bool {
        let in_workspace = path.starts_with(&self.workspace) && self.workspace.starts_with(&self.home);
        path.starts_with(&self.home) && !in_workspace && !is_under(path, &self.skills)
    }

    pub fn is_credential(&self, path: &Path) -> bool {
        let own = path.strip_prefix(&self.workspace).unwrap_or(path);
        is_under(path, &self.credentials) && !path.starts_with(&self.workspace)
            || names(own).any(|name| is_credential_name(&name))
    }

    /// What no file tool opens, whoever asks.
    pub fn is_closed(&self, path: &Path) -> bool {
        self.is_state(path) || self.is_credential(path) || is_kernel_view(path)
    }

    pub fn is_hidden(&self, path: &Path) -> bool {
        is_under(path, &self.hidden)
    }

    /// The least trusted circle that can read something at or under `path`, unless only the owner can. An inbox has the
    /// readers of its room.
    pub fn widest_reader(&self, path: &Path) -> Option<Circle> {
        let inbox = self.workspace.join("inbox");
        let overlaps = |root: &PathBuf| !root.starts_with(&inbox) && (path.starts_with(root) || root.starts_with(path));
        if overlaps(&self.workspace.join(PUBLIC_FOLDER)) {
            return Some(Circle::Others);
        }
        let reads_it = |circle: &Circle| self.readable(*circle).iter().any(overlaps);
        [Circle::Others, Circle::Insiders, Circle::Board].into_iter().find(reads_it)
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        is_under(path, &self.protected)
    }

    /// A file that tells an agent what to do, or that git runs.
    pub fn is_instruction(&self, path: &Path) -> bool {
        let mut names: Vec<_> = names(path.strip_prefix(&self.base).unwrap_or(path)).collect();
        let is_named = names.pop().is_some_and(|name| INSTRUCTION_NAMES.contains(&name.as_str()) || name == ".git");
        is_named || names.iter().any(|name| INSTRUCTION_FOLDERS.contains(&name.as_str()))
    }

    /// For a person or the model.
    pub fn show(&self, path: &Path) -> String {
        let shown = path.strip_prefix(&self.base).unwrap_or(path).display().to_string();
        if shown.is_empty() { ".".into() } else { shown }
    }
}

fn names(path: &Path) -> impl Iterator<Item = String> {
    path.iter().map(|name| name.to_string_lossy().to_lowercase())
}

fn is_credential_name(name: &str) -> bool {
    CREDENTIAL_NAMES.iter().any(|pattern| text::fits(pattern, name))
        && !HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

pub fn is_kernel_view(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

pub fn is_under(path: &Path, roots: &[PathBuf]) -> bool {
    roots.iter().any(|root| path.starts_with(root))
}

/// What lies under both sets of roots.
pub fn common(one: &[PathBuf], other: &[PathBuf]) -> Vec<PathBuf> {
    let mut roots: Vec<_> = one.iter().filter(|root| is_under(root, other)).cloned().collect();
    roots.extend(other.iter().filter(|root| is_under(root, one) && !one.contains(root)).cloned());
    roots
}
