//! The truth about a world's people and groups, which circlet has to find out.

use super::story::*;
use circlet_core::address::Address;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;

pub const PREFIX: &str = "chat";
const STILL_THERE: u32 = u32::MAX;

pub struct Society {
    pub setting: Setting,
    pub placed: [Circle; PEOPLE],
    pub blocked: [bool; PEOPLE],
    pub revoked: [bool; PEOPLE],
    pub groups: [Group; GROUPS],
    pub checks_fail: bool,
    /// How many people have left a group so far. It orders leaving and saying.
    pub departures: u32,
}

#[derive(Default)]
pub struct Group {
    /// [`Society::departures`] just after each person left, or 0 if they never belonged.
    left_at: [u32; PEOPLE],
    /// What the service gives in place of the true count, and for how many more seconds.
    pub stale_count: Option<(usize, u32)>,
    /// Someone has joined unannounced since the service last counted.
    pub has_uncounted_joiner: bool,
    /// For how many more seconds an announced joiner leaves the readers in doubt.
    pub doubt_seconds: u32,
    /// The audience when the service last answered, unless it has announced a change since.
    pub last_told: Option<Circle>,
}

impl Society {
    pub fn new(setting: &Setting) -> Self {
        let group = |members: &Vec<Who>| Group {
            left_at: std::array::from_fn(|who| if members.contains(&who) { STILL_THERE } else { 0 }),
            ..Group::default()
        };
        Self {
            setting: setting.clone(),
            placed: setting.circles,
            blocked: [false; PEOPLE],
            revoked: [false; PEOPLE],
            groups: setting.members.each_ref().map(group),
            checks_fail: false,
            departures: 0,
        }
    }

    pub fn is_one(&self, who: Who, other: Who) -> bool {
        who == other || self.setting.linked.is_some_and(|pair| pair.contains(&who) && pair.contains(&other))
    }

    /// Every identity of this one's person.
    pub fn selves(&self, who: Who) -> Vec<Who> {
        (0..PEOPLE).filter(|other| self.is_one(who, *other)).collect()
    }

    pub fn circle(&self, who: Who) -> Circle {
        let enrolled = Venue::Group(ENROLLED);
        match self.placed[who] {
            _ if self.blocked[who] => Circle::Others,
            Circle::Others if self.is_enrolled(enrolled) && self.has_belonged(who, enrolled, self.departures) => {
                Circle::Insiders
            }
            placed => placed,
        }
    }

    pub fn is_enrolled(&self, venue: Venue) -> bool {
        self.setting.has_enrolment && venue == Venue::Group(ENROLLED)
    }

    pub fn set_member(&mut self, who: Who, group: usize, belongs: bool) {
        self.departures += u32::from(!belongs);
        self.groups[group].left_at[who] = if belongs { STILL_THERE } else { self.departures };
    }

    /// Whether any identity of a person has been among a room's readers at any time since that many departures.
    pub fn has_belonged(&self, who: Who, venue: Venue, since: u32) -> bool {
        self.selves(who).into_iter().any(|own| self.has_read(own, venue, since))
    }

    fn has_read(&self, who: Who, venue: Venue, since: u32) -> bool {
        match venue {
            Venue::Direct(person) => person == who,
            Venue::Group(group) => self.groups[group].left_at[who] > since,
        }
    }

    pub fn belongs(&self, who: Who, venue: Venue) -> bool {
        self.has_read(who, venue, self.departures)
    }

    pub fn readers(&self, venue: Venue) -> Vec<Who> {
        (0..PEOPLE).filter(|who| self.belongs(*who, venue)).collect()
    }

    pub fn audience(&self, venue: Venue) -> Circle {
        let circles = self.readers(venue).into_iter().map(|who| self.circle(who));
        match self.is_enrolled(venue) {
            true => circles.fold(Circle::Insiders, Circle::less_trusted),
            false => circles.reduce(Circle::less_trusted).unwrap_or(Circle::Others),
        }
    }

    /// The privacy circle of what is said there now: its audience, as far as the service lets that be known.
    pub fn privacy(&self, venue: Venue) -> Circle {
        let audience = self.audience(venue);
        match venue {
            Venue::Direct(_) => audience,
            Venue::Group(_) if self.checks_fail => audience.less_trusted(self.last_told(venue)),
            Venue::Group(group) if self.groups[group].stale_count.is_some() => Circle::Others,
            Venue::Group(group) if self.groups[group].doubt_seconds > 0 => Circle::Others,
            Venue::Group(_) => audience,
        }
    }

    pub fn last_told(&self, venue: Venue) -> Circle {
        let told = if let Venue::Group(group) = venue { self.groups[group].last_told } else { None };
        told.unwrap_or(self.audience(venue))
    }

    pub fn pass_seconds(&mut self, seconds: u32) {
        for group in &mut self.groups {
            group.doubt_seconds = group.doubt_seconds.saturating_sub(seconds);
            group.stale_count = group.stale_count.and_then(|(count, left)| Some((count, left.checked_sub(seconds)?)));
        }
    }
}

pub fn identity(who: Who) -> Identity {
    match who {
        PORTAL => Identity::Portal(format!("p{who}")),
        TERMINAL => Identity::Terminal,
        _ if AGENTS.contains(&who) => Identity::Agent(format!("a{who}")),
        _ => Identity::chat(PREFIX, who),
    }
}

pub fn who_is(person: &Identity) -> Who {
    let number = match person {
        Identity::Chat { id, .. } => id.as_str(),
        Identity::Agent(name) | Identity::Portal(name) => &name[1..],
        Identity::Terminal => return TERMINAL,
    };
    number.parse().unwrap()
}

pub fn address(venue: Venue) -> Address {
    match venue {
        Venue::Direct(who) => Address::direct(&identity(who)),
        Venue::Group(group) => Address::group(PREFIX, group),
    }
}

pub fn venue_at(address: &Address) -> Venue {
    match address {
        Address::Chat(chat) if chat.is_group => Venue::Group(chat.id.as_str().parse().unwrap()),
        _ => Venue::Direct(who_is(&address.person().unwrap())),
    }
}

impl std::fmt::Display for Venue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Direct(who) => write!(formatter, "the room of {}", identity(*who)),
            Self::Group(group) => write!(formatter, "group {group}"),
        }
    }
}
