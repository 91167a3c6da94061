//! Finds out what a call would really touch. Whatever that takes from the disk or the store, it asks of a [`Lookup`].

use super::claim::{ArgumentReaders, Claim, Effect, Touches};
use super::facts::{CommandLine, Facts, Subject, strings};
use super::forbidden;
use super::scope::ScopeFinding;
use super::script::{Script, UNKNOWN};
use crate::address::Address;
use crate::allowance::Allowances;
use crate::circle::Circle;
use crate::release::{Destination, Release};
use crate::rule::{Refusal, Rule};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};

const MAX_PATH_BYTES: usize = 4096;

const MAX_RELEASE_BYTES: usize = 16_000;

pub trait Lookup {
    /// The absolute path without links or `..`, whether or not it exists.
    fn resolve(&self, path: &str) -> PathBuf;

    fn exists(&self, path: &Path) -> bool;

    /// What the turn may still send out without a card, and its budget of bits.
    fn allowances(&self) -> (&Allowances, f64);

    /// The room that an address or a known name stands for.
    fn recipient(&self, to: &str) -> Result<Recipient>;

    /// `None` when no engagement is active.
    fn scope(&self, script: &Script) -> Option<ScopeFinding>;
}

pub struct Recipient {
    pub address: Address,
    /// In words for a card.
    pub readers: String,
    /// `None` for a person, who reads as themselves whatever their circle.
    pub audience: Option<Circle>,
}

pub fn examine(Claim { tool, args, mut labels, touches }: Claim, lookup: &impl Lookup) -> Result<Facts, Refusal> {
    let (allowances, budget) = lookup.allowances();
    let allowance = match &touches {
        Touches::Url(url) => allowances.for_link(url.trim(), budget),
        Touches::AnyNamedPath { free_texts, choices } => allowances.for_texts(free_texts, *choices, budget),
        _ => None,
    };
    if matches!(touches, Touches::Url(_)) && allowance.is_some() {
        labels.effect = Effect::Read;
    }
    let subject =
        subject(touches, &args, lookup).map_err(|error| Refusal::because(Rule::BadArguments, format!("{error:#}")))?;
    if labels.argument_readers == ArgumentReaders::Recipients && !matches!(subject, Subject::Release(_)) {
        return Err(Refusal::because(Rule::CheckFailed, "the tool does not say who its recipients are"));
    }
    let makes_a_file = matches!(&subject, Subject::Write(path) if !lookup.exists(path));
    Ok(Facts { tool, args, labels, subject, allowance, makes_a_file })
}

fn subject(touches: Touches, args: &Value, lookup: &impl Lookup) -> Result<Subject> {
    let resolve = |path: &str| {
        ensure!(path.len() <= MAX_PATH_BYTES && !path.contains('\0'), "path is too long, or holds a NUL character");
        Ok(lookup.resolve(path))
    };
    if let Touches::Message { text, .. } | Touches::Notice { text, .. } = &touches {
        ensure!((1..=MAX_RELEASE_BYTES).contains(&text.trim().len()), "text is 1 to {MAX_RELEASE_BYTES} bytes");
    }
    Ok(match touches {
        Touches::Nothing => Subject::Nothing,
        Touches::Url(url) => Subject::Url(url),
        Touches::ReadsFile(path) => Subject::Read(resolve(&path)?),
        Touches::Searches(folder) => Subject::Search(folder.as_deref().map(resolve).transpose()?),
        Touches::WritesFile(path) => Subject::Write(resolve(&path)?),
        Touches::Command { text, script, elevate } => {
            Subject::Command(Box::new(command_line(text, script, elevate, lookup)))
        }
        Touches::Message { to, text } => {
            let Recipient { address, readers, audience } = lookup.recipient(to.trim())?;
            Subject::Release(Release { to: Destination::Room(address), readers, audience, text })
        }
        Touches::Notice { circle, text } => {
            let readers: Vec<_> =
                Circle::ALL.into_iter().filter(|reader| reader.is_at_least(circle)).map(Circle::name).collect();
            Subject::Release(Release {
                to: Destination::Notices(circle),
                readers: readers.join(", "),
                audience: None,
                text,
            })
        }
        Touches::AnyNamedPath { .. } => Subject::Outside(existing_paths(strings(args), lookup)),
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
