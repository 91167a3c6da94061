//! The denials that no approval and no mode opens.

use super::examine::{self, CommandLine, Examined, Subject};
use super::paths::{self, Map};
use super::{Effect, Rule};
use crate::shell::Simple;
use std::path::{Path, PathBuf};

/// The subcommands of `circlet` that only a person may run.
pub const PERSONAL_COMMANDS: &[&str] =
    &["trust", "token", "approvals", "policy", "plugin", "engage", "portal", "skill", "init", "connect", "restore"];

/// Programs that only look, and subcommands that do.
const LOOKING_PROGRAMS: &[&str] = &[
    "cat",
    "head",
    "tail",
    "grep",
    "egrep",
    "rg",
    "ls",
    "stat",
    "file",
    "wc",
    "du",
    "df",
    "echo",
    "printf",
    "ps",
    "pgrep",
    "top",
    "journalctl",
    "sort",
    "uniq",
    "cut",
    "tr",
    "jq",
    "diff",
    "cd",
    "pwd",
    "which",
    "date",
    "true",
    "test",
    "ss",
    "lsof",
    "less",
    "curl",
    "ping",
    "dig",
    "find",
    "circlet",
    "",
];
const SERVICE_MANAGERS: &[&str] =
    &["systemctl", "service", "docker", "podman", "docker-compose", "kubectl", "supervisorctl", "pm2", "git"];
const LOOKING_VERBS: &[&str] = &[
    "status",
    "show",
    "cat",
    "is-active",
    "is-enabled",
    "is-failed",
    "list-units",
    "ps",
    "logs",
    "log",
    "inspect",
    "stats",
    "top",
    "get",
    "describe",
    "list",
    "diff",
];

pub fn rule_against(call: &Examined, map: &Map, protected_names: &[String]) -> Option<Rule> {
    let closed = |path: &Path| {
        map.is_state(path).then_some(Rule::OwnState).or(map.is_credential(path).then_some(Rule::Credential))
    };
    let unopenable = |path: &Path| closed(path).or(paths::is_kernel_view(path).then_some(Rule::OwnState));
    let any_closed = |paths: &[PathBuf]| paths.iter().find_map(|path| closed(path));
    let names = |text: &str| protected_names.iter().any(|name| names_whole(text, name.trim()));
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
            let CommandLine { script, named, written, .. } = &**line;
            let mut words = script
                .commands
                .iter()
                .flat_map(|command| command.words.iter().chain(&command.assignments).chain(&command.writes));
            let changes_named = (words.any(|word| names(word)) || names(call.text("command")))
                && !script.commands.iter().all(only_looks);
            let rule = script
                .commands
                .iter()
                .any(is_personal)
                .then_some(Rule::Trust)
                .or(any_closed(named))
                .or(any_closed(written));
            rule.or(protected(changes_named || written.iter().any(|path| map.is_protected(path))))
        }
    }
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
    let manages = SERVICE_MANAGERS.contains(&command.program())
        && verb.is_some_and(|verb| LOOKING_VERBS.contains(&verb.as_str()));
    let looks = LOOKING_PROGRAMS.contains(&command.program()) && !command.words.iter().any(|word| word == "-delete");
    (command.is_wrapper || manages || looks) && command.writes.iter().all(|path| path == "/dev/null")
}

/// "shop" is in "shop.service" but not in "workshop" or "shop-test".
fn names_whole(text: &str, name: &str) -> bool {
    let (text, name) = (text.to_lowercase(), name.to_lowercase());
    let joins = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
    text.match_indices(&name).any(|(at, _)| !text[..at].ends_with(joins) && !text[at + name.len()..].starts_with(joins))
}
