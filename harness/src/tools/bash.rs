//! `bash`: turns a permit's reach into sandbox rights, and runs the command under them.

use super::{Context, Output, inner_commands};
use crate::config::names_a_secret;
use crate::guard::{CommandLine, Examined, Map, Reach, Subject, paths};
use crate::sandbox::process::{self, Finished, Options};
use crate::sandbox::{self, Rights, Support};
use crate::{Circle, text};
use anyhow::{Context as _, Result, bail};
use std::path::{Path, PathBuf};
use std::time::Duration;

const USUAL_TIMEOUT: u64 = 120;
const MAX_TIMEOUT: u64 = 3600;
/// How many entries of a shared folder are looked through for credential files.
const MAX_SCANNED: usize = 20_000;

pub(super) async fn run(call: &Examined, reach: &Reach, context: &Context<'_>) -> Result<Output> {
    let Subject::Command(line) = &call.subject else { bail!("the command was not parsed") };
    let arguments = match &line.script.plain {
        Some(words) if words[0] == "circlet" => return inner_commands::answer(words, context).await,
        Some(words) if !reach.shell => words.clone(),
        _ if reach.shell => ["bash", "-c", call.text("command")].map(String::from).into(),
        _ => bail!("the owner's row has no shell, so only a plain command can run"),
    };
    let map = &context.ground.map;
    // Without a sandbox, the guard has had the owner approve this very command.
    let prepare = if sandbox::support() == Support::None { sandbox::bare } else { sandbox::confine };
    let sandbox::Confined { mut command, scratch: _scratch } =
        crate::aside(|| prepare(&arguments, &map.base, &rights(reach, context)))?;
    command.env(sandbox::TURN_VARIABLE, context.turn.to_string());
    let timeout = Duration::from_secs(
        call.args["timeout"].as_u64().filter(|seconds| *seconds > 0).unwrap_or(USUAL_TIMEOUT).min(MAX_TIMEOUT),
    );
    let finished = process::run(command, Options { timeout, input: None, may_leave_children: false }).await;
    let mut output = report(finished.context("the command did not start")?, timeout);
    if output.exit_code != 0 {
        output.text.extend(sandbox_hint(&output.text, reach, context));
    }
    Ok(lowered(output, call, line, context))
}

pub(super) fn report(Finished { output, exit_code }: Finished, timeout: Duration) -> Output {
    let ending = match exit_code {
        Some(0) if output.is_empty() => "[Done, with no output.]".into(),
        Some(0) => String::new(),
        Some(code) => format!("\n[Exit code {code}.]"),
        None => format!("\n[Stopped after {} s.]", timeout.as_secs()),
    };
    Output { exit_code: exit_code.unwrap_or(124), ..Output::of(output + &ending) }
}

fn lowered(output: Output, call: &Examined, line: &CommandLine, context: &Context) -> Output {
    let words = line.script.commands.iter().flat_map(|command| command.words.iter().chain(&command.reads));
    let words: Vec<&str> = words.map(String::as_str).chain([call.text("command")]).collect();
    let fetches = line.script.commands.iter().any(|command| matches!(command.program(), "curl" | "wget"));
    let names_url = fetches || words.iter().any(|word| word.contains("://"));
    let senders: Vec<_> = line.named.iter().filter_map(|path| context.ground.sender(path)).collect();
    // Each mention must have led to a file whose sender is known.
    let is_unaccounted = call.text("command").matches("inbox/").count() > senders.len();
    let sender = if is_unaccounted { Some(Circle::Others) } else { senders.into_iter().reduce(Circle::less_trusted) };
    output
        .from(sender, "a command that names the inbox")
        .from(names_url.then_some(Circle::Others), "a command that names a URL")
}

fn sandbox_hint(output: &str, reach: &Reach, context: &Context) -> Option<String> {
    let says = |marks: &[&str]| marks.iter().any(|mark| output.contains(mark));
    if says(&["out of pty devices"]) {
        return Some("\n[The sandbox gives commands no terminal of their own.]".into());
    }
    if !says(&["Permission denied", "Operation not permitted", "EACCES", "EPERM", "not resolve", "name resolution"]) {
        return None;
    }
    let map = &context.ground.map;
    if let Some(hole) = map.credentials.iter().chain([&map.home]).find(|hole| hole.parent() == Some(&map.base)) {
        let hole = hole.display();
        return Some(format!("\n[The sandbox may be why: nothing can be added beside {hole}. Work in a subfolder.]"));
    }
    let circle = context.scene.labels.circle();
    let keys = match &context.scene.session {
        Some(_) => format!("circle.{circle}.write or terminal.write"),
        None => format!("circle.{circle}.read, .write or .network"),
    };
    let limits = if reach.write.is_empty() { "may write nothing" } else { "may write only its granted folders" };
    let network = if reach.network { "" } else { " and has no network" };
    Some(format!(
        "\n[The sandbox may be why: this command {limits}{network}. The owner can widen {keys} in policy.toml.]"
    ))
}

fn rights(reach: &Reach, context: &Context) -> Rights {
    let map = &context.ground.map;
    let terminal = context.scene.session.as_ref().map(|_| &context.scene.policy.terminal);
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
    let rights = map.rights(reach.read.clone(), reach.write.iter().cloned().chain(caches).collect(), reach.network);
    let hidden = if reach.is_owners { Vec::new() } else { map.hidden.clone() };
    Rights { hidden, variables: variables.filter(|(name, _)| is_kept(name)).collect(), ..rights }
}

impl Map {
    /// These grants, with all that no grant opens carved out.
    pub(crate) fn rights(&self, read: Vec<PathBuf>, write: Vec<PathBuf>, network: bool) -> Rights {
        let [read, write] = [read, write].map(|mut roots| {
            let workspace = paths::is_under(&self.workspace, &roots).then(|| self.workspace.clone());
            roots.retain(|root| !self.is_state(root) && !self.is_credential(root));
            roots.into_iter().chain(workspace).collect::<Vec<_>>()
        });
        let mut closed = [self.credentials.as_slice(), std::slice::from_ref(&self.home)].concat();
        // Carving a folder would hide the files that a command itself adds to it, so only unwritable ones are carved.
        let shared = read.iter().filter(|root| *root != Path::new("/") && !paths::is_under(root, &write));
        let entries = shared.flat_map(|root| {
            ignore::WalkBuilder::new(root).standard_filters(false).build().flatten().take(MAX_SCANNED)
        });
        closed.extend(
            entries
                .map(ignore::DirEntry::into_path)
                .filter(|path| self.is_credential(path) && !paths::is_under(path, &write)),
        );
        Rights {
            read,
            write,
            network,
            closed,
            hidden: self.hidden.clone(),
            protected: self.protected.clone(),
            variables: Default::default(),
        }
    }
}
