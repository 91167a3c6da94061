//! `[storage]`: how much room is left on the disk, and how long talk is kept.

use circlet_core::size::Size;
use serde::Deserialize;
use std::num::NonZeroU16;

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorageConfig {
    /// With less than this free, the owners are warned once a day.
    pub warn_below: Size,
    /// With less than this free, only owners can hand in files.
    pub refuse_below: Size,
    /// Talk and files that were handed in are erased at this age. Without it they are kept.
    pub keep_days: Option<NonZeroU16>,
}

impl Default for StorageConfig {
    fn default() -> Self {
        Self { warn_below: Size(1 << 30), refuse_below: Size(256 << 20), keep_days: None }
    }
}
