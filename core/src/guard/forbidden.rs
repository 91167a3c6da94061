//! Calls that are always denied, whatever the mode and even if the owner would approve.

use super::claim::Effect;
use super::facts::{CommandLine, Facts, Subject, strings};
use super::paths::{self, PathMap};
use super::script::SimpleCommand;
use crate::rule::Rule;
use crate::text;
use std::path::{Path, PathBuf};

/// The subcommands of `circlet` that only a person may run.
pub const PERSONAL_COMMANDS: &[&str] = &[
    "trust",
    "token",
    "approvals",
    "grants",
    "policy",
    "plugin",
    "engage",
    "portal",
    "skill",
    "init",
    "connect",
    "restore",
    "node",
    "update",
];

/// Programs that change nothing.
const LOOKING_PROGRAMS: &str = "cat head tail grep egrep fgrep zgrep zcat rg ls stat file wc du df echo printf ps pgrep \
    top journalctl sort uniq cut tr nl tac column jq diff cd pwd which date true test ss lsof less curl ping dig find circlet";
/// Programs that change nothing when their subcommand is one of [`LOOKING_VERBS`].
const SERVICE_MANAGERS: &str = "systemctl service docker podman docker-compose kubectl supervisorctl pm2 git";
const LOOKING_VERBS: &str =
    "status show cat is-active is-enabled is-failed list-units ps logs log inspect stats top get describe list diff";
/// Programs that change the files they are given. The sandbox does not stop a change of mode, owner or time.
const CHANGING_PROGRAMS: &str = "chmod chown chgrp chattr setfacl touch rm rmdir unlink shred truncate mv tee";

/// The rule that forbids the call, if there is one.
pub(super) fn rule_against(call: &Facts, map: &PathMap, protected_names: &[String]) -> Option<Rule> {
    match &call.subject {
        Subject::Nothing | Subject::Url(_) | Subject::Page { .. } | Subject::Search(None) | Subject::List(_) => None,
        Subject::Release(_) => rule_against_opening(call.file()?, map),
        Subject::Read(path) | Subject::Search(Some(path)) => rule_against_opening(path, map),
        Subject::Write(path) => rule_against_writing(path, map, protected_names),
        Subject::Outside(named) => rule_against_outside_call(call, named, map, protected_names),
        Subject::Command(line) => rule_against_command(line, map),
    }
}

/// No call may name circlet's own state or a credential.
fn rule_against_naming(path: &Path, map: &PathMap) -> Option<Rule> {
    if map.is_state(path) {
        Some(Rule::OwnState)
    } else if map.is_credential(path) {
        Some(Rule::Credential)
    } else {
        None
    }
}

/// The file tools run in circlet's process, whose state the kernel's views such as `/proc` would show.
fn rule_against_opening(path: &Path, map: &PathMap) -> Option<Rule> {
    if let Some(rule) = rule_against_naming(path, map) {
        return Some(rule);
    }
    if paths::is_kernel_view(path) {
        return Some(Rule::OwnState);
    }
    None
}

fn rule_against_writing(path: &Path, map: &PathMap, protected_names: &[String]) -> Option<Rule> {
    if let Some(rule) = rule_against_opening(path, map) {
        return Some(rule);
    }
    if map.is_protected(path) || names_any(&map.show(path), protected_names) {
        return Some(Rule::Protected);
    }
    None
}

/// For an action or an outside tool, whose arguments name the paths in `named`.
fn rule_against_outside_call(
    call: &Facts,
    named: &[PathBuf],
    map: &PathMap,
    protected_names: &[String],
) -> Option<Rule> {
    if let Some(rule) = named.iter().find_map(|path| rule_against_naming(path, map)) {
        return Some(rule);
    }
    let has_protected_path = named.iter().any(|path| map.is_protected(path));
    let has_protected_name = strings(&call.args).into_iter().any(|text| names_any(text, protected_names));
    if call.effect() == Effect::Act && (has_protected_path || has_protected_name) {
        return Some(Rule::Protected);
    }
    None
}

fn rule_against_command(line: &CommandLine, map: &PathMap) -> Option<Rule> {
    if line.script.commands.iter().any(is_personal) {
        return Some(Rule::Trust);
    }
    if let Some(rule) = line.named.iter().chain(&line.written).find_map(|path| rule_against_naming(path, map)) {
        return Some(rule);
    }
    if line.written.iter().any(|path| map.is_protected(path)) {
        return Some(Rule::Protected);
    }
    for (path, is_recursive) in &line.changed {
        let contains_protected = map.protected.iter().any(|protected| protected.starts_with(path));
        if map.is_protected(path) || (*is_recursive && contains_protected) {
            return Some(Rule::Protected);
        }
    }
    None
}

/// Whether a command that might change something names a protected service. Only a read-only sandbox makes that safe.
pub(super) fn endangers_a_name(call: &Facts, protected_names: &[String]) -> bool {
    let Subject::Command(line) = &call.subject else { return false };
    let commands = &line.script.commands;
    if commands.iter().all(only_looks) {
        return false;
    }
    let mut words =
        commands.iter().flat_map(|command| command.words.iter().chain(&command.assignments).chain(&command.writes));
    names_any(&line.text, protected_names) || words.any(|word| names_any(word, protected_names))
}

/// Whether the command changes the files that it is given.
pub(super) fn changes_operands(command: &SimpleCommand) -> bool {
    let is_in_place = |word: &String| has_flag(word, "i") || word.starts_with("--in-place");
    text::lists(CHANGING_PROGRAMS, command.program())
        || command.program() == "sed" && command.arguments().iter().any(is_in_place)
}

/// Whether a word is a cluster of short options with one of `letters`.
pub(super) fn has_flag(word: &str, letters: &str) -> bool {
    word.strip_prefix('-').is_some_and(|flags| !flags.starts_with('-') && flags.contains(|flag| letters.contains(flag)))
}

fn names_any(text: &str, names: &[String]) -> bool {
    names.iter().any(|name| has_whole_word(text, name.trim()))
}

/// The arguments of a `circlet` command, without the global options `--home`, `--as` and `--json`.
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

fn is_personal(command: &SimpleCommand) -> bool {
    command.program() == "circlet"
        && circlet_words(&command.words).first().is_some_and(|word| PERSONAL_COMMANDS.contains(word))
}

/// Whether the command is known to change nothing.
fn only_looks(command: &SimpleCommand) -> bool {
    if command.writes.iter().any(|path| path != "/dev/null") {
        return false;
    }
    if command.is_wrapper || command.words.is_empty() || asks_for_status(command) {
        return true;
    }
    text::lists(LOOKING_PROGRAMS, command.program()) && !has_changing_option(command)
}

/// Whether it is a command such as `systemctl status shop` or `service shop status`.
fn asks_for_status(command: &SimpleCommand) -> bool {
    if !text::lists(SERVICE_MANAGERS, command.program()) {
        return false;
    }
    let mut operands = command.arguments().iter().filter(|word| !word.starts_with('-') && *word != "compose");
    let verb = if command.program() == "service" { operands.nth(1) } else { operands.next() };
    verb.is_some_and(|verb| text::lists(LOOKING_VERBS, verb))
}

/// Whether it has an option with which a program that usually only looks writes a file, runs another, or sends data.
fn has_changing_option(command: &SimpleCommand) -> bool {
    let (letters, options): (&str, &[&str]) = match command.program() {
        "curl" => {
            ("XdFToOK", &["--request", "--data", "--json", "--form", "--upload-file", "--output", "--remote-name"])
        }
        "sort" => ("o", &["--output", "--compress-program"]),
        "find" => ("", &["-fprint", "-fls"]),
        "rg" => ("", &["--pre"]),
        // Its second operand is where it writes.
        "uniq" => return command.arguments().iter().filter(|word| !word.starts_with('-')).count() > 1,
        _ => ("", &[]),
    };
    let changes = |word: &str| has_flag(word, letters) || options.iter().any(|option| word.starts_with(option));
    command.words.iter().any(|word| word == "-delete" || changes(word))
}

/// Whether `text` has `name` as a whole word: "shop" is in "shop.service" but not in "workshop" or "shop-test".
fn has_whole_word(text: &str, name: &str) -> bool {
    let (text, name) = (text.to_lowercase(), name.to_lowercase());
    let joins = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    text.match_indices(&name).any(|(at, _)| !text[..at].ends_with(joins) && !text[at + name.len()..].starts_with(joins))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_usually_looks_does_not_when_it_is_told_to_write() {
        let looks = |line: &str| {
            only_looks(&SimpleCommand { words: line.split(' ').map(String::from).collect(), ..Default::default() })
        };
        for (looking, writing) in [
            ("sort -u a", "sort -uo b a"),
            ("uniq -c a", "uniq a b"),
            ("curl -s a", "curl -so b a"),
            ("find . -print", "find . -fprint b"),
            ("rg x", "rg --pre=rm x"),
        ] {
            assert!(looks(looking) && !looks(writing), "{writing}");
        }
    }
}
