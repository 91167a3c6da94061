//! Keeps the encryption library's state on the channel's shelves, and so in the store and its backups.
//!
//! Circlet uses no key backup on the server, no dehydrated device and no shared history, so it keeps nothing of those.

use super::account::Me;
use super::config::PROFILE;
use circlet_harness::channel::{Shelf, ShelfChange};
use circlet_harness::engine::Engine;
use matrix_sdk_crypto::olm::{
    InboundGroupSession, OlmMessageHash, OutboundGroupSession, PickledAccount, PickledCrossSigningIdentity,
    PickledInboundGroupSession, PickledOutboundGroupSession, PickledSession, PrivateCrossSigningIdentity,
    SenderDataType,
};
use matrix_sdk_crypto::store::types::{
    BackupKeys, Changes, DehydratedDeviceKey, PendingChanges, RoomKeyCounts, RoomKeyWithheldEntry,
    RoomPendingKeyBundleDetails, RoomSettings, StoredRoomKeyBundleData,
};
use matrix_sdk_crypto::store::{CryptoStore, CryptoStoreError, Result};
use matrix_sdk_crypto::vodozemac::Curve25519PublicKey;
use matrix_sdk_crypto::{Account, DeviceData, GossipRequest, SecretInfo, Session, TrackedUser, UserIdentityData};
use ruma::events::secret::request::SecretName;
use ruma::{DeviceId, OwnedDeviceId, RoomId, TransactionId, UserId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use std::sync::Arc;
use zeroize::Zeroizing;

const ACCOUNTS: Shelf<PickledAccount> = Shelf::named("olm accounts");
/// By user, so that a new login keeps the identity that people know.
const SIGNING_KEYS: Shelf<PickledCrossSigningIdentity> = Shelf::named("signing keys");
const SESSIONS: Shelf<PickledSession> = Shelf::named("olm sessions");
const HASHES: Shelf<()> = Shelf::named("olm hashes");
const INBOUND: Shelf<PickledInboundGroupSession> = Shelf::named("inbound room keys");
const OUTBOUND: Shelf<PickledOutboundGroupSession> = Shelf::named("outbound room keys");
const DEVICES: Shelf<DeviceData> = Shelf::named("devices");
const IDENTITIES: Shelf<UserIdentityData> = Shelf::named("identities");
const TRACKED: Shelf<TrackedUser> = Shelf::named("tracked users");
const CUSTOM: Shelf<Vec<u8>> = Shelf::named("crypto values");

#[derive(Clone)]
pub struct KeyStore {
    engine: Arc<Engine>,
    me: Me,
    hides_sessions: bool,
}

impl std::fmt::Debug for KeyStore {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("KeyStore")
    }
}

fn fault(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> CryptoStoreError {
    CryptoStoreError::backend(std::io::Error::other(error))
}

impl KeyStore {
    pub fn new(engine: &Arc<Engine>, me: &Me) -> Self {
        Self { engine: engine.clone(), me: me.clone(), hides_sessions: false }
    }

    /// As if it had no session with any device, so that the library makes new ones.
    pub fn without_sessions(&self) -> Self {
        Self { hides_sessions: true, ..self.clone() }
    }

    pub fn forget_outbound_keys(&self) -> Result<()> {
        let rooms = self.all(&OUTBOUND, &[])?;
        self.save(rooms.iter().map(|key| OUTBOUND.remove(self.key(&[key.room_id.as_str()]))).collect())
    }

    /// All but the signing keys belong to one login.
    fn key(&self, parts: &[&str]) -> String {
        let Me { user, device } = &self.me;
        [user.as_str(), device.as_str()].iter().chain(parts).flat_map(|part| [part, "\n"]).collect()
    }

    fn one<T: Serialize + DeserializeOwned>(&self, shelf: &Shelf<T>, parts: &[&str]) -> Result<Option<T>> {
        self.engine.channel_state(PROFILE).item(shelf, &self.key(parts)).map_err(fault)
    }

    fn all<T: Serialize + DeserializeOwned>(&self, shelf: &Shelf<T>, parts: &[&str]) -> Result<Vec<T>> {
        let items = self.engine.channel_state(PROFILE).items(shelf, &self.key(parts)).map_err(fault)?;
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }

    fn save(&self, changes: Vec<ShelfChange>) -> Result<()> {
        self.engine.channel_state(PROFILE).save(&changes).map_err(fault)
    }

    fn inbound(&self, parts: &[&str]) -> Result<Vec<InboundGroupSession>> {
        self.all(&INBOUND, parts)?.into_iter().map(|pickle| Ok(InboundGroupSession::from_pickle(pickle)?)).collect()
    }

    fn device_key(&self, device: &DeviceData) -> String {
        self.key(&[device.user_id().as_str(), device.device_id().as_str()])
    }
}

#[async_trait::async_trait]
impl CryptoStore for KeyStore {
    type Error = CryptoStoreError;

    async fn load_account(&self) -> Result<Option<Account>> {
        Ok(self.one(&ACCOUNTS, &[])?.map(Account::from_pickle).transpose()?)
    }

    async fn load_identity(&self) -> Result<Option<PrivateCrossSigningIdentity>> {
        let pickle = self.engine.channel_state(PROFILE).item(&SIGNING_KEYS, self.me.user.as_str()).map_err(fault)?;
        pickle.map(PrivateCrossSigningIdentity::from_pickle).transpose().map_err(fault)
    }

    async fn save_pending_changes(&self, changes: PendingChanges) -> Result<()> {
        self.save(Vec::from_iter(changes.account.map(|account| ACCOUNTS.put(self.key(&[]), &account.pickle()))))
    }

    async fn save_changes(&self, changes: Changes) -> Result<()> {
        let mut saved = Vec::new();
        if let Some(identity) = changes.private_identity {
            saved.push(SIGNING_KEYS.put(&self.me.user, &identity.pickle().await));
        }
        for session in changes.sessions {
            let key = self.key(&[&session.sender_key().to_base64(), session.session_id()]);
            saved.push(SESSIONS.put(key, &session.pickle().await));
        }
        for session in changes.inbound_group_sessions {
            let key = self.key(&[session.room_id().as_str(), session.session_id()]);
            saved.push(INBOUND.put(key, &session.pickle().await));
        }
        for session in changes.outbound_group_sessions {
            saved.push(OUTBOUND.put(self.key(&[session.room_id().as_str()]), &session.pickle().await));
        }
        for OlmMessageHash { sender_key, hash } in &changes.message_hashes {
            saved.push(HASHES.put(self.key(&[sender_key, hash]), &()));
        }
        for identity in changes.identities.new.iter().chain(&changes.identities.changed) {
            saved.push(IDENTITIES.put(self.key(&[identity.user_id().as_str()]), identity));
        }
        let devices = changes.devices;
        saved.extend(
            devices.new.iter().chain(&devices.changed).map(|device| DEVICES.put(self.device_key(device), device)),
        );
        saved.extend(devices.deleted.iter().map(|device| DEVICES.remove(self.device_key(device))));
        self.save(saved)
    }

    async fn save_inbound_group_sessions(&self, sessions: Vec<InboundGroupSession>, _: Option<&str>) -> Result<()> {
        self.save_changes(Changes { inbound_group_sessions: sessions, ..Changes::default() }).await
    }

    async fn get_sessions(&self, sender_key: &str) -> Result<Option<Vec<Session>>> {
        let pickles = self.all(&SESSIONS, &[sender_key])?;
        if pickles.is_empty() || self.hides_sessions {
            return Ok(None);
        }
        let own = self.get_own_device().await?;
        let open = |pickle| Session::from_pickle(own.as_device_keys().clone(), pickle).map_err(fault);
        pickles.into_iter().map(open).collect::<Result<_>>().map(Some)
    }

    async fn get_inbound_group_session(&self, room: &RoomId, session: &str) -> Result<Option<InboundGroupSession>> {
        Ok(self.one(&INBOUND, &[room.as_str(), session])?.map(InboundGroupSession::from_pickle).transpose()?)
    }

    async fn get_inbound_group_sessions(&self) -> Result<Vec<InboundGroupSession>> {
        self.inbound(&[])
    }

    async fn get_inbound_group_sessions_by_room_id(&self, room: &RoomId) -> Result<Vec<InboundGroupSession>> {
        self.inbound(&[room.as_str()])
    }

    async fn inbound_group_session_counts(&self, _: Option<&str>) -> Result<RoomKeyCounts> {
        Ok(RoomKeyCounts { total: self.all(&INBOUND, &[])?.len(), backed_up: 0 })
    }

    /// The library would go through all keys at each change of a device, to label them. Circlet judges a sender's
    /// device afresh for each message instead.
    async fn get_inbound_group_sessions_for_device_batch(
        &self,
        _: Curve25519PublicKey,
        _: SenderDataType,
        _: Option<String>,
        _: usize,
    ) -> Result<Vec<InboundGroupSession>> {
        Ok(Vec::new())
    }

    async fn get_outbound_group_session(&self, room: &RoomId) -> Result<Option<OutboundGroupSession>> {
        let Some(pickle) = self.one(&OUTBOUND, &[room.as_str()])? else { return Ok(None) };
        let account = self.load_account().await?.ok_or(CryptoStoreError::AccountUnset)?;
        let own_keys = account.static_data().identity_keys.clone();
        Ok(Some(OutboundGroupSession::from_pickle(self.me.device.clone(), own_keys, pickle)?))
    }

    async fn load_tracked_users(&self) -> Result<Vec<TrackedUser>> {
        self.all(&TRACKED, &[])
    }

    async fn save_tracked_users(&self, users: &[(&UserId, bool)]) -> Result<()> {
        let put = |&(user, dirty): &(&UserId, bool)| {
            TRACKED.put(self.key(&[user.as_str()]), &TrackedUser { user_id: user.into(), dirty })
        };
        self.save(users.iter().map(put).collect())
    }

    async fn get_device(&self, user: &UserId, device: &DeviceId) -> Result<Option<DeviceData>> {
        self.one(&DEVICES, &[user.as_str(), device.as_str()])
    }

    async fn get_user_devices(&self, user: &UserId) -> Result<HashMap<OwnedDeviceId, DeviceData>> {
        Ok(self
            .all(&DEVICES, &[user.as_str()])?
            .into_iter()
            .map(|device| (device.device_id().into(), device))
            .collect())
    }

    async fn get_own_device(&self) -> Result<DeviceData> {
        self.get_device(&self.me.user, &self.me.device).await?.ok_or(CryptoStoreError::AccountUnset)
    }

    async fn get_user_identity(&self, user: &UserId) -> Result<Option<UserIdentityData>> {
        self.one(&IDENTITIES, &[user.as_str()])
    }

    async fn is_message_known(&self, OlmMessageHash { sender_key, hash }: &OlmMessageHash) -> Result<bool> {
        Ok(self.one(&HASHES, &[sender_key, hash])?.is_some())
    }

    async fn get_custom_value(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.one(&CUSTOM, &[key])
    }

    async fn set_custom_value(&self, key: &str, value: Vec<u8>) -> Result<()> {
        self.save(vec![CUSTOM.put(self.key(&[key]), &value)])
    }

    async fn remove_custom_value(&self, key: &str) -> Result<()> {
        self.save(vec![CUSTOM.remove(self.key(&[key]))])
    }

    async fn get_withheld_info(&self, _: &RoomId, _: &str) -> Result<Option<RoomKeyWithheldEntry>> {
        Ok(None)
    }

    async fn get_withheld_sessions_by_room_id(&self, _: &RoomId) -> Result<Vec<RoomKeyWithheldEntry>> {
        Ok(Vec::new())
    }

    async fn inbound_group_sessions_for_backup(&self, _: &str, _: usize) -> Result<Vec<InboundGroupSession>> {
        Ok(Vec::new())
    }

    async fn mark_inbound_group_sessions_as_backed_up(&self, _: &str, _: &[(&RoomId, &str)]) -> Result<()> {
        Ok(())
    }

    async fn reset_backup_state(&self) -> Result<()> {
        Ok(())
    }

    async fn load_backup_keys(&self) -> Result<BackupKeys> {
        Ok(BackupKeys::default())
    }

    async fn load_dehydrated_device_pickle_key(&self) -> Result<Option<DehydratedDeviceKey>> {
        Ok(None)
    }

    async fn delete_dehydrated_device_pickle_key(&self) -> Result<()> {
        Ok(())
    }

    async fn get_outgoing_secret_requests(&self, _: &TransactionId) -> Result<Option<GossipRequest>> {
        Ok(None)
    }

    async fn get_secret_request_by_info(&self, _: &SecretInfo) -> Result<Option<GossipRequest>> {
        Ok(None)
    }

    async fn get_unsent_secret_requests(&self) -> Result<Vec<GossipRequest>> {
        Ok(Vec::new())
    }

    async fn delete_outgoing_secret_requests(&self, _: &TransactionId) -> Result<()> {
        Ok(())
    }

    async fn get_secrets_from_inbox(&self, _: &SecretName) -> Result<Vec<Zeroizing<String>>> {
        Ok(Vec::new())
    }

    async fn delete_secrets_from_inbox(&self, _: &SecretName) -> Result<()> {
        Ok(())
    }

    async fn get_room_settings(&self, _: &RoomId) -> Result<Option<RoomSettings>> {
        Ok(None)
    }

    async fn get_received_room_key_bundle_data(
        &self,
        _: &RoomId,
        _: &UserId,
    ) -> Result<Option<StoredRoomKeyBundleData>> {
        Ok(None)
    }

    async fn get_pending_key_bundle_details_for_room(&self, _: &RoomId) -> Result<Option<RoomPendingKeyBundleDetails>> {
        Ok(None)
    }

    async fn get_all_rooms_pending_key_bundles(&self) -> Result<Vec<RoomPendingKeyBundleDetails>> {
        Ok(Vec::new())
    }

    async fn has_downloaded_all_room_keys(&self, _: &RoomId) -> Result<bool> {
        Ok(false)
    }

    async fn try_take_leased_lock(&self, _: u32, _: &str, _: &str) -> Result<Option<u64>> {
        Ok(None)
    }

    async fn next_batch_token(&self) -> Result<Option<String>> {
        Ok(None)
    }

    async fn close(&self) -> Result<()> {
        Ok(())
    }

    async fn reopen(&self) -> Result<()> {
        Ok(())
    }

    async fn get_size(&self) -> Result<Option<usize>> {
        Ok(None)
    }
}
