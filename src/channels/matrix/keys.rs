//! End-to-end encryption for circlet's device.

use super::account::Me;
use super::api::{Api, NEEDS_PASSWORD};
use super::channel::is_cross_signed;
use super::config::identity;
use super::copies;
use super::key_requests::KeyRequests;
use super::key_store::KeyStore;
use super::rooms::RoomNow;
use super::vetting::{self, Vetted};
use crate::channels::shared::http::Failure;
use anyhow::{Result, bail};
use circlet_core::phrases::Phrase;
use circlet_harness::engine::Engine;
use matrix_sdk_crypto::{
    CollectStrategy, DecryptionSettings, EncryptionSettings, EncryptionSyncChanges, MegolmError, OlmMachine,
    TrustRequirement,
};
use reqwest::Method;
use ruma::serde::Raw;
use ruma::{OwnedUserId, RoomId, UserId};
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::Mutex;

/// The library decrypts whatever it can, and [`vetting`] says whose it is.
const ANY_SENDER: DecryptionSettings =
    DecryptionSettings { sender_device_trust_requirement: TrustRequirement::Untrusted };

pub struct Keys {
    pub me: Me,
    engine: Arc<Engine>,
    api: Arc<Api>,
    /// The library wants one exchange of keys at a time.
    machine: Mutex<OlmMachine>,
}

pub enum Opened {
    Event(Value),
    /// Its key may yet come.
    Locked,
    /// With what to tell its sender.
    Untrusted(Phrase),
    Malformed,
}

impl Keys {
    pub async fn open(engine: &Arc<Engine>, api: &Arc<Api>, me: Me) -> Result<Self> {
        let store = KeyStore::new(engine, &me);
        copies::renew_if_copied(engine, api, &me, &store).await?;
        let machine = Mutex::new(OlmMachine::with_store(&me.user, &me.device, store, None).await?);
        Ok(Self { me, engine: engine.clone(), api: api.clone(), machine })
    }

    /// Publishes the device's keys, and signs it with the account's own, which are made if there are none.
    pub async fn cross_sign(&self, password: Option<&str>) -> Result<()> {
        let machine = self.machine.lock().await;
        let requests = KeyRequests { api: &self.api, machine: &machine };
        requests.send_all().await?;
        if is_cross_signed(&self.api, &self.me).await? {
            return Ok(());
        }
        let steps = machine.bootstrap_cross_signing(false).await?;
        if let Some(upload) = &steps.upload_keys_req {
            requests.send(upload).await?;
        }
        let keys = &steps.upload_signing_keys_req;
        let mut body = json!({"master_key": keys.master_key, "self_signing_key": keys.self_signing_key, "user_signing_key": keys.user_signing_key});
        let endpoint = &["keys", "device_signing", "upload"];
        match (self.api.call(Method::POST, endpoint, &body).await, password) {
            (Err(Failure::Refused { code, words: session }), Some(password)) if code == NEEDS_PASSWORD => {
                let user = json!({"type": "m.id.user", "user": self.me.user});
                body["auth"] =
                    json!({"type": "m.login.password", "identifier": user, "password": password, "session": session});
                self.api.call(Method::POST, endpoint, &body).await?;
            }
            (Err(failure), None) if failure.is(NEEDS_PASSWORD) => {
                bail!("the account has signing keys of another app: run `circlet init --channel matrix`")
            }
            (outcome, _) => drop(outcome?),
        }
        requests.upload_signatures(&steps.upload_signatures_req).await?;
        let (id, query) = machine.query_keys_for_users([&*self.me.user]);
        requests.query(&id, &query).await
    }

    /// Takes what a sync says of keys and devices.
    pub async fn take(&self, changes: EncryptionSyncChanges<'_>, is_first: bool) -> Result<()> {
        let (machine, changed) = (self.machine.lock().await, &changes.changed_devices.changed);
        if is_first {
            machine.mark_all_tracked_users_as_dirty().await?;
        }
        machine.receive_sync_changes(changes, &ANY_SENDER).await?;
        // They are made again at the next sync, and must not hold this one up.
        if let Err(error) = (KeyRequests { api: &self.api, machine: &machine }).send_all().await {
            tracing::warn!("Matrix does not take a call about keys: {error:#}");
        }
        let tracked = if changed.is_empty() { Default::default() } else { machine.tracked_users().await? };
        for user in changed.iter().filter(|user| **user != self.me.user && tracked.contains(*user)) {
            vetting::vet(&self.engine, &machine, user).await?;
        }
        Ok(())
    }

    /// Asks for the devices of those who are new, or whose devices have changed.
    async fn follow(&self, machine: &OlmMachine, users: &[OwnedUserId]) -> Result<()> {
        machine.update_tracked_users(users.iter().map(AsRef::as_ref)).await?;
        KeyRequests { api: &self.api, machine }.send_queries().await
    }

    pub async fn vet(&self, user: &str) -> Result<Vetted> {
        let (machine, user) = (self.machine.lock().await, [UserId::parse(user)?]);
        self.follow(&machine, &user).await?;
        vetting::vet(&self.engine, &machine, &user[0]).await
    }

    /// Whether someone in the trust list has a master key that no owner has accepted.
    pub async fn has_changed(&self, user: &str) -> Result<bool> {
        Ok(self.engine.people.get(&identity(user))?.is_listed() && self.vet(user).await?.has_changed)
    }

    /// Gives the room's key to its readers' devices that count, and returns the content of the encrypted event.
    pub async fn encrypt(&self, room: &str, now: &RoomNow, kind: &str, content: &Value) -> Result<Value> {
        let (machine, room) = (self.machine.lock().await, RoomId::parse(room)?);
        let requests = KeyRequests { api: &self.api, machine: &machine };
        let readers: Vec<_> = now.key_holders().filter_map(|user| UserId::parse(user).ok()).collect();
        self.follow(&machine, &readers).await?;
        for reader in &readers {
            vetting::vet(&self.engine, &machine, reader).await?;
        }
        requests.open_sessions(&readers).await?;
        let settings = EncryptionSettings {
            history_visibility: now.settings.visibility.as_str().into(),
            sharing_strategy: CollectStrategy::OnlyTrustedDevices,
            ..EncryptionSettings::default()
        };
        for message in machine.share_room_key(&room, readers.iter().map(AsRef::as_ref), settings).await? {
            requests.send_to_devices(&message.txn_id, &message).await?;
        }
        let sealed = machine.encrypt_room_event_raw(&room, kind, &Raw::new(content)?.cast_unchecked()).await?;
        // After a power cut the same key would otherwise be used for another message.
        self.engine.sync().await?;
        Ok(serde_json::to_value(sealed.content)?)
    }

    /// An event counts as its sender's only if one of their own devices made its key.
    pub async fn decrypt(&self, room: &str, event: &Value) -> Result<Opened> {
        let (Ok(room), Ok(sender)) = (RoomId::parse(room), UserId::parse(event["sender"].as_str().unwrap_or_default()))
        else {
            return Ok(Opened::Malformed);
        };
        let machine = self.machine.lock().await;
        self.follow(&machine, std::slice::from_ref(&sender)).await?;
        let opened = match machine.decrypt_room_event(&Raw::new(event)?.cast_unchecked(), &room, &ANY_SENDER).await {
            Ok(opened) => opened,
            Err(MegolmError::MissingRoomKey(_) | MegolmError::Decryption(_)) => return Ok(Opened::Locked),
            Err(MegolmError::Store(error)) => return Err(error.into()),
            Err(_) => return Ok(Opened::Malformed),
        };
        let Ok(clear) = serde_json::from_str(opened.event.json().get()) else { return Ok(Opened::Malformed) };
        let session = opened.encryption_info.session_id().unwrap_or_default();
        let Some(session) = machine.store().get_inbound_group_session(&room, session).await? else {
            return Ok(Opened::Malformed);
        };
        if sender == self.me.user {
            let is_mine = session.sender_key() == machine.identity_keys().curve25519;
            return Ok(if is_mine { Opened::Event(clear) } else { Opened::Malformed });
        }
        let vetted = vetting::vet(&self.engine, &machine, &sender).await?;
        Ok(match vetted.devices.iter().find(|device| device.is_owner_of_session(&session).unwrap_or(false)) {
            Some(device) if vetted.counts(device) => Opened::Event(clear),
            Some(device) if vetted.has_changed || vetted.propose(&self.engine, device)? => {
                Opened::Untrusted(Phrase::KeysNotAccepted)
            }
            _ => Opened::Untrusted(Phrase::DeviceNotVerified),
        })
    }
}
