//! A moment in time.

use crate::text::BadValue;
use anyhow::Result;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Unix milliseconds in the store, RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(pub i64);

impl Moment {
    pub fn from_seconds(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1000))
    }

    pub fn seconds(self) -> i64 {
        self.0.div_euclid(1000)
    }

    pub fn in_zone(self, zone: Tz) -> DateTime<Tz> {
        DateTime::from_timestamp_millis(self.0).unwrap_or_default().with_timezone(&zone)
    }

    /// Zero when `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0).cast_unsigned())
    }

    pub fn rfc3339(self, zone: Tz) -> String {
        self.in_zone(zone).to_rfc3339_opts(SecondsFormat::Secs, false)
    }

    pub fn to_minute(self, zone: Tz) -> String {
        self.in_zone(zone).format("%Y-%m-%d %H:%M").to_string()
    }

    /// The first moment at which the zone's clocks show `local` or, when they skip it, a later time.
    pub fn from_local(local: NaiveDateTime, zone: Tz) -> Self {
        // No zone has skipped more than a day.
        let mut candidates = (0..=24 * 60).filter_map(|minutes| local.checked_add_signed(TimeDelta::minutes(minutes)));
        let first = candidates.find_map(|local| zone.from_local_datetime(&local).earliest());
        Self(first.map_or(local.and_utc().timestamp_millis(), |time| time.timestamp_millis()))
    }

    pub fn start_of_day(date: NaiveDate, zone: Tz) -> Self {
        Self::from_local(date.and_time(NaiveTime::MIN), zone)
    }
}

/// A stretch of time that may be open at either end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    pub from: Option<Moment>,
    pub before: Option<Moment>,
}

impl Period {
    pub fn holds(self, moment: Moment) -> bool {
        self.from.is_none_or(|from| from <= moment) && self.before.is_none_or(|before| moment < before)
    }
}

pub fn parse_zone(text: &str) -> Result<Tz, BadValue> {
    Tz::from_str_insensitive(&text.trim().replace(' ', "_"))
        .map_err(|_| BadValue::new(text, "a time zone, such as Europe/Berlin or UTC"))
}

impl std::ops::Add<Duration> for Moment {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl std::ops::Sub<Duration> for Moment {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl Serialize for Moment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.in_zone(Tz::UTC).to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DateTime::<Utc>::deserialize(deserializer).map(|time| Self(time.timestamp_millis()))
    }
}
