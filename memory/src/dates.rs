//! Finds the days that a query speaks of.

use crate::language::LANGUAGES;
use crate::terms::contains_phrase;
use chrono::{Datelike, Days, NaiveDate};

#[derive(Debug, PartialEq)]
pub(crate) enum Period {
    Days(NaiveDate, NaiveDate),
    Calendar { year: Option<i32>, month: Option<u32>, day: Option<u32> },
}

/// People talk about an event for about this long after it, so records of those days fit its date in part.
const AFTERMATH_DAYS: i64 = 7;

impl Period {
    /// How well a record of `date` fits, from 0 to 1. A match with a narrower period counts for more.
    pub fn fit(&self, date: NaiveDate) -> f32 {
        match *self {
            Self::Days(first, last) => f32::from(u8::from((first..=last).contains(&date))),
            Self::Calendar { year, month: None, .. } => 0.25 * f32::from(u8::from(year == Some(date.year()))),
            Self::Calendar { year, month: Some(month), day } => {
                let year = year.unwrap_or(date.year());
                let days_after = |day| NaiveDate::from_ymd_opt(year, month, day).map(|then| (date - then).num_days());
                let in_month = (date.year(), date.month()) == (year, month);
                // Days since the named day, and since about the end of the named month.
                match (day.and_then(days_after), days_after(28)) {
                    (Some(0..=1), _) => 1.0,
                    (Some(-1..=AFTERMATH_DAYS), _) => 0.6,
                    (Some(_), _) if in_month => 0.3,
                    (None, _) if in_month => 0.8,
                    (None, Some(0..=AFTERMATH_DAYS)) => 0.4,
                    _ => 0.0,
                }
            }
        }
    }
}

pub(crate) fn periods(words: &[String], today: NaiveDate) -> Vec<Period> {
    // The letters are ordinal endings: 1st, 2nd, 3rd, 4th, 1er.
    let number = |at: Option<usize>| -> Option<u32> {
        words.get(at?)?.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h', 'e']).parse().ok()
    };
    let year = |at| number(Some(at)).filter(|year| (1900..2200).contains(year)).map(u32::cast_signed);
    let day = |at| number(at).filter(|day| (1..=31).contains(day));
    let mut periods = Vec::new();
    for (at, word) in words.iter().enumerate() {
        if let Some(&month) = LANGUAGES.iter().find_map(|language| language.months.get(word)) {
            let before_of = at.checked_sub(2).filter(|_| matches!(words[at - 1].as_str(), "of" | "de"));
            let day = day(at.checked_sub(1)).or(day(Some(at + 1))).or(day(before_of));
            let year = year(at + 1).or(year(at + 2));
            // "May" is mostly a verb, so it counts as a month only beside a number or after "in".
            let follows_in = at > 0 && words[at - 1] == "in";
            if word != "may" || day.is_some() || year.is_some() || follows_in {
                periods.push(Period::Calendar { year, month: Some(month), day });
            }
        } else if let Some(year) = year(at) {
            // The month stands next to the year, both in 2026-03-01 and in 01.03.2026.
            let after_year = day(Some(at + 1)).zip(day(Some(at + 2)));
            let before_year = day(at.checked_sub(1)).zip(day(at.checked_sub(2)));
            let (month, day) = match after_year.or(before_year) {
                Some((month @ 1..=12, day)) => (Some(month), Some(day)),
                _ => (None, None),
            };
            periods.push(Period::Calendar { year: Some(year), month, day });
        }
    }
    for (phrase, &(first, last)) in LANGUAGES.iter().flat_map(|language| &language.days_ago) {
        if contains_phrase(words, phrase) {
            periods.push(Period::Days(today - Days::new(first), today - Days::new(last)));
        }
    }
    periods
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terms::words_of;

    #[test]
    fn a_date_is_read_in_its_common_spellings() {
        let date = |text: &str| text.parse::<NaiveDate>().unwrap();
        for (query, fit) in [
            ("on 3 March, 2026", 1.0),
            ("on March 3rd", 1.0),
            ("3 марта 2026", 1.0),
            ("le 03.03.2026", 1.0),
            ("2026-03-03", 1.0),
            ("what about yesterday", 1.0),
            ("en mars", 0.8),
            ("in 2026", 0.25),
            ("on 3 March 2025", 0.0),
            ("may I ask", 0.0),
        ] {
            let periods = periods(&words_of(query), date("2026-03-04"));
            let best = periods.iter().map(|period| period.fit(date("2026-03-03"))).fold(0.0, f32::max);
            assert_eq!(best, fit, "{query}");
        }
    }
}
