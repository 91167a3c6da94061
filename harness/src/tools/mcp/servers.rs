//! The connections that are kept up, and the tools that they bring.

use super::link::Link;
use super::logins::Logins;
use super::pins;
use super::questions::Questions;
use crate::config::McpConfig;
use crate::context::TurnContext;
use crate::extensions::{Plugin, Plugins};
use crate::installation::Installation;
use crate::store;
use crate::tools::spec::ToolSpec;
use anyhow::Result;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use parking_lot::Mutex;
use rmcp::service::{Peer, RoleClient};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;
use tokio_util::sync::{CancellationToken, DropGuard};

pub struct McpServers {
    pub(super) installation: Arc<Installation>,
    plugins: Arc<Plugins>,
    pub(super) running: Mutex<BTreeMap<Connection, RunningServer>>,
    /// Those that the editor which started this process has brought along.
    from_editor: Mutex<BTreeMap<String, McpConfig>>,
    changed: Notify,
    pub(crate) logins: Logins,
    pub(crate) questions: Questions,
}

/// A server has one connection for everyone, or one for each person who has logged in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Connection {
    pub server: String,
    pub holder: Option<Identity>,
}

impl Connection {
    /// A person's account serves only their own turns, in a room that only they read.
    pub fn serves(&self, turn: &TurnContext) -> bool {
        self.holder.as_ref().is_none_or(|holder| {
            turn.person.is(holder) && turn.room.address.person().is_some_and(|reader| turn.person.is(&reader))
        })
    }
}

pub(super) struct RunningServer {
    pub config: McpConfig,
    pub state: ServerState,
    /// All that it has listed.
    pub listed: Vec<Arc<ToolSpec>>,
    /// Those of them that may be shown to a model.
    pub tools: Vec<Arc<ToolSpec>>,
    /// Has the tools listed again. That also shows whether the server still answers.
    pub relist: Arc<Notify>,
    /// What the server said when it last found the holder's login too narrow.
    pub challenge: Option<String>,
    _stop: DropGuard,
}

pub(super) enum ServerState {
    Starting,
    Ready(Peer<RoleClient>),
    Down(String),
}

impl std::fmt::Display for ServerState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Starting => formatter.write_str("starting"),
            Self::Ready(_) => formatter.write_str("ready"),
            Self::Down(why) => write!(formatter, "down: {why}"),
        }
    }
}

pub struct ServerReport {
    pub name: String,
    pub state: String,
    pub tools: Vec<Arc<ToolSpec>>,
}

impl McpServers {
    pub(crate) fn new(installation: Arc<Installation>, plugins: Arc<Plugins>) -> Self {
        let (logins, questions, from_editor) = Default::default();
        Self {
            installation,
            plugins,
            running: Mutex::default(),
            from_editor,
            changed: Notify::new(),
            logins,
            questions,
        }
    }

    /// Starts the servers that the config and the active plugins declare, and stops any others.
    pub fn connect(self: &Arc<Self>) -> Result<()> {
        let plugins = self.plugins.active()?.into_iter().flatten();
        let plugins = plugins.filter_map(|plugin| Some((plugin.name().to_owned(), (plugin.server()?, Some(plugin)))));
        let configured = self.installation.config.mcp.iter().filter(|(_, config)| !config.oauth);
        let from_editor = self.from_editor.lock().clone();
        let wanted =
            plugins.chain(configured.chain(&from_editor).map(|(name, config)| (name.clone(), (config.clone(), None))));
        // An owner may have accepted tools since.
        for (connection, server) in self.running.lock().iter_mut().filter(|(connection, _)| connection.holder.is_none())
        {
            server.tools = self.usable(connection, &server.config, &server.listed)?;
        }
        self.keep_only(false, wanted.map(|(server, setup)| (Connection { server, holder: None }, setup)).collect());
        Ok(())
    }

    /// Adds a server for as long as this process runs, unless circlet has one of that name. [`Self::connect`] starts it.
    pub fn add_from_editor(&self, name: String, config: McpConfig) -> Result<()> {
        let is_a_plugins = self.plugins.list()?.iter().any(|plugin| plugin.name == name);
        if is_a_plugins || self.installation.config.mcp.contains_key(&name) {
            tracing::warn!("the editor's server {name} is left out, since circlet has its own of that name");
        } else if self.from_editor.lock().insert(name.clone(), config.clone()).is_none_or(|old| old != config) {
            // The owner has chosen it in the editor, tools and all.
            self.installation.store.write(|db| store::tool_pins::remove(db, &name))?;
        }
        Ok(())
    }

    /// As [`Self::connect`], for people's own accounts. Only the serving process may, since a token can be renewed only once.
    pub(crate) fn connect_logins(self: &Arc<Self>) -> Result<()> {
        let mut wanted = BTreeMap::new();
        for (name, config) in self.installation.config.mcp.iter().filter(|(_, config)| config.oauth) {
            for holder in self.installation.store.read(|db| store::logins::holders(db, name))? {
                wanted.insert(Connection { server: name.clone(), holder: Some(holder) }, (config.clone(), None));
            }
        }
        self.keep_only(true, wanted);
        Ok(())
    }

    fn keep_only(self: &Arc<Self>, of_people: bool, wanted: BTreeMap<Connection, (McpConfig, Option<Plugin>)>) {
        let mut running = self.running.lock();
        running.retain(|connection, server| {
            connection.holder.is_some() != of_people
                || wanted.get(connection).is_some_and(|(config, _)| *config == server.config)
        });
        for (connection, (config, plugin)) in wanted {
            running.entry(connection.clone()).or_insert_with(|| {
                let (stop, relist) = (CancellationToken::new(), Arc::new(Notify::new()));
                let link = Link {
                    servers: self.clone(),
                    connection,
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
                    challenge: None,
                    _stop: stop.drop_guard(),
                }
            });
        }
    }

    /// The tools that are everyone's. A server that is down keeps its tools, so that the prompt stays the same and a call
    /// gets the reason.
    pub(in crate::tools) fn tools(&self) -> Vec<Arc<ToolSpec>> {
        let running = self.running.lock();
        running
            .iter()
            .filter(|(connection, _)| connection.holder.is_none())
            .flat_map(|(_, server)| server.tools.clone())
            .collect()
    }

    /// The tools of the speaker's own accounts, if this turn may use them.
    pub(in crate::tools) fn own_tools(&self, turn: &TurnContext) -> Vec<Arc<ToolSpec>> {
        let running = self.running.lock();
        let mut own: Vec<_> =
            running.iter().filter(|(connection, _)| connection.holder.is_some() && connection.serves(turn)).collect();
        // Two identities may each have logged in before they were linked.
        own.dedup_by_key(|(connection, _)| &connection.server);
        own.into_iter().flat_map(|(_, server)| server.tools.clone()).collect()
    }

    pub fn reports(&self) -> Vec<ServerReport> {
        let running = self.running.lock();
        let shared =
            running.iter().filter(|(connection, _)| connection.holder.is_none()).map(|(connection, server)| {
                ServerReport {
                    name: connection.server.clone(),
                    state: server.state.to_string(),
                    tools: server.tools.clone(),
                }
            });
        let own =
            self.installation.config.mcp.iter().filter(|(_, config)| config.oauth).map(|(name, _)| ServerReport {
                name: name.clone(),
                state: format!("each person's own, after /login {name}"),
                tools: Vec::new(),
            });
        shared.chain(own).collect()
    }

    /// Waits until each server has connected or failed once, or for `patience`.
    pub async fn settle(&self, patience: Duration) {
        self.settle_those(patience, |_| true).await;
    }

    pub(super) async fn settle_those(&self, patience: Duration, is_meant: impl Fn(&Connection) -> bool) {
        let is_starting = |(connection, server): (&Connection, &RunningServer)| {
            is_meant(connection) && matches!(server.state, ServerState::Starting)
        };
        let settled = async {
            loop {
                let changed = self.changed.notified();
                if !self.running.lock().iter().any(is_starting) {
                    return;
                }
                changed.await;
            }
        };
        let _ = tokio::time::timeout(patience, settled).await;
    }

    pub(super) fn usable(
        &self,
        connection: &Connection,
        config: &McpConfig,
        listed: &[Arc<ToolSpec>],
    ) -> Result<Vec<Arc<ToolSpec>>> {
        let (store, name) = (&self.installation.store, &connection.server);
        match &connection.holder {
            _ if config.trusted => Ok(listed.into()),
            Some(holder) => store.write(|db| pins::accepted_by(db, name, holder, listed)),
            None => store.read(|db| pins::accepted(db, name, listed)),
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

    pub(super) fn update(&self, connection: &Connection, change: impl FnOnce(&mut RunningServer)) {
        if let Some(server) = self.running.lock().get_mut(connection) {
            change(server);
        }
        self.changed.notify_waiters();
    }
}
