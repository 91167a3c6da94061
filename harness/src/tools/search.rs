//! `grep`, `glob` and `kb_search`: they walk only what the permit reaches.

use super::files::{content, text_of};
use super::{Ground, Output};
use crate::guard::{Examined, Reach, Subject, paths};
use crate::{Circle, Engine, mask, text};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MAX_FILES: usize = 20_000;
const MAX_HITS: usize = 200;
const MAX_SEARCH_TIME: Duration = Duration::from_secs(20);

/// The regular files under `start` that may be read, without those that git ignores.
pub(crate) fn walk(ground: &Ground, start: &Path, readable: &[PathBuf]) -> impl Iterator<Item = PathBuf> + use<> {
    let mut roots = paths::common(&[start.into()], readable);
    let map = ground.map.clone();
    let began = Instant::now();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    let walk_root = move |root: PathBuf| {
        let map = map.clone();
        let may_enter = move |path: &Path| !map.is_closed(path) && !map.hidden.iter().any(|hidden| hidden == path);
        let mut walk = ignore::WalkBuilder::new(&root);
        walk.hidden(false).parents(false).git_global(false).sort_by_file_name(Ord::cmp);
        let is_open = may_enter(&root);
        walk.filter_entry(move |entry| entry.file_name() != ".git" && may_enter(entry.path()));
        walk.build().flatten().take_while(move |_| is_open && began.elapsed() < MAX_SEARCH_TIME)
    };
    let files =
        roots.into_iter().flat_map(walk_root).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.map(ignore::DirEntry::into_path).take(MAX_FILES)
}

fn report(ground: &Ground, hits: impl Iterator<Item = (PathBuf, String)>, when_empty: &str) -> Output {
    let hits: Vec<_> = hits.take(MAX_HITS).collect();
    let sender = hits.iter().filter_map(|(path, _)| ground.sender(path)).reduce(Circle::less_trusted);
    let more = (hits.len() == MAX_HITS).then(|| format!("[Only the first {MAX_HITS} are shown.]"));
    let lines = hits.into_iter().map(|(path, rest)| format!("{}{rest}", ground.map.show(&path)));
    Output::of_lines(lines.chain(more), when_empty).from(sender, "a file in the inbox")
}

fn readable_text(path: &Path) -> Option<String> {
    Some(mask::secrets(&text_of(&content(path).ok()??.bytes).ok()?).into_owned())
}

pub(super) fn grep(ground: &Ground, call: &Examined, reach: &Reach) -> Result<Output> {
    let pattern = regex::RegexBuilder::new(call.text("pattern"))
        .size_limit(1 << 20)
        .build()
        .context("pattern is not a regular expression")?;
    let start = if let Subject::Search(Some(path)) = &call.subject { path } else { &ground.map.base };
    let hits = walk(ground, start, &reach.read).flat_map(|path| {
        let text = readable_text(&path).unwrap_or_default();
        let lines = text.lines().zip(1..).filter(|(line, _)| pattern.is_match(line)).take(MAX_HITS);
        lines
            .map(|(line, number)| (path.clone(), format!(":{number}: {}", text::excerpt(line, 300))))
            .collect::<Vec<_>>()
    });
    Ok(report(ground, hits, "[No match.]"))
}

pub(super) fn glob(ground: &Ground, call: &Examined, reach: &Reach) -> Result<Output> {
    let whole = call.text("pattern").trim();
    let fixed =
        whole[..whole.find(['*', '?', '[', '{']).unwrap_or(whole.len())].rfind('/').map_or(0, |slash| slash + 1);
    let start = paths::resolve(&ground.map.base, &whole[..fixed]);
    let pattern = &whole[fixed..];
    // A bare name fits at any depth.
    let matcher = globset::GlobBuilder::new(pattern)
        .literal_separator(whole.contains('/'))
        .build()
        .context("pattern is not a glob")?;
    let matcher = matcher.compile_matcher();
    let fits = |path: &PathBuf| {
        path.strip_prefix(&start).is_ok_and(|rest| matcher.is_match(rest))
            || fixed == 0 && path.file_name().is_some_and(|name| matcher.is_match(name))
    };
    Ok(report(
        ground,
        walk(ground, &start, &reach.read).filter(fits).map(|path| (path, String::new())),
        "[No file fits.]",
    ))
}

pub(super) fn passages(engine: &Engine, ground: &Ground, call: &Examined, reach: &Reach) -> Result<Output> {
    let files = walk(ground, &ground.map.base, &reach.read);
    let found = engine.documents.lock().search(files, call.text("query"), readable_text)?;
    Ok(report(
        ground,
        found.into_iter().map(|(path, passage)| (path, format!(":\n{passage}\n"))),
        "[No passage found.]",
    ))
}
