//! Tokens and money spent. A day is a date in the config's time zone.

use crate::circle::Circle;
use crate::identity::Identity;
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Spend {
    pub day: String,
    pub identity: Identity,
    pub circle: Circle,
    pub calls: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cost: f64,
    /// The parts of the input that were read from the provider's cache, and written to it.
    pub cache_read_tokens: i64,
    pub cache_write_tokens: i64,
}

/// The percentage of the input that was read from the provider's cache.
pub fn cache_hit_rate<'a>(spending: impl IntoIterator<Item = &'a Spend>) -> i64 {
    let add = |(read, all), spend: &Spend| (read + spend.cache_read_tokens, all + spend.input_tokens);
    let (read, all) = spending.into_iter().fold((0, 0), add);
    read * 100 / all.max(1)
}

#[derive(Clone, Debug)]
pub struct Tally {
    pub day: String,
    pub circle: Circle,
    pub turns: i64,
    pub refusals: i64,
    pub tokens: i64,
    pub cost: f64,
}
