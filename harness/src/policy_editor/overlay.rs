//! Sets one key in the text of an overlay. No comment is lost: one whose line goes moves to the end of the file.

use anyhow::{Context, Result};
use circlet_core::circle::Circle;
use toml_edit::{Array, Decor, DocumentMut, Item, Table, TableLike, Value};

/// With `None` the key is taken out.
pub(super) fn set(overlay: &str, circle: Circle, key: &str, value: Option<&toml::Value>) -> Result<String> {
    let mut document: DocumentMut = overlay.parse()?;
    let mut orphans = Vec::new();
    let row = row_of(&mut document, circle, key)?;
    match (row.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(Value::Array(old)), Some(toml::Value::Array(new))) => revise(old, new, &mut orphans),
        (Some(old), Some(new)) => {
            let decor = old.decor().clone();
            *old = new.to_string().parse()?;
            *old.decor_mut() = decor;
        }
        (None, Some(new)) => drop(row.insert(key, Item::Value(new.to_string().parse()?))),
        (_, None) => {
            orphans.extend(row.key(key).into_iter().flat_map(|key| comments(key.leaf_decor())));
            orphans.extend(row.remove(key).iter().filter_map(Item::as_value).flat_map(|old| comments(old.decor())));
        }
    }
    let mut text = document.to_string();
    if !orphans.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    text.extend(orphans.into_iter().map(|comment| comment + "\n"));
    Ok(text)
}

/// A circle's table may be spelled in any case or as a number, and even twice.
fn row_of<'a>(document: &'a mut DocumentMut, circle: Circle, key: &str) -> Result<&'a mut dyn TableLike> {
    let mut headless = Table::new();
    headless.set_implicit(true);
    let rows = document.entry("circle").or_insert(headless.into()).as_table_like_mut().context("circle is no table")?;
    let spellings = rows.iter().filter(|(name, _)| name.parse().is_ok_and(|named: Circle| named == circle));
    let name =
        spellings.max_by_key(|(_, row)| row.get(key).is_some()).map_or(circle.name(), |(name, _)| name).to_owned();
    if !rows.contains_key(&name) {
        rows.insert(&name, Table::new().into());
    }
    rows.get_mut(&name).and_then(Item::as_table_like_mut).with_context(|| format!("circle.{name} is no table"))
}

/// The entries that stay keep their places and their comments.
fn revise(old: &mut Array, new: &[toml::Value], orphans: &mut Vec<String>) {
    let new: Vec<_> = new.iter().filter_map(toml::Value::as_str).collect();
    old.retain(|entry| {
        let stays = entry.as_str().is_some_and(|entry| new.contains(&entry));
        if !stays {
            orphans.extend(comments(entry.decor()));
        }
        stays
    });
    for entry in new {
        if old.iter().all(|known| known.as_str() != Some(entry)) {
            old.push(entry);
        }
    }
}

fn comments(decor: &Decor) -> Vec<String> {
    let around = [decor.prefix(), decor.suffix()].into_iter().filter_map(|part| part?.as_str());
    around.flat_map(str::lines).map(str::trim).filter(|line| line.starts_with('#')).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_key_changes_and_every_comment_stays() {
        let overlay = "# ours\n[circle.Board]\n# why\nmax_tasks = 5 # few\nread = [\n  'docs',\n  # the old site\n  'sites',\n]\n";
        let changed = |key, value: Option<toml::Value>| set(overlay, Circle::Board, key, value.as_ref()).unwrap();
        assert_eq!(changed("max_tasks", Some(7.into())), overlay.replace('5', "7"));
        assert_eq!(
            changed("read", Some(vec!["docs", "a\"b"].into())),
            "# ours\n[circle.Board]\n# why\nmax_tasks = 5 # few\nread = [\n  'docs', 'a\"b',\n]\n# the old site\n"
        );
        assert!(changed("max_tasks", None).ends_with("'sites',\n]\n# why\n# few\n"));
    }

    #[test]
    fn a_row_is_found_or_made_however_the_file_is_written() {
        for overlay in
            ["", "circle.others.max_tasks = 1", "circle = { 2 = { max_tasks = 1 } }", "circle = {}", "[circle]"]
        {
            let changed = set(overlay, Circle::Board, "max_tasks", Some(&7.into())).unwrap();
            assert_eq!(circlet_core::policy::with_overlay(&changed).row(Circle::Board).max_tasks, 7, "{changed}");
        }
    }
}
