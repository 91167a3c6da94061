//! Where a connector keeps things by key, in the store, so that they are in every backup.

use crate::store::{self, Db};
use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::marker::PhantomData;

/// Holds values of one type. Its name and that type's serde shape are part of the store's format.
pub struct Shelf<T> {
    pub(super) name: &'static str,
    holds: PhantomData<fn() -> T>,
}

/// Changes nothing until it is saved.
pub struct ShelfChange {
    shelf: &'static str,
    key: String,
    value: Option<String>,
}

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    pub const fn named(name: &'static str) -> Self {
        Self { name, holds: PhantomData }
    }

    pub fn put(&self, key: impl ToString, value: &T) -> ShelfChange {
        let value = serde_json::to_string(value).expect("what is shelved has only text for keys");
        ShelfChange { shelf: self.name, key: key.to_string(), value: Some(value) }
    }

    pub fn remove(&self, key: impl ToString) -> ShelfChange {
        ShelfChange { shelf: self.name, key: key.to_string(), value: None }
    }

    pub(super) fn read(&self, stored: &str) -> Result<T> {
        serde_json::from_str(stored).with_context(|| format!("an item of {} cannot be read", self.name))
    }
}

pub(crate) fn save(db: &Db, channel: &str, changes: &[ShelfChange]) -> Result<()> {
    changes.iter().try_for_each(|ShelfChange { shelf, key, value }| match value {
        Some(value) => store::channel_items::set(db, channel, shelf, key, value),
        None => store::channel_items::remove(db, channel, shelf, key),
    })
}
