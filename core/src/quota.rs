//! How much people may hand in on one day.

use crate::size::Size;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub messages: u32,
    pub bytes: u64,
}

impl Amount {
    pub fn file(bytes: usize) -> Self {
        Self { messages: 0, bytes: bytes as u64 }
    }

    pub fn message(bytes: usize) -> Self {
        Self { messages: 1, bytes: bytes as u64 }
    }
}

/// A limit that is not stated does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quota {
    pub messages: Option<u32>,
    pub bytes: Option<Size>,
}

impl Quota {
    pub fn has_limit(self) -> bool {
        self.messages.is_some() || self.bytes.is_some()
    }

    pub fn has_room(self, used: Amount, more: Amount) -> bool {
        self.messages.is_none_or(|limit| used.messages.saturating_add(more.messages) <= limit)
            && self.bytes.is_none_or(|Size(limit)| used.bytes.saturating_add(more.bytes) <= limit)
    }
}
