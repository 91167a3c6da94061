//! Finds out what a call would really touch. Whatever that takes from the disk or the store, it asks of a [`Lookup`].

use super::claim::{ArgumentReaders, Claim, Effect, PageElement, Touches};
use super::facts::{CommandLine, Facts, Subject, strings};
use super::lookup::Lookup;
use super::script::{Script, UNKNOWN};
use super::{forbidden, releasing};
use crate::allowance::Allowance;
use crate::rule::{Refusal, Rule};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::PathBuf;

const MAX_PATH_BYTES: usize = 4096;

pub fn examine(Claim { tool, args, mut labels, touches }: Claim, lookup: &impl Lookup) -> Result<Facts, Refusal> {
    if let Touches::OnlyLooks = touches {
        (labels.effect, labels.argument_readers) = (Effect::Read, ArgumentReaders::Room);
    }
    let (subject, allowance) = subject(touches, &args, lookup).map_err(|error| {
        error.downcast().unwrap_or_else(|error| Refusal::because(Rule::BadArguments, format!("{error:#}")))
    })?;
    match &subject {
        // A tool that otherwise stays in its room does not, once it names other readers.
        Subject::Release(_) => (labels.effect, labels.argument_readers) = (Effect::Act, ArgumentReaders::Recipients),
        _ if labels.argument_readers == ArgumentReaders::Recipients => {
            return Err(Refusal::because(Rule::CheckFailed, "the tool does not say who its recipients are"));
        }
        Subject::Url(_) if allowance.is_some() => labels.effect = Effect::Read,
        _ => {}
    }
    let makes_a_file = matches!(&subject, Subject::Write(path) if !lookup.exists(path));
    Ok(Facts { tool, args, labels, subject, allowance, makes_a_file })
}

/// What a call is about, and why it may leave its room without a card, if it may.
fn subject(touches: Touches, args: &Value, lookup: &impl Lookup) -> Result<(Subject, Option<Allowance>)> {
    let resolve = |path: &str| {
        ensure!(path.len() <= MAX_PATH_BYTES && !path.contains('\0'), "path is too long, or holds a NUL character");
        Ok(lookup.resolve(path))
    };
    let (allowances, budget) = lookup.allowances();
    let release = |release| (Subject::Release(Box::new(release)), None);
    Ok(match touches {
        Touches::Nothing | Touches::OnlyLooks => (Subject::Nothing, None),
        Touches::Words(words) => (Subject::Nothing, allowances.for_texts(&[words], 1, budget)),
        Touches::OnPage { text, element, .. } => {
            let PageElement { page, name, choices } = element.context("no page is open")?;
            (Subject::Page { url: page, element: name }, allowances.for_choice(text, choices, budget))
        }
        Touches::Url(url) => {
            let allowance = allowances.for_link(url.trim(), budget);
            (Subject::Url(url), allowance)
        }
        Touches::ReadsFile(path) => (Subject::Read(resolve(&path)?), None),
        Touches::Searches(folder) => (Subject::Search(folder.as_deref().map(resolve).transpose()?), None),
        Touches::WritesFile(path) => (Subject::Write(resolve(&path)?), None),
        Touches::Command { text, script, elevate } => {
            (Subject::Command(Box::new(command_line(text, script, elevate, lookup))), None)
        }
        Touches::Message { to, text } => release(releasing::message(&to, text, lookup)?),
        Touches::Poll { to, text } => release(releasing::poll(&to, text, lookup)?),
        Touches::File { to, path } => release(releasing::file(&to, resolve(&path)?, lookup)?),
        Touches::Notice { circle, text } => release(releasing::notice(circle, text, lookup)?),
        Touches::Fact { circle, text, replaces } => release(releasing::fact(circle, text, replaces, lookup)?),
        Touches::NewList { circle, name } => release(releasing::new_list(circle, name)),
        Touches::ListEntry { list, id, text } => releasing::list_entry(lookup.list(&list, id)?, text, lookup),
        Touches::AnyNamedPath { free_texts, choices } => (
            Subject::Outside(existing_paths(strings(args), lookup)),
            allowances.for_texts(&free_texts, choices, budget),
        ),
    })
}

/// The existing paths among some words, where `--file=PATH` and `@PATH` name one too.
fn existing_paths<'a>(words: impl IntoIterator<Item = &'a str>, lookup: &impl Lookup) -> Vec<PathBuf> {
    let could_be_path =
        |word: &&str| (1..=MAX_PATH_BYTES).contains(&word.len()) && !word.contains([UNKNOWN, '\n', '\0']);
    let mut paths = Vec::new();
    for word in words {
        let value = word.split_once(['=', '@']).map(|(_, value)| value);
        paths.extend([word].into_iter().chain(value).filter(could_be_path).map(|word| lookup.resolve(word)));
    }
    paths.retain(|path| lookup.exists(path));
    paths
}

fn command_line(text: String, script: Script, elevate: bool, lookup: &impl Lookup) -> CommandLine {
    let (mut named, mut written, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    for command in &script.commands {
        let arguments = || command.arguments().iter().map(String::as_str);
        let opens_its_arguments = !command.is_wrapper && !matches!(command.program(), "echo" | "printf");
        if opens_its_arguments {
            named.extend(existing_paths(arguments().filter(|word| !word.starts_with("--exclude=")), lookup));
        }
        named.extend(existing_paths(command.reads.iter().map(String::as_str), lookup));
        let known_targets =
            command.writes.iter().filter(|word| !word.contains(UNKNOWN) && word.len() <= MAX_PATH_BYTES);
        written.extend(known_targets.map(|word| lookup.resolve(word)));
        if forbidden::changes_operands(command) {
            let is_recursive = arguments().any(|word| word == "--recursive" || forbidden::has_flag(word, "rR"));
            changed.extend(existing_paths(arguments(), lookup).into_iter().map(|path| (path, is_recursive)));
        }
    }
    CommandLine { scope: lookup.scope(&script), text, elevate, script, named, written, changed }
}
