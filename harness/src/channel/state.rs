//! What a connector has learnt of its service, kept in the store for `status` and for the next start.

use super::profile::ChannelProfile;
use super::shelves::{self, Shelf, ShelfChange};
use crate::store::{self, Db, Store};
use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct ChannelState<'a> {
    store: &'a Store,
    key: &'static str,
}

impl<'a> ChannelState<'a> {
    pub(crate) fn new(store: &'a Store, profile: ChannelProfile) -> Self {
        Self { store, key: profile.key }
    }

    /// The name of circlet's account in the service.
    pub fn account(&self) -> Result<Option<String>> {
        self.get(ACCOUNT)
    }

    pub fn set_account(&self, account: &str) -> Result<()> {
        if self.account()?.as_deref() == Some(account) { Ok(()) } else { self.set(ACCOUNT, Some(account)) }
    }

    /// Why nothing can be received just now.
    pub fn fault(&self) -> Result<Option<String>> {
        self.get(FAULT)
    }

    pub fn set_fault(&self, fault: Option<&str>) -> Result<()> {
        self.set(FAULT, fault)
    }

    /// Anything else that the channel wants to remember.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        self.store.read(|db| read(db, self.key, name))
    }

    pub fn set(&self, name: &str, value: Option<&str>) -> Result<()> {
        let key = format!("{}-{name}", self.key);
        self.store.write(|db| match value {
            Some(value) => store::meta::set(db, &key, value),
            None => store::meta::clear(db, &key),
        })
    }

    pub fn item<T: Serialize + DeserializeOwned>(&self, shelf: &Shelf<T>, key: &str) -> Result<Option<T>> {
        let stored = self.store.read(|db| store::channel_items::get(db, self.key, shelf.name, key))?;
        stored.map(|stored| shelf.read(&stored)).transpose()
    }

    /// Those whose keys begin with `start`, in the order of their keys.
    pub fn items<T: Serialize + DeserializeOwned>(&self, shelf: &Shelf<T>, start: &str) -> Result<Vec<(String, T)>> {
        let stored = self.store.read(|db| store::channel_items::starting_with(db, self.key, shelf.name, start))?;
        stored.into_iter().map(|(key, stored)| Ok((key, shelf.read(&stored)?))).collect()
    }

    /// Saves all or none.
    pub fn save(&self, changes: &[ShelfChange]) -> Result<()> {
        if changes.is_empty() { Ok(()) } else { self.store.write(|db| shelves::save(db, self.key, changes)) }
    }
}

const ACCOUNT: &str = "username";
const FAULT: &str = "fault";

fn read(db: &Db, key: &str, name: &str) -> Result<Option<String>> {
    store::meta::get(db, &format!("{key}-{name}"))
}

#[derive(Serialize)]
pub struct ChannelStatus {
    pub key: &'static str,
    pub title: &'static str,
    pub account: Option<String>,
    pub fault: Option<String>,
}

pub(crate) fn status(db: &Db, ChannelProfile { key, title, .. }: ChannelProfile) -> Result<ChannelStatus> {
    Ok(ChannelStatus { key, title, account: read(db, key, ACCOUNT)?, fault: read(db, key, FAULT)? })
}
