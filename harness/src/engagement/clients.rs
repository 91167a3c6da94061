//! What is known of programs' arguments. The lists are in `data/clients.toml`.

use crate::text;
use serde::Deserialize;
use std::sync::LazyLock;

pub(super) static KNOWN: LazyLock<Known> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/clients.toml")).expect("the built-in clients parse"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Known {
    pub offline: Words,
    pub development: Words,
    pub host_options: Words,
    pub valued_options: Words,
    pub list_options: Words,
    pub help_options: Words,
    pub record_types: Words,
    pub domain_endings: Words,
    pub file_stems: Words,
    client: Vec<Client>,
    #[serde(skip)]
    any_other: Client,
}

#[derive(Deserialize)]
pub(super) struct Words(String);

impl Words {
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

impl Known {
    pub fn client(&self, program: &str) -> &Client {
        self.client.iter().find(|client| client.is(program)).unwrap_or(&self.any_other)
    }
}
