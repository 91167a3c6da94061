//! The terminal agent: the owner's coding agent in the current folder, on the same road as every other channel.

mod confirmer;
mod printer;
pub mod questions;

use crate::outside_servers::server_lines;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::input::{MAX_TEXT_BYTES, Said};
use circlet_core::room::Room;
use circlet_core::rule::Mode;
use circlet_core::text;
use circlet_core::turn_log::TurnFilter;
use circlet_harness::context::TerminalSession;
use circlet_harness::engine::Engine;
use circlet_harness::progress::{Ending, Outcome, Watcher};
use circlet_harness::random;
use confirmer::Keyboard;
use console::style;
use std::io::{BufRead, IsTerminal, Read};
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Outside servers that take longer join a later turn.
pub const SERVER_PATIENCE: Duration = Duration::from_secs(5);

const PIPE_PATIENCE: Duration = Duration::from_secs(3);

const HELP: &str = "/mode plan|ask|auto-edit   how much is done without asking
/plan REQUEST              plan this one request, and run it once you confirm
/model [NAME]              a model under [models], or default
/effort off|low|high|max   how hard the model thinks
/cost                      what this session has used
/compact [focus]           summarise the conversation now
/autocompact on|off        summarise it when it grows too long
/clean                     drop less trusted exchanges
/new, /resume [N]          begin a session, or list and continue earlier ones
/mcp                       outside servers and their tools
/exit                      leave; Ctrl-C stops only the turn";

#[derive(Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Terminal agent")]
pub struct TerminalOptions {
    /// Answer this one prompt, with any piped text after it, and exit; `-` is the piped text alone
    #[arg(short, long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// plan (reads, then shows the steps), ask (before each write and command) or auto-edit (asks only for commands) [default: ask]
    #[arg(long, value_parser = parse_mode)]
    mode: Option<Mode>,
    /// A model under [models]
    #[arg(long)]
    model: Option<String>,
    /// Never ask. Hard denials and the sandbox still hold
    #[arg(long, conflicts_with = "mode")]
    yolo: bool,
    /// Continue the latest session
    #[arg(long)]
    resume: bool,
}

pub fn parse_mode(text: &str) -> Result<Mode> {
    let mode = text.parse()?;
    ensure!(mode != Mode::Yolo, "yolo is only had by starting circlet with --yolo");
    Ok(mode)
}

struct Agent {
    engine: Arc<Engine>,
    room: Address,
    session: TerminalSession,
    keyboard: Arc<Keyboard>,
}

fn new_room() -> Address {
    Address::Terminal(random::hex(6))
}

/// The latest in this folder, else the latest of all.
fn latest_session(engine: &Engine, folder: &std::path::Path) -> Result<Address> {
    let sessions = engine.rooms.terminal_sessions(u32::MAX)?;
    if let Some(here) = sessions.iter().find(|room| room.title.as_deref() == Some(&folder.to_string_lossy())) {
        return Ok(here.address.clone());
    }
    let latest = sessions.first().context("there is no session to resume")?;
    eprintln!("This folder has no session, so this goes on with {}.", text::reveal(&latest.label()));
    Ok(latest.address.clone())
}

pub async fn run(engine: &Arc<Engine>, options: TerminalOptions) -> Result<()> {
    engine.config.check_model_name("--model", options.model.as_deref())?;
    if let Some(engagement) = engine.engagements.active()? {
        ensure!(
            !options.yolo,
            "--yolo is off while the engagement {} is active; `circlet engage off` ends it",
            engagement.name
        );
    }
    let folder = std::env::current_dir().and_then(std::fs::canonicalize).context("cannot tell the current folder")?;
    let room = if options.resume { latest_session(engine, &folder)? } else { new_room() };
    let keyboard = Arc::new(Keyboard::new(&engine.home));
    let mode = if options.yolo { Mode::Yolo } else { options.mode.unwrap_or(Mode::Ask) };
    let session = TerminalSession {
        folder,
        mode,
        model: options.model,
        effort: None,
        auto_compact: true,
        confirmer: keyboard.clone(),
    };
    let mut agent = Agent { engine: engine.clone(), room, session, keyboard };
    engine.tools.connect()?;
    engine.mcp.settle(SERVER_PATIENCE).await;
    match options.prompt {
        Some(prompt) => agent.answer_once(prompt).await,
        None => agent.converse().await,
    }
}

/// All of standard input, if it begins within `patience`. A script may hand on a pipe that nobody ever writes to.
async fn piped_text(patience: Duration) -> Result<String> {
    let begun = tokio::task::spawn_blocking(|| std::io::stdin().lock().fill_buf().map(drop));
    if tokio::time::timeout(patience, begun).await.is_err() {
        eprintln!("Nothing came on standard input, so it is not read. With `-p -` circlet waits for it.");
        return Ok(String::new());
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(text::decode_lossily(&bytes))
}

impl Agent {
    async fn answer_once(&self, prompt: String) -> Result<()> {
        let said = if prompt == "-" {
            Said { piped: Some(piped_text(Duration::MAX).await?), ..Said::default() }
        } else if std::io::stdin().is_terminal() {
            Said::text(prompt)
        } else {
            Said {
                piped: Some(piped_text(PIPE_PATIENCE).await?).filter(|piped| !piped.trim().is_empty()),
                ..Said::text(prompt)
            }
        };
        let outcome = self.turn(said, false).await?;
        ensure!(outcome.ending == Ending::Answered, outcome.text);
        say!("{}", if std::io::stdout().is_terminal() { text::reveal(&outcome.text) } else { outcome.text });
        Ok(())
    }

    async fn converse(&mut self) -> Result<()> {
        if std::io::stdin().is_terminal() {
            let model = self.engine.models.get(self.session.model.as_deref()).await.describe();
            eprintln!(
                "{}",
                style(format!("circlet · {model} · {} mode · /help", self.session.mode)).dim().for_stderr()
            );
        }
        while let Some(line) = self.keyboard.prompt().await? {
            let (name, argument) = line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
            let outcome = match name.strip_prefix('/').filter(|name| !name.contains('/')) {
                _ if name.is_empty() => Ok(()),
                Some("exit" | "quit") => break,
                Some("plan") => self.turn(Said { wants_plan: true, ..Said::text(argument) }, true).await.map(drop),
                Some(name) => self
                    .obey(&name.to_lowercase(), argument.trim())
                    .await
                    .map(|answer| say!("{}", text::reveal(&answer))),
                None => self.turn(Said::text(&line), true).await.map(drop),
            };
            outcome.unwrap_or_else(|error| eprintln!("{}", style(format!("{error:#}")).red().for_stderr()));
        }
        Ok(())
    }

    async fn turn(&self, said: Said, streams: bool) -> Result<Outcome> {
        let prompt = said.text.clone() + said.piped.as_deref().unwrap_or_default();
        ensure!(!prompt.trim().is_empty(), "the prompt is empty");
        ensure!(prompt.len() <= MAX_TEXT_BYTES, "the prompt is longer than 256 KiB; put it in a file and name that");
        let stop = CancellationToken::new();
        let printer = Arc::new(printer::Printer::new(streams));
        self.keyboard.begin_turn(stop.clone(), printer.clone());
        let watcher = Watcher::new(move |progress| printer.show(progress));
        let mut turn =
            std::pin::pin!(self.engine.terminal.converse(&self.room, self.session.clone(), said, watcher, &stop));
        tokio::select! {
            outcome = &mut turn => return outcome,
            _ = tokio::signal::ctrl_c() => stop.cancel(),
        }
        turn.await
    }

    async fn obey(&mut self, name: &str, argument: &str) -> Result<String> {
        let (engine, session) = (&self.engine, &mut self.session);
        match (name, argument) {
            ("help", _) => return Ok(HELP.into()),
            ("mode" | "model" | "effort" | "autocompact", "") => {}
            ("mode", mode) => session.mode = parse_mode(mode)?,
            ("model", model) => {
                session.model = engine.config.check_model_name("/model", Some(model)).map(|()| Some(model.into()))?
            }
            ("effort", effort) => session.effort = Some(effort.parse()?),
            ("autocompact", switch) if ["on", "off"].contains(&&*switch.to_lowercase()) => {
                session.auto_compact = switch.eq_ignore_ascii_case("on")
            }
            ("compact", focus) => {
                return tokio::select! {
                    told = engine.terminal.compact_session(&self.room, session.clone(), focus) => told,
                    _ = tokio::signal::ctrl_c() => Ok("Stopped; the history is whole.".into()),
                };
            }
            ("cost", _) => return self.cost(),
            ("mcp", _) => return Ok(server_lines(engine)?.join("\n")),
            ("clean", _) => {
                return engine
                    .rooms
                    .clean(&self.room)
                    .map(|()| "Less trusted exchanges have left this session.".into());
            }
            ("new", _) => self.room = new_room(),
            ("resume", number) => return self.resume(number),
            _ => bail!("/{name} {argument} is not understood. The commands are:\n{HELP}"),
        }
        let model = engine.models.get(session.model.as_deref()).await;
        let effort = session.effort;
        let effort = effort.or(model.config.effort).map_or("the model's own".into(), |effort| effort.to_string());
        Ok(format!(
            "Mode: {}. Model: {}. Effort: {effort}. Autocompact: {}.",
            session.mode,
            model.describe(),
            if session.auto_compact { "on" } else { "off" }
        ))
    }

    fn cost(&self) -> Result<String> {
        let turns = self.engine.reports.turns(
            &TurnFilter { room: Some(self.engine.rooms.at(&self.room)?.id), ..TurnFilter::default() },
            u32::MAX,
        )?;
        let (input, output, cost) = turns.iter().fold((0, 0, 0.0), |(input, output, cost), turn| {
            (input + turn.input_tokens, output + turn.output_tokens, cost + turn.cost)
        });
        Ok(format!("This session: {} turns, {input} tokens in, {output} out, cost {cost:.4}.", turns.len()))
    }

    /// Without a number, it continues the latest other session and lists the rest.
    fn resume(&mut self, number: &str) -> Result<String> {
        let sessions = self.engine.rooms.terminal_sessions(10)?;
        let chosen = match number {
            "" => sessions.iter().position(|room| room.address != self.room).context("there is no other session")?,
            number => {
                number
                    .parse::<usize>()
                    .ok()
                    .filter(|number| (1..=sessions.len()).contains(number))
                    .context("there is no such session")?
                    - 1
            }
        };
        self.room = sessions[chosen].address.clone();
        let viewer = self.engine.rooms.viewer_of(&Identity::Terminal)?;
        let line = |(index, room): (usize, &Room)| {
            let page = self.engine.rooms.conversation(room, &viewer.clone().also_in(room.place), None, 2)?;
            let last = page.records.first().map(|record| text::excerpt(&record.text, 60));
            let mark = if index == chosen { '→' } else { ' ' };
            Ok(format!(
                "{mark} {} {} {}",
                index + 1,
                room.last_active.to_minute(self.engine.config.timezone),
                last.unwrap_or_default()
            ))
        };
        Ok(sessions.iter().enumerate().map(line).collect::<Result<Vec<_>>>()?.join("\n"))
    }
}
