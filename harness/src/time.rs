//! Moments, the clock that tells them, and the ways people write them.

use crate::text::BadValue;
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

/// Unix milliseconds in the store, RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(pub i64);

integer_column!(Moment);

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

    /// Reads the unambiguous spellings of a date or time. One without an offset is taken in `zone`.
    pub fn parse(text: &str, zone: Tz) -> Result<Self, BadValue> {
        let bad = |expected| Err(BadValue::new(text, expected));
        let text = text.trim();
        if let Ok(number) = text.parse::<f64>() {
            return match number {
                1e8..1e11 => Ok(Self((number * 1000.0) as i64)),
                1e11..1e14 => Ok(Self(number as i64)),
                _ => bad("a time, such as 2027-03-01T09:00"),
            };
        }
        let with_offset = text.parse().or_else(|_| DateTime::parse_from_rfc2822(text));
        let with_offset = with_offset.or_else(|_| DateTime::parse_from_str(text, "%Y-%m-%dT%H:%M%#z"));
        if let Ok(time) = with_offset {
            return Ok(Self(time.timestamp_millis()));
        }
        let read = |formats: &[&str]| formats.iter().find_map(|format| local_time(text, format));
        let plain =
            read(&["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %B, %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"]);
        match (plain, read(&["%d/%m/%Y"]), read(&["%m/%d/%Y"])) {
            (None, Some(one), Some(other)) if one != other => bad("clear: day and month could swap; write YYYY-MM-DD"),
            (Some(local), ..) | (_, Some(local), _) | (.., Some(local)) => Ok(Self::from_local(local, zone)),
            (None, None, None) => bad("a time, such as 2027-03-01 or 2027-03-01T09:00"),
        }
    }

    /// As [`Self::parse`], or a span from `now` such as `7d` or `2h 30m`.
    pub fn parse_ahead(text: &str, now: Self, zone: Tz) -> Result<Self, BadValue> {
        match humantime::parse_duration(text.trim().trim_start_matches('+')) {
            Ok(span) if span < DAY * 365 * 1000 => Ok(now + span),
            _ => Self::parse(text, zone),
        }
    }
}

fn local_time(text: &str, date_format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, date_format).ok()?;
    let rest = rest.trim_start_matches(['T', 't', ',', ' ']);
    let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M %p", "%I:%M:%S %p"];
    let time = formats.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
    // A two-digit year would be read as antiquity.
    let known = (1000..=9999).contains(&chrono::Datelike::year(&date));
    time.or(rest.is_empty().then_some(NaiveTime::MIN)).filter(|_| known).map(|time| date.and_time(time))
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

/// The system's clock, which a test can set forward or back.
#[derive(Clone, Default)]
pub struct Clock {
    offset_millis: Arc<AtomicI64>,
}

impl Clock {
    pub fn now(&self) -> Moment {
        Moment(Utc::now().timestamp_millis() + self.offset_millis.load(Ordering::Relaxed))
    }

    pub fn set(&self, now: Moment) {
        self.offset_millis.store(now.0 - Utc::now().timestamp_millis(), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_spellings_mean_the_same_moment() {
        for text in [
            "2026-03-21T10:00:00+01:00",
            "2026-03-21T09:00:00.000Z",
            "2026-03-21 09:00:00 +0000",
            "2026-03-21T09:00Z",
            " 2026-03-21 10:00 ",
            "2026/03/21 10:00:00",
            "21.03.2026 10:00",
            "21/03/2026 10:00",
            "3/21/2026 10:00 AM",
            "21 Mar 2026 10:00",
            "March 21, 2026 10:00",
            "Sat, 21 Mar 2026 09:00:00 GMT",
            "1774083600",
            "1774083600000",
        ] {
            let read = Moment::parse(text, Tz::Europe__Berlin).map(|moment| moment.rfc3339(Tz::UTC));
            assert_eq!(read.ok().as_deref(), Some("2026-03-21T09:00:00+00:00"), "{text}");
        }
    }

    #[test]
    fn a_doubtful_date_is_refused() {
        for text in ["01/02/2026", "21.03.26", "soon", "12", "2026-02-30"] {
            assert!(Moment::parse(text, Tz::UTC).is_err(), "{text}");
        }
    }
}
