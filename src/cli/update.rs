//! `update`.

use crate::channels;
use crate::output::Output;
use anyhow::{Context, Result, ensure};
use circlet_harness::engine::Engine;
use circlet_harness::home::Home;
use circlet_harness::installation;
use circlet_harness::update::{self, Rollback, SignedRelease, StoreLoss, Version};
use serde_json::json;
use std::io::IsTerminal;
use std::path::Path;

#[derive(clap::Args)]
pub struct UpdateOptions {
    /// Verify the archive and say whether it is newer, but change nothing
    #[arg(long)]
    check: bool,
    /// The archive. Its signature lies beside it, as .minisig [default: update.from]
    #[arg(long, value_name = "URL_OR_FILE")]
    from: Option<String>,
    /// Go back to the program from before the last update, and to its store if the format has moved
    #[arg(long, conflicts_with_all = ["check", "from"])]
    rollback: bool,
}

impl UpdateOptions {
    pub async fn run(self, home: Home, output: Output) -> Result<()> {
        let program = std::env::current_exe().and_then(std::fs::canonicalize).context("cannot find this program")?;
        if self.rollback {
            return roll_back(home, &program, output);
        }
        let channels = channels::registry(&channels::installed())?;
        let config = installation::read_config(&home, &channels)?;
        let release = SignedRelease::fetch(&config.update, self.from.as_deref()).await?;
        let (running, offered) = (Version::parse(env!("CARGO_PKG_VERSION"))?, &release.version);
        let order = offered.cmp_precedence(&running);
        ensure!(order.is_ge(), "the archive holds {offered}, which is older than this circlet {running}");
        let told = if order.is_eq() {
            format!("circlet {running} is up to date.")
        } else if self.check {
            format!("circlet {offered} is available, and its signature is good. This is {running}.")
        } else {
            let backup = update::install(&*Engine::without_policy(home, channels)?, &release, &program).await?;
            format!(
                "Updated from {running} to {offered}. A running server goes on as it was until you restart it.\n\
                 The store is backed up in {}, and `circlet update --rollback` goes back.",
                backup.display()
            )
        };
        let report = json!({
            "running": running.to_string(),
            "offered": offered.to_string(),
            "newer": order.is_gt(),
            "installed": order.is_gt() && !self.check,
        });
        output.one(&report, || told.lines().map(String::from).collect())
    }
}

fn roll_back(home: Home, program: &Path, output: Output) -> Result<()> {
    let rollback = Rollback::prepare(home, program)?;
    if let Some(StoreLoss { since, records, .. }) = &rollback.loss {
        let records = records.map(|count| format!(" ({count})")).unwrap_or_default();
        eprintln!(
            "The store's format has moved since the update, so the store goes back to {} UTC. All since then is lost: \
             messages and notes{records}, tasks, list entries, the logs' entries and the labels of files. Whoever was \
             blocked, demoted or erased since is back as they were, and so are revoked tokens.",
            since.to_minute(chrono_tz::UTC)
        );
        if std::io::stdin().is_terminal() {
            eprint!("Go on? [y/N] ");
            let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
            ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was changed");
        }
    }
    let aside = rollback.carry_out()?;
    output.one(&json!({"newer_store": aside}), || {
        let store = aside.as_ref().map(|aside| format!("The newer store is kept in {}.", aside.display()));
        ["The previous circlet is back. Restart the server.".into()].into_iter().chain(store).collect()
    })
}
