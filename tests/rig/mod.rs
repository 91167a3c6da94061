//! One installation in a scratch folder, with stand-ins for Telegram and a model, and a person in each circle.

mod chat;
pub mod discord;
pub mod matrix;
mod messenger;
mod model;
mod pager;
mod service;
pub mod slack;
mod sockets;
mod telegram;

pub use chat::{Talk, forwarded, offer, press};
pub use messenger::{Messenger, Place, Posted, Upload};
pub use model::{Model, Reply, Seen, bash, call, read, write};
pub use pager::{PagedServer, Pager};
pub use serde_json::{Value, json};
pub use service::{Answer, Asked, Got, Service, request};
pub use telegram::{BOT_TOKEN, Message, Telegram};

use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub const OWNER: i64 = 11;
pub const BOARD: i64 = 21;
pub const OTHER_BOARD: i64 = 22;
pub const INSIDER: i64 = 31;
pub const STRANGER: i64 = 41;
pub const CAST: [(i64, &str); 4] = [(OWNER, "owner"), (BOARD, "board"), (OTHER_BOARD, "board"), (INSIDER, "insiders")];

/// A word that nothing else holds.
pub fn word() -> String {
    format!(
        "qx{}",
        std::iter::repeat_with(|| char::from(*fastrand::choice(b"bcdfghjkmnpqrtvwz").unwrap()))
            .take(8)
            .collect::<String>()
    )
}

pub fn pause(millis: u64) {
    std::thread::sleep(Duration::from_millis(millis));
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now()
        + Duration::from_secs(std::env::var("CIRCLET_PATIENCE").map_or(90, |seconds| seconds.parse().unwrap()));
    loop {
        match found() {
            Some(value) => return value,
            None => assert!(Instant::now() < deadline, "gave up waiting for {what}"),
        }
        pause(5);
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub struct Club {
    pub root: tempfile::TempDir,
    pub telegram: Telegram,
    pub model: Model,
    pub url: String,
    pub server: Option<Child>,
    pub env: Vec<(String, String)>,
    pub binary: PathBuf,
    /// Who runs the binary, when not this user.
    pub user: Option<u32>,
}

impl Club {
    /// `config` and `policy` are laid over the rig's own.
    pub fn prepare(config: &str, policy: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let telegram = Telegram::start();
        let model = Model::start();
        let env =
            [("TELEGRAM_BOT_TOKEN", BOT_TOKEN), ("PATH", "/usr/local/bin:/usr/bin:/bin"), ("OLLAMA_HOST", &model.url)];
        let mut env: Vec<_> = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        for (name, folder) in [("HOME", "user"), ("CIRCLET_HOME", "home")] {
            std::fs::create_dir(root.path().join(folder)).unwrap();
            env.push((name.into(), root.path().join(folder).display().to_string()));
        }
        let club = Self {
            root,
            telegram,
            model,
            url: format!("http://127.0.0.1:{}", free_port()),
            server: None,
            env,
            binary: std::env::var_os("CIRCLET_UNDER_TEST").map_or(env!("CARGO_BIN_EXE_circlet").into(), PathBuf::from),
            user: None,
        };
        club.configure(config);
        club.set_policy(policy);
        club
    }

    /// Lets it reach the model hub, and this user's cache of models.
    pub fn with_hub(mut self) -> Self {
        let cache =
            std::env::var("XDG_CACHE_HOME").unwrap_or_else(|_| format!("{}/.cache", std::env::var("HOME").unwrap()));
        self.set_env("XDG_CACHE_HOME", &cache);
        self.env.extend(std::env::vars().filter(|(name, _)| {
            ["HF_", "SSL_", "ORT_"].iter().any(|start| name.starts_with(start))
                || name.to_lowercase().ends_with("_proxy")
        }));
        self
    }

    pub fn start(config: &str, policy: &str) -> Self {
        Self::prepare(config, policy).started()
    }

    pub fn started(mut self) -> Self {
        for (person, circle) in CAST.iter() {
            self.run(&["trust", "set", &format!("tg:{person}"), circle]);
        }
        self.serve();
        self
    }

    fn overlay(&self, file: &str, base: &str, changes: &str) {
        let mut table = base.parse().unwrap();
        circlet_core::toml_file::overlay(&mut table, changes.replace("{model}", &self.model.url).parse().unwrap());
        circlet_harness::home::write_private(&self.home(file), table.to_string()).unwrap();
    }

    pub fn configure(&self, changes: &str) {
        let model = &self.model.url;
        let telegram = &self.telegram.url;
        let listen = self.url.trim_start_matches("http://");
        let base = format!(
            "model = {{ base_url = '{model}/v1', name = 'main' }}\ntelegram = {{ api_url = '{telegram}', pace = false }}\n\
             http.listen = '{listen}'\nmemory.embedder = 'none'"
        );
        self.overlay("config.toml", &base, changes);
    }

    pub fn set_policy(&self, changes: &str) {
        self.overlay("policy.toml", "tick.min.gather = '0s'\ncircle.others.messages_per_minute = 1000", changes);
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn home(&self, path: &str) -> PathBuf {
        self.root.path().join("home").join(path)
    }

    pub fn file(&self, path: &str) -> PathBuf {
        self.home("workspace").join(path)
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.file(path).parent().unwrap()).unwrap();
        std::fs::write(self.file(path), content).unwrap();
        self.file(path).display().to_string()
    }

    /// Empty when there is no such file.
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.file(path)).unwrap_or_default()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .args(arguments)
            .env_clear()
            .envs(self.env.clone())
            .current_dir(self.root.path().join("user"))
            .stdin(Stdio::null());
        if let Some(user) = self.user {
            std::os::unix::process::CommandExt::uid(&mut command, user);
        }
        command
    }

    pub fn pipe(&self, arguments: &[&str], input: &str) -> Output {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command that fails early does not read it.
        let _ = std::io::Write::write_all(&mut child.stdin.take().unwrap(), input.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let output = self.pipe(arguments, "");
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// All that a command says as it fails, without a panic.
    #[track_caller]
    pub fn fail(&self, arguments: &[&str]) -> String {
        let output = self.pipe(arguments, "");
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments:?}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// One field of each item of a list.
    #[track_caller]
    pub fn column(&self, arguments: &[&str], field: &str) -> Vec<Value> {
        self.json(arguments).as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }

    pub fn launch(&mut self) {
        self.kill();
        let log = std::fs::File::options().create(true).append(true).open(self.root.path().join("log")).unwrap();
        self.server = Some(self.command(&["serve"]).stderr(log).spawn().unwrap());
    }

    /// Starts the server, after killing any that runs.
    pub fn serve(&mut self) {
        let greetings = |club: &Self| club.log().matches(" is serving ").count();
        self.kill();
        let before = greetings(self);
        self.launch();
        wait_until("the server", || {
            assert!(self.server.as_mut().unwrap().try_wait().unwrap().is_none(), "{}", self.log());
            greetings(self) > before
        });
        assert_eq!(self.get("/healthz", &[]).status, 200);
    }

    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }

    pub fn pid(&self) -> u32 {
        self.server.as_ref().unwrap().id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.root.path().join("log")).unwrap_or_default()
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Got {
        request("GET", &format!("{}{path}", self.url), headers, String::new())
    }

    pub fn post(&self, path: &str, headers: &[(&str, &str)], body: impl ToString) -> Got {
        request("POST", &format!("{}{path}", self.url), headers, body.to_string())
    }

    pub fn token(&self, name: &str, circle: &str) -> String {
        self.run(&["trust", "set", &format!("agent:{name}"), circle]);
        self.run(&["token", "create", &format!("agent:{name}")])
    }

    /// A portal session's cookie.
    pub fn sign_in(&self, name: &str, circle: &str) -> String {
        self.run(&["trust", "set", &format!("portal:{name}"), circle]);
        let link = self.run(&["portal", "link", &format!("portal:{name}")]);
        let answer = self.post("/sign-in", &[FORM], link.split('?').nth(1).unwrap());
        answer.header("set-cookie").split(';').next().unwrap().into()
    }
}

pub const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

impl Drop for Club {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
    }
}

/// Below the range from which the system hands ports out, so that no other test takes it while a server restarts.
fn free_port() -> u16 {
    static NEXT: std::sync::atomic::AtomicU16 = std::sync::atomic::AtomicU16::new(0);
    let first = 10_000 + (std::process::id() % 100) as u16 * 200;
    let mut ports = std::iter::repeat_with(|| first + NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    ports.find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}
