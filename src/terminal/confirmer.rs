//! What the owner types: prompts with line editing and history, and answers to the guard's questions.

use super::printer::Printer;
use super::questions::{warning, what_always_covers};
use anyhow::Result;
use circlet_core::guard::{Facts, Subject};
use circlet_core::request::{RequestedCall, Ruling};
use circlet_core::{mask, text};
use circlet_harness::confirmer::{Confirmer, FileChange};
use circlet_harness::home::Home;
use console::style;
use parking_lot::Mutex;
use rustyline::DefaultEditor;
use rustyline::config::{Behavior, Config};
use rustyline::error::ReadlineError;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

pub struct Keyboard {
    history: PathBuf,
    turn: Mutex<Option<(CancellationToken, Arc<Printer>)>>,
}

/// Reads a line with a new line editor each time, so that between prompts Ctrl-C stops the turn.
async fn read_line(prompt: String, history: Option<PathBuf>) -> Result<rustyline::Result<String>> {
    let read = move || {
        let mut editor = DefaultEditor::with_config(
            Config::builder().behavior(Behavior::PreferTerm).max_history_size(1000)?.build(),
        )?;
        // There may be no history yet, and failing to keep it is no reason to lose the line.
        if let Some(path) = &history {
            editor.load_history(path).unwrap_or_default();
        }
        let line = editor.readline(&prompt)?;
        if let Some(path) = &history {
            editor
                .add_history_entry(mask::secrets(&line))
                .and_then(|_| editor.append_history(path))
                .unwrap_or_default();
        }
        Ok(line)
    };
    Ok(tokio::task::spawn_blocking(read).await?)
}

impl Keyboard {
    pub fn new(home: &Home) -> Self {
        Self { history: home.root().join("terminal-history"), turn: Mutex::default() }
    }

    pub fn begin_turn(&self, stop: CancellationToken, printer: Arc<Printer>) {
        *self.turn.lock() = Some((stop, printer));
    }

    /// `None` at the end of input. From a pipe, each line is a prompt.
    pub async fn prompt(&self) -> Result<Option<String>> {
        if !std::io::stdin().is_terminal() {
            return Ok(tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?.transpose()?);
        }
        match read_line("› ".into(), Some(self.history.clone())).await? {
            Err(ReadlineError::Eof) => Ok(None),
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            line => Ok(Some(line?)),
        }
    }

    /// Ctrl-C here stops the turn, as it does anywhere else in it.
    async fn typed(&self, question: String) -> String {
        let answer = read_line(question, None).await;
        if let (Ok(Err(ReadlineError::Interrupted)), Some((stop, _))) = (&answer, &*self.turn.lock()) {
            stop.cancel();
        }
        answer.ok().and_then(Result::ok).unwrap_or_default()
    }

    async fn answer(&self, question: String) -> String {
        self.typed(question).await.trim().to_lowercase()
    }

    /// `None` when nobody is at the terminal.
    fn make_way_for_a_question(&self) -> Option<()> {
        if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
            return None;
        }
        // What was typed before the question was shown is no answer to it.
        rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush).ok()?;
        if let Some((_, printer)) = &*self.turn.lock() {
            printer.end_line();
        }
        Some(())
    }
}

#[async_trait::async_trait]
impl Confirmer for Keyboard {
    async fn relay(&self, server: &str, question: &str) -> Option<String> {
        self.make_way_for_a_question()?;
        let heading = format!("The outside service {server} asks, and will see your answer. An empty one declines.");
        eprintln!("{}\n{question}", style(heading).yellow().for_stderr());
        Some(self.typed("Answer: ".into()).await)
    }

    async fn confirm_plan(&self, steps: &str) -> Option<bool> {
        let can_ask = self.make_way_for_a_question();
        eprintln!("\n{steps}\n");
        can_ask.or_else(|| {
            eprintln!("The plan is not run, since there is no terminal to ask at.");
            None
        })?;
        Some(matches!(&*self.answer("Run this plan? [y/N] ".into()).await, "y" | "yes"))
    }

    async fn confirm(&self, question: &RequestedCall, call: &Facts, change: Option<FileChange>) -> Option<Ruling> {
        self.make_way_for_a_question()?;
        match (call.subject(), change) {
            (Subject::Write(path), Some(FileChange { before, after })) => {
                show_diff(&path.display().to_string(), &before, &after)
            }
            _ => eprintln!("{}", style(question.exact_call()).bold().for_stderr()),
        }
        if let Some(warning) = warning(question) {
            eprintln!("{}", style(format!("! {warning}")).yellow().for_stderr());
        }
        let outside = call.scope().map_or(&[][..], |finding| &finding.outside);
        for host in outside {
            if self.answer(format!("{host} is out of scope. Type it to make an exception: ")).await != *host {
                return Some(Ruling::Deny);
            }
        }
        if !outside.is_empty() {
            return Some(Ruling::Once);
        }
        if let Some(scope) = &question.standing {
            eprintln!("{}", style(format!("a: {}", what_always_covers(scope))).dim().for_stderr());
        }
        Some(match &*self.answer("Allow? [y/N] ".into()).await {
            "y" | "yes" => Ruling::Once,
            "a" | "always" if question.standing.is_some() => Ruling::Always,
            _ => Ruling::Deny,
        })
    }
}

fn show_diff(path: &str, before: &str, after: &str) {
    let diff = similar::TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(before, after)
        .unified_diff()
        .header(path, path)
        .to_string();
    for line in mask::single_words(&diff).lines() {
        let shown = style(text::reveal(line)).for_stderr();
        eprintln!(
            "{}",
            match line.as_bytes().first() {
                Some(b'+') => shown.green(),
                Some(b'-') => shown.red(),
                Some(b'@') => shown.cyan(),
                _ => shown,
            }
        );
    }
}
