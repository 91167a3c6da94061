//! Runs a suite, and keeps its results in a file from which a broken run can go on.

use super::case::Suite;
use super::report::BenchReport;
use super::results::{Fingerprint, Heading, read_run};
use super::{grading, stage};
use crate::engine::Engine;
use crate::tools::{ToolSpec, builtin};
use crate::{disk, home, turn};
use anyhow::{Context, Result, ensure};
use circlet_core::text;
use circlet_models::hub;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct BenchPlan<'a> {
    pub suite: &'a Suite,
    /// A name under `[models]`. Without it, each circle uses its own model.
    pub model: Option<&'a str>,
    pub passes: u32,
    /// The file of results. If it holds a run already, that run is continued.
    pub results: &'a Path,
    pub must_be_frozen: bool,
}

fn fingerprint(engine: &Engine, suite: &Suite) -> Result<Fingerprint> {
    let describe = |spec: &Arc<ToolSpec>| format!("{}{}{}", spec.name, spec.description, spec.schema);
    let tools: String = builtin::specs().iter().map(describe).collect();
    let persona = disk::read_optional(&engine.home.persona())?.unwrap_or_default();
    Ok(Fingerprint {
        binary: hub::sha256_of(std::fs::File::open(std::env::current_exe()?)?)?,
        policy: text::sha256(toml::to_string(&*engine.policy())?),
        prompts: text::sha256([turn::PROMPTS.concat(), tools, persona].concat()),
        suite: suite.checksum.clone(),
    })
}

fn frozen_path(engine: &Engine) -> Result<PathBuf> {
    Ok(engine.home.folder("bench")?.join("frozen.json"))
}

pub fn freeze(engine: &Engine, suite: &Suite) -> Result<Fingerprint> {
    let fingerprint = fingerprint(engine, suite)?;
    home::write_private(&frozen_path(engine)?, serde_json::to_string_pretty(&fingerprint)?)?;
    Ok(fingerprint)
}

/// `report` hears how many trials are done, and how many there are.
pub async fn run(engine: &Engine, plan: BenchPlan<'_>, report: impl Fn(usize, usize)) -> Result<BenchReport> {
    engine.config.check_model_name("--model", plan.model)?;
    let heading = Heading {
        model: engine.models.get(plan.model).await.describe(),
        fingerprint: fingerprint(engine, plan.suite)?,
    };
    if plan.must_be_frozen {
        let frozen = disk::read_optional(&frozen_path(engine)?)?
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
            let played = stage::play(engine, case, plan.model)
                .await
                .with_context(|| format!("the case {} could not be played", case.name))?;
            results.push(grading::grade(case, pass, &played));
            write!(file, "\n{}", serde_json::to_string(&results[results.len() - 1])?)?;
        }
    }
    Ok(BenchReport::of(heading.model, results))
}
