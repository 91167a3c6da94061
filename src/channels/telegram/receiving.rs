//! Receives updates, by polling or by webhook. They are acknowledged only once they are on the disk.

use super::api::{Api, Failure, Method};
use super::config::{PROFILE, TelegramConfig};
use super::messages::Me;
use super::{menu, updates};
use crate::channels::shared::faults::Faults;
use crate::channels::shared::owner;
use crate::http::{self, MAX_BODY_BYTES, Problem};
use anyhow::{Context, Result};
use axum::Router;
use axum::http::StatusCode;
use circlet_core::phrases::{Language, Phrase};
use circlet_core::request::Press;
use circlet_core::text;
use circlet_harness::channel::Receipt;
use circlet_harness::engine::Engine;
use circlet_harness::random;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::SetOnce;

/// How far past its own time-out a poll may go before it counts as hung.
const POLL_GRACE: Duration = Duration::from_secs(10);

pub struct UpdateReceiver {
    engine: Arc<Engine>,
    api: Api,
    config: TelegramConfig,
    me: SetOnce<Me>,
    /// Made anew at each start. A post with an old secret is refused, and Telegram sends it again.
    webhook_secret: String,
    faults: Faults,
}

impl UpdateReceiver {
    pub fn new(engine: Arc<Engine>, api: Api, config: TelegramConfig) -> Result<Self> {
        let faults = Faults::new(&engine, PROFILE, |error| match error.downcast_ref() {
            Some(Failure::Flood(wait)) => Some(*wait),
            _ => None,
        })?;
        Ok(Self { engine, api, config, me: SetOnce::new(), webhook_secret: random::hex(24), faults })
    }

    /// Connects, and receives for as long as the server runs.
    pub async fn run(self: Arc<Self>) {
        let introduce = async {
            let me = self.faults.retry(|| self.connect()).await;
            let id = me.id;
            // Nothing else sets it.
            let _ = self.me.set(me);
            menu::keep_menus(&self.api, &self.engine, id).await
        };
        tokio::join!(self.receive(), introduce);
    }

    async fn connect(&self) -> Result<Me> {
        let me = self.api.call(Method::GetMe, json!({})).await?;
        let (id, username) =
            me["id"].as_i64().zip(me["username"].as_str()).context("Telegram does not say who the bot is")?;
        owner::announce(&self.engine, PROFILE, username).await?;
        Ok(Me { id, username: username.into() })
    }

    async fn receive(&self) {
        if let Some(url) = &self.config.webhook_url {
            self.me.wait().await;
            let params = json!({"url": url, "secret_token": self.webhook_secret, "allowed_updates": updates::ALLOWED, "max_connections": 1});
            self.faults.retry(|| async { Ok(self.api.call(Method::SetWebhook, params.clone()).await?) }).await;
            return;
        }
        let mut offset = None;
        loop {
            offset = self.faults.retry(|| self.poll(offset)).await;
        }
    }

    /// Returns the offset that acknowledges this batch. Only the next poll uses it, since Telegram may restart its ids
    /// lower.
    async fn poll(&self, offset: Option<i64>) -> Result<Option<i64>> {
        let timeout = self.config.poll_timeout.0.clamp(Duration::from_secs(1), Duration::from_secs(50));
        let params = json!({"offset": offset, "timeout": timeout.as_secs(), "allowed_updates": updates::ALLOWED});
        let outcome = self.api.call_within(timeout + POLL_GRACE.min(timeout * 2), Method::GetUpdates, params).await;
        // The first poll does not wait to hear who the bot is. Until that is known, `connect` reports what is wrong.
        let is_early = !self.me.initialized();
        let me = self.me.wait().await;
        let updates = match outcome {
            Err(_) if is_early => return Ok(offset),
            Err(failure) if failure.says("webhook is active") => {
                self.api.call(Method::DeleteWebhook, json!({})).await?;
                return Ok(offset);
            }
            Err(failure) if failure.says("terminated by") => anyhow::bail!(
                "409 conflict: another program is receiving this bot's updates; stop it, or give circlet a bot of its own"
            ),
            outcome => outcome?,
        };
        let updates = updates.as_array().map_or(&[][..], Vec::as_slice);
        if !updates.is_empty() {
            self.take_in(me, updates).await?;
        }
        Ok(updates.iter().rev().find_map(|update| update["update_id"].as_i64()).map(|id| id + 1))
    }

    async fn take_in(&self, me: &Me, updates: &[Value]) -> Result<()> {
        let now = self.engine.clock.now();
        let read = updates.iter().map(|update| updates::read_update(update, me, now)).collect();
        let receipts = self.engine.intake.take_updates(PROFILE, read).await?;
        for (update, receipt) in updates.iter().zip(receipts) {
            if let Some(query) = update.get("callback_query") {
                self.answer_press(query, receipt)?;
            }
        }
        Ok(())
    }

    /// Answers a button press, or the button would keep spinning. A failure to send the answer is ignored.
    fn answer_press(&self, query: &Value, receipt: Receipt) -> Result<()> {
        let (told, took_effect) = match receipt {
            Receipt::Skipped => return Ok(()),
            // The press's data matches none of circlet's buttons.
            Receipt::Taken => (Phrase::AlreadyDecided, false),
            Receipt::Pressed { told, took_effect } => (told, took_effect),
        };
        let language = query["from"]["language_code"].as_str().map(Language::of_tag).unwrap_or_default();
        let mut calls =
            vec![(Method::AnswerCallbackQuery, json!({"callback_query_id": query["id"], "text": told.text(language)}))];
        if took_effect && let Some((_, Press::Place(identity, circle))) = updates::read_press(query) {
            let card = &query["message"];
            let text = Phrase::NowIn.with(language, &[&self.engine.people.get(&identity)?.label(), &circle]);
            calls.push((
                Method::EditMessageText,
                json!({"chat_id": card["chat"]["id"], "message_id": card["message_id"], "text": text}),
            ));
        }
        for (method, params) in calls {
            let api = self.api.clone();
            self.engine.spawn(async move { drop(api.call(method, params).await) });
        }
        Ok(())
    }

    pub fn webhook(self: Arc<Self>) -> Router {
        Router::new().route("/telegram", axum::routing::post(async move |request| self.take_post(request).await))
    }

    /// Handles a webhook post. Telegram posts the update again after any status but success.
    async fn take_post(&self, request: axum::extract::Request) -> Result<StatusCode, Problem> {
        // Hashes are compared, so that the time taken says nothing of the secret.
        let given = request.headers().get("x-telegram-bot-api-secret-token");
        if given.is_none_or(|given| text::sha256(given) != text::sha256(&self.webhook_secret)) {
            return Err(Problem::new(StatusCode::FORBIDDEN, "the secret token is wrong"));
        }
        let body = http::read_body(request.into_body(), MAX_BODY_BYTES).await?;
        let Some(me) = self.me.get() else { return Ok(StatusCode::SERVICE_UNAVAILABLE) };
        // A body that is not JSON is acknowledged too, as sending it again would not help.
        let update: Option<Value> = serde_json::from_slice(&body).ok();
        self.take_in(me, update.as_slice()).await?;
        Ok(StatusCode::OK)
    }
}
