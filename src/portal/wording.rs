//! Words, times and numbers in the visitor's language and zone.

use axum::http::{HeaderMap, header};
use chrono_tz::Tz;
use circlet_core::circle::Circle;
use circlet_core::person::Person;
use circlet_core::phrases::{self, Language, Phrase, PortalPhrase};
use circlet_core::rule::Rule;
use circlet_core::time::Moment;
use circlet_harness::engine::Engine;
use circlet_harness::rooms::{Place, Readership};
use std::borrow::Borrow;
use std::fmt::{self, Display};

/// Something to tell a visitor whose language is not known yet.
#[derive(Clone)]
pub enum Told {
    Portal(PortalPhrase),
    Chat(Phrase),
}

impl From<PortalPhrase> for Told {
    fn from(phrase: PortalPhrase) -> Self {
        Self::Portal(phrase)
    }
}

impl From<Phrase> for Told {
    fn from(phrase: Phrase) -> Self {
        Self::Chat(phrase)
    }
}

impl Told {
    pub fn text(&self, language: Language) -> String {
        match self {
            Self::Portal(phrase) => phrase.text(language),
            Self::Chat(phrase) => phrase.text(language),
        }
    }
}

/// A phrase that a template can give values to, and then print.
pub struct Text(PortalPhrase, Language);

impl Text {
    pub fn with(self, variable: &'static str, value: impl Display) -> Self {
        Self(self.0.with(variable, value), self.1)
    }
}

impl Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.text(self.1))
    }
}

#[derive(Clone)]
pub struct Wording {
    pub language: Language,
    pub zone: Tz,
    currency: String,
}

impl Wording {
    /// The browser's language serves until the person's own is known.
    pub fn new(engine: &Engine, person: Option<&Person>, headers: &HeaderMap) -> Self {
        let of_browser = || headers.get(header::ACCEPT_LANGUAGE)?.to_str().ok().map(Language::of_tag);
        Self {
            language: person.and_then(|person| person.language).or_else(of_browser).unwrap_or_default(),
            zone: person.map_or(engine.config.timezone, |person| person.zone(engine.config.timezone)),
            currency: engine.config.currency().into(),
        }
    }

    pub fn t(&self, key: &str) -> Text {
        Text(PortalPhrase::new(key), self.language)
    }

    /// The phrase for one of a kind of values, such as a turn's states.
    pub fn word(&self, kind: &str, value: impl Display) -> Text {
        self.t(&format!("{kind}-{value}"))
    }

    pub fn circle(&self, circle: impl Borrow<Circle>) -> &'static str {
        phrases::circle_name(*circle.borrow(), self.language)
    }

    pub fn rule(&self, rule: &Rule) -> &'static str {
        phrases::explain(*rule, self.language)
    }

    /// With the zone's short name.
    pub fn time(&self, moment: &Moment) -> String {
        moment.in_zone(self.zone).format(phrases::lookup("portal-time-format", self.language)).to_string()
    }

    pub fn time_or(&self, moment: &Option<Moment>, otherwise: &str) -> String {
        moment.as_ref().map_or_else(|| self.t(otherwise).to_string(), |moment| self.time(moment))
    }

    /// As a field for a date and a time holds it.
    pub fn time_field(&self, moment: &Option<Moment>) -> String {
        moment.map(|moment| moment.in_zone(self.zone).format("%Y-%m-%dT%H:%M").to_string()).unwrap_or_default()
    }

    /// A single turn often costs less than a cent.
    pub fn money(&self, amount: impl Borrow<f64>) -> String {
        let amount = *amount.borrow();
        let decimals = if amount > 0.0 && amount < 0.01 { 4 } else { 2 };
        format!("{amount:.decimals$} {}", self.currency)
    }

    /// A circle with the more trusted ones.
    pub fn readers_from(&self, circle: impl Borrow<Circle>) -> String {
        let circles = Circle::ALL.into_iter().filter(|reader| reader.is_at_least(*circle.borrow())).collect();
        self.readers(&Readership { place: None, circles })
    }

    pub fn readers(&self, Readership { place, circles }: &Readership) -> String {
        if circles.len() == Circle::ALL.len() {
            return self.t("readers-all").to_string();
        }
        let place = place.iter().map(|place| match place {
            Place::Own => self.t("readers-you").to_string(),
            Place::Direct(name) => name.clone(),
            Place::Group(title) => self.t("readers-group").with("title", title).to_string(),
        });
        let circles = circles.iter().map(|circle| self.word("readers", circle).to_string());
        place.chain(circles).collect::<Vec<_>>().join(", ")
    }

    pub fn seen_by(&self, readership: &Readership) -> Text {
        self.t("seen-by").with("readers", self.readers(readership))
    }
}
