//! What a new installation still lacks.

use crate::reports::Reports;
use crate::{channel, store};
use anyhow::Result;
use circlet_core::person::Person;

const PUT_AWAY: &str = "first-steps-are-put-away";

pub struct FirstSteps {
    pub has_model_answered: bool,
    pub has_channel: bool,
    /// Why a chat service that is set up does not work.
    pub channel_fault: Option<String>,
    pub has_chat_owner: bool,
}

impl Reports {
    /// `None` once a model and a chat service work, or an owner has put the list away.
    pub fn first_steps(&self) -> Result<Option<FirstSteps>> {
        self.installation.store.read(|db| {
            if store::meta::get::<bool>(db, PUT_AWAY)?.is_some() {
                return Ok(None);
            }
            let statuses = self.installation.channels.all().map(|channel| channel::status(db, channel.profile()));
            let statuses: Vec<_> = statuses.collect::<Result<_>>()?;
            let steps = FirstSteps {
                has_model_answered: store::turns::has_answered(db)?,
                has_channel: statuses.iter().any(|status| status.account.is_some() && status.fault.is_none()),
                channel_fault: statuses.into_iter().find_map(|status| status.fault),
                has_chat_owner: store::people::has_chat_owner(db)?,
            };
            Ok(Some(steps).filter(|steps| !(steps.has_model_answered && steps.has_channel && steps.has_chat_owner)))
        })
    }

    /// For a home that is meant to do without a chat service.
    pub fn put_first_steps_away(&self, by: &Person) -> Result<()> {
        anyhow::ensure!(by.is_owner(), "only an owner may do this");
        self.installation.store.write(|db| store::meta::set(db, PUT_AWAY, true))
    }
}
