//! Searches the whole audit log from its end. Only the lines that hold the wanted words are parsed.

use crate::audit::{self, AuditEvent};
use crate::reports::Reports;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::time::{HOUR, Moment, Period};
use regex::bytes::Regex;
use serde_json::{Value, json};

/// A part that is left out fits every entry, but without `event` the depth that each turn logs is passed over.
#[derive(Clone, Debug, Default)]
pub struct EventSearch {
    pub event: Option<AuditEvent>,
    pub identities: Option<Vec<Identity>>,
    pub circle: Option<Circle>,
    pub tool: Option<String>,
    pub period: Period,
    /// The [`LoggedEvent::place`] of the last one that was shown.
    pub before: Option<u64>,
}

pub struct LoggedEvent {
    /// Where its line begins in the file.
    pub place: u64,
    pub time: Option<Moment>,
    pub entry: Value,
}

/// A field that must have one of some values.
struct Wanted {
    name: &'static str,
    values: Vec<Value>,
    /// Finds the field as it is written, though maybe within another.
    written: Regex,
}

impl Wanted {
    fn new(name: &'static str, values: Vec<Value>) -> Result<Self> {
        let spellings: Vec<_> = values.iter().map(|value| regex::escape(&value.to_string())).collect();
        Ok(Self { written: Regex::new(&format!("\"{name}\":(?:{})", spellings.join("|")))?, name, values })
    }
}

impl EventSearch {
    fn fields(&self) -> Result<Vec<Wanted>> {
        let usual = AuditEvent::ALL.iter().filter(|event| **event != AuditEvent::DepthChosen).map(|event| json!(event));
        let fields = [
            ("identity", self.identities.as_ref().map(|all| all.iter().map(|identity| json!(identity)).collect())),
            ("tool", self.tool.as_ref().map(|tool| vec![json!(tool)])),
            ("circle", self.circle.map(|circle| vec![json!(circle)])),
            ("event", Some(self.event.map_or_else(|| usual.collect(), |event| vec![json!(event)]))),
        ];
        fields.into_iter().filter_map(|(name, values)| Some(Wanted::new(name, values?))).collect()
    }
}

fn time_of(entry: &Value) -> Option<Moment> {
    serde_json::from_value(entry["time"].clone()).ok()
}

impl Reports {
    /// Newest first.
    pub fn find_events(&self, search: &EventSearch, limit: usize) -> Result<Vec<LoggedEvent>> {
        let (fields, mut found) = (search.fields()?, Vec::new());
        if fields.iter().any(|field| field.values.is_empty()) {
            return Ok(found);
        }
        let may_hold = |text: &[u8]| fields.iter().all(|field| field.written.is_match(text));
        let chain = self.installation.chain(audit::CHAIN);
        for piece in chain.pieces_before(search.before)? {
            let (start, piece) = piece?;
            let first_line = piece.split(|byte| *byte == b'\n').next().unwrap_or_default();
            let began = serde_json::from_slice(first_line).ok().as_ref().and_then(time_of);
            // The log is in the order of time, except where the clock was set back.
            let is_too_new = began.zip(search.period.before).is_some_and(|(began, before)| began > before + HOUR);
            let mut place = start + piece.len() as u64;
            let lines = (!is_too_new && may_hold(&piece)).then(|| piece.split_inclusive(|byte| *byte == b'\n').rev());
            for line in lines.into_iter().flatten() {
                place -= line.len() as u64;
                let Some(entry) = may_hold(line).then(|| serde_json::from_slice::<Value>(line).ok()).flatten() else {
                    continue;
                };
                let time = time_of(&entry);
                let fits = fields.iter().all(|field| field.values.contains(&entry[field.name]));
                if fits && search.period.holds(time.unwrap_or_default()) {
                    found.push(LoggedEvent { place, time, entry });
                }
                if found.len() == limit {
                    return Ok(found);
                }
            }
            if began.zip(search.period.from).is_some_and(|(began, from)| began + HOUR < from) {
                break;
            }
        }
        Ok(found)
    }
}
