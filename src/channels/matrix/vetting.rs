//! Which of a person's devices are theirs.
//!
//! Someone with cross-signing is known by their master key, and each device that it has signed counts. Someone without
//! is known by the devices that they had at first.

use super::config::identity;
use anyhow::Result;
use circlet_harness::engine::Engine;
use matrix_sdk_crypto::{Device, LocalTrust, OlmMachine};
use ruma::UserId;

pub struct Vetted {
    /// Their master key is not the known one, so nothing of theirs counts.
    pub has_changed: bool,
    has_master_key: bool,
    known: Vec<String>,
    pub devices: Vec<Device>,
}

fn key_of(device: &Device) -> Option<String> {
    Some(format!("device {}", device.ed25519_key()?.to_base64()))
}

/// Marks each of their devices for the library, which gives room keys only to those that count.
pub async fn vet(engine: &Engine, machine: &OlmMachine, user: &UserId) -> Result<Vetted> {
    let published = machine.get_identity(user, None).await?.and_then(|identity| identity.other());
    let master = published.and_then(|identity| identity.master_key().get_first_key());
    let master = master.map(|key| format!("master {}", key.to_base64()));
    let devices: Vec<_> = machine.get_user_devices(user, None).await?.devices().collect();
    let mut shown = master.clone().map_or_else(|| devices.iter().filter_map(key_of).collect(), |master| vec![master]);
    shown.sort();
    let known = engine.people.known_keys(&identity(user.as_str()), &shown)?;
    let has_changed = master.as_ref().is_some_and(|master| !known.contains(master));
    if has_changed {
        engine.people.propose_keys(&identity(user.as_str()), &shown)?;
    }
    let vetted = Vetted { has_changed, has_master_key: master.is_some(), known, devices };
    for device in &vetted.devices {
        let trust = if vetted.counts(device) { LocalTrust::Verified } else { LocalTrust::BlackListed };
        if device.local_trust_state() != trust {
            device.set_local_trust(trust).await?;
        }
    }
    Ok(vetted)
}

impl Vetted {
    pub fn counts(&self, device: &Device) -> bool {
        match self.has_master_key {
            true => !self.has_changed && device.is_cross_signed_by_owner(),
            false => key_of(device).is_some_and(|key| self.known.contains(&key)),
        }
    }

    pub fn can_decrypt(&self) -> bool {
        self.devices.iter().any(|device| self.counts(device))
    }

    /// Asks the owners about a device that has spoken, if its person has no way to vouch for it. Returns whether it did.
    pub fn propose(&self, engine: &Engine, device: &Device) -> Result<bool> {
        let Some(key) = key_of(device).filter(|_| !self.has_master_key) else { return Ok(false) };
        let keys = [&self.known[..], &[key]].concat();
        engine.people.propose_keys(&identity(device.user_id().as_str()), &keys).map(|()| true)
    }
}
