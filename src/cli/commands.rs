//! The commands and their flags, and which module answers each.

use super::{
    bench, bridge, claude, doctor, engage, extensions, init, later, lists, memory, nodes, oversight, passes, people,
    update,
};
use crate::output::Output;
use crate::terminal::{self, TerminalOptions};
use crate::{acp, channels, serve};
use anyhow::{Result, ensure};
use circlet_core::guard::PERSONAL_COMMANDS;
use circlet_harness::backup;
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use circlet_sandbox::TURN_VARIABLE;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

const POLICY_FREE_COMMANDS: &[&str] =
    &["trust", "token", "portal", "approvals", "grants", "turn", "audit", "status", "cost", "job", "backup"];

/// One self-hosted AI assistant that a team, club or family can safely share.
///
/// With no command, circlet is a terminal agent for the owner in the current folder.
#[derive(Parser)]
#[command(name = "circlet", version)]
pub struct Arguments {
    /// The folder of this installation [default: ~/.circlet]
    #[arg(long, global = true, env = "CIRCLET_HOME", value_name = "DIR")]
    home: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    terminal: TerminalOptions,
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(skip)]
    command_name: String,
}

// Deferred, a start builds the arguments of no command but its own.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Run the bot, the portal, MCP and the gateway
    Serve,
    /// Connect a chat service and a model
    Init(init::InitOptions),
    /// Show how this installation is doing
    Status,
    /// Check the set-up, and say how to mend it
    Doctor,
    /// Show tokens and cost by day, circle and person
    Cost {
        /// How many days back, counting today
        #[arg(long, default_value_t = 30)]
        days: u16,
    },
    /// Put people into circles
    #[command(subcommand)]
    Trust(people::Trust),
    /// Manage the tokens of agents and of /metrics
    #[command(subcommand)]
    Token(passes::Token),
    /// Manage sign-in to the web portal
    #[command(subcommand)]
    Portal(passes::Portal),
    /// Show, check and question the policy
    #[command(subcommand)]
    Policy(oversight::PolicyCommand),
    /// Decide the requests that wait for an owner
    #[command(subcommand)]
    Approvals(super::requests::ApprovalsCommand),
    /// List and revoke standing grants
    #[command(subcommand)]
    Grants(super::requests::GrantsCommand),
    /// Look at turns, and undo their changes to files and lists
    #[command(subcommand)]
    Turn(oversight::TurnCommand),
    /// Read and verify the audit log
    #[command(subcommand)]
    Audit(oversight::Audit),
    /// Search, import, export and forget records
    #[command(subcommand)]
    Memory(memory::MemoryCommand),
    /// Make, show and export the lists that members edit together
    #[command(subcommand)]
    List(lists::ListCommand),
    /// Manage reminders and tasks
    #[command(subcommand)]
    Task(later::TaskCommand),
    /// Manage queued actions
    #[command(subcommand)]
    Job(later::JobCommand),
    /// Run the hour or day tick now, and wait for it
    Tick {
        #[arg(value_parser = ["hour", "day"], ignore_case = true)]
        tick: String,
    },
    /// Bridge an MCP client on stdio to the server, or list outside servers
    Mcp(bridge::BridgeOptions),
    /// Be an editor's agent, over the Agent Client Protocol on stdio
    Acp,
    /// Pair other machines, or serve as one
    #[command(subcommand)]
    Node(nodes::NodeCommand),
    /// Keep commands inside an agreed scope
    #[command(subcommand)]
    Engage(engage::Engage),
    /// Install the engagement check into another agent
    #[command(subcommand)]
    Connect(claude::Connect),
    /// Manage plugins
    #[command(subcommand)]
    Plugin(extensions::PluginCommand),
    /// Manage skills
    #[command(subcommand)]
    Skill(extensions::SkillCommand),
    /// Find out whether a model and the policy are fit for your bot
    #[command(subcommand)]
    Bench(bench::BenchCommand),
    /// Write the config, policy, store and logs to one file
    Backup {
        file: PathBuf,
        /// Include the workspace and the trash
        #[arg(long)]
        workspace: bool,
    },
    /// Unpack a backup into an empty home
    Restore { file: PathBuf },
    /// Replace this program with a newer, signed one
    Update(update::UpdateOptions),
    /// Print a completion script
    Completion { shell: clap_complete::Shell },
}

impl Arguments {
    /// To Claude Code, only 2 means "block".
    pub fn failure_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self.command, Some(Command::Engage(engage::Engage::Hook))) { 2 } else { 1 })
    }
}

/// Exits after `--help`, `--version` or a mistake.
pub fn parse() -> Arguments {
    let given = |flag: &str| std::env::args_os().any(|argument| argument == flag);
    if given("--json") && (given("--help") || given("-h")) {
        let mut whole = Arguments::command();
        whole.build();
        say!("{}", describe(&whole, &[]));
        std::process::exit(0);
    }
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    Arguments { command_name: matches.subcommand_name().unwrap_or_default().into(), ..arguments }
}

/// Without clap's own help and version, and without the arguments that it has copied from the command `above`.
fn describe(command: &clap::Command, above: &[&clap::Arg]) -> Value {
    let arguments: Vec<_> = command.get_arguments().collect();
    let is_own = |argument: &&clap::Arg| {
        let is_copy = above.iter().any(|outer| outer.is_global_set() && outer.get_id() == argument.get_id());
        !is_copy && !matches!(argument.get_action(), ArgAction::Help | ArgAction::Version)
    };
    let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help");
    let argument = |argument: &clap::Arg| {
        json!({
            "name": argument.get_id().as_str(),
            "long": argument.get_long(),
            "required": argument.is_required_set(),
            "help": argument.get_help().map(ToString::to_string),
        })
    };
    json!({
        "name": command.get_name(),
        "about": command.get_about().map(ToString::to_string),
        "arguments": command.get_arguments().filter(is_own).map(argument).collect::<Vec<_>>(),
        "commands": inner.map(|inner| describe(inner, &arguments)).collect::<Vec<_>>(),
    })
}

pub async fn run(Arguments { home, json, terminal, command, command_name }: Arguments) -> Result<()> {
    let is_in_turn = std::env::var_os(TURN_VARIABLE).is_some();
    ensure!(
        !is_in_turn || !PERSONAL_COMMANDS.contains(&command_name.as_str()),
        "`circlet {command_name}` is for people, and {TURN_VARIABLE} says that a turn is running it"
    );
    ensure!(
        command.is_none() || terminal == Default::default(),
        "-p, --mode, --model, --yolo and --resume are the terminal agent's, and take no command after them"
    );
    let home = || Home::open(&home.map_or_else(Home::usual_path, Ok)?);
    let output = Output { json };
    match command {
        Some(Command::Completion { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "circlet", &mut script);
            output.one(&(), || String::from_utf8_lossy(&script).lines().map(String::from).collect())
        }
        Some(Command::Restore { file }) => backup::restore(&file, &home()?).map(|()| eprintln!("Restored.")),
        Some(Command::Init(options)) => init::run(home()?, options).await,
        Some(Command::Update(options)) => options.run(home()?, output).await,
        Some(Command::Doctor) => doctor::run(home()?, output).await,
        Some(Command::Engage(engage::Engage::Hook)) => claude::hook(home()?),
        command => {
            let asks_policy = !POLICY_FREE_COMMANDS.contains(&command_name.as_str());
            let engine = if asks_policy {
                channels::open_engine(home()?)
            } else {
                Engine::without_policy(home()?, channels::registry(&channels::installed())?)
            }?;
            let outcome = match command {
                Some(command) => answer(&engine, command, output).await,
                None => terminal::run(&engine, terminal).await,
            };
            engine.shut_down();
            outcome.and(engine.flush_logs())
        }
    }
}

async fn answer(engine: &Arc<Engine>, command: Command, output: Output) -> Result<()> {
    match command {
        Command::Serve => serve::run(engine).await,
        Command::Status => oversight::status(engine, output),
        Command::Cost { days } => oversight::cost(engine, days, output),
        Command::Trust(command) => command.run(engine, output).await,
        Command::Token(command) => command.run(engine, output),
        Command::Portal(command) => command.run(engine, output),
        Command::Policy(command) => command.run(engine, output).await,
        Command::Approvals(command) => command.run(engine, output),
        Command::Grants(command) => command.run(engine, output),
        Command::Turn(command) => command.run(engine, output),
        Command::Audit(command) => command.run(engine, output),
        Command::Memory(command) => command.run(engine, output).await,
        Command::List(command) => command.run(engine, output),
        Command::Task(command) => command.run(engine, output),
        Command::Job(command) => command.run(engine, output),
        Command::Tick { tick } => engine.digests.order_tick(tick.parse()?).await,
        Command::Mcp(options) => options.run(engine, output).await,
        Command::Acp => acp::run(engine).await,
        Command::Node(command) => command.run(engine, output).await,
        Command::Engage(command) => command.run(engine, output),
        Command::Connect(command) => command.run(engine),
        Command::Plugin(command) => command.run(engine, output).await,
        Command::Skill(command) => command.run(engine, output),
        Command::Bench(command) => command.run(engine, output).await,
        Command::Backup { file, workspace } => {
            backup::write(engine, &file, workspace).map(|()| eprintln!("Wrote {}.", file.display()))
        }
        Command::Init(_)
        | Command::Doctor
        | Command::Restore { .. }
        | Command::Update(_)
        | Command::Completion { .. } => {
            unreachable!("answered before the store is opened")
        }
    }
}
