//! Outside MCP servers, from the config and from plugins. Each is kept connected by a task of its own.

use super::output::ToolOutput;
use super::pins;
use super::spec::{Origin, ToolSpec};
use crate::config::McpConfig;
use crate::extensions::{Plugin, Plugins};
use crate::installation::Installation;
use crate::{background, paths};
use anyhow::{Context, Result, anyhow};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, ToolLabels};
use circlet_core::person::Person;
use circlet_core::{mask, text};
use circlet_models::net;
use circlet_sandbox::process::{self, ProcessTree};
use parking_lot::Mutex;
use rmcp::ClientHandler;
use rmcp::model::{CallToolRequestParams, ProtocolVersion, Tool};
use rmcp::service::{
    ClientLifecycleMode, NotificationContext, Peer, RoleClient, RunningService, serve_client_with_lifecycle,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransport, StreamableHttpClientTransportConfig};
use secrecy::ExposeSecret;
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

const MAX_TOOLS: usize = 256;
const MAX_PAGES: usize = 100;
const MAX_NAME_BYTES: usize = 64;
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const SIGN_OF_LIFE: Duration = Duration::from_secs(5);
const RELIST_EVERY: Duration = Duration::from_secs(300);

pub struct McpServers {
    installation: Arc<Installation>,
    plugins: Arc<Plugins>,
    running: Mutex<BTreeMap<String, RunningServer>>,
    changed: Notify,
}

struct RunningServer {
    config: McpConfig,
    state: ServerState,
    /// All that it has listed.
    listed: Vec<Arc<ToolSpec>>,
    /// Those of them that may be shown to a model.
    tools: Vec<Arc<ToolSpec>>,
    /// Has the tools listed again. That also shows whether the server still answers.
    relist: Arc<Notify>,
    _stop: DropGuard,
}

enum ServerState {
    Starting,
    Ready(Peer<RoleClient>),
    Down(String),
}

pub struct ServerReport {
    pub name: String,
    pub state: String,
    pub tools: Vec<Arc<ToolSpec>>,
}

impl McpServers {
    pub(crate) fn new(installation: Arc<Installation>, plugins: Arc<Plugins>) -> Self {
        Self { installation, plugins, running: Mutex::default(), changed: Notify::new() }
    }

    /// Starts the servers that the config and the active plugins declare, and stops any others.
    pub fn connect(self: &Arc<Self>) -> Result<()> {
        let plugins = self
            .plugins
            .active()?
            .into_iter()
            .flatten()
            .filter_map(|plugin| Some((plugin.name().to_owned(), (plugin.server()?, Some(plugin)))));
        let configured =
            self.installation.config.mcp.iter().map(|(name, config)| (name.clone(), (config.clone(), None)));
        let wanted: BTreeMap<_, _> = plugins.chain(configured).collect();
        let mut running = self.running.lock();
        // An owner may have accepted tools since.
        for (name, server) in running.iter_mut() {
            server.tools = self.usable(name, &server.config, &server.listed)?;
        }
        running.retain(|name, server| wanted.get(name).is_some_and(|(config, _)| *config == server.config));
        for (name, (config, plugin)) in wanted {
            running.entry(name.clone()).or_insert_with(|| {
                let stop = CancellationToken::new();
                let relist = Arc::new(Notify::new());
                let link = Link {
                    servers: self.clone(),
                    name,
                    config: config.clone(),
                    plugin,
                    relist: relist.clone(),
                    last_words: Arc::default(),
                };
                tokio::spawn(stop.clone().run_until_cancelled_owned(link.keep_up()));
                RunningServer {
                    config,
                    state: ServerState::Starting,
                    listed: Vec::new(),
                    tools: Vec::new(),
                    relist,
                    _stop: stop.drop_guard(),
                }
            });
        }
        Ok(())
    }

    /// A server that is down keeps its tools, so that the prompt stays the same and a call gets the reason.
    pub(super) fn tools(&self) -> Vec<Arc<ToolSpec>> {
        self.running.lock().values().flat_map(|server| server.tools.clone()).collect()
    }

    pub fn reports(&self) -> Vec<ServerReport> {
        let report = |(name, server): (&String, &RunningServer)| {
            let state = match &server.state {
                ServerState::Starting => "starting".into(),
                ServerState::Ready(_) => "ready".into(),
                ServerState::Down(why) => format!("down: {why}"),
            };
            ServerReport { name: name.clone(), state, tools: server.tools.clone() }
        };
        self.running.lock().iter().map(report).collect()
    }

    /// Waits until each server has connected or failed once, or for `patience`.
    pub async fn settle(&self, patience: Duration) {
        let settled = async {
            loop {
                let changed = self.changed.notified();
                if !self.running.lock().values().any(|server| matches!(server.state, ServerState::Starting)) {
                    return;
                }
                changed.await;
            }
        };
        let _ = tokio::time::timeout(patience, settled).await;
    }

    fn usable(&self, name: &str, config: &McpConfig, listed: &[Arc<ToolSpec>]) -> Result<Vec<Arc<ToolSpec>>> {
        if config.trusted {
            Ok(listed.into())
        } else {
            self.installation.store.read(|db| pins::accepted(db, name, listed))
        }
    }

    /// The tools that a server has changed or added, each with all that a model would be shown of it.
    pub fn withheld(&self, server: &str) -> Result<Vec<(String, Value)>> {
        self.installation.store.read(|db| pins::withheld(db, server))
    }

    /// Accepts a server's tools as it last listed them, and returns those that were withheld.
    pub fn accept(&self, by: &Person, server: &str) -> Result<Vec<(String, Value)>> {
        self.installation.store.write(|db| pins::accept(db, by, server))
    }

    pub fn disconnect(&self) {
        self.running.lock().clear();
    }

    fn update(&self, name: &str, change: impl FnOnce(&mut RunningServer)) {
        if let Some(server) = self.running.lock().get_mut(name) {
            change(server);
        }
        self.changed.notify_waiters();
    }

    pub(super) async fn call(&self, name: &str, tool: &str, args: &Value) -> Result<ToolOutput> {
        let (peer, timeout, relist) = match self.running.lock().get(name) {
            Some(RunningServer { state: ServerState::Ready(peer), config, relist, .. }) => {
                (peer.clone(), config.timeout.0, relist.clone())
            }
            _ => return Err(anyhow!("the server {name} is not connected; it is being restarted")),
        };
        let request =
            CallToolRequestParams::new(tool.to_owned()).with_arguments(args.as_object().cloned().unwrap_or_default());
        let result = match tokio::time::timeout(timeout, peer.call_tool(request)).await {
            Ok(Ok(result)) => result,
            Ok(Err(rmcp::ServiceError::McpError(error))) => return Ok(ToolOutput::failure(error.message)),
            broken => {
                relist.notify_one();
                let why = broken.map_or_else(
                    |_| format!("no answer in {timeout:?}"),
                    |failed| failed.err().map(|error| error.to_string()).unwrap_or_default(),
                );
                return Err(anyhow!("{name}: {why}; the call may or may not have taken effect"));
            }
        };
        let block = |block| {
            let block = serde_json::to_value(block).unwrap_or_default();
            let text = block["text"].as_str().or(block["resource"]["text"].as_str()).or(block["uri"].as_str());
            text.map_or_else(|| format!("[{} content left out]", block["type"]), String::from)
        };
        let structured = result.structured_content.as_ref().map_or("[Done, with no output.]".into(), Value::to_string);
        Ok(ToolOutput {
            exit_code: (result.is_error == Some(true)).into(),
            ..ToolOutput::of_lines(result.content.iter().map(block), &structured)
        })
    }
}

struct Link {
    servers: Arc<McpServers>,
    name: String,
    config: McpConfig,
    plugin: Option<Plugin>,
    relist: Arc<Notify>,
    /// The last line that a program wrote to its standard error, which tends to say why it ended.
    last_words: Arc<Mutex<String>>,
}

/// Hears what a server says unasked.
struct ChangeListener(Arc<Notify>);

impl ClientHandler for ChangeListener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

/// What must live as long as a connection to a program.
type Program = (ProcessTree, tokio::process::Child, Option<tempfile::TempDir>);

impl Link {
    async fn keep_up(self) {
        let new_waits = || background::doubling_waits(Duration::from_secs(1), LONGEST_BACKOFF);
        let mut waits = new_waits();
        loop {
            let began = Instant::now();
            let Err(error) = self.serve().await;
            let said = std::mem::take(&mut *self.last_words.lock());
            let said = if said.is_empty() { said } else { format!("; it said: {said}") };
            let why = text::excerpt(&mask::secrets(&format!("{error:#}{said}")), 400);
            tracing::warn!("the MCP server {} is down: {why}", self.name);
            self.servers.update(&self.name, |server| server.state = ServerState::Down(why));
            // A server that ran for a good while is not one that keeps failing.
            if began.elapsed() > LONGEST_BACKOFF * 2 {
                waits = new_waits();
            }
            tokio::time::sleep(waits.next().unwrap_or(LONGEST_BACKOFF)).await;
        }
    }

    async fn serve(&self) -> Result<std::convert::Infallible> {
        // Finding out an old server's revision can itself take ten seconds.
        let mut patience = self.config.timeout.0 + Duration::from_secs(10);
        let connect = async {
            let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
            match self.connect(ClientLifecycleMode::Auto { preferred_versions, legacy_version: None }).await {
                // An old server may end or fail on a question that it does not know.
                Err(_) => self.connect(ClientLifecycleMode::Initialize).await,
                connected => connected,
            }
        };
        let (service, _program) =
            tokio::time::timeout(patience, connect).await.ok().context("it does not answer")??;
        let peer = service.peer().clone();
        let mut ended = std::pin::pin!(service.waiting());
        loop {
            let tools = tokio::time::timeout(patience, list_tools(&peer))
                .await
                .ok()
                .context("it does not list its tools")??;
            let specs = tools.iter().take(MAX_TOOLS).map(|tool| self.spec(tool)).map(|spec| (spec.name.clone(), spec));
            let listed: Vec<_> = specs.collect::<BTreeMap<_, _>>().into_values().collect();
            if !self.config.trusted {
                self.servers.installation.store.write(|db| pins::note_offer(db, &self.name, &listed))?;
            }
            let tools = self.servers.usable(&self.name, &self.config, &listed)?;
            self.servers.update(&self.name, |server| {
                (server.listed, server.tools, server.state) = (listed, tools, ServerState::Ready(peer.clone()))
            });
            tokio::select! {
                _ = &mut ended => return Err(anyhow!("it closed the connection")),
                () = self.relist.notified() => patience = self.config.timeout.0.min(SIGN_OF_LIFE),
                () = tokio::time::sleep(RELIST_EVERY) => patience = self.config.timeout.0,
            }
        }
    }

    async fn connect(
        &self,
        lifecycle: ClientLifecycleMode,
    ) -> Result<(RunningService<RoleClient, ChangeListener>, Option<Program>)> {
        let listener = ChangeListener(self.relist.clone());
        if let Some(address) = &self.config.url {
            let mut settings = StreamableHttpClientTransportConfig::with_uri(address.url().as_str());
            if let Some(variable) = &self.config.token_env {
                settings = settings.auth_header(
                    self.servers
                        .installation
                        .config
                        .secret(variable)
                        .with_context(|| format!("{variable} is not set"))?
                        .expose_secret(),
                );
            }
            let transport = StreamableHttpClientTransport::with_client(net::client(address.url())?.clone(), settings);
            return Ok((serve_client_with_lifecycle(listener, transport, lifecycle).await?, None));
        }
        let arguments: Vec<_> = self.config.command.iter().chain(&self.config.args).cloned().collect();
        let (mut command, scratch) = match &self.plugin {
            Some(plugin) => plugin
                .confine(&self.servers.installation, &arguments)
                .map(|confined| (confined.command, Some(confined.scratch)))?,
            None => {
                let mut command = process::command(&arguments)?;
                command
                    .envs(self.servers.installation.config.variables(&self.config.env))
                    .current_dir(paths::resolve(self.servers.installation.home.root(), "~"));
                (command, None)
            }
        };
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", arguments[0]))?;
        let session = ProcessTree::of(&child)?;
        tokio::spawn(keep_last_line(child.stderr.take().context("it has no pipes")?, self.last_words.clone()));
        let pipes = child.stdout.take().zip(child.stdin.take()).context("it has no pipes")?;
        Ok((serve_client_with_lifecycle(listener, pipes, lifecycle).await?, Some((session, child, scratch))))
    }

    fn spec(&self, tool: &Tool) -> Arc<ToolSpec> {
        let name = portable_name(&self.name, &tool.name);
        // What a server says of its own tools is only a claim.
        let is_read_only =
            self.config.read_only.iter().any(|pattern| text::fits(pattern, &tool.name) || text::fits(pattern, &name));
        let mut schema = (*tool.input_schema).clone();
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(serde_json::json!({}));
        let description = text::excerpt(tool.description.as_deref().unwrap_or(&tool.name), 1000);
        let origin = Origin::Mcp { server: self.name.clone(), tool: tool.name.to_string() };
        let effect = if is_read_only { Effect::Read } else { Effect::Act };
        let (argument_readers, result_authors) = match self.config.trusted {
            true => (ArgumentReaders::Service, ResultAuthors::Trusted),
            false => (ArgumentReaders::Anyone, ResultAuthors::Strangers),
        };
        ToolSpec::new(name, description, schema.into(), ToolLabels { effect, argument_readers, result_authors }, origin)
    }
}

async fn keep_last_line(mut errors: tokio::process::ChildStderr, last: Arc<Mutex<String>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        if let Some(line) = String::from_utf8_lossy(&buffer[..count]).lines().rfind(|line| !line.trim().is_empty()) {
            *last.lock() = line.into();
        }
    }
}

async fn list_tools(peer: &Peer<RoleClient>) -> Result<Vec<Tool>> {
    let (mut tools, mut cursor) = (Vec::new(), None);
    for _ in 0..MAX_PAGES {
        let page = peer.list_tools(Some(rmcp::model::PaginatedRequestParams::default().with_cursor(cursor))).await?;
        tools.extend(page.tools);
        cursor = page.next_cursor;
        if cursor.is_none() {
            break;
        }
    }
    Ok(tools)
}

/// A name that every provider accepts. One that had to be changed ends in a hash, so that two cannot collide.
fn portable_name(server: &str, tool: &str) -> String {
    let whole = format!("{server}__{tool}");
    let plain = whole.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
    if plain == whole && plain.len() <= MAX_NAME_BYTES {
        return plain;
    }
    format!("{}_{}", &plain[..plain.len().min(MAX_NAME_BYTES - 7)], &text::sha256(whole)[..6])
}

#[path = "../compat/mcp.rs"]
mod released;
pub use released::*;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_portable_and_stay_apart() {
        let names = ["a_b", "a.b", "a/b", &"я".repeat(100)].map(|tool| portable_name("club", tool));
        assert_eq!(names[0], "club__a_b");
        assert!(
            names[1].starts_with("club__a_b_") && names[1] != names[2] && names[3].len() == 64 && names[3].is_ascii()
        );
    }
}
