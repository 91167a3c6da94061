//! The denials that no approval and no mode opens.

use super::examine::{self, CommandLine, Examined, Subject};
use super::paths::{self, Map};
use super::{Effect, Rule};
use crate::shell::Simple;
use crate::text;
use std::path::{Path, PathBuf};

/// The subcommands of `circlet` that only a person may run.
pub const PERSONAL_COMMANDS: &[&str] =
    &["trust", "token", "approvals", "policy", "plugin", "engage", "portal", "skill", "init", "connect", "restore"];

/// Programs that only look, and subcommands that do.
const LOOKING_PROGRAMS: &str = "cat head tail grep egrep fgrep zgrep zcat rg ls stat file wc du df echo printf ps pgrep \
    top journalctl sort uniq cut tr nl tac column jq diff cd pwd which date true test ss lsof less curl ping dig find circlet";
const SERVICE_MANAGERS: &str = "systemctl service docker podman docker-compose kubectl supervisorctl pm2 git";
const LOOKING_VERBS: &str =
    "status show cat is-active is-enabled is-failed list-units ps logs log inspect stats top get describe list diff";
/// The sandbox stops most of these too, but not a change of mode, owner or time.
const CHANGING_PROGRAMS: &str = "chmod chown chgrp chattr setfacl touch rm rmdir unlink shred truncate mv tee";
const SENDING_OPTIONS: [&str; 5] = ["--request", "--data", "--json", "--form", "--upload-file"];

pub fn rule_against(call: &Examined, map: &Map, protected_names: &[String]) -> Option<Rule> {
    let closed = |path: &Path| {
        map.is_state(path).then_some(Rule::OwnState).or(map.is_credential(path).then_some(Rule::Credential))
    };
    let unopenable = |path: &Path| closed(path).or(paths::is_kernel_view(path).then_some(Rule::OwnState));
    let any_closed = |paths: &[PathBuf]| paths.iter().find_map(|path| closed(path));
    let names = |text: &str| names_any(text, protected_names);
    let protected = |changes: bool| changes.then_some(Rule::Protected);
    match &call.subject {
        Subject::Nothing | Subject::Search(None) | Subject::Release(_) => None,
        Subject::Read(path) | Subject::Search(Some(path)) => unopenable(path),
        Subject::Write(path) => unopenable(path).or(protected(map.is_protected(path) || names(&map.show(path)))),
        Subject::Outside(named) => {
            let names_protected =
                named.iter().any(|path| map.is_protected(path)) || examine::strings(&call.args).into_iter().any(names);
            any_closed(named).or(protected(call.effect == Effect::Act && names_protected))
        }
        Subject::Command(line) => {
            let CommandLine { script, named, written, changed, .. } = &**line;
            let reaches_protected = |(path, is_recursive): &(PathBuf, bool)| {
                map.is_protected(path) || *is_recursive && map.protected.iter().any(|inner| inner.starts_with(path))
            };
            let changes = written.iter().any(|path| map.is_protected(path)) || changed.iter().any(reaches_protected);
            let personal = script.commands.iter().any(is_personal).then_some(Rule::Trust);
            personal.or(any_closed(named)).or(any_closed(written)).or(protected(changes))
        }
    }
}

/// Whether a command that might change something names a protected service. Only a read-only sandbox makes that safe.
pub fn endangers_a_name(call: &Examined, protected_names: &[String]) -> bool {
    let Subject::Command(line) = &call.subject else { return false };
    let commands = &line.script.commands;
    let words =
        commands.iter().flat_map(|command| command.words.iter().chain(&command.assignments).chain(&command.writes));
    words.map(String::as_str).chain([call.text("command")]).any(|text| names_any(text, protected_names))
        && !commands.iter().all(only_looks)
}

pub fn changes_operands(command: &Simple) -> bool {
    let is_in_place = |word: &String| has_flag(word, "i") || word.starts_with("--in-place");
    text::lists(CHANGING_PROGRAMS, command.program())
        || command.program() == "sed" && command.arguments().iter().any(is_in_place)
}

/// Whether a word is a cluster of short options with one of `letters`.
pub fn has_flag(word: &str, letters: &str) -> bool {
    word.strip_prefix('-').is_some_and(|flags| !flags.starts_with('-') && flags.contains(|flag| letters.contains(flag)))
}

fn names_any(text: &str, names: &[String]) -> bool {
    names.iter().any(|name| names_whole(text, name.trim()))
}

/// The words of a `circlet` command, without the options that say where it runs.
pub fn circlet_words(words: &[String]) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut words = words.iter().skip(1).map(String::as_str);
    while let Some(word) = words.next() {
        match word {
            "--home" | "--as" => drop(words.next()),
            _ if word == "--json" || word.starts_with("--home=") || word.starts_with("--as=") => {}
            _ => kept.push(word),
        }
    }
    kept
}

fn is_personal(command: &Simple) -> bool {
    command.program() == "circlet"
        && circlet_words(&command.words).first().is_some_and(|word| PERSONAL_COMMANDS.contains(word))
}

fn only_looks(command: &Simple) -> bool {
    let mut operands = command.arguments().iter().filter(|word| !word.starts_with('-') && *word != "compose");
    let verb = if command.program() == "service" { operands.nth(1) } else { operands.next() };
    let manages =
        text::lists(SERVICE_MANAGERS, command.program()) && verb.is_some_and(|verb| text::lists(LOOKING_VERBS, verb));
    let sends = |word: &str| has_flag(word, "XdFT") || SENDING_OPTIONS.iter().any(|option| word.starts_with(option));
    let changes = |word: &String| word == "-delete" || command.program() == "curl" && sends(word);
    let looks = command.words.is_empty()
        || text::lists(LOOKING_PROGRAMS, command.program()) && !command.words.iter().any(changes);
    (command.is_wrapper || manages || looks) && command.writes.iter().all(|path| path == "/dev/null")
}

/// "shop" is in "shop.service" but not in "workshop" or "shop-test".
fn names_whole(text: &str, name: &str) -> bool {
    let (text, name) = (text.to_lowercase(), name.to_lowercase());
    let joins = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    text.match_indices(&name).any(|(at, _)| !text[..at].ends_with(joins) && !text[at + name.len()..].starts_with(joins))
}
