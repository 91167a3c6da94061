//! Notices that the store is a copy, such as a restored backup, and so may be behind what the device has done since.

use super::account::Me;
use super::api::Api;
use super::config::PROFILE;
use super::key_requests::KeyRequests;
use super::key_store::KeyStore;
use anyhow::Result;
use circlet_harness::channel::Shelf;
use circlet_harness::engine::Engine;
use matrix_sdk_crypto::OlmMachine;

const STORE_FILE: Shelf<String> = Shelf::named("store file");
/// Holds an item until the first sync after a copy is stored.
pub const MAY_BE_BEHIND: Shelf<()> = Shelf::named("may be behind");

/// A copy would encrypt with keys that its readers have seen used, which they refuse. So it gets new ones for sending,
/// and keeps the old for reading.
pub async fn renew_if_copied(engine: &Engine, api: &Api, me: &Me, store: &KeyStore) -> Result<()> {
    let (file, state) = (engine.home.store_identity()?, engine.channel_state(PROFILE));
    match state.item(&STORE_FILE, "")? {
        Some(last) if last == file => return Ok(()),
        Some(_) => {
            let machine = OlmMachine::with_store(&me.user, &me.device, store.without_sessions(), None).await?;
            let users = Vec::from_iter(machine.tracked_users().await?);
            KeyRequests { api, machine: &machine }.open_sessions(&users).await?;
            store.forget_outbound_keys()?;
            state.save(&[MAY_BE_BEHIND.put("", &())])?;
        }
        None => {}
    }
    state.save(&[STORE_FILE.put("", &file)])
}
