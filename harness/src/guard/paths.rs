//! Where paths really lead, and what each circle's row makes of them.

use crate::policy::Policy;
use crate::{Circle, Home, text};
use std::path::{Component, Path, PathBuf};

/// In the user's home folder.
const CREDENTIAL_FOLDERS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".password-store",
    ".config/gcloud",
    ".config/gh",
    ".config/op",
    ".local/share/keyrings",
    ".mozilla",
    ".config/google-chrome",
    ".config/chromium",
    ".netrc",
    ".git-credentials",
    ".pgpass",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".circlet",
    ".cache/huggingface/token",
    ".bash_history",
    ".zsh_history",
];
const SYSTEM_CREDENTIALS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/ssl/private",
    "/etc/circlet",
    "/etc/letsencrypt",
    "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_ecdsa_key",
    "/etc/ssh/ssh_host_ed25519_key",
    "/run/secrets",
    "/run/credentials",
];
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
pub struct Map {
    /// Where relative paths start.
    pub base: PathBuf,
    pub home: PathBuf,
    /// The part of the home that is not circlet's own state.
    pub workspace: PathBuf,
    pub credentials: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    /// Inbox files that this turn may not see.
    pub hidden: Vec<PathBuf>,
    /// By circle, from the owner on.
    pub read: [Vec<PathBuf>; 4],
    pub write: [Vec<PathBuf>; 4],
}

impl Map {
    /// `inbox` is the room's folder, from the workspace.
    pub fn new(home: &Home, base: &Path, inbox: &str, policy: &Policy) -> Self {
        let workspace = home.workspace();
        let inbox = workspace.join(inbox);
        let folders = |entries: &[String]| {
            entries
                .iter()
                .map(|entry| resolve(base, &entry.trim().replace("{inbox}", &inbox.to_string_lossy())))
                .collect()
        };
        let mut credentials: Vec<_> = CREDENTIAL_FOLDERS.iter().map(|name| format!("~/{name}")).collect();
        // It also holds settings that builds need.
        if std::fs::read_to_string(resolve(base, "~/.npmrc"))
            .is_ok_and(|text| text.contains("_auth") || text.contains("_password"))
        {
            credentials.push("~/.npmrc".into());
        }
        let credentials = credentials.iter().map(String::as_str).chain(SYSTEM_CREDENTIALS.iter().copied());
        let credentials =
            credentials.map(|path| resolve(base, path)).filter(|path| path != home.root() && path.exists());
        let mut protected: Vec<_> = [base, &workspace]
            .iter()
            .flat_map(|base| policy.protect.paths.iter().map(|path| resolve(base, path.trim())))
            .collect();
        protected.dedup();
        Self {
            base: base.into(),
            home: home.root().into(),
            credentials: credentials.collect(),
            protected,
            hidden: Vec::new(),
            read: Circle::ALL.map(|circle| folders(&policy.row(circle).read)),
            write: Circle::ALL.map(|circle| folders(&policy.row(circle).write)),
            workspace,
        }
    }

    pub fn readable(&self, circle: Circle) -> &[PathBuf] {
        &self.read[usize::from(circle.number() - 1)]
    }

    pub fn writable(&self, circle: Circle) -> &[PathBuf] {
        &self.write[usize::from(circle.number() - 1)]
    }

    /// Circlet's own files.
    pub fn is_state(&self, path: &Path) -> bool {
        let in_workspace = path.starts_with(&self.workspace) && self.workspace.starts_with(&self.home);
        path.starts_with(&self.home) && !in_workspace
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

/// The absolute path without links or `..`, whether or not it exists. A link that leads nowhere is followed too.
pub fn resolve(base: &Path, path: &str) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let whole = match (in_home, dirs::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest.trim_start_matches('/')),
        _ => base.join(path),
    };
    let parts = |path: &Path| path.components().rev().map(|part| PathBuf::from(part.as_os_str())).collect::<Vec<_>>();
    let mut resolved = PathBuf::from("/");
    let mut rest = parts(&whole);
    let mut links = 0;
    while let Some(part) = rest.pop() {
        match part.components().next() {
            Some(Component::ParentDir) => drop(resolved.pop()),
            Some(Component::CurDir) | None => {}
            Some(_) => resolved.push(part),
        }
        // Links under /proc lead into other processes; the path is refused as it stands.
        if links < MAX_LINKS
            && !resolved.starts_with("/proc")
            && let Ok(target) = resolved.read_link()
        {
            links += 1;
            resolved.pop();
            rest.extend(parts(&target));
        }
    }
    resolved
}
