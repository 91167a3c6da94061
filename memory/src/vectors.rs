//! Embeddings on disk: one append-only file for each embedder, one byte for each dimension.
//!
//! The file is a little-endian `u32` dimension, then slots in id order: `i64` id, `f32` scale, `i8` values.

use crate::dot::dot;
use anyhow::{Result, ensure};
use memmap2::Mmap;
use std::fs::{File, OpenOptions};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

const HEADER: usize = 4;
const SLOT_HEAD: usize = 12;
const MAX_DIMENSION: usize = 16_384;

pub(crate) struct Vectors {
    bytes: Mmap,
    dimension: usize,
}

/// A vector as signed bytes. Each byte times `scale` gives back a dimension.
pub(crate) struct Quantised {
    scale: f32,
    values: Vec<u8>,
}

impl Quantised {
    /// Scales to unit length, so that a dot product is a cosine.
    pub fn new(vector: &[f32]) -> Self {
        let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        let step = vector.iter().fold(0.0, |most, value| value.abs().max(most)) / 127.0;
        let scale = if (step / norm).is_finite() { step / norm } else { 0.0 };
        Self { scale, values: vector.iter().map(|value| ((value / step).round() as i8).cast_unsigned()).collect() }
    }
}

impl Vectors {
    #[allow(unsafe_code, reason = "a mapped file keeps vectors out of the heap")]
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: circlet only appends to this file, overwrites bytes in place or unlinks it; it never shortens it.
        let bytes = unsafe { Mmap::map(&File::open(path)?) }?;
        let dimension = bytes.first_chunk().map_or(0, |header| u32::from_le_bytes(*header) as usize);
        ensure!((1..=MAX_DIMENSION).contains(&dimension), "{} has no valid header", path.display());
        Ok(Self { bytes, dimension })
    }

    pub fn file_length(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn count(&self) -> usize {
        (self.bytes.len() - HEADER) / (SLOT_HEAD + self.dimension)
    }

    fn offset(&self, slot: usize) -> usize {
        HEADER + slot * (SLOT_HEAD + self.dimension)
    }

    fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        *self.bytes[at..].first_chunk().expect("a slot lies within the file")
    }

    pub fn id(&self, slot: usize) -> i64 {
        i64::from_le_bytes(self.field(self.offset(slot)))
    }

    fn scale(&self, slot: usize) -> f32 {
        f32::from_le_bytes(self.field(self.offset(slot) + 8))
    }

    pub fn last_id(&self) -> i64 {
        self.count().checked_sub(1).map_or(0, |slot| self.id(slot))
    }

    /// Whether this is `older` with slots appended, and not a file that was made anew.
    pub fn continues(&self, older: &Self) -> bool {
        (1..=self.count()).contains(&older.count()) && self.id(older.count() - 1) == older.last_id()
    }

    /// Whether the slots look as they were written: in order, within the source's ids, and of unit length at most.
    pub fn is_sound(&self, last_id: i64) -> bool {
        let slots = || 0..self.count();
        slots().map(|slot| self.id(slot)).is_sorted_by(|a, b| a < b)
            && slots().all(|slot| self.id(slot) > 0 && (0.0..=1.0).contains(&self.scale(slot)))
            && self.last_id() <= last_id
    }

    pub fn accepts(&self, query: &Quantised) -> bool {
        query.values.len() == self.dimension
    }

    pub fn cosine(&self, slot: usize, query: &Quantised) -> f32 {
        let values = &self.bytes[self.offset(slot) + SLOT_HEAD..][..self.dimension];
        dot(values, &query.values) as f32 * self.scale(slot) * query.scale
    }
}

/// Adds vectors after the last whole slot. The caller holds the write lock and gives ids in order.
pub(crate) fn append(path: &Path, vectors: &[(i64, Vec<f32>)]) -> Result<()> {
    let Some(dimension) = vectors.first().map(|(_, vector)| vector.len()) else { return Ok(()) };
    ensure!((1..=MAX_DIMENSION).contains(&dimension), "the embedder gave a vector of {dimension} dimensions");
    let (mut bytes, end, expected) = match Vectors::open(path) {
        Ok(stored) => (Vec::new(), stored.offset(stored.count()), stored.dimension),
        Err(_) => ((dimension as u32).to_le_bytes().to_vec(), 0, dimension),
    };
    for (id, vector) in vectors {
        ensure!(vector.len() == expected, "the embedder gave {} dimensions, not {expected}", vector.len());
        let quantised = Quantised::new(vector);
        bytes.extend(id.to_le_bytes());
        bytes.extend(quantised.scale.to_le_bytes());
        bytes.extend(quantised.values);
    }
    let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)?;
    Ok(file.write_all_at(&bytes, end as u64)?)
}

/// Overwrites the vectors of erased records, since a vector gives away much of its text.
pub(crate) fn erase(path: &Path, ids: &[i64]) -> Result<()> {
    let Ok(stored) = Vectors::open(path) else { return Ok(()) };
    let file = OpenOptions::new().write(true).open(path)?;
    let ids: std::collections::HashSet<_> = ids.iter().collect();
    for slot in (0..stored.count()).filter(|&slot| ids.contains(&stored.id(slot)) && stored.scale(slot) != 0.0) {
        file.write_all_at(&vec![0; 4 + stored.dimension], stored.offset(slot) as u64 + 8)?;
    }
    Ok(file.sync_data()?)
}
