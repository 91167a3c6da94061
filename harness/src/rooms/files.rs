//! Files on their way into a room's inbox, and out to its readers.

use crate::installation::Installation;
use crate::{confined, home, random, store};
use anyhow::{Context, Result, ensure};
use circlet_core::authorship::Authorship;
use circlet_core::file_label::FileLabel;
use circlet_core::input::MAX_UPLOAD_BYTES;
use circlet_core::mask;
use circlet_core::post::Content;
use circlet_core::release::SentFile;
use circlet_core::room::Room;
use circlet_core::visibility::Provenance;
use std::borrow::Cow;
use std::io::Read;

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

/// Saves a file in a room's inbox, replacing none. Returns its path from the workspace.
pub(crate) fn save_in_inbox(
    installation: &Installation,
    room: &Room,
    said: Provenance,
    authorship: &Authorship,
    name: &str,
    bytes: &[u8],
) -> Result<String> {
    let workspace = installation.home.workspace();
    let name = safe_name(name);
    let candidates = (1..).map(|nth| if nth == 1 { name.clone() } else { format!("{nth}-{name}") });
    let mut paths = candidates.map(|name| format!("{}/{name}", room.inbox_folder()));
    let path = paths.find(|path| workspace.join(path).symlink_metadata().is_err()).unwrap_or_default();
    // Labelled first, so that it is never there without its labels.
    installation.store.write(|db| {
        store::file_labels::set(db, &path, &FileLabel { authorship: authorship.clone(), private_to: Some(said) })
    })?;
    confined::replace_file(&workspace.join(&path), bytes, None)?;
    Ok(path)
}

/// The file as it was when the guard looked at it.
pub(crate) fn read_sent_file(SentFile { path, version }: &SentFile) -> Result<Vec<u8>> {
    let file = confined::open_file(path)?.context("there is no such file")?;
    let mut bytes = Vec::new();
    file.take(MAX_UPLOAD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        (1..=MAX_UPLOAD_BYTES).contains(&bytes.len()),
        "a file for others is 1 byte to {} MiB",
        MAX_UPLOAD_BYTES >> 20
    );
    ensure!(confined::version(path) == *version, "it has changed since it was confirmed");
    Ok(bytes)
}

/// A private copy to send, so that what goes out is what was checked. Text is masked like any reply.
pub(crate) fn masked_file(installation: &Installation, name: &str, bytes: &[u8]) -> Result<Content> {
    let masked = str::from_utf8(bytes).ok().map(mask::secrets).filter(|masked| matches!(masked, Cow::Owned(_)));
    exact_file(installation, name, masked.as_ref().map_or(bytes, |masked| masked.as_bytes()))
}

pub(crate) fn exact_file(installation: &Installation, name: &str, bytes: &[u8]) -> Result<Content> {
    let copy = installation.home.folder("outgoing")?.join(random::hex(8));
    home::write_private(&copy, bytes)?;
    Ok(Content::File { copy, name: name.into() })
}

/// Saves a file that an action made, and returns its path and the content that shows it in the room.
pub(crate) fn keep_for(
    installation: &Installation,
    room: &Room,
    said: Provenance,
    authorship: &Authorship,
    name: &str,
    bytes: &[u8],
) -> Result<(String, Content)> {
    let path = save_in_inbox(installation, room, said, authorship, name, bytes)?;
    let content = if room.address.channel().is_some() {
        masked_file(installation, name, bytes)?
    } else {
        Content::Markdown(file_link(&path))
    };
    Ok((path, content))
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
