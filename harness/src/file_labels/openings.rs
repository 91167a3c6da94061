//! Hears from the kernel which files and folders are opened. It cannot tell by whom, so it errs towards too many.

use std::collections::{BTreeSet, HashMap};
use std::os::fd::OwnedFd;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub(super) struct Openings {
    queue: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

#[cfg(target_os = "linux")]
impl Openings {
    /// `None` when the kernel cannot watch them all.
    pub fn watch(folders: BTreeSet<PathBuf>) -> Option<Self> {
        use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
        let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let mut watched = HashMap::new();
        for folder in folders {
            match inotify::add_watch(&queue, &folder, WatchFlags::OPEN | WatchFlags::ONLYDIR) {
                Ok(id) => drop(watched.insert(id, folder)),
                Err(rustix::io::Errno::NOENT) => {}
                Err(_) => return None,
            }
        }
        Some(Self { queue, folders: watched })
    }

    /// The watched folders that were opened, and the entries of theirs that were. `None` when some went unheard.
    pub fn opened(self) -> Option<BTreeSet<PathBuf>> {
        use rustix::fs::inotify::{ReadFlags, Reader};
        use std::os::unix::ffi::OsStrExt;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut events = Reader::new(&self.queue, &mut buffer);
        let mut opened = BTreeSet::new();
        let is_complete = loop {
            match events.next() {
                Err(error) => break error == rustix::io::Errno::AGAIN,
                Ok(event) if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => break false,
                Ok(event) if !event.events().contains(ReadFlags::OPEN) => {}
                Ok(event) => {
                    let name = std::ffi::OsStr::from_bytes(event.file_name().map_or(&[], |name| name.to_bytes()));
                    opened.extend(self.folders.get(&event.wd()).map(|folder| folder.join(name)));
                }
            }
        };
        // The kernel takes several milliseconds to close a queue.
        std::thread::spawn(move || drop(self));
        is_complete.then_some(opened)
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) struct Openings;

#[cfg(not(target_os = "linux"))]
impl Openings {
    pub fn watch(_: BTreeSet<PathBuf>) -> Option<Self> {
        None
    }

    pub fn opened(self) -> Option<BTreeSet<PathBuf>> {
        None
    }
}
