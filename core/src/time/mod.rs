//! Moments and spans, and the ways people write them.

mod moment;
mod span;
mod spelling;

pub use moment::{DAY, HOUR, MINUTE, Moment, Period, parse_zone};
pub use span::Span;
