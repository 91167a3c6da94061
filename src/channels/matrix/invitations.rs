//! Accepts invitations to rooms: a member's at once, and strangers' at a limited rate, since they may bring a code.

use super::account::Account;
use super::config::identity;
use crate::channels::shared::http::{Failure, unless_refused};
use anyhow::Result;
use circlet_core::time::{HOUR, Moment};
use circlet_harness::channel::{Shelf, ShelfChange};
use reqwest::Method;
use serde_json::json;
use std::time::Duration;
use tokio::sync::Notify;

/// By room: who has invited circlet. A sync tells of an invitation only once.
const WAITING: Shelf<String> = Shelf::named("invitations");
/// The strangers whose invitations were accepted within the last hour.
const ACCEPTED: Shelf<Vec<(Moment, String)>> = Shelf::named("accepted invitations");

const FROM_STRANGERS_AN_HOUR: usize = 10;
const FROM_ONE_STRANGER_AN_HOUR: usize = 2;
/// More invitations of strangers than this are declined.
const MAX_WAITING: usize = 100;
const RETRY_AFTER: Duration = Duration::from_secs(15);

pub fn invitation(room: &str, inviter: &str) -> ShelfChange {
    WAITING.put(room, &inviter.into())
}

pub fn withdrawn(room: &str) -> ShelfChange {
    WAITING.remove(room)
}

/// Joining a room on another server can be slow, so this runs beside the sync.
pub async fn keep_accepting(account: &Account, news: &Notify) {
    loop {
        match accept_waiting(account).await {
            Ok(0) => news.notified().await,
            outcome => {
                outcome.inspect_err(|error| tracing::debug!("an invitation must wait: {error:#}")).ok();
                let _ = tokio::time::timeout(RETRY_AFTER, news.notified()).await;
            }
        }
    }
}

/// Returns how many still wait.
async fn accept_waiting(account: &Account) -> Result<usize> {
    let (state, now, mut left) = (account.state(), account.engine.clock.now(), 0);
    let mut accepted = state.item(&ACCEPTED, "")?.unwrap_or_default();
    accepted.retain(|(time, _)| now.since(*time) < HOUR);
    for (room, inviter) in state.items(&WAITING, "")? {
        let person = account.engine.people.get(&identity(&inviter))?;
        let is_stranger = !person.is_listed();
        let theirs = accepted.iter().filter(|(_, other)| *other == inviter).count();
        let must_wait =
            is_stranger && (accepted.len() >= FROM_STRANGERS_AN_HOUR || theirs >= FROM_ONE_STRANGER_AN_HOUR);
        let outcome = if person.blocked || must_wait && left >= MAX_WAITING {
            account.api.call(Method::POST, &["rooms", &room, "leave"], &json!({})).await.map(drop)
        } else if must_wait {
            left += 1;
            continue;
        } else {
            accepted.extend(is_stranger.then(|| (now, inviter.clone())));
            state.save(&[ACCEPTED.put("", &accepted)])?;
            join(account, &room, &inviter).await
        };
        match unless_refused(outcome) {
            Ok(_) => state.save(&[withdrawn(&room)])?,
            Err(_) => left += 1,
        }
    }
    Ok(left)
}

async fn join(account: &Account, room: &str, inviter: &str) -> Result<(), Failure> {
    let server = inviter.split_once(':').map_or("", |(_, server)| server);
    let request =
        || Ok(account.api.client_request(Method::POST, &["join", room])?.query(&[("via", server)]).json(&json!({})));
    account.api.send("join", Duration::ZERO, RETRY_AFTER * 4, request).await.map(drop)
}
