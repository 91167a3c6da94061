//! Hash-chained JSON Lines logs: the audit log, and each engagement's.
//!
//! An entry is first committed to the store, with the change that it tells of, and later moved to the file. A line
//! ends in `"hash":"…"}`: the SHA-256 of the previous line's hash followed by all of the line before `,"hash"`. The
//! store keeps the last hash, so that a file with its end cut off does not verify.

use crate::home::{self, Home};
use crate::store::{self, Store};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::chain_head::Head;
use circlet_core::text;
use serde_json::{Map, Value};
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

const HASH_KEY: &str = ",\"hash\":\"";
const BATCH: u32 = 2000;
const PIECE_BYTES: u64 = 128 << 10;

pub struct Chain<'a> {
    store: &'a Store,
    /// The file's path relative to the home, and the chain's key in the store.
    name: String,
    path: PathBuf,
}

impl<'a> Chain<'a> {
    pub fn new(store: &'a Store, home: &Home, name: &str) -> Self {
        Self { store, name: name.into(), path: home.root().join(name) }
    }

    /// Moves pending entries to the file, which is returned locked.
    pub(crate) fn flush(&self) -> Result<File> {
        let mut file = home::private_file(&self.path)?;
        file.lock()?;
        loop {
            let (mut head, pending) = self.store.read(|db| {
                Ok((store::chains::head(db, &self.name)?, store::chains::pending(db, &self.name, BATCH)?))
            })?;
            let Some(&(last, _)) = pending.last() else { return Ok(file) };
            // The store is synced first, so that a power cut cannot leave the file with entries that the store has
            // lost.
            self.store.sync()?;
            let start = head.length.cast_unsigned();
            let lines: String = pending.into_iter().map(|(_, entry)| next_line(&mut head, entry)).collect();
            self.append_missing(&mut file, start, lines.as_bytes())?;
            head.length = file.metadata()?.len().cast_signed();
            self.store.write(|db| store::chains::advance(db, &self.name, &head, last))?;
        }
    }

    /// Appends `lines`, less any beginning of them that an interrupted flush left at `start`. Other bytes found there
    /// are kept, so that `verify` reports them.
    fn append_missing(&self, file: &mut File, start: u64, lines: &[u8]) -> Result<()> {
        let mut present = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        Read::take(&*file, lines.len() as u64).read_to_end(&mut present)?;
        let missing = lines.strip_prefix(present.as_slice()).unwrap_or(lines);
        let cannot_write = || format!("cannot write {}", self.path.display());
        file.write_all(missing).with_context(cannot_write)?;
        file.sync_data().with_context(cannot_write)
    }

    fn lines(&self) -> Result<impl Iterator<Item = std::io::Result<Vec<u8>>> + use<>> {
        let mut file = self.flush()?;
        file.rewind()?;
        Ok(BufReader::new(file).split(b'\n'))
    }

    /// All entries, oldest first.
    pub fn entries(&self) -> Result<Vec<Value>> {
        self.each_entry()?.collect()
    }

    /// As [`Self::entries`], one at a time. The log goes on growing meanwhile, however slowly they are taken.
    pub fn each_entry(&self) -> Result<impl Iterator<Item = Result<Value>>> {
        let mut file = self.flush()?;
        let length = file.metadata()?.len();
        file.rewind().and_then(|()| file.unlock())?;
        let parse = |(line, number): (std::io::Result<Vec<u8>>, usize)| {
            serde_json::from_slice(&line?).with_context(|| format!("{}: line {number} is damaged", self.path.display()))
        };
        Ok(BufReader::new(file.take(length)).split(b'\n').zip(1..).map(parse))
    }

    /// The entries in the last `bytes` of the file, newest first.
    pub fn latest(&self, bytes: u64) -> Result<Vec<Value>> {
        let mut file = self.flush()?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
        let mut tail = Vec::new();
        file.read_to_end(&mut tail)?;
        Ok(tail.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The file in pieces of whole lines, each with where it begins: the last piece before `end` first.
    pub(crate) fn pieces_before(&self, end: Option<u64>) -> Result<impl Iterator<Item = Result<(u64, Vec<u8>)>>> {
        let file = self.flush()?;
        let mut end = end.unwrap_or(u64::MAX).min(file.metadata()?.len());
        file.unlock()?;
        Ok(std::iter::from_fn(move || {
            let mut start = end.saturating_sub(PIECE_BYTES);
            let mut piece = vec![0; (end - start) as usize];
            if let Err(error) = file.read_exact_at(&mut piece, start) {
                end = 0;
                return Some(Err(error.into()));
            }
            let first_break = piece.iter().position(|byte| *byte == b'\n');
            if let Some(at) = first_break.filter(|at| start > 0 && at + 1 < piece.len()) {
                piece.drain(..=at);
                start += at as u64 + 1;
            }
            end = start;
            (!piece.is_empty()).then_some(Ok((start, piece)))
        }))
    }

    /// Checks each line's hash, and the last against the store. Returns the number of entries.
    pub fn verify(&self) -> Result<i64> {
        let path = self.path.display();
        let mut lines = self.lines()?;
        let (mut count, mut hash) = (0, String::new());
        for line in lines.by_ref() {
            count += 1;
            let line = String::from_utf8_lossy(&line?).into_owned();
            match verified_hash(&line, &hash) {
                Some(next) => hash = next,
                None => bail!("{path}: line {count} was changed, or a line before it was removed"),
            }
        }
        let head = self.store.read(|db| store::chains::head(db, &self.name))?;
        ensure!(count == head.seq, "{path} has {count} entries, but the store knows of {}", head.seq);
        ensure!(hash == head.hash, "{path} was rewritten: its last hash is not the one in the store");
        Ok(count)
    }
}

/// The hash that `line` ends in, if it is the right one after `previous_hash`.
fn verified_hash(line: &str, previous_hash: &str) -> Option<String> {
    let (body, rest) = line.rsplit_once(HASH_KEY)?;
    let stated = rest.strip_suffix("\"}")?;
    let expected = text::sha256(format!("{previous_hash}{body}"));
    (stated == expected).then_some(expected)
}

/// Returns the entry's line, numbered and hashed, and advances `head` past it.
fn next_line(head: &mut Head, entry: Value) -> String {
    head.seq += 1;
    let mut fields = Map::from_iter([("seq".into(), head.seq.into())]);
    if let Value::Object(entry) = entry {
        fields.extend(entry);
    }
    let mut body = Value::Object(fields).to_string();
    // The hash goes in before the closing brace.
    body.pop();
    head.hash = text::sha256(format!("{}{body}", head.hash));
    format!("{body}{HASH_KEY}{}\"}}\n", head.hash)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_flush_cut_off_at_any_byte_is_completed_without_a_repeat() {
        let whole: String = (0..3).scan(Head::default(), |head, n| Some(next_line(head, json!({"n": n})))).collect();
        for cut in (0..=whole.len()).step_by(37) {
            let folder = tempfile::tempdir().unwrap();
            let home = Home::open(folder.path()).unwrap();
            let store = Store::open(&home, Default::default()).unwrap();
            store.write(|db| (0..3).try_for_each(|n| store::chains::add(db, "log", &json!({"n": n})))).unwrap();
            std::fs::write(folder.path().join("log"), &whole[..cut]).unwrap();
            assert_eq!(Chain::new(&store, &home, "log").verify().unwrap(), 3);
        }
    }
}
