//! Keeps the process as small as what it holds. Left alone, glibc gives each short-lived thread an arena of its own,
//! and keeps what indexing or a model has freed there.
#![allow(unsafe_code, reason = "the allocator is tuned through libc")]

/// Call it before any thread starts.
pub fn share_one_arena() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and only sets a limit for later allocations.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Returns freed pages to the system.
pub(crate) fn trim() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
