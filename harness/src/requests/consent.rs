//! The proof that a person allowed a call. Only this module makes one, from a person's own answer.

use super::sending;
use crate::cards;
use crate::channel::Channels;
use crate::confirmer::{Confirmer, FileChange};
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::decider::Decider;
use circlet_core::guard::Facts;
use circlet_core::identity::Identity;
use circlet_core::ids::RequestId;
use circlet_core::labels::Labels;
use circlet_core::phrases::Language;
use circlet_core::request::{Request, RequestedCall, Ruling};
use circlet_core::rule::Rule;

/// Only a person's answer makes one. Other code can hold one:
///
/// ```
/// use circlet_core::request::RequestedCall;
/// use circlet_harness::requests::Consent;
///
/// fn hold(consent: Consent, call: RequestedCall) -> Consent {
///     consent
/// }
/// ```
///
/// It cannot claim that a call was allowed:
///
/// ```compile_fail,E0451
/// use circlet_core::request::RequestedCall;
/// use circlet_harness::requests::Consent;
///
/// fn hold(consent: Consent, call: RequestedCall) -> Consent {
///     Consent { call, covers_task: true, read_whole_by: None }
/// }
/// ```
#[must_use]
pub struct Consent {
    call: RequestedCall,
    /// The owner allowed the rest of the turn too.
    covers_task: bool,
    /// Who allowed it, if they had the whole call before their eyes.
    read_whole_by: Option<Identity>,
}

impl Consent {
    /// Whether it was given for this very call, by someone whose word is still enough.
    pub fn covers(&self, now: &RequestedCall) -> bool {
        let asked = &self.call;
        let is_same = asked.is_same_call(now);
        let needs_another_owner = now.rule == Rule::TwoOwners && asked.rule != Rule::TwoOwners;
        is_same && !needs_another_owner && (asked.decider == Decider::Owner || now.decider == Decider::Speaker)
    }

    /// What it says of one step, if it was given for a plan.
    pub(crate) fn for_step(&self, index: usize) -> Option<Self> {
        let RequestedCall { rule, decider, labels, steps, .. } = &self.call;
        let call =
            RequestedCall { rule: *rule, decider: *decider, labels: labels.clone(), ..steps.get(index)?.clone() };
        Some(Self { call, covers_task: false, read_whole_by: self.read_whole_by.clone() })
    }

    /// The turn's labels when the person was asked.
    pub(crate) fn labels(&self) -> &Labels {
        &self.call.labels
    }

    pub fn read_whole_by(&self) -> Option<&Identity> {
        self.read_whole_by.as_ref()
    }

    /// The influence at which the rest of the turn was allowed, if it was.
    pub fn task_grant(&self) -> Option<Circle> {
        self.covers_task.then(|| self.call.labels.influence())
    }
}

pub(crate) enum RequestOutcome {
    Allowed(Box<Consent>),
    Denied,
    Expired,
}

/// How a stored request was decided. One that is undecided or gone counts as denied.
pub(crate) fn outcome(db: &Db, channels: &Channels, id: RequestId) -> Result<RequestOutcome> {
    let Some(Request { question, ruling: Some(ruling), decided_by, .. }) = store::requests::get(db, id)? else {
        return Ok(RequestOutcome::Denied);
    };
    match ruling {
        Ruling::Deny | Ruling::Withdrawn => return Ok(RequestOutcome::Denied),
        Ruling::Expired => return Ok(RequestOutcome::Expired),
        Ruling::Once | Ruling::Task | Ruling::Always => {}
    }
    // A call that was too long for its card came as a file, which the person may not have opened.
    let reader = decided_by.as_ref().map(|decider| store::people::get(db, decider)).transpose()?;
    let language = reader.map(|reader| reader.language()).unwrap_or_default();
    let length = cards::shown_call(&question, language).encode_utf16().count();
    let read_whole_by =
        decided_by.filter(|decider| length <= sending::room_for_call(channels.capabilities(&Address::direct(decider))));
    Ok(RequestOutcome::Allowed(Box::new(Consent {
        call: question,
        covers_task: ruling == Ruling::Task,
        read_whole_by,
    })))
}

/// `None` when there is nobody to ask.
pub(crate) async fn ask_on_the_spot(
    confirmer: &dyn Confirmer,
    question: &RequestedCall,
    facts: &Facts,
    change: Option<FileChange>,
) -> Option<(Ruling, RequestOutcome)> {
    let ruling = confirmer.confirm(question, facts, change).await?;
    let outcome = match ruling {
        Ruling::Once | Ruling::Task | Ruling::Always => RequestOutcome::Allowed(Box::new(Consent {
            call: question.clone(),
            covers_task: false,
            read_whole_by: Some(Identity::Terminal),
        })),
        Ruling::Deny | Ruling::Expired | Ruling::Withdrawn => RequestOutcome::Denied,
    };
    Some((ruling, outcome))
}

/// As [`ask_on_the_spot`], about a whole plan.
pub(crate) async fn ask_about_plan(confirmer: &dyn Confirmer, question: &RequestedCall) -> Option<RequestOutcome> {
    let agrees = confirmer.confirm_plan(&cards::shown_call(question, Language::English)).await?;
    let consent = Consent { call: question.clone(), covers_task: false, read_whole_by: Some(Identity::Terminal) };
    Some(if agrees { RequestOutcome::Allowed(Box::new(consent)) } else { RequestOutcome::Denied })
}
