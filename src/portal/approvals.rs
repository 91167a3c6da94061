//! The requests that wait for a decision, and the buttons of every card.

use super::page::{Page, PageError, id_in, page};
use super::visitor::Visitor;
use anyhow::Result;
use askama::Template;
use axum::Form;
use circlet_core::phrases::{Phrase, PortalPhrase};
use circlet_core::request::{Press, Request, Ruling};
use circlet_harness::cards::RequestCard;
use circlet_harness::requests::PressRefusal;
use serde::Deserialize;

/// The oldest so many are shown, and the others move up as these are decided.
const MAX_CARDS: usize = 50;

pub struct ShownCard {
    pub card: RequestCard,
    pub may_decide: bool,
}

impl ShownCard {
    pub fn new(visitor: &Visitor, request: &Request) -> Result<Self> {
        let card = visitor.engine.requests.card_for(request, &visitor.person, visitor.language)?;
        Ok(Self { card, may_decide: request.may_be_decided_by(&visitor.person) })
    }
}

#[derive(Template)]
#[template(path = "approvals.html")]
struct ApprovalsPage {
    visitor: Visitor,
    cards: Vec<ShownCard>,
}

pub async fn list(visitor: Visitor) -> Page {
    if !visitor.decides_requests() {
        return Err(PageError::NotFound);
    }
    let mut requests = visitor.engine.requests.pending()?;
    requests.retain(|request| request.may_be_decided_by(&visitor.person));
    let cards = requests.iter().take(MAX_CARDS).map(|request| ShownCard::new(&visitor, request));
    page(ApprovalsPage { cards: cards.collect::<Result<_>>()?, visitor })
}

#[derive(Deserialize)]
pub struct Pressed {
    press: String,
}

/// An allowed call is judged again before it runs. The presser hears at once if that would refuse it.
async fn ensure_it_can_take_effect(visitor: &Visitor, press: &Press) -> Result<(), PageError> {
    let Press::Rule(id, Ruling::Once | Ruling::Task | Ruling::Always) = *press else { return Ok(()) };
    let is_it = |request: &Request| request.id == id && request.may_be_decided_by(&visitor.person);
    let Some(request) = visitor.engine.requests.pending()?.into_iter().find(is_it) else { return Ok(()) };
    match visitor.engine.blocking(move |engine| engine.oversight.obstacle_to(&request)).await? {
        Some(rule) => {
            Err(PageError::conflict(PortalPhrase::new("cannot-take-effect").with("reason", visitor.rule(&rule))))
        }
        None => Ok(()),
    }
}

/// Members use it too, for their own confirmations and receipts. The harness checks who may press.
pub async fn decide(visitor: Visitor, Form(Pressed { press }): Form<Pressed>) -> Page {
    let press: Press = id_in(&press)?;
    ensure_it_can_take_effect(&visitor, &press).await?;
    match visitor.engine.requests.press(&visitor.person.identity, &press)? {
        Err(PressRefusal::NoSuchRequest | PressRefusal::NotYours) => return Err(PageError::NotFound),
        Err(refusal @ PressRefusal::AlreadyDecided) => return Err(PageError::conflict(refusal.phrase())),
        // Its answer comes to the chat.
        Ok(Phrase::OneMoment) => {}
        Ok(told) => visitor.tell(told),
    }
    visitor.back_or("/")
}
