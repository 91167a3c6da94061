//! What is known of programs' arguments. The lists are in `data/clients.toml`.

use circlet_core::text;
use serde::Deserialize;
use std::sync::LazyLock;

pub(super) static KNOWN: LazyLock<KnownPrograms> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/clients.toml")).expect("the built-in clients parse"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct KnownPrograms {
    pub offline: CommandWords,
    pub development: CommandWords,
    pub host_options: CommandWords,
    pub valued_options: CommandWords,
    pub list_options: CommandWords,
    pub help_options: CommandWords,
    pub record_types: CommandWords,
    pub domain_endings: CommandWords,
    pub file_stems: CommandWords,
    client: Vec<Client>,
    #[serde(skip)]
    any_other: Client,
}

#[derive(Deserialize)]
pub(super) struct CommandWords(String);

impl CommandWords {
    pub fn has(&self, word: &str) -> bool {
        text::lists(&self.0, word)
    }
}

/// A program that contacts its operands.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Client {
    programs: String,
    pub operands: Operands,
    pub valued: String,
    pub hosts: String,
    pub lists: String,
    pub one_dash: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Operands {
    All,
    First,
    FirstThenCommand,
    Remote,
    Evident,
    #[default]
    EvidentOrLocal,
}

impl Client {
    pub fn is_known(&self) -> bool {
        !self.programs.is_empty()
    }

    pub fn is(&self, program: &str) -> bool {
        self.programs.split_whitespace().any(|pattern| text::fits(pattern, program))
    }
}

impl KnownPrograms {
    pub fn client(&self, program: &str) -> &Client {
        self.client.iter().find(|client| client.is(program)).unwrap_or(&self.any_other)
    }
}
