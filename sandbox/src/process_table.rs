//! Reads what `/proc` says of a session's processes.

use rustix::process::Pid;
use std::path::PathBuf;

pub(crate) struct Member {
    pub group: Pid,
    folder: PathBuf,
}

/// Empty on a system without `/proc`.
pub(crate) fn members_of(session: Pid) -> impl Iterator<Item = Member> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(move |entry| {
        entry.file_name().to_str()?.parse::<u32>().ok()?;
        // The line is "id (name) state parent group session …", and the name may hold any bytes.
        let line = std::fs::read(entry.path().join("stat")).ok()?;
        let line = String::from_utf8_lossy(&line);
        let mut ids = line.rsplit_once(") ")?.1.split(' ').skip(2).map(|id| Pid::from_raw(id.parse().ok()?));
        let (group, own_session) = (ids.next()??, ids.next()??);
        (own_session == session).then(|| Member { group, folder: entry.path() })
    })
}

impl Member {
    /// Its threads, and the bytes of its memory that no file backs.
    pub fn load(&self) -> (u64, u64) {
        let status = std::fs::read(self.folder.join("status")).unwrap_or_default();
        let status = String::from_utf8_lossy(&status);
        let field = |name: &str| {
            let value = status.lines().find_map(|line| line.strip_prefix(name));
            value.and_then(|value| value.split_whitespace().next()?.parse::<u64>().ok()).unwrap_or(0)
        };
        (field("Threads:"), (field("RssAnon:") + field("RssShmem:") + field("VmSwap:")) << 10)
    }
}

/// The processes and threads of the whole machine.
pub(crate) fn tasks_in_all() -> Option<u64> {
    std::fs::read_to_string("/proc/loadavg").ok()?.split_once('/')?.1.split(' ').next()?.parse().ok()
}
