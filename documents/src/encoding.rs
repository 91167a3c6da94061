//! Bytes to text, where nothing states their encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// A byte order mark, such as UTF-16 files have, overrules the detector's guess.
pub fn decode(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // Not marked as the end, since a file may have been cut inside a letter.
    detector.feed(bytes, false);
    detector.guess(None, Utf8Detection::Allow).decode(bytes).0.into_owned()
}
