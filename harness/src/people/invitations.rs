//! Single-use links that put whoever opens them into a circle.

use super::error::PeopleError;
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
use circlet_core::time::DAY;

/// A link to circlet's `account` in a channel. It lasts a day and works once.
pub(crate) fn invite(
    db: &Db,
    channel: &dyn Channel,
    account: &str,
    by: &Identity,
    circle: Circle,
) -> Result<String, PeopleError> {
    trust::ensure_owner(db, by)?;
    // A link can be passed on, so it makes only the first owner in a chat service.
    if circle == Circle::Owner && store::people::has_chat_owner(db)? {
        return Err(PeopleError::OwnerExists(channel.profile().prefix));
    }
    let code = passes::issue(db, by, PassPurpose::Invitation, None, Some(circle), Some(db.now + DAY))?;
    Ok(channel.invitation_url(account, &code))
}

/// Uses an invitation up, and returns the circle that its user is now in. It never lowers anyone.
pub(crate) fn redeem(db: &Db, channels: &Channels, person: &Person, code: &str) -> Result<Option<Circle>, PeopleError> {
    let Some(Pass { id, circle: Some(circle), .. }) = store::passes::valid(db, PassPurpose::Invitation, code)? else {
        return Ok(None);
    };
    if circle == Circle::Owner && store::people::has_chat_owner(db)? {
        return Ok(None);
    }
    if person.circle.is_at_least(circle) && person.placed.is_some() {
        return Ok(Some(person.circle));
    }
    store::passes::remove(db, id)?;
    posts::tell_owners(db, Phrase::InvitationUsed, &[&person.label(), &circle])?;
    trust::apply(db, channels, &person.identity, &person.identity, TrustChange::place(circle))?;
    Ok(Some(circle))
}
