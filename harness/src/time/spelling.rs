//! The ways in which people and programs write a date and a time.

use super::Moment;
use chrono::{DateTime, Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime};
use chrono_tz::Tz;
use regex::Regex;
use std::sync::LazyLock;

const EXPECTED: &str = "a time, such as 2027-03-01 or 2027-03-01T09:00";
const DATES: &[&str] =
    &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %B %Y", "%d %B, %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
const TIMES: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M %p", "%I:%M:%S %p"];

/// Each brings a spelling nearer to a date, then a time, then an offset.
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

/// The error is what was expected.
pub(super) fn read(text: &str, zone: Tz) -> Result<Moment, &'static str> {
    if let Ok(time) = text.parse().or_else(|_| DateTime::parse_from_rfc2822(text)) {
        return Ok(Moment(time.timestamp_millis()));
    }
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
    let time = TIMES.iter().find_map(|format| NaiveTime::parse_from_str(rest, format).ok());
    // A two-digit year would be read as antiquity.
    let is_known = (1000..=9999).contains(&date.year());
    time.or(rest.is_empty().then_some(NaiveTime::MIN)).filter(|_| is_known).map(|time| date.and_time(time))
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
    fn a_doubtful_date_is_refused() {
        for text in ["01/02/2026", "21.03.26", "01-02-2026", "soon", "12", "2026-02-30"] {
            assert!(Moment::parse(text, Tz::UTC).is_err(), "{text}");
        }
    }
}
