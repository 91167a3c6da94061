//! `init`: asks for a chat service, the model and a ready-made policy, tries them, and only then saves them.

use super::doctor::try_model;
use super::init_channel::ChannelOptions;
use crate::channels::telegram::{self, BOT_TOKEN_VARIABLE};
use crate::channels::{self, ChannelAdapter};
use anyhow::{Context, Result, ensure};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_harness::engine::Engine;
use circlet_harness::home::{self, Home};
use circlet_harness::{disk, installation};
use circlet_models::Provider;
use clap::ValueEnum;
use console::Term;
use std::io::IsTerminal;
use toml_edit::{DocumentMut, Item, Table, value};

/// The name under which a key that was typed in is saved, and which `api_key_env` then refers to.
const SAVED_KEY: &str = "CIRCLET_MODEL_KEY";

#[derive(Clone, Copy, clap::ValueEnum)]
enum ReadyMade {
    Family,
    Club,
    Company,
}

impl ReadyMade {
    fn overlay(self) -> &'static str {
        match self {
            Self::Family => include_str!("../../policies/family.toml"),
            Self::Club => include_str!("../../policies/club.toml"),
            Self::Company => include_str!("../../policies/company.toml"),
        }
    }
}

#[derive(clap::Args)]
pub struct InitOptions {
    /// The token from @BotFather [default: TELEGRAM_BOT_TOKEN]
    #[arg(long, visible_alias = "token")]
    bot_token: Option<String>,
    /// openai, responses, anthropic, ollama or local
    #[arg(long)]
    provider: Option<Provider>,
    /// The model's name
    #[arg(long)]
    model: Option<String>,
    /// [default: the provider's own]
    #[arg(long)]
    base_url: Option<String>,
    /// The provider's key, to be saved in the home
    #[arg(long, conflicts_with = "api_key_env")]
    api_key: Option<String>,
    /// The variable that holds the provider's key
    #[arg(long)]
    api_key_env: Option<String>,
    /// Such as Europe/Berlin
    #[arg(long)]
    timezone: Option<String>,
    /// A ready-made policy, for a home that has none yet
    #[arg(long, ignore_case = true)]
    policy: Option<ReadyMade>,
    #[command(flatten)]
    channel: ChannelOptions,
    /// Ask nothing, and keep what no flag gives
    #[arg(long, short)]
    yes: bool,
}

impl InitOptions {
    /// Asks for what no flag has given. An empty answer keeps what is there.
    fn complete(&mut self, has_policy: bool) -> Result<()> {
        let term = Term::stderr();
        let ask = |given: &mut Option<String>, question: &str, is_secret: bool| {
            if given.is_none() {
                term.write_str(&format!("{question}: "))?;
                let line = if is_secret { term.read_secure_line()? } else { term.read_line()? };
                if !line.trim().is_empty() {
                    *given = Some(line.trim().to_owned());
                }
            }
            anyhow::Ok(())
        };
        if self.channel.adapter().is_none() {
            ask(&mut self.bot_token, "Telegram bot token from @BotFather (hidden; Enter to skip)", true)?;
        }
        while self.bot_token.is_none() && self.channel.chosen.is_none() {
            let mut answer = None;
            ask(&mut answer, "Another chat service: matrix, slack or discord (Enter to skip)", false)?;
            let Some(answer) = answer else { break };
            self.channel.chosen = channels::typed_prefix(&answer).inspect_err(|error| eprintln!("{error}")).ok();
        }
        self.channel.complete(ask)?;
        while self.provider.is_none() && self.model.is_none() {
            let mut answer = None;
            ask(
                &mut answer,
                "Provider: anthropic, responses (OpenAI), openai (look-alikes), ollama or local (Enter to skip)",
                false,
            )?;
            let Some(answer) = answer else { break };
            self.provider = answer.parse().inspect_err(|error| eprintln!("{error}")).ok();
        }
        if self.provider.is_some_and(|provider| provider != Provider::Local) {
            ask(&mut self.model, "Model name", false)?;
            ask(&mut self.base_url, "Base URL (Enter for the provider's own)", false)?;
            if self.api_key_env.is_none() && self.provider != Some(Provider::Ollama) {
                ask(&mut self.api_key, "API key (hidden; Enter for none)", true)?;
            }
        }
        while self.policy.is_none() && !has_policy {
            let mut answer = None;
            ask(&mut answer, "Who is it for: family, club or company (Enter for the built-in policy)", false)?;
            let Some(answer) = answer else { break };
            self.policy = ReadyMade::from_str(&answer, true).inspect_err(|error| eprintln!("{error}")).ok();
        }
        ask(&mut self.timezone, "Time zone, such as Europe/Berlin (Enter to skip)", false)
    }

    fn names_a_model(&self) -> bool {
        self.provider.is_some()
            || [&self.model, &self.base_url, &self.api_key, &self.api_key_env].iter().any(|given| given.is_some())
    }

    /// Changes only the keys that were given, and keeps the files' comments.
    fn apply(&self, config: &mut DocumentMut, secrets: &mut DocumentMut) {
        let provider = self.provider.map(|provider| provider.to_string());
        // A change of provider empties `[model]`, so that the old provider's address and key are not used with the new
        // one.
        let is_new = provider
            .as_deref()
            .is_some_and(|new| config.get("model").and_then(|model| model.get("provider")?.as_str()) != Some(new));
        if self.names_a_model() && (is_new || !config.contains_key("model")) {
            config["model"] = Item::Table(Table::new());
        }
        let key_variable = self.api_key_env.clone().or(self.api_key.as_ref().map(|_| SAVED_KEY.into()));
        for (key, given) in [
            ("provider", &provider),
            ("name", &self.model),
            ("base_url", &self.base_url),
            ("api_key_env", &key_variable),
        ] {
            if let Some(given) = &given {
                config["model"][key] = value(given.trim());
            }
        }
        if let Some(zone) = &self.timezone {
            config["timezone"] = value(zone.trim());
        }
        for (name, given) in [(BOT_TOKEN_VARIABLE, &self.bot_token), (SAVED_KEY, &self.api_key)] {
            if let Some(given) = &given {
                secrets[name] = value(given.trim());
            }
        }
    }
}

pub async fn run(home: Home, mut options: InitOptions) -> Result<()> {
    installation::read_config(&home, &channels::registry(&channels::installed())?)?;
    let own_policy = disk::read_optional(&home.policy())?.filter(|policy| !policy.trim().is_empty());
    if let (Some(own), Some(chosen)) = (&own_policy, options.policy) {
        ensure!(
            own == chosen.overlay(),
            "nothing was saved: --policy would replace {}; move that away first",
            home.policy().display()
        );
    }
    if !options.yes && std::io::stdin().is_terminal() {
        options.complete(own_policy.is_some())?;
    } else {
        options.channel.complete(|_, _, _| Ok(()))?;
    }
    let read = |path| anyhow::Ok(disk::read_optional(path)?.unwrap_or_default().parse::<DocumentMut>()?);
    let paths = [home.config(), home.secrets()];
    let mut config = read(&paths[0])?;
    let mut secrets = read(&paths[1])?;
    options.apply(&mut config, &mut secrets);
    let save = |home: &Home, config: &DocumentMut, secrets: &DocumentMut| {
        options.policy.map(|chosen| home::write_private(&home.policy(), chosen.overlay())).transpose()?;
        home::write_private(&home.config(), config.to_string())?;
        home::write_private(&home.secrets(), secrets.to_string())
    };

    let scratch = tempfile::tempdir_in(home.root())?;
    let trial = Home::open(scratch.path())?;
    save(&trial, &config, &secrets)?;
    let trial = channels::open_engine(trial)?;
    let bot = try_out(&trial, &options).await.context("nothing was saved")?;
    let other = options.channel.sign_in(&trial.config, &mut config, &mut secrets).await.context("nothing was saved")?;
    save(&home, &config, &secrets)?;
    eprintln!("Saved in {}. Start it with `circlet serve`.", home.root().display());
    let Some((profile, account)) = other.or(bot.map(|bot| (telegram::PROFILE, bot))) else { return Ok(()) };
    let engine = channels::open_engine(home)?;
    engine.channel_state(profile).set_account(&account)?;
    if let Some(setup) = options.channel.adapter().as_deref().and_then(ChannelAdapter::setup)
        && let Some(rest) = setup.finish(&engine, &options.channel.answers).await?
    {
        say!("{rest}");
    }
    if !engine.people.has_chat_owner()? {
        let invitation = engine.people.invite(&Identity::Terminal, Circle::Owner, Some(profile.prefix)).await?;
        eprintln!("{}", channels::how_to_use(&invitation));
        say!("{invitation}");
    }
    engine.sync().await?;
    engine.flush_logs()
}

/// Tries the model and the bot token. Returns the bot's name, if there is a token.
async fn try_out(engine: &Engine, options: &InitOptions) -> Result<Option<String>> {
    let model = engine.models.get(None).await;
    if model.config.provider != Provider::Local {
        try_model(&model).await.with_context(|| format!("the model {} does not work", model.describe()))?;
    }
    eprintln!("Model: {}", model.describe());
    let Some(token) =
        options.bot_token.as_ref().map(|token| token.trim().into()).or(engine.config.secret(BOT_TOKEN_VARIABLE))
    else {
        return Ok(None);
    };
    let bot = telegram::bot_name(&engine.config, &token).await.context("the bot token does not work")?;
    eprintln!("Bot: @{bot}");
    Ok(Some(bot))
}
