//! `init`'s part for a chat service other than Telegram. Its flags are that service's questions.

use crate::channels::{self, Answers, ChannelAdapter, Question, Settings, Setup};
use anyhow::{Context, Result, bail};
use circlet_harness::channel::ChannelProfile;
use circlet_harness::config::Config;
use clap::{Arg, ArgMatches, Command};
use std::sync::Arc;
use toml_edit::{DocumentMut, Item, Table, value};

#[derive(Default)]
pub struct ChannelOptions {
    /// The prefix of the service that is named, or else that a flag is of.
    pub chosen: Option<&'static str>,
    pub answers: Answers,
}

/// Each with its service's prefix.
fn questions() -> Vec<(&'static str, &'static Question)> {
    let of = |adapter: &Arc<dyn ChannelAdapter>| {
        let (prefix, questions) = (adapter.profile().prefix, adapter.setup().map_or(&[][..], Setup::questions));
        questions.iter().map(move |question| (prefix, question))
    };
    channels::installed().iter().flat_map(of).collect()
}

impl clap::Args for ChannelOptions {
    fn augment_args(command: Command) -> Command {
        let channel = Arg::new("channel").long("channel").value_parser(channels::typed_prefix);
        let flag = |(_, question): (_, &Question)| {
            Arg::new(question.flag).long(question.flag).value_name("TEXT").help(question.text)
        };
        command.arg(channel.help("telegram, matrix, slack or discord")).args(questions().into_iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ChannelOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Self { chosen: matches.get_one("channel").copied(), ..Self::default() };
        for (prefix, Question { flag, .. }) in questions() {
            let Some(answer) = matches.get_one::<String>(flag) else { continue };
            if *options.chosen.get_or_insert(prefix) != prefix {
                let words = format!("--{flag} is of another chat service: run `init` once for each\n");
                return Err(clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, words));
            }
            options.answers.insert(flag, answer.clone());
        }
        Ok(options)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|options| *self = options)
    }
}

impl ChannelOptions {
    /// `None` for Telegram, which `init` always offers.
    pub fn adapter(&self) -> Option<Arc<dyn ChannelAdapter>> {
        let is_chosen = |adapter: &Arc<dyn ChannelAdapter>| Some(adapter.profile().prefix) == self.chosen;
        channels::installed().into_iter().find(is_chosen).filter(|adapter| adapter.setup().is_some())
    }

    /// Says what to do at the service, and has `ask` fill in what no flag has given.
    pub fn complete(&mut self, ask: impl Fn(&mut Option<String>, &str, bool) -> Result<()>) -> Result<()> {
        let adapter = self.adapter();
        let Some(setup) = adapter.as_deref().and_then(ChannelAdapter::setup) else { return Ok(()) };
        let open: Vec<_> =
            setup.questions().iter().filter(|question| !self.answers.contains_key(question.flag)).collect();
        if !open.is_empty() {
            say!("{}", setup.instructions());
        }
        for Question { flag, text, is_secret } in open {
            let mut answer = None;
            ask(&mut answer, &format!("{text}{}", if *is_secret { " (hidden)" } else { "" }), *is_secret)?;
            let Some(answer) = answer else { bail!("nothing was saved: --{flag} is missing") };
            self.answers.insert(flag, answer);
        }
        Ok(())
    }

    /// Tries the answers, and writes what they come to into the files' texts. Returns circlet's account.
    pub async fn sign_in(
        &self,
        present: &Config,
        config: &mut DocumentMut,
        secrets: &mut DocumentMut,
    ) -> Result<Option<(ChannelProfile, String)>> {
        let Some(adapter) = self.adapter() else { return Ok(None) };
        let (profile, Some(setup)) = (adapter.profile(), adapter.setup()) else { return Ok(None) };
        let Settings { config: keys, secrets: tokens, account } = setup
            .sign_in(present, &self.answers)
            .await
            .with_context(|| format!("cannot sign in to {}", profile.title))?;
        for (key, given) in keys {
            config.entry(profile.key).or_insert(Item::Table(Table::new()))[key] = value(given);
        }
        for (name, token) in tokens {
            secrets[name] = value(token);
        }
        eprintln!("{}: @{account}", profile.title);
        Ok(Some((profile, account)))
    }
}
