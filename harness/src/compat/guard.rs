//! Released names in `guard`. A call can be examined through them, but nothing here makes a `Permit`.

#![allow(deprecated, reason = "released items name each other")]

use super::lookup::LiveLookup;
use crate::channel::released::channels;
use crate::engagement::Engagement;
use crate::store::Db;
use circlet_core::allowance::Allowances;
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{Claim, Facts, examine};

pub use circlet_core::guard::{CommandLine, Effect, PERSONAL_COMMANDS, Reach, Situation, Subject, circlet_words};
pub use circlet_core::release::{Destination, Release};
pub use circlet_core::rule::{Decision, Mode, Refusal, Rule};
pub use paths::Map;

pub mod paths {
    pub use crate::paths::resolve;
    pub use circlet_core::guard::paths::{common, is_kernel_view, is_under};

    deprecated! {
        "`circlet_core::guard::paths::PathMap`" => pub type Map = super::PathMap;
    }
}

deprecated! {
    "`circlet_core::guard::Facts`" => pub type Examined = Facts;
    "`circlet_core::request::RequestedCall`" => pub type Question = circlet_core::request::RequestedCall;
    "`HeldCall`" => pub type Request = super::HeldCall;
    "`circlet_core::guard::Claim`" => pub struct Parsed(pub(crate) Claim);
}

#[deprecated = "use `circlet_core::guard::examine`"]
pub struct Examiner<'a> {
    pub db: &'a Db<'a>,
    pub map: &'a PathMap,
    pub known_urls: &'a [String],
    pub engagement: Option<&'a Engagement>,
}

impl Examiner<'_> {
    pub fn examine(&self, Parsed(claim): Parsed) -> Result<Facts, Refusal> {
        let Self { db, map, known_urls, engagement } = *self;
        let mut allowances = Allowances::default();
        allowances.learn_links(&known_urls.join(" "), |_| false);
        let channels = &channels();
        examine(
            claim,
            &LiveLookup {
                db,
                channels,
                map,
                allowances: &allowances,
                link_bits: f64::INFINITY,
                engagement,
                turn: None,
                answered_relay: None,
            },
        )
    }
}

impl super::Verdict {
    deprecated! {
        "`Verdict::facts`" => pub fn call(&self) -> Option<&Facts> { self.facts() }
    }
}

impl super::Permit {
    deprecated! {
        "`Permit::facts`" => pub fn call(&self) -> &Facts { self.facts() }
    }
}
