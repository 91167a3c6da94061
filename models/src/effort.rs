//! What is sent in place of an effort that a model has rejected.

use crate::fault::{Fault, FaultKind};
use crate::settings::Effort;
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct Efforts {
    /// Each rejected effort, with what worked. `None` leaves it to the model.
    replaced: Mutex<Vec<(Effort, Option<Effort>)>>,
}

impl Efforts {
    pub fn to_send(&self, wanted: Effort) -> Option<Effort> {
        let replaced = self.replaced.lock();
        replaced.iter().rfind(|(rejected, _)| *rejected == wanted).map_or(Some(wanted), |(_, instead)| *instead)
    }

    pub fn remember(&self, rejected: Effort, instead: Option<Effort>) {
        self.replaced.lock().push((rejected, instead));
    }
}

pub(crate) fn is_rejected(fault: &Fault) -> bool {
    let message = fault.message.to_lowercase();
    fault.kind == FaultKind::Refused && ["effort", "think", "reasoning"].iter().any(|word| message.contains(word))
}

/// The nearest effort that the error lists.
pub(crate) fn fallback(rejected: Effort, fault: &Fault) -> Option<Effort> {
    let nearest = match rejected {
        Effort::Max => Effort::High,
        Effort::Off => Effort::Low,
        Effort::Low | Effort::High => return None,
    };
    fault
        .message
        .split(|letter: char| !letter.is_alphabetic())
        .any(|word| word == nearest.to_string())
        .then_some(nearest)
}
