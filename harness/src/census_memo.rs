//! Remembers when each large group was last asked about member by member.
//!
//! It is kept in memory on purpose: after a restart, changes may be waiting that circlet has yet to hear of.

use circlet_core::ids::RoomId;
use circlet_core::room::AudienceReason;
use circlet_core::time::Moment;
use parking_lot::Mutex;
use std::collections::HashMap;

/// What a whole census has found. Its members are in the store.
#[derive(Clone, Copy)]
pub(crate) struct WholeCensus {
    pub taken: Moment,
    pub stands_until: Moment,
    pub reason: AudienceReason,
    /// The service's own count.
    pub count: usize,
    /// How many people the trust list had then.
    pub listed: usize,
}

#[derive(Default)]
pub(crate) struct CensusMemo(Mutex<HashMap<RoomId, WholeCensus>>);

impl CensusMemo {
    pub fn standing(&self, place: RoomId, now: Moment) -> Option<WholeCensus> {
        self.0.lock().get(&place).copied().filter(|census| (census.taken..census.stands_until).contains(&now))
    }

    pub fn keep(&self, place: RoomId, census: WholeCensus) {
        let mut all = self.0.lock();
        all.retain(|_, other| other.stands_until > census.taken);
        all.insert(place, census);
    }

    pub fn forget(&self, place: RoomId) {
        self.0.lock().remove(&place);
    }
}
