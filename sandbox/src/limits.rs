//! How much of the machine one command may take.
//!
//! The kernel limits each process on its own, counts a user's processes together, and lets root have any number. So the
//! command's whole session is also watched.

use crate::process_table;
use circlet_core::size::Size;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};
use std::time::Duration;
use tokio::process::Command;

const GLANCE: Duration = Duration::from_millis(200);

/// A limit that is not stated does not apply.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub memory: Option<Size>,
    /// Threads count too.
    pub processes: Option<u32>,
    pub file_size: Option<Size>,
}

impl Limits {
    /// Has the kernel hold each of the command's processes to the limits.
    #[allow(unsafe_code, reason = "the limits must be set between fork and exec")]
    pub(crate) fn impose(self, command: &mut Command) {
        if self == Self::default() {
            return;
        }
        let bytes = |size: Option<Size>| size.filter(|size| *size != Size::UNLIMITED).map(|Size(bytes)| bytes);
        let processes = self.processes.and_then(|more| Some(process_table::tasks_in_all()? + u64::from(more)));
        // Not the address space, of which Go, Java and JavaScript reserve far more than they use.
        let wanted = [
            (Resource::Data, bytes(self.memory)),
            (Resource::Nproc, processes),
            (Resource::Fsize, bytes(self.file_size)),
            (Resource::Core, Some(0)),
        ];
        let lower = move || {
            for (resource, limit) in wanted {
                let Some(limit) = limit else { continue };
                let limit = Some(getrlimit(resource).current.map_or(limit, |present| present.min(limit)));
                setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
            }
            Ok(())
        };
        // SAFETY: `lower` only makes system calls; it neither allocates nor locks.
        unsafe { command.pre_exec(lower) };
    }

    /// Ends only when the session's processes together have passed a limit, and says which.
    pub(crate) async fn until_passed(self, session: Pid) -> String {
        if self.memory.is_none() && self.processes.is_none() {
            return std::future::pending().await;
        }
        // Should the machine run out of memory first, the kernel is to end the command and not circlet.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", session.as_raw_nonzero()), "1000");
        loop {
            tokio::time::sleep(GLANCE).await;
            let sum = move || {
                let loads = process_table::members_of(session).map(|member| member.load());
                loads.fold((0, 0), |(threads, bytes), load| (threads + load.0, bytes + load.1))
            };
            let (threads, bytes) = tokio::task::spawn_blocking(sum).await.unwrap_or_default();
            if let Some(limit) = self.processes.filter(|limit| threads > u64::from(*limit)) {
                return format!("it had more than {limit} processes and threads");
            }
            if let Some(limit) = self.memory.filter(|limit| Size(bytes) > *limit) {
                return format!("it took more than {limit} of memory");
            }
        }
    }
}
