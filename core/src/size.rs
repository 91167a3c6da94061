//! An amount of bytes in a config or a policy.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use toml::Value;

const UNLIMITED: &str = "unlimited";

/// Written as `"20 MB"`, `"2 GiB"` or `"unlimited"`, or as a number of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Size(pub u64);

impl Size {
    pub const UNLIMITED: Self = Self(u64::MAX);
}

impl std::fmt::Display for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if *self == Self::UNLIMITED { formatter.write_str(UNLIMITED) } else { ByteSize(self.0).fmt(formatter) }
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = match Value::deserialize(deserializer)? {
            Value::String(text) if text.trim().eq_ignore_ascii_case(UNLIMITED) => Some(u64::MAX),
            Value::String(text) => text.trim().parse().ok().map(|ByteSize(bytes)| bytes),
            Value::Integer(bytes) => u64::try_from(bytes).ok(),
            _ => None,
        };
        bytes.map(Self).ok_or_else(|| serde::de::Error::custom("expected a size, such as \"20 MB\" or \"unlimited\""))
    }
}

/// In the largest unit that loses nothing, so that a printed policy reads back the same.
impl Serialize for Size {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let units = [(1 << 30, "GiB"), (1_000_000_000, "GB"), (1 << 20, "MiB"), (1_000_000, "MB"), (1000, "kB")];
        match units.into_iter().find(|(unit, _)| self.0.is_multiple_of(*unit)) {
            _ if *self == Self::UNLIMITED => serializer.serialize_str(UNLIMITED),
            Some((unit, name)) => serializer.collect_str(&format_args!("{} {name}", self.0 / unit)),
            None => serializer.collect_str(&format_args!("{} B", self.0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_read_as_people_write_it_and_printed_without_loss() {
        let read = |written: Value| written.try_into::<Size>().ok();
        for (written, bytes) in
            [("20 MB", 20_000_000), ("2gib", 2 << 30), (" 1.5 kB", 1500), ("7", 7), ("Unlimited", u64::MAX)]
        {
            assert_eq!(read(written.into()), Some(Size(bytes)), "{written}");
            assert_eq!(read(Value::try_from(Size(bytes)).unwrap()), Some(Size(bytes)), "{written}");
        }
        assert_eq!([read("lots".into()), read((-1).into()), read("-5 MB".into())], [None; 3]);
    }
}
