//! Runs a program for a limited time and with bounded output, and leaves none of its descendants behind.

use crate::limits::Limits;
use crate::process_table;
use anyhow::{Context, Result};
use circlet_core::text;
use rustix::process::{Pid, Signal};
use std::collections::VecDeque;
use std::io::{PipeWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// How much of a program's output is kept. Of a longer one, half of this comes from its start and half from its end.
pub const MAX_OUTPUT_BYTES: usize = 30_000;

/// How long to go on reading after a program has ended. A child that it left behind may keep the pipe open for ever.
const TRAILING: Duration = Duration::from_millis(200);

/// A command with no environment, in a session of its own.
#[allow(unsafe_code, reason = "the standard library cannot start a session")]
pub fn command(arguments: &[String]) -> Result<Command> {
    let (program, arguments) = arguments.split_first().context("the command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().kill_on_drop(true);
    // SAFETY: `setsid` is a single system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    Ok(command)
}

pub struct RunOptions<'a> {
    pub timeout: Duration,
    /// The program's standard input. With it, standard error is discarded; without it, standard error is part of the
    /// output.
    pub input: Option<&'a [u8]>,
    /// Spares the program's descendants if it ends in time. An owner's action needs this to start a service.
    pub may_leave_children: bool,
}

pub struct Finished {
    pub output: String,
    /// `None` when it ran out of time. Death by a signal is 128 plus the signal's number, as in a shell.
    pub exit_code: Option<i32>,
}

/// Runs the command to its end or its timeout. Dropping the future kills the program and all that it started.
pub async fn run(command: Command, options: RunOptions<'_>) -> Result<Finished> {
    run_within(Limits::default(), command, options).await
}

/// As [`run`]. A command that passes one of the limits is killed, and its output ends in a line that says so.
pub async fn run_within(limits: Limits, mut command: Command, options: RunOptions<'_>) -> Result<Finished> {
    limits.impose(&mut command);
    let (writer, mut reader) = tokio::net::unix::pipe::pipe()?;
    let writer = writer.into_blocking_fd()?;
    match options.input {
        Some(_) => command.stdin(Stdio::piped()).stderr(Stdio::null()),
        None => command.stdin(Stdio::null()).stderr(writer.try_clone()?),
    };
    command.stdout(writer);
    let (mut child, mut session) = ProcessTree::spawn(command)?;
    let (mut output, stdin) = (Bounded::default(), child.stdin.take());
    let leader = session.leader.context("the program has ended already")?;
    let mut passed = None;
    let exit_code = {
        let feed = async {
            if let (Some(mut stdin), Some(input)) = (stdin, options.input) {
                // A program need not read what it is given.
                let _ = stdin.write_all(input).await;
            }
        };
        let collect = async {
            let mut buffer = vec![0; 64 * 1024];
            while let Ok(count @ 1..) = reader.read(&mut buffer).await {
                output.add(&buffer[..count]);
            }
        };
        let mut streams = std::pin::pin!(futures_util::future::maybe_done(futures_util::future::join(feed, collect)));
        let status = {
            let mut ended = std::pin::pin!(tokio::time::timeout(options.timeout, async {
                tokio::select! {
                    status = child.wait() => status,
                    why = limits.until_passed(leader) => {
                        passed = Some(why);
                        Ok(ExitStatus::from_raw(libc::SIGKILL))
                    }
                }
            }));
            tokio::select! {
                status = &mut ended => status,
                () = &mut streams => ended.await,
            }
        };
        let status = match status {
            Ok(status) => Some(status?),
            Err(_timed_out) => None,
        };
        if status.is_some() && passed.is_none() && options.may_leave_children {
            session.leader = None;
        }
        drop(session);
        let _ = tokio::time::timeout(TRAILING, streams).await;
        status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
    };
    let mut output = output.into_text();
    output.extend(passed.map(|why| format!("\n[Killed: {why}.]")));
    Ok(Finished { output, exit_code })
}

/// A program that runs until it ends or this is dropped.
pub struct Running {
    pub child: Child,
    tree: ProcessTree,
    limits: Limits,
}

impl Running {
    pub fn start(limits: Limits, mut command: Command) -> Result<Self> {
        limits.impose(&mut command);
        let (child, tree) = ProcessTree::spawn(command)?;
        Ok(Self { child, tree, limits })
    }

    /// Returns when it has ended, or has passed a limit.
    pub async fn until_over(&mut self) {
        let Some(leader) = self.tree.leader else { return };
        tokio::select! {
            _ = self.child.wait() => {}
            _ = self.limits.until_passed(leader) => {}
        }
    }
}

/// Kills every process of a session when it is dropped.
pub struct ProcessTree {
    /// The process whose id names the session. `None` when the session is to be spared.
    leader: Option<Pid>,
    /// A shell that waits on a pipe from circlet. If circlet is killed, `drop` never runs, but the pipe closes and the
    /// shell kills the leader's process group. Otherwise the program would run on with no time limit.
    _watchman: Child,
    /// Carries the leader's id to the watchman. It is declared last so that it closes after the watchman is killed.
    lifeline: PipeWriter,
}

impl ProcessTree {
    /// `leader` must have been started from [`command`], which gives it a session of its own.
    pub fn of(leader: &Child) -> Result<Self> {
        let id = leader.id().context("the program has ended already")?;
        let mut tree = Self::without_leader()?;
        tree.leader = Pid::from_raw(id.cast_signed());
        writeln!(tree.lifeline, "{id}")?;
        Ok(tree)
    }

    /// Starts the program so that it is never unwatched: the watchman starts first, and the new process tells it its id
    /// before the program is executed. `command` is consumed, which closes this process's copies of its pipes.
    #[allow(unsafe_code, reason = "the id must be sent between fork and exec")]
    fn spawn(mut command: Command) -> Result<(Child, Self)> {
        let mut tree = Self::without_leader()?;
        let mut lifeline = tree.lifeline.try_clone()?;
        // SAFETY: formatting a number straight into a pipe neither allocates nor locks.
        unsafe { command.pre_exec(move || writeln!(lifeline, "{}", std::process::id())) };
        let program = command.as_std().get_program().display().to_string();
        let leader = command.spawn().with_context(|| format!("cannot start {program}"))?;
        let id = leader.id().context("the program has ended already")?;
        tree.leader = Pid::from_raw(id.cast_signed());
        Ok((leader, tree))
    }

    fn without_leader() -> Result<Self> {
        let (reader, lifeline) = std::io::pipe()?;
        let script = "read -r leader || exit; read -r line || kill -s KILL -- -$leader";
        let mut shell = command(&["/bin/sh", "-c", script].map(String::from))?;
        let watchman = shell.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { leader: None, _watchman: watchman.context("cannot start /bin/sh")?, lifeline })
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let Some(leader) = self.leader else { return };
        let _ = rustix::process::kill_process_group(leader, Signal::KILL);
        // A shell with job control puts its children into groups of their own, which stay in the session.
        for member in process_table::members_of(leader) {
            let _ = rustix::process::kill_process_group(member.group, Signal::KILL);
        }
    }
}

/// The start and the end of a program's output, and a count of the bytes between them.
#[derive(Default)]
struct Bounded {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl Bounded {
    fn add(&mut self, bytes: &[u8]) {
        let half = MAX_OUTPUT_BYTES / 2;
        let (head, rest) = bytes.split_at(bytes.len().min(half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(half);
        self.tail.drain(..excess);
        self.left_out += excess as u64;
    }

    fn into_text(mut self) -> String {
        if self.left_out == 0 {
            self.head.extend(self.tail);
            return String::from_utf8_lossy(&self.head).into_owned();
        }
        let head = String::from_utf8_lossy(&self.head);
        let tail = String::from_utf8_lossy(self.tail.make_contiguous());
        // A cut may have split a character.
        let broken = char::REPLACEMENT_CHARACTER;
        text::join_cut(head.trim_end_matches(broken), self.left_out, tail.trim_start_matches(broken))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_is_cut_between_characters() {
        let mut output = Bounded::default();
        output.add(b"a");
        for _ in 0..1000 {
            output.add("ж".repeat(100).as_bytes());
        }
        output.add(b"z");
        let text = output.into_text();
        assert!(text.starts_with("aж") && text.contains("ж\n[… 170002 bytes left out …]\nж") && text.ends_with("жz"));
    }
}
