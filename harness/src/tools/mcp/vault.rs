//! Keeps a person's tokens in the store, sealed with a key that lies in a file of its own.

use crate::home::{self, Home};
use crate::installation::Installation;
use crate::{random, store};
use anyhow::{Context, Result};
use circlet_core::identity::Identity;
use circlet_core::mask;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use rmcp::transport::{AuthError, CredentialStore, StoredCredentials};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub(super) struct Account {
    /// What the login service gave when circlet registered with it.
    pub client_secret: Option<String>,
    pub credentials: StoredCredentials,
}

impl Account {
    fn secrets(&self) -> Vec<String> {
        let tokens = serde_json::to_value(&self.credentials.token_response).unwrap_or_default();
        let tokens = ["access_token", "refresh_token", "id_token"].into_iter().filter_map(|name| tokens[name].as_str());
        tokens.chain(self.client_secret.as_deref()).map(String::from).collect()
    }
}

/// One person's login with one server.
#[derive(Clone)]
pub(super) struct Vault {
    pub installation: Arc<Installation>,
    pub server: String,
    pub holder: Identity,
}

fn key(home: &Home) -> Result<LessSafeKey> {
    let path = home.logins_key();
    if !path.exists() {
        home::write_private(&path, random::hex(32))?;
    }
    let bytes = hex::decode(std::fs::read(&path)?.trim_ascii()).unwrap_or_default();
    let key =
        UnboundKey::new(&CHACHA20_POLY1305, &bytes).ok().with_context(|| format!("{} is damaged", path.display()))?;
    Ok(LessSafeKey::new(key))
}

impl Vault {
    /// Part of the seal, so that tokens open for no other person, and go to no address that the config names later.
    fn purpose(&self) -> Aad<String> {
        let address = self.installation.config.mcp.get(&self.server).and_then(|config| config.url.as_ref());
        Aad::from(format!("{} {}", self.holder, address.map_or("", |address| address.url().as_str())))
    }

    /// `None` also when the key or the server's address has changed.
    pub fn open(&self) -> Result<Option<Account>> {
        let sealed = self.installation.store.read(|db| store::logins::sealed(db, &self.server, &self.holder))?;
        let Some(mut sealed) = sealed else { return Ok(None) };
        let Some((nonce, rest)) = sealed.split_first_chunk_mut::<NONCE_LEN>() else { return Ok(None) };
        let opened =
            key(&self.installation.home)?.open_in_place(Nonce::assume_unique_for_key(*nonce), self.purpose(), rest);
        let account: Option<Account> = opened.ok().map(|plain| serde_json::from_slice(plain)).transpose()?;
        account.iter().flat_map(Account::secrets).for_each(|secret| mask::remember(&secret));
        Ok(account)
    }

    pub fn seal(&self, account: &Account) -> Result<Vec<u8>> {
        account.secrets().iter().for_each(|secret| mask::remember(secret));
        let (mut nonce, mut sealed) = ([0; NONCE_LEN], serde_json::to_vec(account)?);
        getrandom::fill(&mut nonce)?;
        let key = key(&self.installation.home)?;
        key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), self.purpose(), &mut sealed)
            .ok()
            .context("cannot seal")?;
        Ok([&nonce, &sealed[..]].concat())
    }

    /// A login that has been removed meanwhile stays so.
    async fn renew(&self, credentials: StoredCredentials) -> Result<()> {
        let Some(old) = self.open()? else { return Ok(()) };
        // Each mask costs time in every text, and tokens are renewed by the hour.
        old.secrets().iter().for_each(|secret| mask::forget(secret));
        let sealed = self.seal(&Account { credentials, ..old })?;
        self.installation.store.write(|db| store::logins::renew(db, &self.server, &self.holder, sealed))?;
        // The old token may already be spent.
        self.installation.sync().await
    }
}

fn store_error(error: anyhow::Error) -> AuthError {
    AuthError::CredentialStoreError(format!("{error:#}"))
}

#[async_trait::async_trait]
impl CredentialStore for Vault {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.open().map_err(store_error)?.map(|account| account.credentials))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.renew(credentials).await.map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.installation.store.write(|db| store::logins::remove(db, &self.server, &self.holder)).map_err(store_error)
    }
}
