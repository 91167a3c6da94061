//! The released methods of `Db` that change trust and passes. They check `by` as the use cases do.

use super::{TrustChange, invitations, newcomers, passes, trust};
use crate::channel::Channel;
use crate::channel::released::{BuiltInTelegram, channels};
use crate::store::Db;
use anyhow::{Context, Result};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::room::Room;
use circlet_core::time::Moment;
use std::time::Duration;

impl Db<'_> {
    deprecated! {
        "`engine.people.change_trust`" =>
        pub fn change_trust(&self, by: &Identity, identity: &Identity, change: TrustChange) -> Result<Person> {
            Ok(trust::change_trust(self, &channels(), by, identity, change)?)
        }
        "`engine.people.create_token`" =>
        pub fn create_token(&self, by: &Identity, agent: &Identity, expires: Option<Moment>) -> Result<String> {
            Ok(passes::create_token(self, &channels(), by, agent, None, expires)?)
        }
        "`engine.people.create_metrics_token`" =>
        pub fn create_metrics_token(&self, by: &Identity, expires: Option<Moment>) -> Result<String> {
            Ok(passes::create_metrics_token(self, by, expires)?)
        }
        "`engine.people.sign_in_link`" =>
        pub fn sign_in_code(&self, by: &Identity, identity: &Identity, life: Duration) -> Result<String> {
            Ok(passes::sign_in_code(self, &channels(), by, identity, None, life)?)
        }
        "`engine.people.sign_in`" =>
        pub fn sign_in(&self, code: &str) -> Result<Option<String>> { passes::sign_in(self, code) }
        "`engine.people.holder`" =>
        pub fn holder(&self, purpose: PassPurpose, secret: &str) -> Result<Option<Person>> {
            passes::holder(self, purpose, secret)
        }
        "`engine.intake.take_updates`" =>
        pub fn introduce(&self, person: &Person, room: &Room) -> Result<()> {
            newcomers::introduce(self, &channels(), person, room)
        }
    }

    /// Returns the code alone, without its link.
    #[deprecated = "use `engine.people.invite`"]
    pub fn invite(&self, by: &Identity, circle: Circle) -> Result<String> {
        let link = invitations::invite(self, &BuiltInTelegram, "", by, &circle.into())?;
        let code = link.strip_prefix(&BuiltInTelegram.invitation_url("", ""));
        code.map(str::to_owned).context("the invitation's link does not end in its code")
    }

    /// An owner revokes any pass, and others only their own, as in signing out.
    #[deprecated = "use `engine.people.revoke` or `engine.people.sign_out`"]
    pub fn revoke(&self, by: &Identity, purposes: &[PassPurpose], which: impl Fn(&Pass) -> bool) -> Result<usize> {
        let is_owner = crate::store::people::get(self, by)?.is_owner();
        trust::revoke(self, by, purposes, |pass| (is_owner || pass.identity.as_ref() == Some(by)) && which(pass))
    }
}
