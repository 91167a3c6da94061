//! Files on their way into a room's inbox, and out to its readers.

use super::Engine;
use crate::store::{Parcel, Room};
use crate::visibility::Provenance;
use crate::{Address, Circle, home, mask, text, tools};
use anyhow::Result;
use std::borrow::Cow;

/// The most that a person may hand in; it is Telegram's limit for a bot's download.
pub const MAX_UPLOAD_BYTES: usize = 20 << 20;

/// A Markdown link to the portal's download of a file in the workspace.
pub fn file_link(path: &str) -> String {
    let query: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
    format!("[{}](/files/download?path={query})", path.replace(['[', ']', '\\', '`', '<'], "_"))
}

/// One short name without folders, which is not hidden and cannot pose as an option.
fn safe_name(name: &str) -> String {
    let last = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let plain = last.replace(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter), "_");
    let plain = plain[plain.ceil_char_boundary(plain.len().saturating_sub(120))..].trim_start_matches(['.', '-']);
    if plain.is_empty() { "file".into() } else { plain.into() }
}

impl Engine {
    /// Saves a file in a room's inbox, replacing none. Returns its path from the workspace.
    pub fn save_in_inbox(
        &self,
        room: &Room,
        said: Provenance,
        influence: Circle,
        name: &str,
        bytes: &[u8],
    ) -> Result<String> {
        let workspace = self.home.workspace();
        let name = safe_name(name);
        let candidates = (1..).map(|nth| if nth == 1 { name.clone() } else { format!("{nth}-{name}") });
        let mut paths = candidates.map(|name| format!("{}/{name}", room.inbox_folder()));
        let path = paths.find(|path| workspace.join(path).symlink_metadata().is_err()).unwrap_or_default();
        // Labelled first, so that it is never there without its labels.
        self.store.write(|db| db.add_inbox_file(&path, said, influence))?;
        tools::replace_file(&workspace.join(&path), bytes, None)?;
        Ok(path)
    }

    /// A private copy to send, so that what goes out is what was checked. Text is masked like any reply.
    pub(crate) fn parcel(&self, name: &str, bytes: &[u8]) -> Result<Parcel> {
        let masked = str::from_utf8(bytes).ok().map(mask::secrets).filter(|masked| matches!(masked, Cow::Owned(_)));
        self.exact_parcel(name, masked.as_ref().map_or(bytes, |masked| masked.as_bytes()))
    }

    pub(super) fn exact_parcel(&self, name: &str, bytes: &[u8]) -> Result<Parcel> {
        let copy = self.home.folder("outgoing")?.join(text::random_hex(8));
        home::write_private(&copy, bytes)?;
        Ok(Parcel::File { copy, name: name.into() })
    }

    /// Saves a file that an action made, and returns its path and the parcel that shows it in the room.
    pub(crate) fn keep_for(
        &self,
        room: &Room,
        said: Provenance,
        influence: Circle,
        name: &str,
        bytes: &[u8],
    ) -> Result<(String, Parcel)> {
        let path = self.save_in_inbox(room, said, influence, name, bytes)?;
        let parcel = if matches!(room.address, Address::Telegram { .. }) {
            self.parcel(name, bytes)?
        } else {
            Parcel::Markdown(file_link(&path))
        };
        Ok((path, parcel))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        let names = ["../../план 1.txt", "..\\x\\.bashrc", "..", "-rf", "a\n$(b).md"].map(safe_name);
        assert_eq!(names, ["план_1.txt", "bashrc", "file", "rf", "a___b_.md"]);
    }
}
