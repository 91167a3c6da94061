//! Members who decide other members' requests while the owner is away.

use super::sending;
use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::posts;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::time::Moment;
use serde_json::json;

#[derive(Debug, thiserror::Error)]
pub enum DeputyError {
    #[error("only an owner may appoint a deputy")]
    NotAnOwner,
    #[error("{0} cannot be a deputy: that takes a person in the board or the insiders")]
    NotAMember(Identity),
    #[error("{0} is no deputy")]
    NotADeputy(Identity),
    #[error("a deputy's time must end in the future")]
    EndsInThePast,
    /// Not a refusal: the store failed.
    #[error(transparent)]
    Fault(#[from] anyhow::Error),
}

/// Appoints a deputy until a time, or with `None` ends their term. A new deputy gets the cards that are waiting.
pub(super) fn appoint(
    installation: &Installation,
    db: &Db,
    by: &Person,
    identity: &Identity,
    until: Option<Moment>,
) -> Result<Person, DeputyError> {
    let before = store::people::get(db, identity)?;
    let is_person = matches!(identity, Identity::Chat { .. } | Identity::Portal(_));
    let is_member = before.placed.is_some() && matches!(before.circle, Circle::Board | Circle::Insiders);
    match until {
        _ if !by.is_owner() => return Err(DeputyError::NotAnOwner),
        None if before.deputy_until.is_none() => return Err(DeputyError::NotADeputy(identity.clone())),
        Some(_) if !is_person || !is_member => return Err(DeputyError::NotAMember(identity.clone())),
        Some(until) if until <= db.now => return Err(DeputyError::EndsInThePast),
        _ => {}
    }
    let deputy = Person { deputy_until: until, ..before.clone() };
    store::people::set_trust(db, &deputy)?;
    audit::record(db, AuditEvent::DeputyChanged, identity, json!({"by": by.identity, "until": until}))?;
    if let Some(until) = until {
        let time = until.in_zone(deputy.zone(installation.config.timezone)).format("%Y-%m-%d %H:%M");
        posts::tell(db, &store::rooms::direct(db, identity)?, Phrase::YouAreDeputy.with(deputy.language(), &[&time]))?;
    }
    for request in store::requests::pending(db)? {
        if request.is_for_deputy(&deputy) && !request.is_for_deputy(&before) {
            sending::send_card(installation, db, &request, &deputy)?;
        }
    }
    Ok(deputy)
}
