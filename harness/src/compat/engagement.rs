//! Released names in `engagement`.

use super::{Engagement, service};
use crate::store::Db;
use anyhow::Result;
use circlet_core::guard::ScopeFinding;
use serde_json::Value;

pub use super::ScopeEntry as Entry;
pub use super::service::log_of;
pub use circlet_core::guard::Standing;

deprecated! {
    "`circlet_core::guard::ScopeFinding`" => pub type Finding = ScopeFinding;
}

impl Db<'_> {
    deprecated! {
        "`engine.engagements.active`" =>
        pub fn engagement(&self) -> Result<Option<Engagement>> { service::active(self) }
        "`engine.engagements.log_check`" =>
        pub fn log_engaged(&self, command: &str, found: &ScopeFinding, action: &str, end: Option<Value>) -> Result<()> {
            service::log_command(self, command, found, action, end)
        }
    }
}
