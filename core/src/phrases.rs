//! What circlet itself says to people, in each person's language. The texts are Fluent files, `data/*.ftl`.

use crate::chat_command::CommandName;
use crate::circle::Circle;
use crate::rule::{Refusal, Rule};
use crate::text;
use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource, FluentValue};
use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{LazyLock, OnceLock};
use strum::IntoEnumIterator;
use unic_langid::LanguageIdentifier;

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

/// Declares [`Phrase`]: each variant with the names of its Fluent variables, in the order that [`Phrase::with`] takes.
macro_rules! phrases {
    ($($name:ident $(($($variable:ident),+))?,)*) => {
        /// A variant's name is its message's id in the Fluent files. The store holds some of the names too.
        #[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumIter, strum::IntoStaticStr)]
        pub enum Phrase {
            $($(#[doc = concat!("Takes `", stringify!($($variable),+), "`.")])? $name,)*
        }

        impl Phrase {
            fn variables(self) -> &'static [&'static str] {
                match self { $(Self::$name => &[$($(stringify!($variable)),+)?],)* }
            }
        }
    };
}

phrases! {
    Welcome(circle),
    BadInvitation,
    InvitationUsed(person, circle),
    Invitation(circle, link),
    Newcomer(person, place),
    DirectChat,
    Placed,
    NowIn(person, circle),
    NowBlocked(person),
    TrustUsage,
    OwnersOnly,
    PrivateOnly,
    YouAre(identity, circle),
    GroupIs(circle, reason),
    GroupRecalledByNobody,
    GroupRecalledBy(circles),
    GroupUnknown(count),
    AudienceConfirmed,
    AudiencePublic,
    AudienceStrangers,
    AudienceUnchecked,
    OwnerRecallsAll,
    Closed(identity),
    TooFast,
    TooLong,
    OverQuota,
    OverQuotaBy(whose),
    NoRoomForFiles,
    DiskLow(free),
    GivenUp,
    GivenUpFor(person, place),
    Unsupported,
    FileTooBig,
    AttachmentFailed,
    CannotSee,
    CannotHear,
    NewConversation,
    Cleaned,
    NothingToCompact,
    Compacted(before, after),
    HistoryDropped,
    Stopping,
    Stopped,
    NothingToStop,
    TrustWithdrawn,
    CutShort(steps),
    EmptyAnswer,
    AnswerCut,
    ModelDeclined,
    AnswerFiltered,
    CacheHits(percent),
    ServerAsks(server),
    NoOpenQuestion,
    AnswerDoesNotFit,
    NoLogins,
    LoginLink(server, link),
    NoLoginBegun,
    LoginFailed(reason),
    LoggedIn(server, count),
    NotLoggedIn(server),
    LoginIsDown(server, state),
    LoginToolsChanged(server),
    LoginLapsed(server),
    LoggedOut(server),
    LogoutUsage,
    Vetoed(reason),
    ModelDown,
    ModelRefuses,
    ModelAccount,
    Overflow,
    BudgetSpent(time, zone),
    BudgetSpentBy(spender),
    CostToday(used, limit, cost),
    OwnerAsked,
    ConfirmInPrivate,
    SentPrivately(room),
    NotDelivered(room),
    FileNotDelivered(file),
    Withheld(circle),
    CardHeading(id),
    CardWho(person, circle),
    CardWhere(room),
    CardRule(rule, explanation),
    CardInfluence(circle, cause),
    CardExposed(cause),
    CardReaders(readers),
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
    RetryKept,
    RetryDiscarded,
    ReceiptChanged(path, circle),
    ReceiptMore(count),
    ReceiptDraft(path, circle),
    DraftAttached,
    Undo,
    Share,
    Undone,
    Shared,
    OneMoment,
    NothingToUndo,
    ChangedSince,
    GrantOn(tool, target),
    GrantCommand,
    GrantTool(tool),
    GrantProject(folder),
    GrantForPerson,
    GrantForTask(id),
    GrantWhileTrusted(circle),
    GrantEvenExposed(circle),
    CardAlwaysMeans(rule),
    Always,
    AllowedAlways,
    NoGrants,
    GrantLine(id, person, room, rule, date),
    HowToRevoke,
    Revoked,
    NoSuchGrant,
    CardFirstOwner(person),
    SecondOwnerNeeded,
    YouAreDeputy(time),
    HowToWithdraw(id),
    RequestLine(id, person, room, tool),
    ApprovalsUsage,
    NoSuchRequest,
    CardReplaces,
    LinkCode(code),
    BadLinkCode,
    CannotLink,
    ConfirmLinkThere,
    LinkQuestion(person, circle),
    LinkForOwner(other, person, circle),
    LinkYes,
    LinkNo,
    LinkAwaitsOwner,
    NotLinked,
    Linked,
    NowLinked(other, person, circle),
    TasksFollowZone,
    EraseQuestion,
    EraseButton,
    EraseExpired,
    NothingToExport,
    ExportTooBig,
    ExportNotHere,
    NoTurnYet,
    WhyLabels(id, circle, influence, depth, recalled),
    WasAllowed,
    WasAsked,
    WasRefused,
    CauseHistory,
    CauseNote(id),
    CauseRecalled(id),
    CauseRecord(id),
    CauseTaskOrigin,
    CauseTaskText(id),
    CauseAgentHour,
    CausePlugin,
    CausePicture,
    CauseForward,
    CausePiped,
    CauseWebhook,
    CauseNodeFile(node),
    CauseQuote,
    CauseFile(path),
    CauseFileNames,
    CauseFoundFile,
    CauseCommandFile,
    CauseCommandNetwork,
    CauseMemberNames,
    CauseResult(tool),
    CauseProjectFiles,
    CauseProjectRules,
    CauseTerminal,
    CauseEarlierStep,
    CauseOutside,
    CauseDemoted(person),
    CauseAuthor(person),
    ReadersOfFile(circle),
    ReadersOfFolders(circle),
    ReadersOnNetwork,
    ReadersOfSite(host),
    ReadersOfTool(tool),
    NoCalls,
    TimezoneIs(zone),
    ReminderSet(id, time),
    TaskSet(id, time),
    Paused,
    TaskPaused(id, failures),
    Late,
    LateSince(time),
    NothingWaiting,
    HowToCancel(command),
    Cancelled,
    NoSuchTask,
    JobQueued(id, resource, done, running, waiting),
    JobDone(id, action, done, waiting),
    JobFailed(id, action, done, waiting),
    JobRestored(id, restored, aside),
    JobNotRestored(count),
    PictureFits(name),
    PictureMisses(name),
    PictureUnchecked(name),
    SetEnrolled(group, circle),
    ClosedRoomMade,
    CannotMakeRooms,
    KeysChanged(person, key),
    AcceptKeys,
    KeysAccepted,
    KeysNotAccepted,
    DeviceNotVerified,
    CannotDecrypt,
    AnswerByReacting,
    RaiseHistory,
    RaiseJoinRule,
    RaiseKeys,
    RaiseShared,
    RaiseWorkspace,
    RaiseEveryone,
    RaiseAnnouncements,
    RaiseRole,
    JobInterrupted,
    DailyDigest(circle),
    ForgetUsage,
    Forgotten(records),
    NoSuchRecord,
    PublishUsage,
    Published(id, circle),
    PortalLink(link),
    SkillProposed(skill, person),
    VouchUsage,
    Vouched(path),
    ToolsChanged(server),
    TaskSkipped(id),
    TaskFailed(id),
    NoTasks(circle),
    BadTimezone(zone),
    OwnerExists,
    NotSetUp,
    StatusServing(version),
    StatusStopped(version),
    StatusSetUp(portal, model, channels, people),
    StatusToday(turns, tokens),
    StatusWaiting(inputs, messages, approvals, tasks, jobs),
    AudienceEnrolled,
    RaiseConfirmed,
    RaiseEnrolled,
    RaisePublic,
    RaiseStrangers,
    RaiseUnchecked,
    RaiseBlocked,
    GroupId(room),
    YouAreEnrolled,
    GroupsOnly,
    MembersOnly,
    NotForYourCircle,
    PrivateUsage,
    NowPrivate,
    NoLongerPrivate,
    EnrolUsage,
    NowEnrolled(circle),
    NoLongerEnrolled,
    EnrolledBy(person, circle, room),
    JoinedEnrolled(person, room),
    InvitationForMany(circle, uses, time, link),
    InviteUsage,
    LastOwner,
    YouAreOwner(person),
    MessageFrom(person),
    AnswerFrom(person),
    ReminderFrom(person),
    FileFrom(person),
    AnnouncementFrom(person, circle),
    HowToReply,
    DraftButton,
    MuteButton,
    Delivered(names),
    Recipients(count),
    OnlyTextGoesBack,
    NoSuchMessage,
    ReplyUsage,
    CardIsDraft(id),
    DraftNotSent,
    ReminderNotSent(id),
    MuteUsage,
    MutedAre(names),
    NowMuted(person, identity),
    NoLongerMuted(person),
    CardReplacesFact(text),
    CardChangesEntry(text),
    CausePublished(id),
    CauseList,
    ListOfCircle(circle),
    ListOfGroup,
    ListOfChat,
    ListOfAsked,
    ListIsEmpty,
    ListGoesOn(count, id),
    ListRetired,
    ListCleared(count),
    ListDeleted,
    NoLists,
    MoreLists(count),
    NoSuchList,
    ListsUsage,
    NotYourList,
    CouldNotCheck,
    ReceiptList(name, count, readers),
    ReceiptNewList(name, readers),
    PollFrom(person),
    PollIsOpen,
    PollCloses(time, zone),
    PollIsClosed,
    PollSilent(count, names),
    NothingHeard,
    SoundTooLong,
    FetchingSpeechModel,
    NoSpeechModel,
    IsAScan,
    PlanUsage,
    StepAllowed(number),
    StepForSpeaker(number, reason),
    StepForOwner(number, reason),
    StepRefused(call, reason),
    StepNotRun,
    PlanDone(turn),
    PlanStopped(turn, number),
    PlanNotRun(reason),
    CauseSharedCard,
    CauseRecording,
    AnswerByTyping,
    PressUsage,
}

impl std::error::Error for Phrase {}

impl Display for Refusal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(explain(self.rule, Language::English))?;
        self.detail.as_ref().map_or(Ok(()), |detail| write!(formatter, ": {detail}"))
    }
}

impl std::error::Error for Refusal {}

impl Phrase {
    pub fn text(self, language: Language) -> String {
        self.with(language, &[])
    }

    /// For a text whose reader is not known yet, such as what lowered a turn. [`retell`] translates it later.
    pub fn to_store(self, values: &[&dyn Display]) -> String {
        self.with(Language::English, values)
    }

    /// Gives the values to the phrase's variables in order. A value is never read as Fluent syntax. One that is
    /// missing is left empty, and one too many is ignored.
    pub fn with(self, language: Language, values: &[&dyn Display]) -> String {
        let value = |place: usize| values.get(place).map(ToString::to_string).unwrap_or_default();
        let named = self.variables().iter().enumerate().map(|(place, variable)| (*variable, value(place)));
        fill_in(self.into(), language, named)
    }
}

/// One of the portal's texts, with its values. Its message's id is `portal-` and the key.
#[derive(Clone, Debug)]
pub struct PortalPhrase {
    key: String,
    values: Vec<(&'static str, String)>,
}

impl PortalPhrase {
    pub fn new(key: impl Display) -> Self {
        Self { key: format!("portal-{key}"), values: Vec::new() }
    }

    #[must_use]
    pub fn with(mut self, variable: &'static str, value: impl Display) -> Self {
        self.values.push((variable, value.to_string()));
        self
    }

    pub fn text(&self, language: Language) -> String {
        let text = fill_in(&self.key, language, self.values.iter().cloned());
        debug_assert!(!text.is_empty(), "there is no phrase {}", self.key);
        text
    }
}

fn fill_in(key: &str, language: Language, values: impl Iterator<Item = (&'static str, String)>) -> String {
    let mut arguments = FluentArgs::new();
    for (variable, text) in values {
        let names_a_circle = |circle: &Circle| matches!(variable, "circle" | "influence") && circle.name() == text;
        let circle = Circle::ALL.into_iter().find(names_a_circle);
        let text = circle.map_or(text, |circle| circle_name(circle, language).into());
        arguments.set(variable, count_or_text(text));
    }
    Translation::of(language).format(key, Some(&arguments)).into_owned()
}

/// Fluent chooses a plural form only for a number, which it keeps as an `f64`. So a value becomes a number only if it
/// would be written back the same: `007` and ids too long for an `f64` stay text.
fn count_or_text(text: String) -> FluentValue<'static> {
    match text.parse::<u64>() {
        Ok(count) if (count as f64).to_string() == text => count.into(),
        _ => text.into(),
    }
}

/// The text of a message, with `{0}`, `{1}` and so on in place of a phrase's values. Empty for an unknown key.
pub fn lookup(key: &str, language: Language) -> &'static str {
    let translation = Translation::of(language);
    if let Cow::Borrowed(text) = translation.format(key, None) {
        return text;
    }
    let templates = translation.templates.get_or_init(|| {
        let places: [&dyn Display; 5] = [&"{0}", &"{1}", &"{2}", &"{3}", &"{4}"];
        Phrase::iter().map(|phrase| (phrase.to_string(), phrase.with(language, &places))).collect()
    });
    templates.get(key).map_or("", String::as_str)
}

pub fn explain(rule: Rule, language: Language) -> &'static str {
    lookup(&format!("rule-{rule}"), language)
}

/// What would work instead of a call that was refused by this rule. Empty when nothing would.
pub fn remedy(rule: Rule, language: Language) -> &'static str {
    lookup(&format!("remedy-{rule}"), language)
}

pub fn circle_name(circle: Circle, language: Language) -> &'static str {
    lookup(&format!("circle-{circle}"), language)
}

/// A cause or a description of readers that was stored in English, in `language`. Any other text stays as it is.
pub fn retell(stored: &str, language: Language) -> String {
    let retold = |phrase: Phrase| {
        let name: &str = phrase.into();
        let template =
            (name.starts_with("Cause") || name.starts_with("Readers")).then(|| lookup(name, Language::English))?;
        let value = match template.split_once("{0}") {
            Some((before, after)) => stored.strip_prefix(before)?.strip_suffix(after)?,
            None => (template == stored).then_some("")?,
        };
        Some(phrase.with(language, &[&value]))
    };
    Phrase::iter().find_map(retold).unwrap_or_else(|| stored.into())
}

pub fn help_line(name: CommandName, language: Language) -> String {
    lookup(&format!("help-{name}"), language).into()
}

/// Changes whenever any of a language's texts does.
pub fn edition(language: Language) -> &'static str {
    static ENGLISH: LazyLock<String> = LazyLock::new(|| text::sha256(Translation::source(Language::English)));
    static RUSSIAN: LazyLock<String> = LazyLock::new(|| text::sha256(Translation::source(Language::Russian)));
    match language {
        Language::English => &ENGLISH,
        Language::Russian => &RUSSIAN,
    }
}

/// One language's messages, parsed on first use.
struct Translation {
    bundle: FluentBundle<FluentResource>,
    /// Holds the texts that [`lookup`] cannot borrow from the bundle.
    templates: OnceLock<HashMap<String, String>>,
}

impl Translation {
    fn of(language: Language) -> &'static Self {
        static ENGLISH: LazyLock<Translation> = LazyLock::new(|| Translation::parse(Language::English));
        static RUSSIAN: LazyLock<Translation> = LazyLock::new(|| Translation::parse(Language::Russian));
        match language {
            Language::English => &ENGLISH,
            Language::Russian => &RUSSIAN,
        }
    }

    fn source(language: Language) -> &'static str {
        match language {
            Language::English => include_str!("../data/en.ftl"),
            Language::Russian => include_str!("../data/ru.ftl"),
        }
    }

    fn parse(language: Language) -> Self {
        let locale: LanguageIdentifier = language.word().parse().expect("a language's word is a language tag");
        let messages = FluentResource::try_new(Self::source(language).into()).expect("the built-in phrases parse");
        let mut bundle = FluentBundle::new_concurrent(vec![locale]);
        // Isolation marks around values would end up inside the links and commands that people copy.
        bundle.set_use_isolating(false);
        bundle.add_resource(messages).expect("no built-in phrase is defined twice");
        Self { bundle, templates: OnceLock::new() }
    }

    fn format(&self, key: &str, arguments: Option<&FluentArgs>) -> Cow<'_, str> {
        match self.bundle.get_message(key).and_then(|message| message.value()) {
            Some(pattern) => self.bundle.format_pattern(pattern, arguments, &mut Vec::new()),
            None => Cow::Borrowed(""),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Language::{English, Russian};
    use super::*;
    use regex::Regex;
    use std::collections::{BTreeMap, BTreeSet};

    /// Each message of a language's file, with the variables that it mentions.
    fn messages(language: Language) -> BTreeMap<String, BTreeSet<&'static str>> {
        let message = Regex::new(r"(?m)^([\w-]+) =(.*(?:\n .*)*)").unwrap();
        let variable = Regex::new(r"\$(\w+)").unwrap();
        let mut messages = BTreeMap::new();
        for (_, [key, text]) in message.captures_iter(Translation::source(language)).map(|found| found.extract()) {
            let variables = variable.captures_iter(text).map(|found| found.extract::<1>().1[0]);
            messages.insert(key.to_owned(), variables.collect());
        }
        messages
    }

    #[test]
    fn every_phrase_rule_and_command_is_in_every_language_with_the_same_variables() {
        let mut expected = BTreeMap::new();
        expected
            .extend(Phrase::iter().map(|phrase| (phrase.to_string(), phrase.variables().iter().copied().collect())));
        expected.extend(Rule::ALL.iter().map(|rule| (format!("rule-{rule}"), BTreeSet::new())));
        expected.extend(CommandName::ALL.iter().map(|name| (format!("help-{name}"), BTreeSet::new())));
        expected.extend(Circle::ALL.map(|circle| (format!("circle-{circle}"), BTreeSet::new())));
        let remedied = Rule::ALL.iter().filter(|rule| !remedy(**rule, English).is_empty());
        expected.extend(remedied.map(|rule| (format!("remedy-{rule}"), BTreeSet::new())));
        let parts = |language| messages(language).into_iter().partition(|(key, _)| key.starts_with("portal-"));
        for &language in Language::ALL {
            let (portal, others): (BTreeMap<_, _>, BTreeMap<_, _>) = parts(language);
            assert_eq!((&portal, &others), (&parts(English).0, &expected), "in {language}");
            for (key, variables) in &expected {
                let text = lookup(key, language);
                let has_every_place = (0..variables.len()).all(|place| text.contains(&format!("{{{place}}}")));
                assert!(!text.is_empty() && has_every_place, "{key} in {language}: {text}");
            }
        }
    }

    #[test]
    fn every_stored_cause_is_retold_as_its_own_phrase() {
        let stored = Phrase::iter()
            .filter(|phrase| ["Cause", "Readers"].iter().any(|kind| phrase.to_string().starts_with(kind)));
        for phrase in stored {
            assert_eq!(retell(&phrase.to_store(&[&"board"]), Russian), phrase.with(Russian, &[&"board"]), "{phrase}");
        }
        assert_eq!(retell("the file a.md", Russian), "файл a.md");
        assert_eq!(retell("no phrase says this", Russian), "no phrase says this");
    }

    #[test]
    fn a_noun_agrees_with_its_count() {
        for (phrase, language, count, expected) in [
            (Phrase::CutShort, English, 1, "after 1 step without"),
            (Phrase::CutShort, English, 21, "after 21 steps without"),
            (Phrase::StatusToday, English, 0, "Today: 0 turns, 0 tokens"),
            (Phrase::StatusToday, English, 1, "Today: 1 turn, 1 token"),
            (Phrase::CutShort, Russian, 21, "после 21 шага,"),
            (Phrase::CutShort, Russian, 11, "после 11 шагов,"),
            (Phrase::TaskPaused, Russian, 1, "1 раз подряд"),
            (Phrase::TaskPaused, Russian, 3, "3 раза подряд"),
            (Phrase::TaskPaused, Russian, 12, "12 раз подряд"),
        ] {
            let text = phrase.with(language, &[&count, &count]);
            assert!(text.contains(expected), "{text}");
        }
        assert!(
            Phrase::CostToday.with(English, &[&1, &"∞", &"0.5000"]).ends_with("1 of ∞ tokens, at a cost of 0.5000.")
        );
    }

    #[test]
    fn a_value_is_shown_exactly_as_given() {
        for value in ["{ $circle }", "{1}", " a\n  b ", "1234567", "007", "+5", "-100", "1e3", "9007199254740993", ""] {
            assert_eq!(
                Phrase::NowIn.with(English, &[&value, &"board"]),
                format!("{value} is now in the board circle.")
            );
        }
    }

    #[test]
    fn a_phrase_of_several_lines_is_not_indented() {
        assert_eq!(
            Phrase::StatusSetUp.with(English, &[&"url", &"demo", &"Telegram: @bot\nMatrix: off", &2]),
            "Portal: url\nModel: demo\nTelegram: @bot\nMatrix: off\nPeople in the trust list: 2"
        );
    }
}
