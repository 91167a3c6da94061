//! Links that put whoever opens them into a circle.

use super::error::{MAX_INVITATION_USES, PeopleError};
use super::passes;
use super::trust::{self, TrustChange};
use crate::channel::{Channel, Channels};
use crate::posts;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::pass::{Pass, PassPurpose};
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::text;
use circlet_core::time::{DAY, Moment};

pub struct Invitation {
    pub circle: Circle,
    /// How many people it lets in.
    pub uses: u32,
    /// Without one, it lasts a day.
    pub until: Option<Moment>,
}

impl From<Circle> for Invitation {
    fn from(circle: Circle) -> Self {
        Self { circle, uses: 1, until: None }
    }
}

/// A link to circlet's `account` in a channel.
pub(crate) fn invite(
    db: &Db,
    channel: &dyn Channel,
    account: &str,
    by: &Identity,
    &Invitation { circle, uses, until }: &Invitation,
) -> Result<String, PeopleError> {
    trust::ensure_owner(db, by)?;
    if !(1..=MAX_INVITATION_USES).contains(&uses) || circle == Circle::Owner && uses > 1 {
        return Err(PeopleError::BadUses);
    }
    // A link can be passed on, so it makes only the first owner in a chat service.
    if circle == Circle::Owner && store::people::has_chat_owner(db)? {
        return Err(PeopleError::OwnerExists(channel.profile().prefix));
    }
    let code = passes::issue(db, by, PassPurpose::Invitation, None, Some(circle), Some(until.unwrap_or(db.now + DAY)))?;
    if let Some(pass) = store::passes::valid(db, PassPurpose::Invitation, &code)? {
        store::passes::set_uses(db, pass.id, uses)?;
    }
    Ok(channel.invitation_url(account, &code))
}

/// Uses an invitation once, and returns the circle that its user is now in. It never lowers anyone.
pub(crate) fn redeem(db: &Db, channels: &Channels, person: &Person, code: &str) -> Result<Option<Circle>, PeopleError> {
    let Some(Pass { id, circle: Some(circle), uses, expires, .. }) =
        store::passes::valid(db, PassPurpose::Invitation, code)?
    else {
        return Ok(None);
    };
    if circle == Circle::Owner && store::people::has_chat_owner(db)? {
        return Ok(None);
    }
    if person.circle.is_at_least(circle) && person.placed.is_some() {
        return Ok(Some(person.circle));
    }
    // Or someone who was demoted since would only have to open the link again.
    if !store::meta::first_time(db, &format!("invitation {id} {}", person.key()), expires.unwrap_or(db.now + DAY))? {
        return Ok(None);
    }
    if uses > 1 {
        store::passes::set_uses(db, id, uses - 1)?
    } else {
        store::passes::remove(db, id)?
    }
    posts::tell_owners(db, Phrase::InvitationUsed, &[&text::reveal(&person.label()), &circle])?;
    trust::apply(db, channels, &person.identity, &person.identity, TrustChange::place(circle))?;
    Ok(Some(circle))
}
