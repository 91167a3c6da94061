//! The task that keeps one connection up, and its list of tools current.

use super::servers::{Connection, McpServers, ServerState};
use super::transport::needs_login;
use super::{listing, pins};
use crate::config::McpConfig;
use crate::extensions::Plugin;
use crate::{background, posts, store};
use anyhow::{Context, Result, anyhow};
use circlet_core::identity::Identity;
use circlet_core::phrases::Phrase;
use circlet_core::time::{DAY, HOUR};
use circlet_core::{mask, text};
use parking_lot::Mutex;
use rmcp::model::SubscriptionFilter;
use rmcp::service::{Peer, RoleClient};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Notify;

const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
const SIGN_OF_LIFE: Duration = Duration::from_secs(5);
const RELIST_EVERY: Duration = Duration::from_secs(300);

pub(super) struct Link {
    pub servers: Arc<McpServers>,
    pub connection: Connection,
    pub config: McpConfig,
    pub plugin: Option<Plugin>,
    pub relist: Arc<Notify>,
    /// The last line that a program wrote to its standard error, which tends to say why it ended.
    pub last_words: Arc<Mutex<String>>,
}

impl Link {
    pub async fn keep_up(self) {
        let new_waits = || background::doubling_waits(Duration::from_secs(1), LONGEST_BACKOFF);
        let mut waits = new_waits();
        loop {
            let began = Instant::now();
            let Err(error) = Box::pin(self.serve()).await;
            let said = std::mem::take(&mut *self.last_words.lock());
            let said = if said.is_empty() { said } else { format!("; it said: {said}") };
            let why = text::excerpt(&mask::secrets(&format!("{error:#}{said}")), 400);
            tracing::warn!("the MCP server {} is down: {why}", self.connection.server);
            self.servers.update(&self.connection, |server| server.state = ServerState::Down(why));
            // A server that ran for a good while is not one that keeps failing.
            if began.elapsed() > LONGEST_BACKOFF * 2 {
                waits = new_waits();
            }
            let mut wait = waits.next().unwrap_or(LONGEST_BACKOFF);
            if let Some(holder) = self.connection.holder.as_ref().filter(|_| needs_login(&error)) {
                self.tell_of_lapse(holder).unwrap_or_else(|error| tracing::warn!("{error:#}"));
                wait = HOUR;
            }
            tokio::time::sleep(wait).await;
        }
    }

    fn tell_of_lapse(&self, holder: &Identity) -> Result<()> {
        let name = &self.connection.server;
        self.servers.installation.store.write(|db| {
            let is_held = store::logins::sealed(db, name, holder)?.is_some();
            if is_held && store::meta::first_time(db, &format!("login {name} {holder}"), db.now + DAY * 7)? {
                let told = Phrase::LoginLapsed.with(store::people::get(db, holder)?.language(), &[name]);
                posts::tell(db, &store::rooms::direct(db, holder)?, told)?;
            }
            Ok(())
        })
    }

    async fn serve(&self) -> Result<Infallible> {
        // Finding out an old server's revision can itself take ten seconds.
        let mut patience = self.config.timeout.0 + Duration::from_secs(10);
        let (service, _program) =
            tokio::time::timeout(patience, self.connect()).await.ok().context("it does not answer")??;
        let peer = service.peer().clone();
        let keep_listing = async {
            loop {
                tokio::time::timeout(patience, self.list(&peer)).await.ok().context("it does not list its tools")??;
                patience = match tokio::time::timeout(RELIST_EVERY, self.relist.notified()).await {
                    Ok(()) => self.config.timeout.0.min(SIGN_OF_LIFE),
                    Err(_) => self.config.timeout.0,
                };
            }
        };
        tokio::select! {
            biased;
            failed = keep_listing => failed,
            _ = service.waiting() => Err(anyhow!("it closed the connection")),
            never = self.hear_of_changes(&peer) => Ok(never),
        }
    }

    async fn list(&self, peer: &Peer<RoleClient>) -> Result<()> {
        let Connection { server: name, holder } = &self.connection;
        let listed = listing::tools_of(peer, name, &self.config).await?;
        if !self.config.trusted && holder.is_none() {
            self.servers.installation.store.write(|db| pins::note_offer(db, name, &listed))?;
        }
        let tools = self.servers.usable(&self.connection, &self.config, &listed)?;
        self.servers.update(&self.connection, |server| {
            (server.listed, server.tools, server.state) = (listed, tools, ServerState::Ready(peer.clone()))
        });
        Ok(())
    }

    /// From the revision of July 2026 on, a server tells of changes only to those who subscribe.
    async fn hear_of_changes(&self, peer: &Peer<RoleClient>) -> Infallible {
        let tells = peer.peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed) == Some(true);
        if tells && listing::is_modern(peer) {
            for wait in background::doubling_waits(Duration::from_secs(1), RELIST_EVERY) {
                if let Ok(mut news) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
                    // The list may have changed while nobody was listening.
                    self.relist.notify_one();
                    while let Ok(Some(_)) = news.next().await {
                        self.relist.notify_one();
                    }
                }
                tokio::time::sleep(wait).await;
            }
        }
        std::future::pending().await
    }
}
