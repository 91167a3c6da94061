//! Who is in which circle, and the ways to let someone in.

use super::page::{Page, PageError, given, page};
use super::paging::{Paging, ROWS};
use super::visitor::{Owner, Visitor};
use askama::Template;
use axum::Form;
use axum::extract::Query;
use axum::response::{IntoResponse, Redirect};
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::phrases::PortalPhrase;
use circlet_core::time::Moment;
use circlet_harness::people::{Invitation, PeopleOrder, PeopleSearch, RosterEntry, Standing, TrustChange};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filters {
    q: String,
    /// A circle's name, `unplaced` or `blocked`.
    show: String,
    order: PeopleOrder,
    skip: u32,
}

#[derive(Template)]
#[template(path = "people.html")]
struct PeoplePage {
    visitor: Visitor,
    filters: Filters,
    people: Vec<RosterEntry>,
    paging: Paging,
}

pub async fn list(Owner(visitor): Owner, Query(filters): Query<Filters>) -> Page {
    let standing = match filters.show.as_str() {
        "unplaced" => Standing::Unplaced,
        "blocked" => Standing::Blocked,
        circle => circle.parse().map_or(Standing::Any, Standing::In),
    };
    let search = PeopleSearch { words: filters.q.clone(), standing, order: filters.order, skip: filters.skip };
    let mut people = visitor.engine.people.search(&search, ROWS as u32 + 1)?;
    page(PeoplePage { paging: Paging::of(&visitor.uri, filters.skip, &mut people), visitor, filters, people })
}

#[derive(Template)]
#[template(path = "person.html")]
struct PersonPage {
    visitor: Visitor,
    person: Person,
}

#[derive(Deserialize)]
pub struct Whom {
    identity: String,
}

pub async fn one(Owner(visitor): Owner, Query(Whom { identity }): Query<Whom>) -> Page {
    let person = visitor.engine.people.get(&visitor.read_identity(&identity)?)?;
    page(PersonPage { visitor, person })
}

#[derive(Deserialize)]
pub struct Placing {
    identity: String,
    /// A circle's name, `block` or `remove`.
    circle: String,
    /// Empty for trust without an end. A form without this field leaves the end as it is.
    until: Option<String>,
    #[serde(default)]
    name: String,
}

fn end_of_trust(visitor: &Visitor, person: &Person, typed: Option<&str>) -> Result<Option<Moment>, PageError> {
    match typed {
        Some(typed) if typed != visitor.time_field(&person.until) => {
            given(typed).map(|typed| visitor.read_time(typed)).transpose()
        }
        // An end that has passed is refused, so that lapsed trust does not come back for good by a slip.
        _ => Ok(person.until),
    }
}

pub async fn set_trust(Owner(visitor): Owner, Form(placing): Form<Placing>) -> Page {
    let (people, identity) = (&visitor.engine.people, visitor.read_identity(&placing.identity)?);
    let change = match placing.circle.as_str() {
        "block" => TrustChange::Block,
        "remove" => TrustChange::Remove,
        circle => TrustChange::Place {
            circle: visitor.read_circle(circle)?,
            name: given(&placing.name).map(String::from),
            until: end_of_trust(&visitor, &people.get(&identity)?, placing.until.as_deref())?,
        },
    };
    let is_removed = matches!(change, TrustChange::Remove);
    let changed = people.change_trust(&visitor.person.identity, &identity, change)?;
    visitor.tell(PortalPhrase::new(if is_removed { "removed" } else { "saved" }));
    match changed.is(&visitor.person.identity) && !changed.is_owner() {
        true => Ok(Redirect::to("/").into_response()),
        false if is_removed => Ok(Redirect::to("/people").into_response()),
        false => visitor.back_or("/people"),
    }
}

pub async fn erase(Owner(visitor): Owner, Form(Whom { identity }): Form<Whom>) -> Page {
    let (by, identity) = (visitor.person.identity.clone(), visitor.read_identity(&identity)?);
    let count = visitor.engine.blocking(move |engine| Ok(engine.leaving.remove_and_erase(&by, &identity)?)).await?;
    visitor.tell(PortalPhrase::new("erased").with("count", count));
    Ok(Redirect::to("/people").into_response())
}

#[derive(Deserialize)]
pub struct Joining {
    identity: String,
    other: String,
}

pub async fn link(Owner(visitor): Owner, Form(Joining { identity, other }): Form<Joining>) -> Page {
    let (identity, other) = (visitor.read_identity(&identity)?, visitor.read_identity(&other)?);
    visitor.engine.people.link(&visitor.person.identity, &identity, &other)?;
    visitor.done("saved", "/people")
}

pub async fn unlink(Owner(visitor): Owner, Form(Whom { identity }): Form<Whom>) -> Page {
    visitor.engine.people.unlink(&visitor.person.identity, &visitor.read_identity(&identity)?)?;
    visitor.done("saved", "/people")
}

#[derive(Deserialize)]
pub struct Invited {
    /// An identity, or a name of the given `kind`. Empty for an invitation to a chat service.
    #[serde(default)]
    identity: String,
    kind: Option<String>,
    circle: String,
    uses: Option<u32>,
}

fn hand_over_pass(visitor: &Visitor, identity: &Identity, circle: Option<Circle>) -> Page {
    let (people, by) = (&visitor.engine.people, &visitor.person.identity);
    let (what, secret) = match identity {
        Identity::Agent(_) => ("new-token", people.create_token(by, identity, circle, None)?),
        _ => ("new-link", people.sign_in_link(by, identity, circle)?),
    };
    visitor.hand_over(PortalPhrase::new(what).with("who", identity), secret);
    visitor.back_or("/people")
}

/// It lets in only someone new: a link for a name that is taken would open its owner's past.
pub async fn invite(Owner(visitor): Owner, Form(Invited { identity, kind, circle, uses }): Form<Invited>) -> Page {
    let (people, circle) = (&visitor.engine.people, visitor.read_circle(&circle)?);
    let identity = match given(&identity) {
        Some(identity) if identity.contains(':') => visitor.read_identity(identity)?,
        Some(name) => {
            let name = name.split_whitespace().collect::<Vec<_>>().join("-");
            visitor.read_identity(&format!("{}:{name}", kind.as_deref().unwrap_or("portal")))?
        }
        None => {
            let invitation = Invitation { uses: uses.unwrap_or(1), ..circle.into() };
            let what = PortalPhrase::new("new-invitation").with("circle", circle).with("uses", invitation.uses);
            visitor.hand_over(what, people.invite(&visitor.person.identity, invitation, None).await?);
            return visitor.back_or("/people");
        }
    };
    if people.has_account(&identity)? && !people.get(&identity)?.blocked {
        return Err(PageError::conflict(PortalPhrase::new("name-is-taken").with("who", identity)));
    }
    hand_over_pass(&visitor, &identity, Some(circle))
}

/// A new link or token for someone who is there already. It moves and unblocks nobody.
pub async fn renew(Owner(visitor): Owner, Form(Whom { identity }): Form<Whom>) -> Page {
    hand_over_pass(&visitor, &visitor.read_identity(&identity)?, None)
}
