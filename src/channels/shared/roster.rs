//! A list of people that is too long to fetch for every turn. The service's events keep it current.

use anyhow::Result;
use circlet_core::time::HOUR;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A list of no more people than this comes in one call, so a check of readers fetches it again.
pub const SHORT: usize = 200;
/// How long a list stands while no events can be received.
const LIFE_UNHEARD: Duration = Duration::from_secs(5);

/// By user id.
pub type People<T> = HashMap<String, T>;

pub struct Roster<T> {
    state: Mutex<State<T>>,
    loading: tokio::sync::Mutex<()>,
}

struct State<T> {
    kept: Option<(Instant, Arc<People<T>>)>,
    /// What has changed since the present fetch began. Without it, that fetch is not kept.
    meanwhile: Option<Vec<(String, Option<T>)>>,
}

impl<T> Default for Roster<T> {
    fn default() -> Self {
        Self { state: Mutex::new(State { kept: None, meanwhile: None }), loading: Default::default() }
    }
}

fn apply<T>(people: &mut People<T>, user: String, now: Option<T>) {
    match now {
        Some(person) => people.insert(user, person),
        None => people.remove(&user),
    };
}

impl<T: Clone> Roster<T> {
    /// `is_heard`: events are being received. A list of no more than `refetch_up_to` people is fetched anyway.
    pub async fn get(
        &self,
        is_heard: bool,
        refetch_up_to: usize,
        fetch: impl Future<Output = Result<People<T>>>,
    ) -> Result<Arc<People<T>>> {
        let _loading = self.loading.lock().await;
        {
            let mut state = self.state.lock();
            if let Some((fetched, people)) = &state.kept
                && people.len() > refetch_up_to
                && fetched.elapsed() < if is_heard { HOUR } else { LIFE_UNHEARD }
            {
                return Ok(people.clone());
            }
            *state = State { kept: None, meanwhile: Some(Vec::new()) };
        }
        let fetched = fetch.await;
        let mut state = self.state.lock();
        let (meanwhile, mut people) = (state.meanwhile.take(), fetched?);
        let Some(meanwhile) = meanwhile else { return Ok(Arc::new(people)) };
        meanwhile.into_iter().for_each(|(user, now)| apply(&mut people, user, now));
        Ok(state.kept.insert((Instant::now(), Arc::new(people))).1.clone())
    }

    /// With `None`, they have left.
    pub fn change(&self, user: &str, now: Option<T>) {
        match &mut *self.state.lock() {
            State { kept: Some((_, people)), .. } => apply(Arc::make_mut(people), user.into(), now),
            State { meanwhile: Some(changes), .. } => changes.push((user.into(), now)),
            _ => {}
        }
    }

    /// For when events may have been missed.
    pub fn forget(&self) {
        *self.state.lock() = State { kept: None, meanwhile: None };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_change_during_a_fetch_is_not_lost_and_a_kept_list_is_not_fetched_again() {
        let roster = Roster::default();
        let fetch = async {
            roster.change("joiner", Some(()));
            roster.change("leaver", None);
            Ok(People::from([("leaver".into(), ())]))
        };
        assert_eq!(Vec::from_iter(roster.get(true, 0, fetch).await.unwrap().keys()), ["joiner"]);
        let failing = || async { anyhow::bail!("fetched") };
        assert!(roster.get(true, 0, failing()).await.is_ok());
        roster.forget();
        assert!(roster.get(true, 0, failing()).await.is_err());
    }
}
