//! The use cases on nodes: pairing, listing, revoking, and the way of a call.

use super::links::{Links, OpenLink};
use super::messages::{FromNode, NodeOrder, NodeResult};
use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::store::nodes::StoredNode;
use crate::store::{self, Db, Wake};
use crate::{extensions, grants, random};
use anyhow::{Context, Result, ensure};
use circlet_core::identity::Identity;
use circlet_core::time::{HOUR, Moment};
use circlet_core::words;
use serde::Serialize;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

const CODE_LIFE: Duration = HOUR;

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error("this code is wrong, used or expired; `circlet node pair NAME` on the server makes a new one")]
    BadCode,
    #[error("this node has been revoked, or was never paired")]
    NotPaired,
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}

words! {
    pub enum NodeState {
        Unpaired = "waiting to join",
        Connected = "connected",
        Away = "away",
    }
}

#[derive(Serialize)]
pub struct NodeStatus {
    pub name: String,
    pub state: NodeState,
    /// When it last came or went.
    pub last_seen: Option<Moment>,
}

pub struct Nodes {
    installation: Arc<Installation>,
    links: Arc<Links>,
}

fn note_change(db: &Db, name: &str, change: &str) -> Result<()> {
    db.wake(Wake::Everything);
    audit::record(db, AuditEvent::NodeChanged, &Identity::Terminal, json!({"node": name, "change": change}))
}

fn has_joined(node: &StoredNode) -> bool {
    node.code_expires.is_none()
}

impl Nodes {
    pub(crate) fn new(installation: Arc<Installation>) -> Self {
        Self { links: Arc::new(Links { installation: installation.clone(), open: Default::default() }), installation }
    }

    /// Returns the code with which one machine can join under this name, within an hour.
    pub fn pair(&self, name: &str) -> Result<String> {
        extensions::check_name(name, 32)?;
        let code = random::hex(16);
        self.installation.store.write(|db| {
            let is_a_plugins = store::extensions::plugins(db)?.iter().any(|plugin| plugin.name == name);
            let is_a_servers = self.installation.config.mcp.contains_key(name);
            ensure!(!is_a_plugins && !is_a_servers, "a plugin or an outside server is named {name} already");
            ensure!(
                !store::nodes::get(db, name)?.is_some_and(|node| has_joined(&node)),
                "{name} is paired already; `circlet node revoke {name}` frees the name"
            );
            store::nodes::set(db, name, &code, Some(db.now + CODE_LIFE))?;
            note_change(db, name, "invited")
        })?;
        Ok(code)
    }

    /// Spends a code. Returns the node's name and its token.
    pub async fn join(&self, code: &str) -> Result<(String, String), NodeError> {
        let token = format!("circlet_{}", random::hex(24));
        let name = self.installation.store.try_write(|db| {
            let node = store::nodes::holder_of(db, code)?.filter(|node| !has_joined(node)).ok_or(NodeError::BadCode)?;
            store::nodes::set(db, &node.name, &token, None)?;
            note_change(db, &node.name, "joined")?;
            Ok::<_, NodeError>(node.name)
        })?;
        self.installation.sync().await?;
        Ok((name, token))
    }

    pub fn revoke(&self, name: &str) -> Result<()> {
        self.installation.store.write(|db| {
            store::nodes::get(db, name)?.with_context(|| format!("there is no node {name:?}"))?;
            store::nodes::remove(db, name)?;
            // The next node of this name is another machine.
            grants::end_for_tools_of(db, name)?;
            note_change(db, name, "revoked")
        })?;
        self.installation.store.sync()
    }

    pub fn list(&self) -> Result<Vec<NodeStatus>> {
        // A server that was killed has not noted that its links are gone.
        let has_server = self.installation.home.ring();
        let status = |node: StoredNode| {
            let state = match node.is_connected && has_server {
                _ if !has_joined(&node) => NodeState::Unpaired,
                true => NodeState::Connected,
                false => NodeState::Away,
            };
            NodeStatus { name: node.name, state, last_seen: node.last_seen }
        };
        Ok(self.installation.store.read(store::nodes::list)?.into_iter().map(status).collect())
    }

    pub(crate) fn paired(&self) -> Result<Vec<String>> {
        let nodes = self.installation.store.read(store::nodes::list)?;
        Ok(nodes.into_iter().filter(has_joined).map(|node| node.name).collect())
    }

    /// Closes the links of revoked nodes, and notes which others have none. Only the serving process can know.
    pub(crate) fn drop_revoked(&self) -> Result<()> {
        let stored = self.installation.store.read(store::nodes::list)?;
        self.links.open.lock().retain(|_, link| stored.iter().any(|node| node.secret == link.secret));
        for node in stored.iter().filter(|node| node.is_connected) {
            if !self.links.open.lock().contains_key(&node.name) {
                self.installation.store.write(|db| store::nodes::note_connection(db, &node.name, false))?;
            }
        }
        Ok(())
    }

    fn holder_of(&self, token: &str) -> Result<StoredNode, NodeError> {
        let node = self.installation.store.read(|db| store::nodes::holder_of(db, token))?;
        node.filter(has_joined).ok_or(NodeError::NotPaired)
    }

    pub fn open_link(&self, token: &str) -> Result<OpenLink, NodeError> {
        Ok(self.links.open(self.holder_of(token)?)?)
    }

    pub fn hear(&self, token: &str, message: FromNode) -> Result<(), NodeError> {
        self.holder_of(token).map(|node| self.links.hear(&node.name, message))
    }

    /// An error means that nothing was run, and `None` that the outcome is unknown.
    pub(crate) async fn call(&self, name: &str, order: NodeOrder, patience: Duration) -> Result<Option<NodeResult>> {
        let node = self.installation.store.read(|db| store::nodes::get(db, name))?;
        self.links.call(&node.with_context(|| format!("the node {name} has been revoked"))?, order, patience).await
    }
}
