//! The ways in which people and programs write a date and a time.

use super::moment::{DAY, Moment};
use crate::text::BadValue;
use anyhow::Result;
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use chrono_tz::Tz;
use regex::Regex;
use std::sync::LazyLock;

const EXPECTED: &str = "a time, such as 2027-03-01 or 2027-03-01T09:00";
const DATES: &[&str] =
    &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d %B, %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
const TIMES: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M %p", "%I:%M:%S %p"];

/// Replacements, applied in order, that bring a text into the form of a date, then a time, then an offset.
static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let rewrites = [
        (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
        (r"(?i)([0-9])(st|nd|rd|th)\b", "$1"),
        (r"(?i) at ", " "),
        (r"(:[0-9]{2}),([0-9]+)", "$1.$2"),
        (r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(T|$)", "$1-$2-$3$4"),
        (r"T([0-9]{2})([0-9]{2})([0-9]{2})", "T$1:$2:$3"),
        (r"^([A-Za-z]+ +[0-9]{1,2}) ([0-9]+:.*) ([0-9]{4})$", "$1 $3 $2"),
        (r"(?i)([0-9]|[ap]m) ?(z|utc|gmt)$", "$1+00:00"),
        (r"(:[0-9.]+) ?([+-][0-9]{2})$", "$1$2:00"),
    ];
    rewrites.map(|(from, to)| (Regex::new(from).expect("the rewrites compile"), to)).into()
});

/// The error completes the sentence "… is not …".
fn read(text: &str, zone: Tz) -> Result<Moment, &'static str> {
    if let Ok(time) = text.parse().or_else(|_| DateTime::parse_from_rfc2822(text)) {
        return Ok(Moment(time.timestamp_millis()));
    }
    // Unix time, whose size tells seconds from milliseconds.
    match text.parse::<f64>() {
        Ok(seconds @ 1e8..1e11) => return Ok(Moment((seconds * 1000.0) as i64)),
        Ok(millis @ 1e11..1e14) => return Ok(Moment(millis as i64)),
        _ => {}
    }
    let text = REWRITES.iter().fold(text.to_owned(), |text, (from, to)| from.replace(&text, *to).into_owned());
    let (text, offset) = split_offset(&text);
    let read = |formats: &[&str]| formats.iter().find_map(|format| local_time(text, format));
    let local = match (read(DATES), read(&["%d/%m/%Y", "%d-%m-%Y"]), read(&["%m/%d/%Y", "%m-%d-%Y"])) {
        (None, Some(one), Some(other)) if one != other => {
            return Err("clear: day and month could swap; write YYYY-MM-DD");
        }
        (plain, day_first, month_first) => plain.or(day_first).or(month_first).ok_or(EXPECTED)?,
    };
    Ok(match offset {
        Some(offset) => Moment((local - offset).and_utc().timestamp_millis()),
        None => Moment::from_local(local, zone),
    })
}

/// Takes a trailing offset such as `+01:00` off a time. A hyphen before any colon is the date's.
fn split_offset(text: &str) -> (&str, Option<FixedOffset>) {
    let sign = text.rfind(['+', '-']).filter(|at| text[..*at].contains(':') && text.len() - at <= "+01:00".len());
    match sign.and_then(|at| Some((at, text[at..].parse().ok()?))) {
        Some((at, offset)) => (text[..at].trim_end(), Some(offset)),
        None => (text, None),
    }
}

fn local_time(text: &str, date_format: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, date_format).ok()?;
    let rest = rest.trim_start_matches(['T', 't', ',', ' ']);
    // A two-digit year would be read as one of the first century.
    if !(1000..=9999).contains(&date.year()) {
        return None;
    }
    if rest.is_empty() {
        return Some(date.and_time(NaiveTime::MIN));
    }
    let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok())?;
    Some(date.and_time(time))
}

impl Moment {
    /// Reads the unambiguous spellings of a date or time. One without an offset is taken in `zone`.
    pub fn parse(text: &str, zone: Tz) -> Result<Self, BadValue> {
        read(text.trim(), zone).map_err(|expected| BadValue::new(text, expected))
    }

    /// As [`Self::parse`], or a span from `now` such as `7d` or `2h 30m`.
    pub fn parse_ahead(text: &str, now: Self, zone: Tz) -> Result<Self, BadValue> {
        match humantime::parse_duration(text.trim().trim_start_matches('+')) {
            Ok(span) if span < DAY * 365 * 1000 => Ok(now + span),
            _ => Self::parse(text, zone),
        }
    }

    /// As [`Self::parse`], or a span before `now` such as `2h`, or `today`, `yesterday` or the last such weekday.
    pub fn parse_back(text: &str, now: Self, zone: Tz) -> Result<Self, BadValue> {
        let (words, today) = (text.trim().to_lowercase(), now.in_zone(zone).date_naive());
        let days_ago = match words.trim_start_matches("last ") {
            "today" => Some(0),
            "yesterday" => Some(1),
            day => day.parse().ok().map(|day| today.weekday().days_since(day)),
        };
        match (days_ago, humantime::parse_duration(words.trim_end_matches(" ago"))) {
            (Some(days), _) => Ok(Self::start_of_day(today - chrono::Days::new(days.into()), zone)),
            (_, Ok(span)) if span < DAY * 365 * 50 => Ok(now - span),
            _ => Self::parse(text, zone).map_err(|_| BadValue::new(text, "a time, such as 2027-03-01, Monday or 2h")),
        }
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
            "2026-03-21 10:00:00+01",
            "2026-03-21 10:00+01:00",
            "2026-03-21 09:00 UTC",
            "2026-03-21 10:00:00,123",
            "Sat Mar 21 09:00:00 UTC 2026",
            "Sat Mar 21 10:00:00 2026",
            "20260321T090000Z",
            "Saturday, March 21st, 2026 at 10:00",
            "2026.03.21 10:00",
            "21-03-2026 10:00",
            "1774083600",
            "1774083600000",
        ] {
            let read = Moment::parse(text, Tz::Europe__Berlin).map(|moment| moment.rfc3339(Tz::UTC));
            assert_eq!(read.ok().as_deref(), Some("2026-03-21T09:00:00+00:00"), "{text}");
        }
    }

    #[test]
    fn a_time_in_the_past_may_be_a_day_or_a_span() {
        let (zone, wednesday) = (Tz::Asia__Tokyo, Moment::parse("2026-03-18 10:00", Tz::Asia__Tokyo).unwrap());
        let read = ["Monday", "last thu", "yesterday", "2h ago", "2026-03-01"]
            .map(|text| Moment::parse_back(text, wednesday, zone).unwrap().to_minute(zone));
        assert_eq!(
            read,
            ["2026-03-16 00:00", "2026-03-12 00:00", "2026-03-17 00:00", "2026-03-18 08:00", "2026-03-01 00:00"]
        );
    }

    #[test]
    fn a_doubtful_date_is_refused() {
        for text in ["01/02/2026", "21.03.26", "01-02-2026", "soon", "12", "2026-02-30"] {
            assert!(Moment::parse(text, Tz::UTC).is_err(), "{text}");
        }
    }
}
