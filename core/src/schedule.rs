//! When a reminder or task runs. Schedules keep wall-clock time: a local time that is skipped runs at the first moment
//! after it, and one that is repeated runs once.

use crate::text;
use crate::time::{DAY, MINUTE, Moment};
use anyhow::{Context, Result, bail, ensure};
use chrono_tz::Tz;
use std::time::Duration;

/// The shortest time between two runs of one schedule.
pub const MIN_INTERVAL: Duration = MINUTE.saturating_mul(5);
const FURTHEST: Duration = DAY.saturating_mul(3660);

pub struct Cron(croner::Cron);

impl Cron {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let bad = || {
            format!(
                "{:?} is not a cron schedule, such as \"0 9 * * 1-5\" for 09:00 on weekdays",
                text::excerpt(&text, 80)
            )
        };
        ensure!(
            text.len() < 200 && (text.starts_with('@') || text.split(' ').count() == 5),
            "{}: it needs five fields",
            bad()
        );
        text.parse().map(Self).with_context(bad)
    }

    pub fn next_after(&self, after: Moment, zone: Tz) -> Option<Moment> {
        let next = |local: &chrono::NaiveDateTime| self.0.find_next_occurrence(local, false).ok();
        let start = Moment::from_seconds(after.seconds()).in_zone(zone).naive_local();
        std::iter::successors(next(&start), next)
            .map(|local| Moment::from_local(local, zone))
            .find(|moment| *moment > after)
    }

    pub fn runs_after(&self, after: Moment, zone: Tz) -> impl Iterator<Item = Moment> {
        std::iter::successors(self.next_after(after, zone), move |last| self.next_after(*last, zone))
    }
}

/// When to run. Exactly one of the three fields must be given.
#[derive(Default)]
pub struct When {
    pub in_seconds: Option<i64>,
    pub at: Option<String>,
    pub cron: Option<String>,
}

impl When {
    pub fn first_run(&self, now: Moment, zone: Tz) -> Result<Moment> {
        let first = match (self.in_seconds, &self.at, &self.cron) {
            (Some(seconds), None, None) => now + Duration::from_secs(seconds.max(0).cast_unsigned()),
            (None, Some(time), None) => Moment::parse_ahead(time, now, zone)?,
            (None, None, Some(cron)) => first_cron_run(cron, now, zone)?,
            _ => bail!("give exactly one of in_seconds, at and cron, such as at = \"{}\"", (now + DAY).to_minute(zone)),
        };
        let example = (now + DAY).to_minute(zone);
        ensure!(
            first > now,
            "{} is in the past in {zone}; give a later time, such as {example}",
            first.to_minute(zone)
        );
        ensure!(first.since(now) <= FURTHEST, "that is more than ten years ahead; give a time such as {example}");
        Ok(first)
    }
}

/// Refuses a schedule whose runs are closer together than [`MIN_INTERVAL`].
fn first_cron_run(text: &str, now: Moment, zone: Tz) -> Result<Moment> {
    let cron = Cron::parse(text)?;
    // The gaps are measured in UTC, where daylight saving never moves two runs closer.
    let runs: Vec<_> = cron.runs_after(now, Tz::UTC).take(64).collect();
    let is_spaced = runs.windows(2).all(|pair| pair[1].since(pair[0]) >= MIN_INTERVAL);
    ensure!(is_spaced, "{text:?} runs more often than every 5 minutes; the most is \"*/5 * * * *\"");
    cron.next_after(now, zone).with_context(|| format!("{text:?} never comes round; try one such as \"0 9 1 * *\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BERLIN: Tz = Tz::Europe__Berlin;

    #[test]
    fn a_skipped_time_runs_just_after_and_a_repeated_one_once() {
        for (cron, after, expected) in [
            ("30 2 * * *", "2027-03-27T12:00", ["2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"]),
            ("30 2 * * *", "2026-10-24T12:00", ["2026-10-25T02:30:00+02:00", "2026-10-26T02:30:00+01:00"]),
            ("*/30 2 * * *", "2027-03-27T12:00", ["2027-03-28T03:00:00+02:00", "2027-03-29T02:00:00+02:00"]),
            ("45 * * * *", "2026-10-25T02:10:00+01:00", ["2026-10-25T03:45:00+01:00", "2026-10-25T04:45:00+01:00"]),
        ] {
            let cron = Cron::parse(cron).unwrap();
            let runs = cron.runs_after(Moment::parse(after, BERLIN).unwrap(), BERLIN).take(2);
            assert_eq!(runs.map(|run| run.rfc3339(BERLIN)).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn a_bad_schedule_is_refused_with_its_reason() {
        let now = Moment::parse("2027-01-01", BERLIN).unwrap();
        let cron = |text: &str| When { cron: Some(text.into()), ..When::default() };
        assert!(cron(" */5  * * * * ").first_run(now, BERLIN).is_ok());
        for (when, reason) in [
            (cron("* * * * *"), "more often"),
            (cron("0 9 * *"), "five fields"),
            (cron("0 25 * * *"), "not a cron"),
            (cron("0 9 30 2 *"), "never"),
            (When { at: Some("2026-01-01".into()), ..When::default() }, "in the past"),
            (When { in_seconds: Some(i64::MAX), ..When::default() }, "ten years"),
            (When::default(), "exactly one"),
        ] {
            let error = when.first_run(now, BERLIN).unwrap_err().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }
}
