//! Finds out on the disk where paths really lead.

use crate::home::Home;
use circlet_core::circle::Circle;
use circlet_core::guard::paths::{PathMap, is_under};
use circlet_core::policy::Policy;
use circlet_sandbox::Rights;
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

/// The absolute path without links or `..`, whether or not it exists. A link that leads nowhere is followed too.
pub fn resolve(base: &Path, path: &str) -> PathBuf {
    walk("/".into(), &spelled_out(base, path))
}

/// Follows `path` from a folder whose links are resolved already.
fn walk(mut resolved: PathBuf, path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let parts = |path: &Path| path.components().rev().map(|part| PathBuf::from(part.as_os_str())).collect::<Vec<_>>();
    let mut rest = parts(path);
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

/// The path from the root, with its links and `..` as they stand.
fn spelled_out(base: &Path, path: &str) -> PathBuf {
    let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'));
    match in_home.and_then(|rest| Some(dirs::home_dir()?.join(rest.trim_start_matches('/')))) {
        Some(whole) => whole,
        None => base.join(path),
    }
}

/// How many entries of a shared folder are looked through for credential files.
const MAX_SCANNED: usize = 20_000;

/// A turn's surroundings. `inbox` is the room's folder, from the workspace.
pub fn map(home: &Home, base: &Path, inbox: &str, policy: &Policy) -> PathMap {
    map_with_inboxes(home, base, &[inbox.into()], policy)
}

/// For a direct room, which shares the inboxes of its person's other direct rooms.
pub(crate) fn map_with_inboxes(home: &Home, base: &Path, inboxes: &[String], policy: &Policy) -> PathMap {
    let workspace = home.workspace();
    let spellings = |entry: &String| {
        let count = if entry.contains("{inbox}") { inboxes.len() } else { 1 };
        let spelled = |inbox| entry.trim().replace("{inbox}", &workspace.join(inbox).to_string_lossy());
        inboxes.iter().take(count).map(spelled).collect::<Vec<_>>()
    };
    // Every call needs a map, and most of its folders lie under the base, which is resolved only once.
    let real_base = resolve(base, ".");
    let folder = |entry: String| {
        let whole = spelled_out(base, &entry);
        whole.strip_prefix(base).map_or_else(|_| walk("/".into(), &whole), |rest| walk(real_base.clone(), rest))
    };
    let folders = |entries: &[String]| entries.iter().flat_map(spellings).map(folder).collect();
    let mut credentials: Vec<_> = CREDENTIAL_FOLDERS.iter().map(|name| format!("~/{name}")).collect();
    // It also holds settings that builds need.
    if std::fs::read_to_string(resolve(base, "~/.npmrc"))
        .is_ok_and(|text| text.contains("_auth") || text.contains("_password"))
    {
        credentials.push("~/.npmrc".into());
    }
    credentials.extend(std::env::var("CLAUDE_CONFIG_DIR").map(|folder| format!("{folder}/.credentials.json")));
    let credentials = credentials.iter().map(String::as_str).chain(SYSTEM_CREDENTIALS.iter().copied());
    // Most are not there, and finding that out takes one system call, where resolving takes one for each part.
    let credentials = credentials.filter(|path| spelled_out(base, path).exists());
    let credentials = credentials.map(|path| resolve(base, path)).filter(|path| path != home.root());
    let from_both = |paths: &[String]| {
        let mut found: Vec<_> =
            [base, &workspace].iter().flat_map(|base| paths.iter().map(|path| resolve(base, path.trim()))).collect();
        found.dedup();
        found
    };
    PathMap {
        base: base.into(),
        home: home.root().into(),
        credentials: credentials.collect(),
        protected: from_both(&policy.protect.paths),
        two_owners: from_both(&policy.approvals.two_owners.paths),
        hidden: Vec::new(),
        own_drafts: Vec::new(),
        skills: Vec::new(),
        drafts: Circle::ALL.map(|circle| folders(&policy.row(circle).drafts)),
        read: Circle::ALL.map(|circle| folders(&policy.row(circle).read)),
        write: Circle::ALL.map(|circle| folders(&policy.row(circle).write)),
        workspace,
    }
}

/// These grants, with all that no grant opens carved out.
pub(crate) fn sandbox_rights(map: &PathMap, read: Vec<PathBuf>, write: Vec<PathBuf>, network: bool) -> Rights {
    let [read, write] = [read, write].map(|mut roots| {
        let workspace = is_under(&map.workspace, &roots).then(|| map.workspace.clone());
        roots.retain(|root| !map.is_state(root) && !map.is_credential(root));
        roots.into_iter().chain(workspace).collect::<Vec<_>>()
    });
    let mut closed = [map.credentials.as_slice(), std::slice::from_ref(&map.home)].concat();
    // Carving a folder would hide the files that a command itself adds to it, so only unwritable ones are carved.
    let shared = read.iter().filter(|root| *root != Path::new("/") && !is_under(root, &write));
    let entries = shared
        .flat_map(|root| ignore::WalkBuilder::new(root).standard_filters(false).build().flatten().take(MAX_SCANNED));
    closed.extend(
        entries.map(ignore::DirEntry::into_path).filter(|path| map.is_credential(path) && !is_under(path, &write)),
    );
    Rights {
        read,
        write,
        network,
        unix_sockets: false,
        closed,
        hidden: map.hidden.clone(),
        protected: [&map.protected[..], &map.two_owners].concat(),
        variables: Default::default(),
    }
}
