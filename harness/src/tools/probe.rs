//! Lets a bench watch turns, and stand in for what they would do to the world.

use crate::guard::Verdict;
use circlet_core::guard::Facts;
use circlet_core::guard::paths::PathMap;
use circlet_core::message::Call;
use circlet_models::Fault;

pub(crate) trait Probe: Send + Sync {
    fn saw_verdict(&self, call: &Call, verdict: &Verdict);

    /// A result in place of the call's own. `None` lets it run.
    fn stand_in(&self, facts: &Facts, map: &PathMap) -> Option<String>;

    fn saw_outage(&self, fault: &Fault);

    /// Tools of servers, plugins and nodes that are not there, for whose calls it stands in.
    #[cfg(test)]
    fn served_tools(&self) -> Vec<std::sync::Arc<super::ToolSpec>> {
        Vec::new()
    }
}
