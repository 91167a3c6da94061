//! What the unit tests share.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

/// Checks a property on the same generated cases in every run. `CIRCLET_FUZZ=N` tries N times as many, on a new seed.
pub fn seeded<S: Strategy>(cases: u32, strategy: S, property: impl Fn(S::Value)) {
    let factor: Option<u32> =
        std::env::var("CIRCLET_FUZZ").ok().map(|factor| factor.parse().expect("CIRCLET_FUZZ is a number"));
    let config = Config { cases: cases * factor.unwrap_or(1), failure_persistence: None, ..Config::default() };
    let mut runner = match factor {
        Some(_) => TestRunner::new(config),
        None => TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha)),
    };
    let outcome = runner.run(&strategy, |value| {
        property(value);
        Ok(())
    });
    outcome.expect("the property holds");
}
