//! The four circles.

use crate::text::BadValue;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// Has no `Ord` on purpose: with the owner numbered 1, `>=` invites reversal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circle {
    Owner = 1,
    Board,
    Insiders,
    Others,
}

impl Circle {
    /// From the most trusted to the least.
    pub const ALL: [Self; 4] = [Self::Owner, Self::Board, Self::Insiders, Self::Others];

    pub fn number(self) -> u8 {
        self as u8
    }

    /// 5 to 7 come from the older seven-circle numbering.
    pub fn from_number(number: i64) -> Option<Self> {
        (1..=7).contains(&number).then(|| Self::ALL[number.min(4) as usize - 1])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Board => "board",
            Self::Insiders => "insiders",
            Self::Others => "others",
        }
    }

    /// Its name after those of the more trusted ones: `owner, board`.
    pub fn and_above(self) -> String {
        let circles = Self::ALL.into_iter().filter(|circle| circle.is_at_least(self));
        circles.map(Self::name).collect::<Vec<_>>().join(", ")
    }

    /// Whether this circle is trusted as much as `other`, or more.
    pub fn is_at_least(self, other: Self) -> bool {
        self.number() <= other.number()
    }

    #[must_use]
    pub fn less_trusted(self, other: Self) -> Self {
        if self.is_at_least(other) { other } else { self }
    }

    #[must_use]
    pub fn more_trusted(self, other: Self) -> Self {
        if self.is_at_least(other) { self } else { other }
    }
}

impl fmt::Display for Circle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Circle {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let named = Self::ALL.into_iter().find(|circle| circle.name().eq_ignore_ascii_case(text.trim()));
        named
            .or_else(|| Self::from_number(text.trim().parse().ok()?))
            .ok_or_else(|| BadValue::new(text, "a circle: use owner, board, insiders or others, or 1 to 4"))
    }
}

impl Serialize for Circle {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(self.number())
    }
}

impl<'de> Deserialize<'de> for Circle {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(name) => name,
            other => other.to_string(),
        };
        text.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::Circle::*;
    use super::*;
    use crate::labels::Labels;

    #[test]
    fn a_circle_is_a_name_or_a_number() {
        let read = [" Board ", "3", "7", "8", "0", "boss"].map(|text| text.parse::<Circle>().ok());
        assert_eq!(read, [Some(Board), Some(Insiders), Some(Others), None, None, None]);
    }

    #[test]
    fn influence_only_falls() {
        let mut labels = Labels::new(Owner, Board);
        for (source, what) in [(Owner, "a"), (Insiders, "b"), (Board, "c")] {
            labels.absorb(source, what);
        }
        assert_eq!((labels.circle(), labels.influence(), labels.lowered_by()), (Board, Insiders, Some("b")));
    }
}
