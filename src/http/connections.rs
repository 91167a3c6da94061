//! Limits the open connections, so that they leave descriptors for the store, the models and the tools. Those that only
//! hold a place give it up to a new client.

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: u64 = 2048;

#[derive(Default)]
pub struct Connections {
    /// In order of arrival.
    open: Mutex<BTreeMap<u64, Arc<Usage>>>,
    arrivals: AtomicU64,
}

/// What a connection is doing.
#[derive(Default)]
pub struct Usage {
    requests_unanswered: Arc<AtomicUsize>,
    bodies_unread: Arc<AtomicUsize>,
    closed: CancellationToken,
}

/// Counts for as long as it lives.
pub struct Counted(Arc<AtomicUsize>);

/// Holds a place for as long as it lives.
pub struct Connection {
    all: Arc<Connections>,
    number: u64,
    usage: Arc<Usage>,
}

impl Connections {
    /// `None` when every place is held by a request that is being answered.
    pub fn admit(self: &Arc<Self>) -> Option<Connection> {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        self.admit_within(MAX_CONNECTIONS.min(descriptors / 3) as usize)
    }

    fn admit_within(self: &Arc<Self>, limit: usize) -> Option<Connection> {
        let mut open = self.open.lock();
        while open.len() >= limit {
            let oldest =
                |is_spare: fn(&Usage) -> bool| open.iter().find(|(_, usage)| is_spare(usage)).map(|(at, _)| *at);
            let spare = oldest(Usage::is_idle).or_else(|| oldest(Usage::is_receiving))?;
            open.remove(&spare)?.closed.cancel();
        }
        let (number, usage) = (self.arrivals.fetch_add(1, Relaxed), Arc::<Usage>::default());
        open.insert(number, usage.clone());
        Some(Connection { all: self.clone(), number, usage })
    }
}

impl Usage {
    pub fn answering(&self) -> Counted {
        Counted::among(&self.requests_unanswered)
    }

    pub fn receiving(&self) -> Counted {
        Counted::among(&self.bodies_unread)
    }

    fn is_idle(&self) -> bool {
        self.requests_unanswered.load(Relaxed) == 0
    }

    fn is_receiving(&self) -> bool {
        self.bodies_unread.load(Relaxed) > 0
    }
}

impl Counted {
    fn among(count: &Arc<AtomicUsize>) -> Self {
        count.fetch_add(1, Relaxed);
        Self(count.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Connection {
    pub fn usage(&self) -> Arc<Usage> {
        self.usage.clone()
    }

    /// Runs `serving`, unless the place is needed first.
    pub async fn until_closed(self, serving: impl Future) {
        self.usage.closed.run_until_cancelled(serving).await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.all.open.lock().remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_idle_make_room_first_then_slow_senders_and_never_those_being_answered() {
        let all = Arc::new(Connections::default());
        let [answered, sending, idle] = [(); 3].map(|()| all.admit_within(3).unwrap());
        let _counts = [answered.usage.answering(), sending.usage.answering(), sending.usage.receiving()];
        let closed = || [&answered, &sending, &idle].map(|connection| connection.usage.closed.is_cancelled());
        let mut newcomers = Vec::new();
        for expected in [[false, false, true], [false, true, true]] {
            let newcomer = all.admit_within(3).unwrap();
            assert_eq!(closed(), expected);
            newcomers.push((newcomer.usage.answering(), newcomer));
        }
        assert!(all.admit_within(3).is_none());
        newcomers.pop();
        assert!(all.admit_within(3).is_some() && !answered.usage.closed.is_cancelled());
    }
}
