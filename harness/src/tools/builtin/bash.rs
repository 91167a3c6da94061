//! `bash`: turns a permit's reach into sandbox rights, and runs the command under them.

use crate::background::{self, aside};
use crate::config::names_a_secret;
use crate::file_labels::CommandWatch;
use crate::paths;
use crate::tools::call::{CallContext, PermittedCall};
use crate::tools::inner_commands;
use crate::tools::output::ToolOutput;
use crate::tools::tool::Tool;
use anyhow::{Context as _, Result, bail};
use circlet_core::authorship::Authorship;
use circlet_core::circle::Circle;
use circlet_core::file_label::FileLabel;
use circlet_core::guard::{ArgumentReaders, CommandLine, Effect, Reach, ResultAuthors, Touches};
use circlet_core::phrases::Phrase;
use circlet_core::text;
use circlet_sandbox::process::{self, RunOptions};
use circlet_sandbox::{Confined, Limits, Rights, Support, TURN_VARIABLE, shell};
use schemars::JsonSchema;
use serde::Deserialize;
use std::time::Duration;
use tokio::sync::Semaphore;

/// Programs whose output is whatever the far end says.
const FETCHING_PROGRAMS: &str = "curl wget http https xh aria2c lynx w3m links nc ncat netcat socat telnet";

const USUAL_TIMEOUT: u64 = 120;

const MAX_TIMEOUT: u64 = 3600;

/// More of them wait their turn. An owner's never does.
static MEMBERS_COMMANDS: Semaphore = Semaphore::const_new(32);

#[derive(Deserialize, JsonSchema)]
pub(super) struct Bash {
    command: String,
    /// seconds, default 120
    timeout: Option<i64>,
    /// ask the owner to lift read-only
    elevate: Option<bool>,
}

impl Tool for Bash {
    const NAME: &str = "bash";
    const DESCRIPTION: &str =
        "Run a shell command in a sandbox. While you answer a question it is read-only and offline.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Anyone;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Attributed;

    fn touches(&self) -> Result<Touches> {
        let script = shell::parse(&self.command)?;
        Ok(Touches::Command { text: self.command.clone(), script, elevate: self.elevate == Some(true) })
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let PermittedCall { facts, reach, files, authorship } = &*context.permitted;
        let line = facts.command().context("the command was not parsed")?;
        let arguments = match &line.script.plain {
            Some(words) if words[0] == "circlet" => return inner_commands::answer(words, context).await,
            Some(words) if !reach.shell => words.clone(),
            _ if reach.shell => ["bash", "-c", &line.text].map(String::from).into(),
            _ => bail!("the owner's row has no shell, so only a plain command can run"),
        };
        let map = &context.permitted.files.map;
        let _slot = if context.turn.person.is_owner() { None } else { Some(MEMBERS_COMMANDS.acquire().await?) };
        // Without a sandbox, the guard has had the owner approve this very command.
        let prepare =
            if circlet_sandbox::support() == Support::None { circlet_sandbox::bare } else { circlet_sandbox::confine };
        let Confined { mut command, scratch: _scratch } =
            aside(|| prepare(&arguments, &map.base, &rights(reach, context)))?;
        command.env(TURN_VARIABLE, context.turn_id.to_string());
        let timeout = Duration::from_secs(
            self.timeout
                .and_then(|seconds| u64::try_from(seconds).ok())
                .filter(|seconds| *seconds > 0)
                .unwrap_or(USUAL_TIMEOUT)
                .min(MAX_TIMEOUT),
        );
        let fetched = if reach.network && fetches(line) { Authorship::outsiders() } else { Authorship::trusted() };
        let label = FileLabel {
            authorship: authorship.clone().and(&fetched),
            private_to: reach.keeps_files_private.then(|| context.turn.provenance()),
        };
        let watch = background::aside(|| CommandWatch::start(context.installation, files, reach, label, timeout))?;
        let options = RunOptions { timeout, input: None, may_leave_children: false };
        let finished = process::run_within(limits(reach, context), command, options).await;
        let trace = background::aside(|| watch.finish())?;
        let mut output = ToolOutput::of_program(finished.context("the command did not start")?, timeout);
        if output.exit_code != 0 {
            output.text.extend(sandbox_hint(&output.text, reach, context));
        }
        if reach.keeps_files_private && trace.labelled > 0 {
            output.text += "\n[The files that it changed stay private to this chat until the owner vouches for them.]";
        }
        // The file that it adds to keeps its authors, but none of their words reach the turn.
        let read = if only_echoes(&line.text) { Authorship::trusted() } else { trace.read };
        Ok(output
            .attributed(read, Phrase::CauseCommandFile.to_store(&[]))
            .attributed(fetched, Phrase::CauseCommandNetwork.to_store(&[])))
    }
}

/// Whether it is one `echo` of fixed words, perhaps into a file. With only these letters the shell can do nothing else.
fn only_echoes(command: &str) -> bool {
    command.starts_with("echo ")
        && command.chars().all(|letter| letter.is_alphanumeric() || " >.,:/_-+='\"".contains(letter))
}

fn sandbox_hint(output: &str, reach: &Reach, context: &CallContext) -> Option<String> {
    let says = |marks: &[&str]| marks.iter().any(|mark| output.contains(mark));
    let limited = [
        (
            "memory",
            says(&["MemoryError", "annot allocate", "memory allocation of", "memory exhausted", "[Killed: it took"]),
        ),
        ("processes", says(&["fork: retry", "[Killed: it had"])),
        ("file_size", says(&["File size limit exceeded", "File too large"])),
    ];
    if let Some((limit, _)) = limited.into_iter().find(|(_, is_met)| *is_met) {
        let circle = circle_of_limits(reach, context);
        return Some(format!(
            "\n[A limit may be why. The owner can raise circle.{circle}.command_{limit} in policy.toml.]"
        ));
    }
    if says(&["out of pty devices"]) {
        return Some("\n[The sandbox gives commands no terminal of their own.]".into());
    }
    if !says(&["Permission denied", "Operation not permitted", "EACCES", "EPERM", "not resolve", "name resolution"]) {
        return None;
    }
    let map = &context.permitted.files.map;
    if let Some(hole) = map.credentials.iter().chain([&map.home]).find(|hole| hole.parent() == Some(&map.base)) {
        let hole = hole.display();
        return Some(format!("\n[The sandbox may be why: nothing can be added beside {hole}. Work in a subfolder.]"));
    }
    if reach.keeps_files_private {
        return Some(
            "\n[This turn holds outside words, so commands have no network. Set elevate to ask for it.]".into(),
        );
    }
    let circle = context.turn.labels.circle();
    let keys = match &context.turn.session {
        Some(_) => format!("circle.{circle}.write or terminal.write"),
        None => format!("circle.{circle}.read, .write or .network"),
    };
    let limits = if reach.write.is_empty() { "may write nothing" } else { "may write only its granted folders" };
    let network = if reach.network { "" } else { " and has no network" };
    Some(format!(
        "\n[The sandbox may be why: this command {limits}{network}. The owner can widen {keys} in policy.toml.]"
    ))
}

/// A command in the owner's sandbox has the owner's limits too.
fn circle_of_limits(reach: &Reach, context: &CallContext) -> Circle {
    if reach.is_owners { Circle::Owner } else { context.turn.labels.circle() }
}

fn limits(reach: &Reach, context: &CallContext) -> Limits {
    let row = context.turn.policy.row(circle_of_limits(reach, context));
    Limits { memory: row.command_memory, processes: row.command_processes, file_size: row.command_file_size }
}

fn rights(reach: &Reach, context: &CallContext) -> Rights {
    let map = &context.permitted.files.map;
    let terminal = context.turn.session.as_ref().map(|_| &context.turn.policy.terminal);
    let caches = terminal.iter().flat_map(|rules| &rules.write).filter(|_| !reach.write.is_empty()).map(|entry| {
        let path = paths::resolve(&map.base, entry);
        if entry.ends_with('/') {
            // It exists already, or the tool that would use it is not installed.
            let _ = std::fs::create_dir(&path);
        }
        path
    });
    let patterns: Vec<_> = reach.env.iter().chain(terminal.iter().flat_map(|rules| &rules.env)).collect();
    // A pattern does not let a secret through; only its exact name does.
    let is_kept = |name: &str| {
        patterns.iter().any(|pattern| *pattern == name || text::fits(pattern, name) && !names_a_secret(name))
    };
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let rights = paths::sandbox_rights(
        map,
        reach.read.clone(),
        reach.write.iter().cloned().chain(caches).collect(),
        reach.network,
    );
    let hidden = if reach.is_owners { Vec::new() } else { map.hidden.clone() };
    let protected = if reach.has_two_owners { map.protected.clone() } else { rights.protected.clone() };
    Rights { hidden, protected, variables: variables.filter(|(name, _)| is_kept(name)).collect(), ..rights }
}

/// Whether the command evidently brings outside text in. Others, such as a build, are taken at the speaker's word.
fn fetches(line: &CommandLine) -> bool {
    let is_address =
        |word: &String| word.contains("://") || word.starts_with("/dev/tcp/") || word.starts_with("/dev/udp/");
    is_address(&line.text)
        || line.script.commands.iter().any(|command| {
            text::lists(FETCHING_PROGRAMS, command.program())
                || command.words.iter().chain(&command.reads).chain(&command.writes).any(is_address)
        })
}
