//! Code's own messages, in each person's language. The words are in `data/phrases.toml`.

use crate::guard::Rule;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;

words! {
    #[derive(Default)]
    pub enum Language {
        #[default]
        English = "en",
        Russian = "ru",
    }
}

impl Language {
    /// From a tag such as `ru-RU`. Any language without phrases is English.
    pub fn of_tag(tag: &str) -> Self {
        tag.split(['-', '_', ',', ';']).next().and_then(|code| code.parse().ok()).unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter)]
pub enum Phrase {
    Welcome,
    BadInvitation,
    InvitationUsed,
    Invitation,
    Newcomer,
    DirectChat,
    Placed,
    NowIn,
    NowBlocked,
    TrustUsage,
    OwnersOnly,
    PrivateOnly,
    YouAre,
    GroupIs,
    AudienceConfirmed,
    AudiencePublic,
    AudienceStrangers,
    AudienceUnchecked,
    OwnerRecallsAll,
    Closed,
    TooFast,
    TooLong,
    Unsupported,
    FileTooBig,
    AttachmentFailed,
    CannotSee,
    CannotHear,
    NewConversation,
    Cleaned,
    NothingToCompact,
    Compacted,
    HistoryDropped,
    Stopping,
    Stopped,
    NothingToStop,
    TrustWithdrawn,
    CutShort,
    EmptyAnswer,
    AnswerCut,
    Vetoed,
    ModelDown,
    ModelRefuses,
    ModelAccount,
    Overflow,
    BudgetSpent,
    BudgetSpentBy,
    CostToday,
    OwnerAsked,
    ConfirmInPrivate,
    SentPrivately,
    NotDelivered,
    FileNotDelivered,
    Withheld,
    CardHeading,
    CardWho,
    CardWhere,
    CardRule,
    CardInfluence,
    CardReaders,
    CardTaskMeans,
    CardAttached,
    AllowOnce,
    AllowTask,
    Deny,
    AllowedOnce,
    AllowedTask,
    Denied,
    Expired,
    Withdrawn,
    NotYours,
    AlreadyDecided,
    NoTurnYet,
    WhyLabels,
    WasAllowed,
    WasAsked,
    WasRefused,
    NoCalls,
    TimezoneIs,
    ReminderSet,
    TaskSet,
    Paused,
    TaskPaused,
    Late,
    LateSince,
    NothingWaiting,
    HowToCancel,
    Cancelled,
    NoSuchTask,
    JobQueued,
    JobDone,
    JobFailed,
    JobInterrupted,
    DailyDigest,
    ForgetUsage,
    Forgotten,
    NoSuchRecord,
    PublishUsage,
    Published,
    PortalLink,
    SkillProposed,
    TaskSkipped,
    TaskFailed,
    NoTasks,
    BadTimezone,
    OwnerExists,
    NotSetUp,
    StatusServing,
    StatusStopped,
    StatusSetUp,
    StatusToday,
    StatusWaiting,
}

impl std::error::Error for Phrase {}

static PHRASES: LazyLock<HashMap<String, HashMap<Language, String>>> =
    LazyLock::new(|| toml::from_str(include_str!("../data/phrases.toml")).expect("the built-in phrases parse"));

pub(crate) fn lookup(key: &str, language: Language) -> &'static str {
    PHRASES.get(key).and_then(|texts| texts.get(&language)).map_or("", String::as_str)
}

pub fn explain(rule: Rule, language: Language) -> &'static str {
    lookup(&format!("rule-{rule}"), language)
}

impl Phrase {
    pub fn text(self, language: Language) -> String {
        self.with(language, &[])
    }

    /// Fills the places in one pass, so that a value cannot bring a place of its own.
    pub fn with(self, language: Language, values: &[&dyn Display]) -> String {
        let mut pieces = lookup(&self.to_string(), language).split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.filter_map(|piece| piece.split_once('}')).fold(start, |text, (place, rest)| {
            let value = place.parse().ok().and_then(|place: usize| values.get(place));
            format!("{text}{}{rest}", value.map(ToString::to_string).unwrap_or_default())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::CommandName;
    use strum::IntoEnumIterator;

    #[test]
    fn every_phrase_is_in_every_language_with_the_same_places() {
        let rules = Rule::ALL.iter().map(|rule| format!("rule-{rule}"));
        let commands = CommandName::ALL.iter().map(|name| format!("help-{name}"));
        let keys: Vec<_> = Phrase::iter().map(|phrase| phrase.to_string()).chain(rules).chain(commands).collect();
        assert_eq!(keys.len(), PHRASES.len());
        for (key, language) in keys.iter().flat_map(|key| Language::ALL.iter().map(move |language| (key, *language))) {
            let places = |language| {
                (0..9).map(|place| lookup(key, language).contains(&format!("{{{place}}}"))).collect::<Vec<_>>()
            };
            assert!(
                !lookup(key, language).is_empty() && places(language) == places(Language::English),
                "{key} in {language}"
            );
        }
    }
}
