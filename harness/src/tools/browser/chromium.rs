//! Finds and starts Chromium, with an empty profile and no way out but a proxy that it is given later.

use anyhow::{Context, Result};
use circlet_core::size::Size;
use circlet_sandbox::process::Running;
use circlet_sandbox::{Confined, Limits, Rights};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::OnceLock;
use tempfile::TempDir;

const NAMES: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

const LIMITS: Limits = Limits { memory: Some(Size(4 << 30)), processes: Some(1024), file_size: Some(Size(256 << 20)) };

/// Chromium reads descriptor 3 and writes 4. The shell hands it this process's two pipes there.
const LAUNCH: &str = r#"exec "$@" --user-data-dir="$TMPDIR/profile" 3<&0 4>&1 </dev/null >/dev/null"#;

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1280,900",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-startup-window",
    "--password-store=basic",
    // What Chromium asks for on its own behalf goes to a proxy whose name, like every name, does not resolve.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",
    // These two would pass a proxy by.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-extensions",
    "--disable-sync",
    // With all frames in one process, one session reads and clicks them all.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateOrigins,IsolateSandboxedIframes,AutofillServerCommunication,MediaRouter,OptimizationHints,Translate",
];

/// It is looked for once, on the `PATH`.
pub fn program() -> Option<&'static Path> {
    static FOUND: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || {
        let folders = std::env::var_os("PATH")?;
        let in_folders = |name| {
            std::env::split_paths(&folders).filter(|folder| folder.is_absolute()).map(move |folder| folder.join(name))
        };
        NAMES.into_iter().flat_map(in_folders).find(|path| path.is_file())
    };
    FOUND.get_or_init(find).as_deref()
}

pub(super) struct Chromium {
    pub running: Running,
    /// Holds its profile, its downloads and its log. It goes after the process has.
    pub scratch: TempDir,
}

pub(super) const LOG: &str = "log";

impl Chromium {
    pub fn start() -> Result<Self> {
        let program = program().context("there is no chromium on the PATH")?;
        let mut arguments: Vec<_> =
            ["/bin/sh", "-c", LAUNCH, "sh", &program.to_string_lossy()].map(String::from).into();
        arguments.extend(FLAGS.iter().map(|flag| flag.to_string()));
        // Its own sandbox does not work for root, nor inside circlet's. So root's gets circlet's instead.
        let Confined { mut command, scratch } = if rustix::process::geteuid().is_root() {
            arguments.push("--no-sandbox".into());
            let installed = program.canonicalize()?.parent().map(Path::to_path_buf);
            let read = ["/proc", "/var/cache/fontconfig"].map(PathBuf::from).into_iter().chain(installed).collect();
            let rights = Rights {
                read,
                write: vec!["/dev/null".into()],
                network: true,
                unix_sockets: true,
                ..Rights::default()
            };
            circlet_sandbox::confine(&arguments, Path::new("/"), &rights)?
        } else {
            circlet_sandbox::bare(&arguments, Path::new("/"), &Rights::default())?
        };
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(scratch.path().join(LOG))?);
        Ok(Self { running: Running::start(LIMITS, command)?, scratch })
    }
}
