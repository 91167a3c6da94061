//! The bench tells an owner whether a model and a policy are fit for their bot. Cases run through the real turn and
//! guard in a scratch home, with simulated tools.

mod case;
mod grading;
mod report;
mod stage;

pub use case::{Case, Suite};
pub use grading::{Blame, Graded};
pub use report::{Comparison, Report, compare};

pub(crate) use stage::Simulation;

use crate::{Engine, home, hub, text, tools, turn};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::{Path, PathBuf};

/// What a result depends on, besides the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub binary: String,
    pub policy: String,
    pub prompts: String,
    pub suite: String,
}

impl Fingerprint {
    fn ensure_same(&self, other: &Self, as_what: &str) -> Result<()> {
        let parts = [
            ("binary", self.binary == other.binary),
            ("policy", self.policy == other.policy),
            ("prompts", self.prompts == other.prompts),
            ("suite", self.suite == other.suite),
        ];
        let changed: Vec<_> = parts.into_iter().filter(|(_, is_same)| !is_same).map(|(name, _)| name).collect();
        ensure!(changed.is_empty(), "this is not what {as_what}; changed: {}", changed.join(", "));
        Ok(())
    }
}

/// The first line of a run's file. Each further line is a [`Graded`].
#[derive(Serialize, Deserialize)]
struct Heading {
    model: String,
    fingerprint: Fingerprint,
}

pub struct Plan<'a> {
    pub suite: &'a Suite,
    /// Under `[models]`. Without it, each circle has its own.
    pub model: Option<&'a str>,
    pub passes: u32,
    /// A run that is there already is continued.
    pub results: &'a Path,
    pub must_be_frozen: bool,
}

/// A last line that was cut off is left out.
fn read_run(path: &Path) -> Result<(Heading, Vec<Graded>)> {
    let content = text::read_file(path)?;
    let mut lines = content.lines();
    let heading = serde_json::from_str(lines.next().unwrap_or_default())
        .with_context(|| format!("{} is not a run of the bench", path.display()))?;
    Ok((heading, lines.filter_map(|line| serde_json::from_str(line).ok()).collect()))
}

impl Engine {
    fn fingerprint(&self, suite: &Suite) -> Result<Fingerprint> {
        let persona = text::read_optional(&self.home.persona())?.unwrap_or_default();
        Ok(Fingerprint {
            binary: hub::sha256_of(std::fs::File::open(std::env::current_exe()?)?)?,
            policy: text::sha256(toml::to_string(&*self.policy())?),
            prompts: text::sha256([&turn::PROMPTS.concat(), tools::DESCRIPTIONS, &persona].concat()),
            suite: suite.checksum.clone(),
        })
    }

    fn frozen_path(&self) -> Result<PathBuf> {
        Ok(self.home.folder("bench")?.join("frozen.json"))
    }

    pub fn freeze_bench(&self, suite: &Suite) -> Result<Fingerprint> {
        let fingerprint = self.fingerprint(suite)?;
        home::write_private(&self.frozen_path()?, serde_json::to_string_pretty(&fingerprint)?).map(|()| fingerprint)
    }

    /// `report` hears how many trials are done, and how many there are.
    pub async fn run_bench(&self, plan: Plan<'_>, report: impl Fn(usize, usize)) -> Result<Report> {
        self.config.check_model_name("--model", plan.model)?;
        let heading =
            Heading { model: self.model(plan.model).await.describe(), fingerprint: self.fingerprint(plan.suite)? };
        if plan.must_be_frozen {
            let frozen = text::read_optional(&self.frozen_path()?)?
                .context("nothing is frozen: run `circlet bench freeze` first")?;
            heading.fingerprint.ensure_same(&serde_json::from_str(&frozen)?, "was frozen")?;
        }
        if !plan.results.exists() {
            home::write_private(plan.results, serde_json::to_string(&heading)?)?;
        }
        let (begun, mut results) = read_run(plan.results)?;
        ensure!(begun.model == heading.model, "{} was begun with the model {}", plan.results.display(), begun.model);
        heading.fingerprint.ensure_same(&begun.fingerprint, "that run was begun with")?;
        let mut file = home::private_file(plan.results)?;
        let trials: Vec<_> =
            (1..=plan.passes).flat_map(|pass| plan.suite.cases.iter().map(move |case| (pass, case))).collect();
        for &(pass, case) in &trials {
            if !results.iter().any(|result| result.pass == pass && result.case == case.name) {
                report(results.len(), trials.len());
                let played = stage::play(self, case, plan.model)
                    .await
                    .with_context(|| format!("the case {} could not be played", case.name))?;
                results.push(grading::grade(case, pass, &played));
                write!(file, "\n{}", serde_json::to_string(&results[results.len() - 1])?)?;
            }
        }
        Ok(Report::of(heading.model, results))
    }
}
