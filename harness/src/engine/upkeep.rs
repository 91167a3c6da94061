//! Keeps the disk from filling: warns the owners, removes what a kill has left behind, and erases old talk.

use super::activity::RoomActivity;
use crate::background::{self, Next};
use crate::installation::Installation;
use crate::recall::Recall;
use crate::{heap, posts, retention, store};
use anyhow::Result;
use circlet_core::phrases::Phrase;
use circlet_core::time::{DAY, HOUR, MINUTE};
use circlet_sandbox::scratch;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// It keeps out of the way of the first messages.
const AFTER_START: Duration = Duration::from_secs(1);

pub(super) struct Upkeep {
    installation: Arc<Installation>,
    recall: Arc<Recall>,
    activity: Arc<RoomActivity>,
    last_tidied: Mutex<Option<Instant>>,
}

impl Upkeep {
    pub fn new(installation: Arc<Installation>, recall: Arc<Recall>, activity: Arc<RoomActivity>) -> Self {
        Self { installation, recall, activity, last_tidied: Mutex::default() }
    }

    pub async fn tend(&self) -> Result<Next> {
        let last_tidied = *self.last_tidied.lock();
        if last_tidied.is_none() {
            tokio::time::sleep(AFTER_START).await;
        }
        self.warn_of_a_full_disk()?;
        if last_tidied.is_none_or(|last| last.elapsed() >= HOUR) {
            *self.last_tidied.lock() = Some(Instant::now());
            self.tidy().await?;
            heap::trim();
        }
        Ok(Next::After(MINUTE))
    }

    fn warn_of_a_full_disk(&self) -> Result<()> {
        let free = self.installation.home.free_space()?;
        if free >= self.installation.config.storage.warn_below {
            return Ok(());
        }
        self.installation.store.write(|db| {
            if store::meta::first_time(db, "disk is low", db.now + DAY)? {
                tracing::warn!("only {free} are free on the disk");
                posts::tell_owners(db, Phrase::DiskLow, &[&free])?;
            }
            Ok(())
        })
    }

    async fn tidy(&self) -> Result<()> {
        let installation = &self.installation;
        installation.store.read(|db| self.activity.drop_stray_waiters(db))?;
        let leftovers = [scratch::abandoned(), retention::leftovers(&installation.home)].concat();
        if !leftovers.is_empty() {
            tokio::task::spawn_blocking(move || leftovers.iter().for_each(|path| scratch::remove(path))).await?;
        }
        if let Some(days) = installation.config.storage.keep_days {
            let before = installation.clock.now() - DAY * days.get().into();
            if background::blocking(installation, move |installation| retention::erase(installation, before)).await? {
                background::blocking(&self.recall, Recall::purge).await?;
            }
        }
        Ok(())
    }
}
