//! How much is read. Each limit is well above what people send; `docs/files.md` lists them.

use circlet_sandbox::helper::HelperLimits;
use std::time::Duration;

/// Of all the parts of one archive together, or of one compressed page.
pub const INFLATED_BYTES: u64 = 256 << 20;
pub const TEXT_BYTES: usize = 64 << 20;
pub const PAGES: usize = 3000;
pub const CELLS: usize = 5_000_000;
pub const PIXELS: u64 = 120_000_000;
pub const SOUND_MINUTES: usize = 30;
/// Past this depth of markup, only the words are taken.
pub const NESTING: usize = 200;
/// A file inside a mail inside a mail is still read.
pub const WRAPPINGS: usize = 3;

pub const HELPER: HelperLimits = HelperLimits {
    cpu_seconds: 60,
    timeout: Duration::from_secs(120),
    memory_bytes: 1 << 30,
    stack_bytes: 32 << 20,
    output_bytes: TEXT_BYTES + (1 << 20),
};
/// More than this many wait their turn, so that a crowd's files do not take the machine's memory.
pub const HELPERS_AT_ONCE: usize = 3;
