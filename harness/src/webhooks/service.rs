//! Takes a delivery into its room's queue.

use super::signature::{Headers, Verifier};
use crate::audit::{self, AuditEvent};
use crate::config::WebhookConfig;
use crate::installation::Installation;
use crate::rates::Rates;
use crate::store::{self, Db};
use anyhow::{Context, Result};
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::input::{Input, Said};
use circlet_core::text;
use circlet_core::time::{DAY, MINUTE};
use secrecy::ExposeSecret;
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

/// How much of a body the model is shown. A longer one loses its middle.
const SHOWN_BYTES: usize = 64 << 10;
const REPEATS_DROPPED_FOR: Duration = DAY.saturating_mul(30);
/// No delivery is taken while its room has this many inputs waiting.
const MAX_WAITING: i64 = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    Stored,
    Repeat,
}

#[derive(Debug, thiserror::Error)]
pub enum WebhookRefusal {
    #[error("there is no such webhook")]
    Unknown,
    #[error("{0}")]
    NotSigned(String),
    /// With the time to wait.
    #[error("too many deliveries; try again later")]
    TooMany(Duration),
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}

pub struct Webhooks {
    installation: Arc<Installation>,
    rates: Arc<Rates<String>>,
}

impl Webhooks {
    pub(crate) fn new(installation: Arc<Installation>) -> Self {
        Self { installation, rates: Arc::default() }
    }

    fn verifier(&self, name: &str, hook: &WebhookConfig) -> Result<Verifier> {
        let secret = self.installation.config.secret(&hook.secret_env).context("it is not set");
        secret
            .and_then(|secret| Verifier::new(hook.scheme, secret.expose_secret()))
            .with_context(|| format!("the webhook {name} cannot use {}", hook.secret_env))
    }

    /// Why any of the configured webhooks would refuse every delivery.
    pub fn faults(&self) -> Vec<anyhow::Error> {
        self.installation.config.webhook.iter().filter_map(|(name, hook)| self.verifier(name, hook).err()).collect()
    }

    /// Returns once the delivery is on the disk.
    pub async fn receive(&self, name: &str, headers: Headers<'_>, body: &[u8]) -> Result<Arrival, WebhookRefusal> {
        let hook = self.installation.config.webhook.get(name).ok_or(WebhookRefusal::Unknown)?;
        let verified = self.verifier(name, hook)?.verify(headers, body, self.installation.clock.now());
        let key = verified.map_err(|error| WebhookRefusal::NotSigned(error.to_string()))?;
        let arrival = self.installation.store.try_write(|db| self.take(db, name, hook, &key, body))?;
        self.installation.sync().await?;
        Ok(arrival)
    }

    /// Only new and signed deliveries count against the rate, so that nobody else can use it up.
    fn take(
        &self,
        db: &Db,
        name: &str,
        hook: &WebhookConfig,
        key: &str,
        body: &[u8],
    ) -> Result<Arrival, WebhookRefusal> {
        if !store::meta::first_time(db, &format!("webhook {name} {key}"), db.now + REPEATS_DROPPED_FOR)? {
            return Ok(Arrival::Repeat);
        }
        let room = store::rooms::find_or_add(db, &hook.room)?;
        if store::inbox::size_in(db, room.id)? >= MAX_WAITING {
            return Err(WebhookRefusal::TooMany(MINUTE));
        }
        let (rates, sender) = (self.rates.clone(), name.to_owned());
        let wait = rates.count(&sender, hook.per_minute, db.now);
        db.unless_committed(move || rates.take_back(&sender));
        if let Some(wait) = wait {
            return Err(WebhookRefusal::TooMany(wait));
        }
        let owner = owner_for(db, &hook.room)?;
        let shown = text::cut_middle(&text::decode_lossily(body), SHOWN_BYTES);
        store::inbox::enqueue(db, room.id, &owner, &Input::Request(Said::of_webhook(name, &hook.prompt, shown)))?;
        let details = json!({"webhook": name, "bytes": body.len(), "sha256": text::sha256(body)});
        audit::record(db, AuditEvent::WebhookReceived, &owner, details)?;
        Ok(Arrival::Stored)
    }
}

/// The owner whose chat it is, else one in the same service, else any.
fn owner_for(db: &Db, room: &Address) -> Result<Identity> {
    if let Some(reader) = room.person()
        && store::people::get(db, &reader)?.is_owner()
    {
        return Ok(reader);
    }
    let owners = store::people::owners(db)?;
    let mut identities = owners.iter().flat_map(|owner| owner.identities());
    let nearest = identities.clone().find(|identity| identity.channel() == room.channel());
    Ok(nearest.or(identities.next()).cloned().unwrap_or(Identity::Terminal))
}
