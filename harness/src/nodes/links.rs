//! The nodes that are dialled in, and the calls that wait for them. An order is sent once, on one link.

use super::messages::{BEAT, FromNode, MAX_CALLS, NodeOrder, NodeResult, SILENCE, ToNode};
use crate::installation::Installation;
use crate::store::nodes::StoredNode;
use crate::{random, store};
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, Interval};
use tokio_util::sync::{CancellationToken, DropGuard};

pub(super) struct Links {
    pub installation: Arc<Installation>,
    pub open: Mutex<HashMap<String, LiveLink>>,
}

/// Dropping it ends the node's stream, and every call that waits.
pub(super) struct LiveLink {
    id: String,
    /// The hash of the token that it was opened with.
    pub secret: String,
    outgoing: mpsc::Sender<ToNode>,
    waiting: HashMap<String, oneshot::Sender<NodeResult>>,
    last_heard: Instant,
    _until_dropped: DropGuard,
}

/// What is to be sent to one node. Dropping it closes the link.
pub struct OpenLink {
    links: Arc<Links>,
    name: String,
    id: String,
    outgoing: mpsc::Receiver<ToNode>,
    beats: Interval,
    closed: CancellationToken,
}

/// Tells the node to stop a call that nobody waits for any more.
struct AwaitedCall<'a> {
    links: &'a Links,
    node: &'a str,
    id: String,
}

impl Links {
    /// It replaces an earlier link of the node's, which has been lost unnoticed.
    pub fn open(self: &Arc<Self>, StoredNode { name, secret, .. }: StoredNode) -> Result<OpenLink> {
        self.installation.store.write(|db| store::nodes::note_connection(db, &name, true))?;
        // Each call may need room for its order and for its stop.
        let (sender, outgoing) = mpsc::channel(MAX_CALLS * 2);
        let (id, closed) = (random::hex(8), CancellationToken::new());
        let link = LiveLink {
            id: id.clone(),
            secret,
            outgoing: sender,
            waiting: HashMap::new(),
            last_heard: Instant::now(),
            _until_dropped: closed.clone().drop_guard(),
        };
        self.open.lock().insert(name.clone(), link);
        Ok(OpenLink { links: self.clone(), name, id, outgoing, beats: tokio::time::interval(BEAT), closed })
    }

    pub fn hear(&self, node: &str, message: FromNode) {
        let mut open = self.open.lock();
        let Some(link) = open.get_mut(node) else { return };
        link.last_heard = Instant::now();
        if let FromNode::Ran { id, result } = message
            && let Some(caller) = link.waiting.remove(&id)
        {
            // The turn may have been stopped just now.
            let _ = caller.send(result);
        }
    }

    /// An error means that nothing was sent, and `None` that the outcome is unknown.
    pub async fn call(&self, node: &StoredNode, order: NodeOrder, patience: Duration) -> Result<Option<NodeResult>> {
        let (name, id, (caller, result)) = (&node.name, random::hex(8), oneshot::channel());
        {
            let mut open = self.open.lock();
            let link = open.get_mut(name).filter(|link| link.secret == node.secret);
            let link = link.with_context(|| format!("the node {name} is not connected, so nothing was run"))?;
            let is_sent =
                link.waiting.len() < MAX_CALLS && link.outgoing.try_send(ToNode::Run { id: id.clone(), order }).is_ok();
            ensure!(is_sent, "the node {name} is busy, so nothing was run");
            link.waiting.insert(id.clone(), caller);
        }
        let _awaited = AwaitedCall { links: self, node: name, id };
        Ok(tokio::time::timeout(patience, result).await.ok().and_then(Result::ok))
    }
}

impl Drop for AwaitedCall<'_> {
    fn drop(&mut self) {
        let mut open = self.links.open.lock();
        let Some(link) = open.get_mut(self.node) else { return };
        let is_running = link.waiting.remove(&self.id).is_some();
        // A node that cannot be told loses its link, which stops all its calls.
        if is_running && link.outgoing.try_send(ToNode::Stop { id: self.id.clone() }).is_err() {
            open.remove(self.node);
        }
    }
}

impl OpenLink {
    /// `None` once the node has been revoked, has dialled anew or has fallen silent.
    pub async fn next(&mut self) -> Option<ToNode> {
        tokio::select! {
            biased;
            () = self.closed.cancelled() => None,
            _ = self.beats.tick() => {
                let last_heard = self.links.open.lock().get(&self.name)?.last_heard;
                (last_heard.elapsed() < SILENCE).then_some(ToNode::Beat)
            }
            message = self.outgoing.recv() => message,
        }
    }
}

impl Drop for OpenLink {
    fn drop(&mut self) {
        {
            let mut open = self.links.open.lock();
            if open.get(&self.name).is_some_and(|link| link.id != self.id) {
                return;
            }
            open.remove(&self.name);
        }
        let noted = self.links.installation.store.write(|db| store::nodes::note_connection(db, &self.name, false));
        noted.unwrap_or_else(|error| tracing::warn!("{error:#}"));
    }
}
