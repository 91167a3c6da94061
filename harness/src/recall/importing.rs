//! Stores imported items as records, leaving out those that are there already.

use super::import::{Form, Item, Voice};
use super::search::Recall;
use crate::home;
use crate::store::{self, Db, Wake};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::ids::{RecordId, RoomId};
use circlet_core::record::{NewRecord, Record, Role};
use circlet_core::room::Room;
use circlet_core::time::Moment;
use circlet_core::visibility::{PlaceKind, Provenance};
use circlet_core::{mask, text};
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::time::{Duration, Instant};

const IMPORT_LOCK: &str = "import.lock";
/// How long one transaction lasts. A reply takes half a dozen commits, and each may have to wait for one.
const BESIDE_A_SERVER: Duration = Duration::from_millis(6);
const ALONE: Duration = Duration::from_millis(200);
const PAUSE: Duration = Duration::from_millis(3);

/// The lines that were imported into `room` for `circle`.
fn known_lines(db: &Db, room: RoomId, circle: Circle) -> Result<HashSet<String>> {
    let records = store::records::with_role(db, room, Role::Imported, RecordId(0))?;
    let lines = records.iter().filter(|record| record.privacy == circle).flat_map(|record| record.text.lines());
    Ok(lines.map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect())
}

/// Drops the known lines but keeps headings. `None` when no line is new.
fn without_known_lines(passage: &str, known: &HashSet<String>) -> Option<String> {
    let kept: Vec<_> = passage.lines().filter(|line| line.starts_with('#') || !known.contains(line.trim())).collect();
    let has_new_line = kept.iter().any(|line| !line.trim().is_empty() && !known.contains(line.trim()));
    has_new_line.then(|| kept.join("\n"))
}

/// One import, across its transactions.
struct ImportRun {
    published_to: Option<Circle>,
    /// By thread: its room, and for passages the lines that the room held before this import.
    rooms: HashMap<String, (Room, HashSet<String>)>,
    /// By hash of an item's content: the number that its latest copy got, from 0.
    copies: HashMap<String, usize>,
}

impl ImportRun {
    fn privacy(&self) -> Circle {
        self.published_to.unwrap_or(Circle::Owner)
    }

    /// What a later import recognises the item by. Identical items without an id are numbered, since someone may well
    /// say "ok" twice.
    fn fingerprint(&mut self, item: &Item) -> String {
        let content = serde_json::json!([item.source_id, item.time, item.author, item.text, self.privacy()]);
        let hash = text::sha256(content.to_string());
        let copy = match self.copies.get(&hash) {
            Some(previous) if item.source_id.is_none() => previous + 1,
            Some(previous) => *previous,
            None => 0,
        };
        let fingerprint = format!("{}-{copy}", &hash[..32]);
        self.copies.insert(hash, copy);
        fingerprint
    }

    /// Whether an exported record is coming back to the store that still has it.
    fn is_still_stored(&self, db: &Db, id: RecordId, text: &str, time: Option<Moment>) -> Result<bool> {
        let Some(stored) = store::records::get(db, id)? else { return Ok(false) };
        let changes_readers = self.published_to.is_some_and(|circle| circle != stored.privacy);
        Ok(stored.text == text && Some(stored.time) == time && !changes_readers)
    }

    /// Stores the item unless it is a duplicate, and returns whether it did.
    fn add(&mut self, db: &Db, item: Item) -> Result<bool> {
        let fingerprint = self.fingerprint(&item);
        if store::records::has_fingerprint(db, &fingerprint)? {
            return Ok(false);
        }
        let Item { thread, source_id, time, author, text, voice, form } = item;
        let privacy = self.privacy();
        if !self.rooms.contains_key(&thread) {
            let room = store::rooms::find_or_add(db, &Address::Archive(format!("import/{thread}")))?;
            let known = if form == Form::Passage { known_lines(db, room.id, privacy)? } else { HashSet::new() };
            self.rooms.insert(thread.clone(), (room, known));
        }
        let (room, known) = &self.rooms[&thread];

        let text = mask::secrets(&text).into_owned();
        let text = match form {
            Form::Passage => match without_known_lines(&text, known) {
                Some(rest) => rest,
                None => return Ok(false),
            },
            Form::Exported(id) if self.is_still_stored(db, id, &text, time)? => return Ok(false),
            Form::Exported(_) | Form::Message => text,
        };

        let (authorship, identity) = match voice {
            Voice::Importer => (Authorship { influence: privacy, ..Authorship::trusted() }, None),
            Voice::Person(identity) => (store::people::get(db, &identity)?.authorship(), Some(identity)),
            Voice::Unknown => (Authorship::outsiders(), None),
        };
        let kind = if self.published_to.is_some() { PlaceKind::Published } else { PlaceKind::Direct };
        let provenance = Provenance { place: room.place, kind, privacy };
        let draft = NewRecord::new(room, Role::Imported, authorship, text, time.unwrap_or(db.now));
        let record = NewRecord { provenance, identity, author, source_id, fingerprint: Some(fingerprint), ..draft };
        store::records::add(db, record)?;
        Ok(true)
    }
}

impl Recall {
    /// The next records of an export, oldest first. Only the owner exports, so none is hidden.
    pub fn export_after(&self, id: RecordId, limit: u32) -> Result<Vec<Record>> {
        self.installation.store.read(|db| store::records::searchable_after(db, id, limit))
    }

    /// Returns how many items were new. Only the owner can read them, unless they are published to a circle.
    ///
    /// It commits as it goes, so that a server can write in between. An import that was cut off is completed by running
    /// it again.
    pub fn import(&self, items: Vec<Item>, published_to: Option<Circle>, mut report: impl FnMut()) -> Result<usize> {
        let store = &self.installation.store;
        let has_server = self.installation.home.ring();
        let mut run = ImportRun { published_to, rooms: HashMap::new(), copies: HashMap::new() };
        let (mut items, mut added) = (items.into_iter(), 0);
        while items.len() > 0 {
            store.write_quietly(|db| {
                let began = Instant::now();
                for item in items.by_ref() {
                    report();
                    added += usize::from(!item.text.trim().is_empty() && run.add(db, item)?);
                    if began.elapsed() >= if has_server { BESIDE_A_SERVER } else { ALONE } {
                        break;
                    }
                }
                Ok(())
            })?;
            std::thread::sleep(PAUSE);
        }
        store.wake(Wake::Records);
        Ok(added)
    }

    /// While this is held, a server's searches do not wait for all that has been imported to be indexed.
    pub fn begin_import(&self) -> Result<ImportUnderWay> {
        let file = home::private_file(&self.installation.home.root().join(IMPORT_LOCK))?;
        file.lock_shared()?;
        Ok(ImportUnderWay { _lock: file })
    }

    pub(super) fn is_import_under_way(&self) -> bool {
        File::open(self.installation.home.root().join(IMPORT_LOCK)).is_ok_and(|file| file.try_lock().is_err())
    }
}

pub struct ImportUnderWay {
    _lock: File,
}
