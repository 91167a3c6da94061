//! The released methods of `Db` for forgetting and for notices.

use super::{RecallError, forget, notices, publish};
use crate::store::Db;
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::ids::RecordId;
use circlet_core::person::Person;
use circlet_core::record::Record;
use circlet_core::visibility::Viewer;

impl Db<'_> {
    deprecated! {
        "`engine.recall.forget`" =>
        pub fn forget(&self, id: RecordId, by: &Person) -> Result<Option<usize>> {
            match forget(self, id, by) {
                Err(RecallError::NoSuchRecord(_)) => Ok(None),
                erased => Ok(Some(erased?)),
            }
        }
        "`engine.recall.publish`" =>
        pub fn announce(
            &self, by: &Person, circle: Circle, influence: Circle, text: &str, sources: Vec<RecordId>,
        ) -> Result<RecordId> {
            Ok(publish(self, by, circle, influence.into(), text, sources)?)
        }
        "`engine.recall.notices`" =>
        pub fn notices(&self, viewer: &Viewer, limit: usize) -> Result<Vec<Record>> { notices(self, viewer, limit) }
    }
}
