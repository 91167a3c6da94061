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
