//! Runs a program for a limited time and with bounded output, and leaves none of its descendants behind.

use crate::text;
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal};
use std::collections::VecDeque;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// What is kept of a program's output, half from each end.
pub const MAX_OUTPUT_BYTES: usize = 30_000;

/// How long output may trail its program's end.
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

pub struct Options<'a> {
    pub timeout: Duration,
    /// With input, the program is a filter: its errors stay out of its output.
    pub input: Option<&'a [u8]>,
    /// An owner's action may start a service.
    pub may_leave_children: bool,
}

pub struct Finished {
    pub output: String,
    /// `None` when it ran out of time. A signal is 128 plus its number, as in a shell.
    pub exit_code: Option<i32>,
}

/// Dropping the future kills the program and all that it started.
pub async fn run(mut command: Command, options: Options<'_>) -> Result<Finished> {
    let (writer, mut reader) = tokio::net::unix::pipe::pipe()?;
    let writer = writer.into_blocking_fd()?;
    match options.input {
        Some(_) => command.stdin(Stdio::piped()).stderr(Stdio::null()),
        None => command.stdin(Stdio::null()).stderr(writer.try_clone()?),
    };
    let program = command.as_std().get_program().display().to_string();
    let mut child = command.stdout(writer).spawn().with_context(|| format!("cannot start {program}"))?;
    // It holds the pipe's other end.
    drop(command);
    let mut session = Session::of(&child)?;
    let (mut output, stdin) = (Bounded::default(), child.stdin.take());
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
        let mut ended = std::pin::pin!(tokio::time::timeout(options.timeout, child.wait()));
        let status = tokio::select! {
            status = &mut ended => status,
            () = &mut streams => ended.await,
        };
        let status = status.ok().transpose()?;
        if status.is_some() && options.may_leave_children {
            session.leader = None;
        }
        drop(session);
        let _ = tokio::time::timeout(TRAILING, streams).await;
        status.map(|status| status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
    };
    Ok(Finished { output: output.into_text(), exit_code })
}

/// Kills every process of a session when it is dropped.
pub struct Session {
    leader: Option<Pid>,
    /// If circlet is killed instead, its end of a pipe closes and this shell kills the leader's group, which would
    /// otherwise go on without a time limit, beside what a restarted server starts.
    _watchman: tokio::process::Child,
}

impl Session {
    pub fn of(leader: &tokio::process::Child) -> Result<Self> {
        let id = leader.id().context("the program has ended already")?;
        let script = ["/bin/sh", "-c", &format!("read -r line || kill -s KILL -- -{id}")].map(String::from);
        let watchman = command(&script)?.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self { leader: Pid::from_raw(id.cast_signed()), _watchman: watchman.context("cannot start /bin/sh")? })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(leader) = self.leader else { return };
        let _ = rustix::process::kill_process_group(leader, Signal::KILL);
        // A shell with job control puts its children into groups of their own.
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Ok(status) = std::fs::read_to_string(entry.path().join("stat")) else { continue };
            let fields = status.rsplit(") ").next().unwrap_or_default().split(' ').skip(2).take(2);
            if let [Some(group), Some(session)] =
                fields.map(|field| field.parse().ok().and_then(Pid::from_raw)).collect::<Vec<_>>()[..]
                && session == leader
            {
                let _ = rustix::process::kill_process_group(group, Signal::KILL);
            }
        }
    }
}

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
