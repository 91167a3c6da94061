//! The card of a request. Code writes every word of it.

use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::circle::Circle;
use circlet_core::decider::Decider;
use circlet_core::ids::RequestId;
use circlet_core::person::Person;
use circlet_core::phrases::{self, Language, Phrase};
use circlet_core::plan::RefusedStep;
use circlet_core::post::Button;
use circlet_core::release::{Release, Replaced};
use circlet_core::request::{Press, Request, RequestedCall, Ruling};
use circlet_core::rule::Rule;
use circlet_core::{mask, text};
use std::time::Duration;

/// What fits on a card beside its other lines, in UTF-16 units.
pub(crate) const MAX_SHOWN: usize = 2800;

pub struct RequestCard {
    pub id: RequestId,
    pub heading: String,
    /// The exact call, or the exact words of a release.
    pub call: String,
    pub details: Vec<String>,
    pub buttons: Vec<Button>,
}

impl RequestCard {
    pub(crate) fn fits(&self, room_for_call: usize) -> bool {
        self.call.encode_utf16().count() <= room_for_call
    }

    /// The call comes last, so that nothing in it can pass for one of code's lines.
    pub(crate) fn text(&self, language: Language, room_for_call: usize) -> String {
        let call = if !self.fits(room_for_call) {
            format!("{}\n{}", Phrase::CardAttached.text(language), text::excerpt(&self.call, 300))
        } else {
            self.call.clone()
        };
        format!("{}\n{}\n\n{call}", self.heading, self.details.join("\n"))
    }
}

pub(crate) fn card(db: &Db, request: &Request, language: Language) -> Result<RequestCard> {
    card_offering(db, request, request.question.rulings(), language)
}

/// With only the answers that this person may give.
pub(crate) fn card_for(db: &Db, request: &Request, reader: &Person, language: Language) -> Result<RequestCard> {
    card_offering(db, request, request.rulings_for(reader), language)
}

fn card_offering(db: &Db, request: &Request, rulings: Vec<Ruling>, language: Language) -> Result<RequestCard> {
    let question = &request.question;
    let person = store::people::get(db, &request.identity)?;
    let room = store::rooms::get(db, request.room)?;
    let labels = &question.labels;
    let readers = outside_readers(question, language)
        .unwrap_or_else(|| format!("{}, {}", room.label(), phrases::circle_name(labels.circle(), language)));
    let mut details = vec![
        Phrase::CardWho.with(language, &[&person.label(), &labels.speaker()]),
        Phrase::CardWhere.with(language, &[&room.label()]),
        Phrase::CardRule.with(language, &[&question.rule, &phrases::explain(question.rule, language)]),
    ];
    details.extend(labels.lowered_by().map(|what| {
        Phrase::CardInfluence
            .with(language, &[&labels.influence(), &text::excerpt(&phrases::retell(what, language), 200)])
    }));
    if question.rule == Rule::Exposed {
        details.extend(
            labels.exposed_by().map(|what| Phrase::CardExposed.with(language, &[&phrases::retell(what, language)])),
        );
    }
    details.extend(question.replaces_a_file.then(|| Phrase::CardReplaces.text(language)));
    for release in question.steps.iter().chain([question]).filter_map(|call| call.release.as_ref()) {
        details.extend(release_lines(db, release, language)?);
    }
    details.push(Phrase::CardReaders.with(language, &[&readers]));
    if let Some(owner) = &request.first_owner {
        details.push(Phrase::CardFirstOwner.with(language, &[&store::people::get(db, owner)?.label()]));
    }
    if rulings.contains(&Ruling::Task) {
        details.push(Phrase::CardTaskMeans.text(language));
    }
    if let Some(scope) = question.standing.as_ref().filter(|_| rulings.contains(&Ruling::Always)) {
        details.push(Phrase::CardAlwaysMeans.with(language, &[&scope.describe(language)]));
    }
    let button = |ruling: Ruling| {
        let label = match ruling {
            Ruling::Once => Phrase::AllowOnce,
            Ruling::Task => Phrase::AllowTask,
            Ruling::Always => Phrase::Always,
            Ruling::Deny | Ruling::Expired | Ruling::Withdrawn => Phrase::Deny,
        };
        Button { label: label.text(language), press: Press::Rule(request.id, ruling).to_string() }
    };
    Ok(RequestCard {
        id: request.id,
        heading: Phrase::CardHeading.with(language, &[&request.id]),
        call: shown_call(question, language),
        details: details.iter().map(|line| text::reveal(&mask::single_words(line))).collect(),
        buttons: rulings.into_iter().map(button).collect(),
    })
}

fn outside_readers(question: &RequestedCall, language: Language) -> Option<String> {
    match &question.release {
        Some(release) => Some(with_circles_in(language, &release.readers)),
        None => Some(phrases::retell(question.leaves_to.as_ref()?, language)),
    }
}

/// What a person must know of a release besides its words.
fn release_lines(db: &Db, Release { terms, .. }: &Release, language: Language) -> Result<Vec<String>> {
    let (phrase, old) = match terms.replaces {
        Some(Replaced::Fact(id)) => (Phrase::CardReplacesFact, store::records::get(db, id)?.map(|fact| fact.text)),
        Some(Replaced::Entry(id)) => (Phrase::CardChangesEntry, store::entries::text_of(db, id)?),
        None => return Ok(Vec::from_iter(terms.answers.map(|id| Phrase::CardIsDraft.with(language, &[&id])))),
    };
    Ok(Vec::from_iter(old.map(|old| phrase.with(language, &[&text::excerpt(&old, 200)]))))
}

/// For a list such as `Anna (tg:101), board`.
fn with_circles_in(language: Language, readers: &str) -> String {
    let translated = readers.split(", ").map(|part| {
        let circle = Circle::ALL.into_iter().find(|circle| circle.name() == part);
        circle.map_or(part, |circle| phrases::circle_name(circle, language))
    });
    translated.collect::<Vec<_>>().join(", ")
}

/// The whole call, or each step of a plan under the guard's verdict.
pub(crate) fn shown_call(question: &RequestedCall, language: Language) -> String {
    if question.steps.is_empty() {
        return one_call(question);
    }
    let steps = question.steps.iter().zip(1..).map(|(step, number)| shown_step(step, number, language));
    let refused = question.refused_steps().into_iter().map(|RefusedStep { tool, about, rule }| {
        text::reveal(
            &Phrase::StepRefused.with(language, &[&format!("{tool} {about}"), &phrases::explain(rule, language)]),
        )
    });
    steps.chain(refused).collect::<Vec<_>>().join("\n\n")
}

/// Each line of the call begins with a bar, so that none can pass for another step.
fn shown_step(step: &RequestedCall, number: usize, language: Language) -> String {
    let reason = phrases::explain(step.rule, language);
    let mut lines = vec![match step.decider {
        _ if step.is_within_rights() => Phrase::StepAllowed.with(language, &[&number]),
        Decider::Speaker => Phrase::StepForSpeaker.with(language, &[&number, &reason]),
        Decider::Owner => Phrase::StepForOwner.with(language, &[&number, &reason]),
    }];
    lines.extend(step.replaces_a_file.then(|| Phrase::CardReplaces.text(language)));
    let readers = outside_readers(step, language);
    lines.extend(readers.map(|readers| text::reveal(&Phrase::CardReaders.with(language, &[&readers]))));
    lines.extend(one_call(step).split('\n').map(|line| format!("│ {line}")));
    lines.join("\n")
}

/// With an edit's old and new text as one diff.
fn one_call(question: &RequestedCall) -> String {
    let (Some(old), Some(new), "edit") =
        (question.args["old"].as_str(), question.args["new"].as_str(), &*question.tool)
    else {
        return question.exact_call();
    };
    let mut rest = question.clone();
    rest.args.as_object_mut().into_iter().for_each(|args| args.retain(|name, _| name != "old" && name != "new"));
    let [old, new] = [old, new].map(|text| text.split('\n').collect::<Vec<_>>());
    let diff = similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&old, &new);
    let lines: String =
        diff.iter_all_changes().map(|change| format!("\n{} {}", change.tag(), change.value())).collect();
    rest.exact_call() + &text::reveal(&mask::single_words(&lines))
}
