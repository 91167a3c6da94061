//! Unpacks within a limit on the bytes that really come out.

use crate::error::{ReadError, Result};
use crate::limits::INFLATED_BYTES;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use std::io::Read;

pub const GZIP: &[u8] = b"\x1f\x8b\x08";

pub fn bounded(packed: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = packed.take(limit + 1).read_to_end(&mut bytes);
    match outcome {
        _ if bytes.len() as u64 > limit => Err(ReadError::TooInflated),
        Ok(_) => Ok(bytes),
        Err(_) => Err(ReadError::Damaged),
    }
}

/// `coding` is as HTTP names it. Any other name leaves the bytes as they are.
pub fn undo(coding: &str, bytes: Vec<u8>) -> Result<Vec<u8>> {
    let packed = &bytes[..];
    match coding {
        "gzip" | "x-gzip" => bounded(MultiGzDecoder::new(packed), INFLATED_BYTES),
        "br" => bounded(brotli_decompressor::Decompressor::new(packed, 8192), INFLATED_BYTES),
        // Servers disagree on whether this one has a header.
        "deflate" if packed.first().is_some_and(|first| first & 0x0f == 8) => {
            bounded(ZlibDecoder::new(packed), INFLATED_BYTES)
        }
        "deflate" => bounded(DeflateDecoder::new(packed), INFLATED_BYTES),
        _ => Ok(bytes),
    }
}
