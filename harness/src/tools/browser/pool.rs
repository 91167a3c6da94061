//! The browsers that are open, one for each room.

use super::page::Browser;
use crate::context::TurnContext;
use crate::installation::Installation;
use anyhow::{Context, Result};
use circlet_core::circle::Circle;
use circlet_core::ids::RoomId;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const MAX_OPEN: usize = 4;

pub(crate) struct Browsers {
    open: Mutex<HashMap<RoomId, Held>>,
    places: Arc<Semaphore>,
}

struct Held {
    browser: Arc<Browser>,
    /// Its pages may show what was typed into them, which is not for a turn of another circle.
    circle: Circle,
    _place: OwnedSemaphorePermit,
}

impl Default for Browsers {
    fn default() -> Self {
        Self { open: Mutex::default(), places: Arc::new(Semaphore::new(MAX_OPEN)) }
    }
}

impl Browsers {
    pub fn of(&self, turn: &TurnContext) -> Result<Arc<Browser>> {
        let open = self.open.lock();
        let held =
            open.get(&turn.room.id).filter(|held| held.circle == turn.labels.circle() && !held.browser.is_closed());
        Ok(held.context("no page is open; use the action open")?.browser.clone())
    }

    pub async fn of_or_new(&self, installation: &Arc<Installation>, turn: &TurnContext) -> Result<Arc<Browser>> {
        if let Ok(browser) = self.of(turn) {
            return Ok(browser);
        }
        let place = self.make_room(turn.room.id)?;
        let browser = Arc::new(Browser::start(installation.clone()).await?);
        self.open
            .lock()
            .insert(turn.room.id, Held { browser: browser.clone(), circle: turn.labels.circle(), _place: place });
        Ok(browser)
    }

    /// Closes the one that has been unused for longest, if it must.
    fn make_room(&self, room: RoomId) -> Result<OwnedSemaphorePermit> {
        let mut open = self.open.lock();
        open.retain(|other, held| *other != room && !held.browser.is_closed());
        if self.places.available_permits() == 0 {
            let unused = open.iter().filter(|(_, held)| Arc::strong_count(&held.browser) == 1);
            if let Some(oldest) = unused.min_by_key(|(_, held)| held.browser.last_used()).map(|(room, _)| *room) {
                open.remove(&oldest);
            }
        }
        self.places
            .clone()
            .try_acquire_owned()
            .ok()
            .with_context(|| format!("{MAX_OPEN} browsers are at work; try later"))
    }

    /// After a page has hung or crashed, the next one gets a new browser.
    pub fn close_if_lost(&self, turn: &TurnContext, error: &anyhow::Error) {
        if Browser::is_lost(error) {
            self.open.lock().remove(&turn.room.id);
        }
    }
}
