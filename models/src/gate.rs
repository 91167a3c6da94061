//! The limit on model calls under way.

use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Who a call is for.
#[derive(Clone, Debug)]
pub struct Caller {
    pub identity: Identity,
    pub circle: Circle,
}

/// The next slot goes to whoever holds the fewest, then to the more trusted, then to the one who has waited longest.
/// One slot beyond the limit is for owners alone.
pub(crate) struct Gate {
    limit: usize,
    state: Mutex<GateState>,
    changed: Notify,
}

#[derive(Default)]
struct GateState {
    /// In order of arrival.
    tickets: Vec<Ticket>,
    issued: u64,
}

struct Ticket {
    number: u64,
    caller: Caller,
    is_inside: bool,
}

/// A place in the gate, waiting or admitted. Dropping it lets the next caller in.
pub(crate) struct Slot<'a> {
    gate: &'a Gate,
    number: u64,
}

impl Gate {
    pub fn new(limit: usize) -> Self {
        Self { limit, state: Mutex::default(), changed: Notify::new() }
    }

    pub async fn enter(&self, caller: &Caller) -> Slot<'_> {
        let slot = {
            let mut state = self.state.lock();
            state.issued += 1;
            let number = state.issued;
            state.tickets.push(Ticket { number, caller: caller.clone(), is_inside: false });
            state.admit(self.limit);
            Slot { gate: self, number }
        };
        loop {
            let changed = self.changed.notified();
            if self.state.lock().tickets.iter().any(|ticket| ticket.number == slot.number && ticket.is_inside) {
                return slot;
            }
            changed.await;
        }
    }
}

impl GateState {
    /// Lets in at most one waiting caller.
    fn admit(&mut self, limit: usize) {
        let callers = self.tickets.iter().filter(|ticket| ticket.is_inside).map(|ticket| &ticket.caller);
        let inside: Vec<_> = callers.collect();
        // With the owners' extra slot taken, nobody fits.
        if inside.len() > limit {
            return;
        }
        let is_owner = |caller: &Caller| caller.circle == Circle::Owner;
        let has_room_for_anyone = inside.iter().filter(|caller| !is_owner(caller)).count() < limit;
        let held = |ticket: &Ticket| inside.iter().filter(|caller| caller.identity == ticket.caller.identity).count();
        let waiting = self.tickets.iter().enumerate().filter(|(_, ticket)| !ticket.is_inside);
        let eligible = waiting.filter(|(_, ticket)| has_room_for_anyone || is_owner(&ticket.caller));
        if let Some((next, _)) = eligible.min_by_key(|(_, ticket)| (held(ticket), ticket.caller.circle.number())) {
            self.tickets[next].is_inside = true;
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.gate.state.lock();
        state.tickets.retain(|ticket| ticket.number != self.number);
        state.admit(self.gate.limit);
        self.gate.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures_util::FutureExt;

    #[test]
    fn a_free_slot_goes_to_whoever_holds_fewest_and_the_last_to_an_owner() {
        let gate = Gate::new(2);
        let [greedy, patient, owner] = [(1, Circle::Others), (2, Circle::Others), (3, Circle::Owner)]
            .map(|(id, circle)| Caller { identity: Identity::chat("tg", id), circle });
        let mut held = vec![gate.enter(&greedy).now_or_never().unwrap(), gate.enter(&greedy).now_or_never().unwrap()];
        let mut third = Box::pin(gate.enter(&greedy));
        let mut other = Box::pin(gate.enter(&patient));
        assert!((&mut third).now_or_never().is_none() && (&mut other).now_or_never().is_none());
        assert!(gate.enter(&owner).now_or_never().is_some());
        held.pop();
        let admitted = other.now_or_never();
        assert!(admitted.is_some() && third.now_or_never().is_none());
    }
}
