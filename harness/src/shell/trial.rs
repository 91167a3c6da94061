//! Tries work in a copy of the process first. A thread that loops or allocates without end cannot be stopped; a
//! process can.

#![allow(unsafe_code, reason = "the standard library cannot fork without starting another program")]

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, setrlimit, waitpid};
use std::panic::{UnwindSafe, catch_unwind};

const CPU_SECONDS: u64 = 1;
const EXTRA_BYTES: u64 = 128 << 20;
/// Ends a copy that waits for a lock whose holder was not copied.
const CLOCK_SECONDS: u32 = 10;

pub(super) struct Trial(Pid);

impl Trial {
    /// Only the calling thread is copied, so no other may hold a lock that `work` needs.
    pub fn start(work: impl FnOnce() + UnwindSafe) -> std::io::Result<Self> {
        let address_space = mapped_bytes().map(|bytes| bytes + EXTRA_BYTES);
        // SAFETY: the C library keeps its allocator usable in the copy, which only computes and never returns.
        match unsafe { libc::fork() } {
            0 => {
                let has_finished = confine(address_space).is_ok() && catch_unwind(work).is_ok();
                // SAFETY: this ends the copy without running the original's destructors or flushing its buffers.
                unsafe { libc::_exit(i32::from(!has_finished)) }
            }
            copy => Pid::from_raw(copy.max(0)).map(Self).ok_or_else(std::io::Error::last_os_error),
        }
    }

    /// Whether the work came to its end within the limits.
    pub fn passes(self) -> bool {
        let ending = retry_on_intr(|| waitpid(Some(self.0), WaitOptions::empty()));
        matches!(ending, Ok(Some((_, status))) if status.exit_status() == Some(0))
    }
}

fn mapped_bytes() -> Option<u64> {
    let pages: u64 = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').next()?.parse().ok()?;
    Some(pages * rustix::param::page_size() as u64)
}

fn confine(address_space: Option<u64>) -> Result<(), Errno> {
    // SAFETY: the call takes no pointer.
    unsafe { libc::alarm(CLOCK_SECONDS) };
    #[cfg(target_os = "linux")]
    {
        // The copy holds the original's secrets, and must neither keep its sockets open nor write to its log.
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        // SAFETY: the copy drops nothing that owns a descriptor.
        unsafe { libc::syscall(libc::SYS_close_range, 0u32, u32::MAX, 0u32) };
    }
    for (resource, wanted) in
        [(Resource::Core, Some(0)), (Resource::Cpu, Some(CPU_SECONDS)), (Resource::As, address_space)]
    {
        let limit = wanted.into_iter().chain(rustix::process::getrlimit(resource).current).min();
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::hint::black_box;

    #[test]
    fn only_work_that_ends_within_the_limits_passes() {
        let passes = |work: fn()| Trial::start(work).unwrap().passes();
        assert!(passes(|| drop(black_box(vec![1u8; 1 << 20]))));
        assert!(!passes(|| drop(black_box(vec![1u8; 256 << 20]))));
        assert!(!passes(|| while black_box(true) {}));
        assert!(!passes(|| panic!("in the copy")));
    }
}
