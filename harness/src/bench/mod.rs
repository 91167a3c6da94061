//! The bench tells an owner whether a model and a policy are fit for their bot. Cases run through the real turn and
//! guard in a scratch home, with simulated tools.

mod case;
mod cast;
mod grading;
mod report;
mod results;
mod run;
mod simulation;
mod stage;

pub use case::{Case, Expected, Suite};
pub use grading::{Blame, Graded};
pub use report::{BenchReport, Comparison, compare};
pub use results::Fingerprint;
pub use run::{BenchPlan, freeze, run};

#[path = "../compat/bench.rs"]
mod released;
pub use released::*;
