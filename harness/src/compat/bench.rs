//! Released names in `bench`.

use super::{BenchPlan, BenchReport, Fingerprint, Suite};
use crate::engine::Engine;
use anyhow::Result;

deprecated! {
    "`BenchPlan`" => pub type Plan<'a> = BenchPlan<'a>;
    "`BenchReport`" => pub type Report = BenchReport;
}

impl Engine {
    deprecated! {
        "`bench::freeze`" =>
        pub fn freeze_bench(&self, suite: &Suite) -> Result<Fingerprint> { super::freeze(self, suite) }
        "`bench::run`" =>
        pub async fn run_bench(&self, plan: BenchPlan<'_>, report: impl Fn(usize, usize)) -> Result<BenchReport> {
            super::run(self, plan, report).await
        }
    }
}
