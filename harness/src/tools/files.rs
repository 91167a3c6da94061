//! `read`, `write` and `edit`, and the undoing of the last two.

use super::confined::{open_file, remove_file, replace_file};
use super::{Builtin, Ground, MAX_RESULT_BYTES, Origin, Output};
use crate::guard::{Examined, Subject};
use crate::store::TurnId;
use crate::{Engine, home, mask, text};
use anyhow::{Context, Result, bail, ensure};
use std::fs::Permissions;
use std::io::Read;
use std::path::{Path, PathBuf};

pub const MAX_FILE_BYTES: u64 = 50 << 20;

pub(super) struct Content {
    pub bytes: Vec<u8>,
    permissions: Permissions,
}

pub(super) fn content(path: &Path) -> Result<Option<Content>> {
    let Some(file) = open_file(path)? else { return Ok(None) };
    let about = file.metadata()?;
    let mut bytes = Vec::new();
    ensure!(about.len() <= MAX_FILE_BYTES, "it is larger than 50 MiB");
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(Some(Content { bytes, permissions: about.permissions() }))
}

/// The text of a text or PDF file.
pub(super) fn text_of(bytes: &[u8]) -> Result<String> {
    if bytes.starts_with(b"%PDF") {
        // The reader panics on some damaged files.
        let text = std::panic::catch_unwind(|| pdf_extract::extract_text_from_mem(bytes)).ok().and_then(Result::ok);
        return text.filter(|text| !text.trim().is_empty()).context("this PDF is damaged, locked or only pictures");
    }
    let text = text::decode_lossily(bytes);
    ensure!(!text.contains('\0'), "it is not a text file");
    Ok(text)
}

pub(super) fn path_of(call: &Examined) -> &Path {
    match &call.subject {
        Subject::Read(path) | Subject::Write(path) => path,
        _ => unreachable!("the guard gives each file tool its path"),
    }
}

pub(super) fn read(ground: &Ground, call: &Examined) -> Result<Output> {
    let path = path_of(call);
    let shown = ground.map.show(path_of(call));
    if path.is_dir() {
        return Ok(list(ground, path));
    }
    let text = content(path)
        .and_then(|content| text_of(&content.context("there is no such file")?.bytes))
        .context(shown.clone())?;
    // Masked whole, or a page could begin inside a private key.
    let text = mask::secrets(&text);
    let number = |name: &str| call.args[name].as_u64().filter(|number| *number > 0).map(|number| number as usize);
    let first = number("offset").unwrap_or(1);
    let total = text.lines().count();
    let (mut page, mut next) = (String::new(), first);
    for line in text.split_inclusive('\n').skip(first - 1).take(number("limit").unwrap_or(usize::MAX)) {
        if !page.is_empty() && page.len() + line.len() > MAX_RESULT_BYTES - 200 {
            break;
        }
        (page, next) = (page + line, next + 1);
    }
    if next <= total {
        page += &format!("\n[Lines {first} to {} of {total}. Go on with offset {next}.]", next - 1);
    }
    Ok(Output::of_lines([page], &format!("[Nothing there: the file has {total} lines.]"))
        .from(ground.sender(path), format!("the file {shown}")))
}

fn list(ground: &Ground, folder: &Path) -> Output {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut entries: Vec<_> =
        entries.filter(|path| !ground.map.is_closed(path) && !ground.map.hidden.contains(path)).take(1000).collect();
    entries.sort();
    let name = |path: &PathBuf| {
        format!("{}{}", path.file_name().unwrap_or_default().display(), if path.is_dir() { "/" } else { "" })
    };
    let senders = entries.iter().filter(|path| path.is_file()).filter_map(|path| ground.sender(path));
    Output::of_lines(entries.iter().map(name), "[An empty folder.]")
        .from(senders.reduce(crate::Circle::less_trusted), "file names in the inbox")
}

/// What a `write` or `edit` would find, and what it would leave.
pub fn preview(call: &Examined) -> Result<(String, String)> {
    let before = content(path_of(call))?;
    let after = changed(call, before.as_ref())?;
    Ok((String::from_utf8_lossy(&before.map(|content| content.bytes).unwrap_or_default()).into_owned(), after))
}

fn changed(call: &Examined, before: Option<&Content>) -> Result<String> {
    let old_text = before.map(|content| str::from_utf8(&content.bytes));
    let is_write = call.spec.origin == Origin::Builtin(Builtin::Write);
    let given = call.text(if is_write { "content" } else { "new" });
    let would_lose_secret =
        mask::is_in(given) && old_text.is_some_and(|old| old.is_ok_and(|old| mask::secrets(old) != old));
    ensure!(!would_lose_secret, "[secret] only stands for a value that you cannot see; edit around it");
    if is_write {
        return Ok(given.into());
    }
    let text = old_text.context("there is no such file")?.ok().context("it is not UTF-8 text")?;
    // Models write bare line feeds whatever the file has.
    let crlf = |piece: &str| piece.replace("\r\n", "\n").replace('\n', "\r\n");
    let uses_crlf = text.contains("\r\n") && text.contains(&crlf(call.text("old")));
    let (old, new) =
        if uses_crlf { (crlf(call.text("old")), crlf(given)) } else { (call.text("old").into(), given.into()) };
    ensure!(!old.is_empty(), "old is empty; use write to replace a whole file");
    match text.matches(&old).count() {
        1 => Ok(text.replacen(&old, &new, 1)),
        0 => bail!("old is not in the file; read it and copy the piece exactly"),
        count => bail!("old is in the file {count} times; include more of what surrounds it"),
    }
}

/// Returns the copy's name under `trash/`.
fn keep_in_trash(engine: &Engine, turn: TurnId, path: &Path, content: &Content) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name =
        format!("{turn}-{}-{}", text::random_hex(4), &name[name.ceil_char_boundary(name.len().saturating_sub(150))..]);
    home::write_private(&engine.home.folder("trash")?.join(&name), &content.bytes)?;
    Ok(name)
}

pub(super) fn change(engine: &Engine, turn: TurnId, ground: &Ground, call: &Examined) -> Result<Output> {
    let path = path_of(call);
    let shown = ground.map.show(path_of(call));
    let work = || {
        let before = content(path)?;
        let after = changed(call, before.as_ref())?;
        let replaced = before.as_ref().map(|content| keep_in_trash(engine, turn, path, content)).transpose()?;
        let stored_path = path.to_str().context("its path is not UTF-8")?;
        engine.store.write(|db| db.add_change(turn, stored_path, replaced.as_deref()))?;
        replace_file(path, after.as_bytes(), before.map(|content| content.permissions))
    };
    work().context(shown.clone())?;
    Ok(Output::of(format!("Wrote {shown}.")))
}

/// Restores what a turn replaced. What stands there now goes to the trash. Returns the paths.
pub(crate) fn undo(engine: &Engine, turn: TurnId) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for (change, name, replaced) in engine.store.read(|db| db.changes(turn))? {
        let path = Path::new(&name);
        let work = || {
            let old = replaced.map(|name| std::fs::read(engine.home.root().join("trash").join(name))).transpose();
            let old = old.context("its old content has left the trash")?;
            let present = content(path)?;
            if let Some(content) = &present {
                keep_in_trash(engine, turn, path, content)?;
            }
            match (old, present) {
                (Some(old), present) => replace_file(path, &old, present.map(|content| content.permissions)),
                (None, Some(_)) => remove_file(path),
                (None, None) => Ok(()),
            }
        };
        work().with_context(|| format!("cannot undo the change to {name}"))?;
        engine.store.write(|db| db.drop_change(change))?;
        paths.extend((!paths.contains(&name)).then_some(name));
    }
    Ok(paths)
}
