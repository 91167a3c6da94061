//! Sends a confirmed release to its rooms, for the tools that do.

use super::call::CallContext;
use super::output::ToolOutput;
use crate::relays::{Batch, Heading, Words};
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::policy::Tick;

/// Models fill an argument that they do not mean with nothing.
pub(super) fn given(argument: &Option<String>) -> Option<String> {
    argument.as_ref().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

impl CallContext<'_> {
    /// Whether a person has just asked for this, and so wants to hear that it has arrived.
    pub(super) fn is_attended(&self, db: &Db) -> Result<bool> {
        Ok(store::turns::get(db, self.turn_id)?.tick != Tick::Hour)
    }

    pub(super) fn words<'a>(&self, db: &Db, heading: Heading, text: &'a str) -> Result<Words<'a>> {
        let sources = store::records::requests_of(db, self.turn_id)?;
        Ok(Words { heading, text, authorship: self.permitted.authorship.clone(), turn: Some(self.turn_id), sources })
    }

    /// `fill` sends to each of the release's addressees.
    pub(super) fn send(&self, db: &Db, fill: impl FnOnce(&mut Batch) -> Result<()>) -> Result<ToolOutput> {
        let (turn, release) = (self.turn, self.permitted.release()?);
        Batch::send(db, &turn.policy, &turn.person, release.terms.addressees.len(), self.is_attended(db)?, fill)?;
        Ok(ToolOutput::of(format!("Sent to {}. The person is told if it does not arrive.", release.to)))
    }
}
