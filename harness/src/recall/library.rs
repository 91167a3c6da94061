//! The documents of the whole workspace. Each top folder, and each room's inbox, has an index and a lock of its own, so
//! that what one member hands in can neither crowd out nor hold up the others' searches.

use super::documents::{Documents, Extract, Found, RESULTS, Reading};
use anyhow::Result;
use circlet_memory::{Entry, Index, Query, Shelf};
use circlet_sandbox::helper::Stop;
use parking_lot::Mutex;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

const FOLDER_PASSAGES: usize = 100_000;
const INBOX_PASSAGES: usize = 15_000;
/// Past this, the folders that were searched longest ago are let go.
const PASSAGES_IN_ALL: usize = 150_000;
const READING_TIME: Duration = Duration::from_secs(20);
/// For all other rooms' inboxes together, and for each file in them.
const TIME_FOR_OTHERS: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Library(Mutex<HashMap<PathBuf, Folder>>);

struct Folder {
    documents: Arc<Mutex<Documents>>,
    searched: Instant,
}

pub(crate) struct LibrarySearch<'a> {
    pub query: &'a str,
    /// The folder that the files lie under.
    pub base: &'a Path,
    pub inbox: &'a Path,
    pub own_inboxes: &'a [PathBuf],
    pub read: &'a dyn Fn(&Path, &Stop) -> Extract,
    pub stop: &'a Stop,
}

impl LibrarySearch<'_> {
    fn folder_of(&self, file: &Path) -> PathBuf {
        let above = if file.starts_with(self.inbox) { self.inbox } else { self.base };
        let below = file.parent().and_then(|parent| parent.strip_prefix(above).ok());
        below.and_then(|below| below.iter().next()).map_or_else(|| above.into(), |name| above.join(name))
    }

    fn is_of_others(&self, folder: &Path) -> bool {
        folder.starts_with(self.inbox) && !self.own_inboxes.iter().any(|own| own == folder)
    }
}

impl Library {
    /// Searches exactly the `files` given, reading those that are new or changed.
    pub fn search(&self, files: impl Iterator<Item = PathBuf>, search: &LibrarySearch) -> Result<Found> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let folder = search.folder_of(&file);
            folders.entry((search.is_of_others(&folder), folder)).or_default().push(file);
        }
        let (read, stop) = (search.read, search.stop);
        let mut reading = Reading { read, stop, until: Instant::now() + READING_TIME, patience_for_each: None };
        let (mut all, mut folders_with_hits) = (Found::default(), 0);
        // Other rooms' come last.
        for ((is_of_others, folder), files) in folders {
            if is_of_others && reading.patience_for_each.is_none() {
                (reading.until, reading.patience_for_each) = (Instant::now() + TIME_FOR_OTHERS, Some(TIME_FOR_OTHERS));
            }
            let documents = self.open(&folder, folder.starts_with(search.inbox));
            let Some(mut documents) = documents.try_lock_until(reading.until) else {
                all.skipped
                    .extend(files.into_iter().map(|file| (file, "its folder is being read; search again".into())));
                continue;
            };
            let found = documents.search(files.into_iter(), search.query, reading)?;
            drop(documents);
            folders_with_hits += usize::from(!found.passages.is_empty());
            all.passages.extend(found.passages);
            all.skipped.extend(found.skipped);
            self.shed();
        }
        if folders_with_hits > 1 {
            all.passages = best_of(all.passages, search.query)?;
        }
        Ok(all)
    }

    fn open(&self, folder: &Path, is_inbox: bool) -> Arc<Mutex<Documents>> {
        let room = if is_inbox { INBOX_PASSAGES } else { FOLDER_PASSAGES };
        let new =
            || Folder { documents: Arc::new(Mutex::new(Documents::with_room_for(room))), searched: Instant::now() };
        let mut folders = self.0.lock();
        let folder = folders.entry(folder.into()).or_insert_with(new);
        folder.searched = Instant::now();
        folder.documents.clone()
    }

    fn shed(&self) {
        let mut folders = self.0.lock();
        let size = |(path, folder): (&PathBuf, &Folder)| {
            Some((folder.searched, folder.documents.try_lock()?.passage_count().max(1), path.clone()))
        };
        let mut sizes: Vec<_> = folders.iter().filter_map(size).collect();
        sizes.sort();
        let mut total: usize = sizes.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in sizes {
            if total <= PASSAGES_IN_ALL {
                break;
            }
            folders.remove(&path);
            total -= size;
        }
    }
}

/// Scores from different indexes do not compare, so their best passages are ranked again, together.
fn best_of(passages: Vec<(PathBuf, String)>, text: &str) -> Result<Vec<(PathBuf, String)>> {
    let mut index = Index::default();
    for ((path, passage), id) in passages.iter().zip(1..) {
        let text = format!("{} {passage}", path.file_stem().unwrap_or_default().display());
        index.add(&Entry { id, shelf: Shelf(0), thread: id, time: 0, author: String::new(), text });
    }
    let hits =
        index.search(&Query { text, vector: None, now: chrono::Utc::now().into(), limit: RESULTS }, &|_| true)?;
    let mut order: Vec<_> = hits.iter().map(|hit| hit.id as usize - 1).collect();
    // Those that were found as the neighbours of a match.
    let others: Vec<_> = (0..passages.len()).filter(|at| !order.contains(at)).collect();
    order.extend(others);
    Ok(order.into_iter().take(RESULTS).map(|at| passages[at].clone()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;

    fn search(
        library: &Library,
        root: &Path,
        files: &[&str],
        own: &str,
        read: &dyn Fn(&Path, &Stop) -> Extract,
    ) -> Found {
        let (inbox, own_inboxes, stop) = (&root.join("inbox"), &[root.join(own)], &Stop::default());
        let search = LibrarySearch { query: "mooring fee", base: root, inbox, own_inboxes, read, stop };
        library.search(files.iter().map(|file| root.join(file)), &search).unwrap()
    }

    fn plain(path: &Path, _: &Stop) -> Extract {
        Extract { text: std::fs::read_to_string(path).unwrap(), ..Extract::default() }
    }

    fn workspace(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        root
    }

    const FILES: [&str; 2] = ["docs/fees.md", "inbox/room-1/slow.md"];

    #[test]
    fn a_search_goes_on_while_a_members_file_is_being_read() {
        let root = workspace(&[(FILES[0], "The mooring fee is 40."), (FILES[1], "A fee for tea.")]);
        let (library, root) = (&Library::default(), root.path());
        let ((began, has_begun), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel::<()>());
        std::thread::scope(|scope| {
            let member = scope.spawn(move || {
                let held_up = |path: &Path, stop: &Stop| {
                    if path.ends_with(FILES[1]) {
                        began.send(()).unwrap();
                        may_go_on.recv().unwrap();
                    }
                    plain(path, stop)
                };
                search(library, root, &FILES, "inbox/room-1", &held_up)
            });
            has_begun.recv().unwrap();
            let found = search(library, root, &FILES, "inbox/room-2", &plain);
            go_on.send(()).unwrap();
            assert_eq!(found.passages, [(root.join(FILES[0]), "The mooring fee is 40.".into())]);
            assert_eq!(found.skipped[0].0, root.join(FILES[1]));
            let own: Vec<_> = member.join().unwrap().passages.into_iter().map(|(path, _)| path).collect();
            assert_eq!(own, FILES.map(|file| root.join(file)));
        });
    }

    #[test]
    fn another_rooms_slow_file_is_tried_once() {
        let root = workspace(&[(FILES[1], "A fee.")]);
        let (library, tries) = (Library::default(), std::cell::Cell::new(0));
        let endless = |_: &Path, stop: &Stop| {
            tries.set(tries.get() + 1);
            while !stop.is_set() {
                std::thread::sleep(Duration::from_millis(20));
            }
            Extract { is_passing: true, ..Extract::default() }
        };
        for _ in 0..2 {
            assert!(search(&library, root.path(), &FILES[1..], "inbox/room-2", &endless).skipped[0].1.contains("slow"));
        }
        assert_eq!(tries.get(), 1);
        assert_eq!(search(&library, root.path(), &FILES[1..], "inbox/room-1", &plain).passages.len(), 1);
    }
}
