//! Spaces out new sessions, across restarts too. Past a thousand in a day, Discord resets the bot's token.

use super::bot::Bot;
use anyhow::Result;
use circlet_core::time::{MINUTE, Moment};
use circlet_harness::channel::Shelf;
use serde_json::Value;
use std::time::Duration;

/// When the last one began, and until when those so far have used the allowance up.
const SPENT: Shelf<(Moment, Moment)> = Shelf::named("identifies");

/// One every two minutes is 720 a day.
const COST: Duration = MINUTE.saturating_mul(2);
const BURST: u32 = 30;
/// Discord takes one in five seconds.
const GAP: Duration = Duration::from_secs(5);
/// Left for whatever else uses the token.
const RESERVE: u64 = 20;

/// How long until the next may begin. `limit` is Discord's own count of those left.
pub fn wait(bot: &Bot, limit: &Value) -> Result<Duration> {
    let own = bot.state().item(&SPENT, "")?.map_or(Duration::ZERO, |spent| wait_after(spent, bot.engine.clock.now()));
    let is_short = limit["remaining"].as_u64().is_some_and(|left| left < RESERVE);
    Ok(if is_short {
        own.max(Duration::from_millis(limit["reset_after"].as_u64().unwrap_or(0)).max(COST))
    } else {
        own
    })
}

/// It must be on the disk before the session is asked for, or a crash would not count.
pub async fn spend(bot: &Bot) -> Result<()> {
    bot.state().save(&[SPENT.put("", &spent_after(bot.state().item(&SPENT, "")?, bot.engine.clock.now()))])?;
    bot.engine.sync().await
}

fn wait_after((last, until): (Moment, Moment), now: Moment) -> Duration {
    GAP.saturating_sub(now.since(last)).max(until.since(now).saturating_sub(COST * BURST))
}

fn spent_after(spent: Option<(Moment, Moment)>, now: Moment) -> (Moment, Moment) {
    (now, spent.map_or(now, |(_, until)| until.max(now)) + COST)
}

#[cfg(test)]
mod tests {
    use super::*;
    use circlet_core::time::DAY;

    #[test]
    fn a_day_of_crashes_stays_under_the_limit_and_one_restart_hardly_waits() {
        let (mut now, mut spent, mut count) = (Moment(0), spent_after(None, Moment(0)), 1);
        assert_eq!(wait_after(spent, now + GAP), Duration::ZERO);
        while now < Moment(0) + DAY {
            now = now + wait_after(spent, now);
            (spent, count) = (spent_after(Some(spent), now), count + 1);
        }
        assert!((700..800).contains(&count), "{count}");
    }
}
