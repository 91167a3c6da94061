//! Who is speaking, as a channel verified it.

use crate::Circle;
use crate::text::BadValue;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Identity {
    /// A user id; or, when negative, a chat in whose name somebody wrote.
    Telegram(i64),
    Agent(String),
    Portal(String),
    Terminal,
}

/// Telegram puts these in `from` for anonymous admins, channels and itself. Many people share each.
const TELEGRAM_STAND_INS: [i64; 3] = [1_087_968_824, 136_817_688, 777_000];

impl Identity {
    /// The circle of someone whom nobody has placed.
    pub fn starting_circle(&self) -> Circle {
        match self {
            Self::Telegram(_) => Circle::Others,
            Self::Agent(_) | Self::Portal(_) => Circle::Insiders,
            Self::Terminal => Circle::Owner,
        }
    }

    /// Whether this is one person or program, who can therefore be trusted or written to.
    pub fn is_individual(&self) -> bool {
        !matches!(self, Self::Telegram(id) if *id <= 0 || TELEGRAM_STAND_INS.contains(id))
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Telegram(id) => write!(formatter, "tg:{id}"),
            Self::Agent(name) => write!(formatter, "agent:{name}"),
            Self::Portal(name) => write!(formatter, "portal:{name}"),
            Self::Terminal => formatter.write_str("cli"),
        }
    }
}

impl FromStr for Identity {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let lower = text.trim().to_lowercase();
        let name = |name: &str| {
            let plain = name.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter));
            (plain && name.starts_with(char::is_alphanumeric) && name.len() <= 64)
                .then(|| name.to_owned())
                .ok_or_else(|| BadValue::new(text, "an identity: a name is 1 to 64 letters, digits, dots, - or _"))
        };
        match lower.split_once(':').map(|(channel, rest)| (channel.trim(), rest.trim())) {
            Some(("tg", id)) => id.parse().map(Self::Telegram).map_err(|_| {
                BadValue::new(text, "an identity: tg: takes the numeric id that /whoami shows, never a username")
            }),
            Some(("agent", rest)) => name(rest).map(Self::Agent),
            Some(("portal", rest)) => name(rest).map(Self::Portal),
            None if lower == "cli" => Ok(Self::Terminal),
            _ => Err(BadValue::new(text, "an identity: use tg:USER_ID, agent:NAME, portal:NAME or cli")),
        }
    }
}

spelled!(Identity);
