//! The Telegram adapter. Telegram's shapes end here.

pub mod api;
mod live;
mod menu;
mod messages;
mod pace;
mod render;
mod sending;
mod updates;

pub use sending::Sender;

use anyhow::{Context, Result};
use api::{Api, Failure, Method};
use axum::http::{HeaderMap, StatusCode};
use circlet_harness::config::BOT_TOKEN_VARIABLE;
use circlet_harness::engine::{BOT_NAME_KEY, TELEGRAM_FAULT_KEY, invitation_url};
use circlet_harness::store::TurnId;
use circlet_harness::{Circle, Engine, Identity, text};
use messages::Me;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// How far past its own time-out a poll may go before it counts as hung.
const POLL_GRACE: Duration = Duration::from_secs(10);

pub struct Telegram {
    api: Api,
    pacer: pace::Pacer,
    streams: bool,
    live: Mutex<HashMap<TurnId, Arc<tokio::sync::Mutex<live::Live>>>>,
    me: OnceLock<Me>,
    /// New at each start. Telegram repeats a post that an old one came with.
    webhook_secret: String,
    fault: Mutex<Option<String>>,
}

impl Telegram {
    /// `None` when there is no token.
    pub fn new(engine: &Engine) -> Result<Option<Arc<Self>>> {
        let (Some(token), config) = (engine.config.secret(BOT_TOKEN_VARIABLE), &engine.config.telegram) else {
            return Ok(None);
        };
        let api = Api::new(config, &token)?;
        let pacer = pace::Pacer::new(config.pace);
        let fault = engine.store.read(|db| db.meta(TELEGRAM_FAULT_KEY))?;
        let streams = config.stream;
        let webhook_secret = text::random_hex(24);
        Ok(Some(Arc::new(Self {
            api,
            pacer,
            streams,
            live: Mutex::default(),
            me: OnceLock::new(),
            webhook_secret,
            fault: Mutex::new(fault),
        })))
    }

    /// Connects, and receives for as long as the server runs.
    pub async fn run(self: Arc<Self>, engine: Arc<Engine>) {
        let me = self.persist(&engine, || self.connect(&engine)).await;
        let receive = async {
            if let Some(url) = &engine.config.telegram.webhook_url {
                let params = json!({
                    "url": url,
                    "secret_token": self.webhook_secret,
                    "allowed_updates": updates::ALLOWED,
                    "max_connections": 1,
                });
                return drop(
                    self.persist(&engine, || async { Ok(self.api.call(Method::SetWebhook, params.clone()).await?) })
                        .await,
                );
            }
            let mut offset = None;
            loop {
                offset = self.persist(&engine, || self.poll(&engine, me, offset)).await;
            }
        };
        tokio::join!(receive, self.keep_menus(&engine, me.id));
    }

    async fn connect(&self, engine: &Engine) -> Result<&Me> {
        let me = self.api.call(Method::GetMe, json!({})).await?;
        let (id, username) =
            me["id"].as_i64().zip(me["username"].as_str()).context("Telegram does not say who the bot is")?;
        let invitation = engine.store.write(|db| {
            if db.meta::<String>(BOT_NAME_KEY)?.as_deref() != Some(username) {
                db.set_meta(BOT_NAME_KEY, username)?;
            }
            (!db.has_telegram_owner()?).then(|| db.invite(&Identity::Terminal, Circle::Owner)).transpose()
        })?;
        eprintln!("Telegram: @{username}");
        if let Some(code) = invitation {
            eprintln!(
                "Open this link to become the bot's owner. It works once, within a day:\n  {}",
                invitation_url(username, &code)
            );
        }
        Ok(self.me.get_or_init(|| Me { id, username: username.into() }))
    }

    /// Returns the offset that acknowledges this batch. It is never kept longer, as ids may start again lower.
    async fn poll(&self, engine: &Arc<Engine>, me: &Me, offset: Option<i64>) -> Result<Option<i64>> {
        let timeout = engine.config.telegram.poll_timeout.0.clamp(Duration::from_secs(1), Duration::from_secs(50));
        let params = json!({"offset": offset, "timeout": timeout.as_secs(), "allowed_updates": updates::ALLOWED});
        let updates = match self
            .api
            .call_within(timeout + POLL_GRACE.min(timeout * 2), Method::GetUpdates, params)
            .await
        {
            Err(failure) if failure.says("webhook is active") => {
                return Ok(self.api.call(Method::DeleteWebhook, json!({})).await.map(|_| offset)?);
            }
            Err(failure) if failure.says("terminated by") => anyhow::bail!(
                "409 conflict: another program is receiving this bot's updates; stop it, or give circlet a bot of its own"
            ),
            outcome => outcome?,
        };
        let updates = updates.as_array().map_or(&[][..], Vec::as_slice);
        if !updates.is_empty() {
            self.take_in(engine, me, updates).await?;
        }
        Ok(updates.iter().rev().find_map(|update| update["update_id"].as_i64()).map(|id| id + 1))
    }

    /// Tries until it works. A fault is logged when it is new, and shown by `status` while it lasts.
    async fn persist<T, F: Future<Output = Result<T>>>(&self, engine: &Engine, attempt: impl Fn() -> F) -> T {
        let mut backoff = Duration::from_millis(250);
        loop {
            let outcome = attempt().await;
            let fault = outcome.as_ref().err().map(|error| format!("{error:#}"));
            if std::mem::replace(&mut *self.fault.lock(), fault.clone()) != fault {
                fault.as_ref().map_or_else(
                    || tracing::info!("Telegram works again"),
                    |fault| tracing::warn!("Telegram: {fault}"),
                );
                // The store may be the very thing that is failing.
                let _ = engine.store.write(|db| {
                    fault.map_or_else(
                        || db.clear_meta(TELEGRAM_FAULT_KEY),
                        |fault| db.set_meta(TELEGRAM_FAULT_KEY, fault),
                    )
                });
            }
            match outcome {
                Ok(value) => return value,
                Err(ref error) if let Some(Failure::Flood(wait)) = error.downcast_ref() => {
                    tokio::time::sleep(*wait).await
                }
                Err(_) => tokio::time::sleep(backoff).await,
            }
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
        }
    }

    pub fn is_webhook_call(&self, headers: &HeaderMap) -> bool {
        // Hashes are compared, so that the time taken says nothing of the secret.
        headers
            .get("x-telegram-bot-api-secret-token")
            .is_some_and(|given| text::sha256(given) == text::sha256(&self.webhook_secret))
    }

    /// Anything but success has Telegram post the update again.
    pub async fn webhook(&self, engine: &Arc<Engine>, body: &[u8]) -> StatusCode {
        let (Some(me), update) = (self.me.get(), serde_json::from_slice::<Value>(body)) else {
            return StatusCode::SERVICE_UNAVAILABLE;
        };
        match self.take_in(engine, me, update.ok().as_slice()).await {
            Ok(()) => StatusCode::OK,
            Err(error) => {
                tracing::warn!("an update could not be stored: {error:#}");
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }
}
