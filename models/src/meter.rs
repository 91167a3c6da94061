//! Has every attempt at a call paid for, however it ends.

use crate::client::Model;
use crate::fault::Fault;
use circlet_core::message::{Answer, Usage, estimate_tokens};
use parking_lot::Mutex;
use std::time::{Duration, Instant};

/// Whoever keeps the budgets.
pub trait Meter: Sync {
    /// Before each attempt, once it has its slot. A fault ends the call.
    fn reserve(&self, model: &Model, estimate: Usage) -> Result<(), Fault>;
    /// After each attempt that was reserved for. `used` is `None` when the service turned it away.
    fn settle(&self, model: &Model, used: Option<Usage>, took: Duration);
}

/// For a call that no budget pays for.
pub(crate) struct Unmetered;

impl Meter for Unmetered {
    fn reserve(&self, _: &Model, _: Usage) -> Result<(), Fault> {
        Ok(())
    }

    fn settle(&self, _: &Model, _: Option<Usage>, _: Duration) {}
}

/// What one attempt has used so far. Dropping it settles, so a call that is stopped midway is billed too.
pub(crate) struct Bill<'a> {
    meter: &'a dyn Meter,
    model: &'a Model,
    input: i64,
    used: Mutex<Option<Usage>>,
    began: Instant,
}

impl<'a> Bill<'a> {
    pub fn open(meter: &'a dyn Meter, model: &'a Model, input_tokens: usize) -> Result<Self, Fault> {
        let estimate = Usage { input: input_tokens as i64, ..Usage::default() };
        meter.reserve(model, estimate)?;
        Ok(Self { meter, model, input: estimate.input, used: Mutex::new(Some(estimate)), began: Instant::now() })
    }

    /// The service could not be reached, or has answered with an error status.
    pub fn waive(&self) {
        *self.used.lock() = None;
    }

    /// For an answer under way, of which this many bytes have been written.
    pub fn note_written(&self, bytes: usize) {
        *self.used.lock() = Some(Usage { input: self.input, output: bytes.div_ceil(4) as i64, ..Usage::default() });
    }

    /// Estimates the usage of a whole answer where the service gives none, so that budgets hold.
    pub fn close(self, answer: &Answer) -> Usage {
        let mut usage = answer.usage;
        if usage.input == 0 {
            let texts = answer.calls.iter().map(|call| &call.arguments).chain([&answer.text]);
            let output = texts.map(|text| estimate_tokens(text)).sum::<usize>() as i64;
            usage = Usage { input: self.input, output, ..Usage::default() };
        }
        *self.used.lock() = Some(usage);
        usage
    }
}

impl Drop for Bill<'_> {
    fn drop(&mut self) {
        self.meter.settle(self.model, *self.used.get_mut(), self.began.elapsed());
    }
}
