//! Starts the log and the runtime, and runs the command line.

use circlet::cli;

use circlet_core::mask;
use circlet_harness::heap;
use circlet_sandbox::{helper, scratch};
use std::process::ExitCode;
use tracing::Level;
use tracing_subscriber::prelude::*;

/// The runtime's threads, unless `TOKIO_WORKER_THREADS` is set. Turns share one store and leave their slow work to
/// other threads, so more of these mostly add wake-ups.
const WORKER_THREADS: usize = 1;

fn main() -> ExitCode {
    helper::dispatch(circlet_harness::HELPER_JOBS);
    heap::share_one_arena();
    let arguments = cli::parse();
    start_log();
    let failure = arguments.failure_code();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        runtime.worker_threads(WORKER_THREADS);
    }
    let outcome = match runtime.enable_all().build() {
        Ok(runtime) => {
            let outcome = runtime.block_on(cli::run(arguments));
            // Dropping the tasks kills the programs that they started. A thread still waiting for input is left behind.
            runtime.shutdown_timeout(std::time::Duration::from_millis(500));
            outcome
        }
        Err(error) => Err(error.into()),
    };
    scratch::remove_own();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("circlet: {}", mask::secrets(&format!("{error:#}")));
            failure
        }
    }
}

/// Only circlet's own lines are logged, since a library's may hold a URL or a message.
fn start_log() {
    let level = std::env::var("CIRCLET_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    let lines = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| MaskedLog);
    tracing_subscriber::registry()
        .with(lines)
        .with(tracing_subscriber::filter::Targets::new().with_target("circlet", level))
        .init();
}

struct MaskedLog;

impl std::io::Write for MaskedLog {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(mask::secrets(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
