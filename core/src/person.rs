//! Someone whom circlet knows: their circle and their preferences.

use crate::authorship::Authorship;
use crate::circle::Circle;
use crate::identity::Identity;
use crate::ids::PersonId;
use crate::phrases::Language;
use crate::time::Moment;
use chrono_tz::Tz;

#[derive(Clone, Debug)]
pub struct Person {
    /// `None` for someone of whom nothing is stored yet.
    pub id: Option<PersonId>,
    /// The verified identity by which they were looked up.
    pub identity: Identity,
    /// Their other identities.
    pub linked: Vec<Identity>,
    /// The circle in force: a placing that has lapsed no longer counts.
    pub circle: Circle,
    pub placed: Option<Circle>,
    pub until: Option<Moment>,
    /// The most trusted circle in which a group of theirs is enrolled.
    pub enrolled: Option<Circle>,
    pub blocked: bool,
    /// While they may decide other members' requests.
    pub deputy_until: Option<Moment>,
    pub given_name: Option<String>,
    /// The one that they chose in the portal, or else their chat service's.
    pub own_name: Option<String>,
    pub timezone: Option<String>,
    pub language: Option<Language>,
    pub last_seen: Option<Moment>,
}

impl Person {
    /// The one by which they were looked up comes first.
    pub fn identities(&self) -> impl Iterator<Item = &Identity> + Clone {
        std::iter::once(&self.identity).chain(&self.linked)
    }

    pub fn is(&self, identity: &Identity) -> bool {
        self.identities().any(|own| own == identity)
    }

    /// The same whichever identity they were looked up by.
    pub fn key(&self) -> &Identity {
        self.identities().fold(&self.identity, Ord::min)
    }

    /// Their circle while nobody has placed them.
    pub fn starting_circle(&self) -> Circle {
        self.identities().map(Identity::starting_circle).fold(Circle::Owner, Circle::less_trusted)
    }

    pub fn name(&self) -> String {
        self.given_name.clone().or_else(|| self.own_name.clone()).unwrap_or_else(|| self.identity.to_string())
    }

    /// The name with the identity, since anyone can take any name.
    pub fn label(&self) -> String {
        let name = self.given_name.as_ref().or(self.own_name.as_ref());
        name.map_or_else(|| self.identity.to_string(), |name| format!("{name} ({})", self.identity))
    }

    pub fn language(&self) -> Language {
        self.language.unwrap_or_default()
    }

    pub fn zone(&self, usual: Tz) -> Tz {
        self.timezone.as_ref().and_then(|name| name.parse().ok()).unwrap_or(usual)
    }

    pub fn is_owner(&self) -> bool {
        self.circle == Circle::Owner
    }

    /// Their circle if they belonged to no enrolled group.
    fn own_circle(&self) -> Circle {
        self.placed.unwrap_or_else(|| self.starting_circle())
    }

    /// Whether they have their circle only for as long as they belong to a group.
    pub fn rests_on_enrolment(&self) -> bool {
        self.enrolled.is_some() && !self.own_circle().is_at_least(self.circle)
    }

    /// Whether they are in the trust list.
    pub fn is_listed(&self) -> bool {
        self.placed.is_some() || self.enrolled.is_some() || self.blocked
    }

    /// With the circle that is in force at `now`.
    #[must_use]
    pub fn settled(mut self, now: Moment) -> Self {
        self.placed = self.placed.filter(|_| self.until.is_none_or(|until| now < until));
        let own = self.own_circle();
        self.circle = if self.blocked { Circle::Others } else { self.enrolled.unwrap_or(own).more_trusted(own) };
        let is_member = self.placed.is_some() && self.circle != Circle::Others;
        self.deputy_until = self.deputy_until.filter(|until| is_member && now < *until);
        self
    }

    /// The label of their name. One that they gave themselves is their own words.
    pub fn name_authorship(&self) -> Authorship {
        if self.given_name.is_none() && self.own_name.is_some() { self.authorship() } else { Authorship::trusted() }
    }

    /// The label of words that they have typed, or confirmed whole.
    pub fn authorship(&self) -> Authorship {
        Authorship::person(&self.identity, self.circle)
    }
}
