//! A record's labels, packed into the number by which the search index filters.

use circlet_core::circle::Circle;
use circlet_core::ids::RoomId;
use circlet_core::visibility::{Filing, PlaceKind, Provenance};
use circlet_memory::Shelf;

pub fn pack(filing: Filing) -> Shelf {
    let Provenance { place, kind, privacy } = filing.provenance;
    let bytes = [kind as u8, privacy.number() << 4 | filing.influence.number(), filing.is_digest.into()];
    Shelf(bytes.into_iter().fold(place.0.cast_unsigned(), |packed, byte| packed << 8 | u64::from(byte)))
}

/// `None` for a shelf that no filing makes.
pub fn unpack(shelf: Shelf) -> Option<Filing> {
    let [.., kind, circles, is_digest] = shelf.0.to_be_bytes();
    let provenance = Provenance {
        place: RoomId((shelf.0 >> 24).cast_signed()),
        kind: *PlaceKind::ALL.get(usize::from(kind))?,
        privacy: Circle::from_number((circles >> 4).into())?,
    };
    Some(Filing { provenance, influence: Circle::from_number((circles & 15).into())?, is_digest: is_digest != 0 })
}
