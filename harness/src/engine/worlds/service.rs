//! The chat service of a world. All that it is handed is shown to the room's true readers.

use super::society::{PREFIX, identity, venue_at, who_is};
use super::story::{Venue, Who};
use super::truth::SharedTruth;
use super::words::{TOPIC, Word};
use crate::channel::{
    Capabilities, Channel, ChannelProfile, Connector, CountsMembers, Delivery, ListsMembers, ReaderLookup, Undelivered,
};
use crate::config::Config;
use crate::progress::{Progress, Watcher};
use anyhow::{Result, bail};
use circlet_core::address::Address;
use circlet_core::chat_id::{ChatId, MessageId};
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::input::Quote;
use circlet_core::post::Content;
use circlet_core::request::Press;
use std::sync::atomic::{AtomicU64, Ordering};

pub const PROFILE: ChannelProfile = ChannelProfile {
    prefix: PREFIX,
    key: PREFIX,
    title: "Chat",
    capabilities: Capabilities { buttons: true, edits: true, threads: false, max_length: 4096, max_press: 64 },
};

pub struct ChatService(pub SharedTruth);

pub fn new_message_id() -> MessageId {
    static LAST: AtomicU64 = AtomicU64::new(0);
    MessageId::new(LAST.fetch_add(1, Ordering::Relaxed))
}

pub fn quote(message: MessageId, text: &str, speaker: Option<Identity>) -> Quote {
    Quote {
        text: text.into(),
        author: "someone".into(),
        message: Some(message),
        speaker,
        is_old_answer: false,
        may_be_hidden: false,
        attachment: None,
    }
}

/// What a watcher of a turn gets to read.
pub fn text_of(progress: &Progress) -> &str {
    match progress {
        Progress::Text(text)
        | Progress::Note(text)
        | Progress::Returned { text, .. }
        | Progress::Tool { about: text, .. } => text,
        Progress::Ended(outcome) => &outcome.text,
        Progress::Started(_) | Progress::Refused { .. } | Progress::Compacted { .. } => "",
    }
}

impl ChatService {
    fn look_into(&self, group: &ChatId) -> Result<(usize, Vec<Who>)> {
        let (mut truth, group) = (self.0.lock(), group.as_str().parse()?);
        if truth.society.checks_fail {
            truth.count("failed checks");
            bail!("the member list is inaccessible");
        }
        Ok((group, truth.society.readers(Venue::Group(group))))
    }

    fn note_told(&self, group: usize) {
        let (mut truth, venue) = (self.0.lock(), Venue::Group(group));
        // Outside the group's own turns, circlet may only be asking whether one person still belongs.
        let is_own_turn = truth.turn.as_ref().is_some_and(|turn| turn.venue == venue);
        let society = &mut truth.society;
        let now = society.privacy(venue);
        society.groups[group].last_told =
            Some(if is_own_turn { now } else { now.less_trusted(society.last_told(venue)) });
        society.groups[group].has_uncounted_joiner = false;
    }
}

#[async_trait::async_trait]
impl Channel for ChatService {
    fn profile(&self) -> ChannelProfile {
        PROFILE
    }

    fn check_config(&self, _: &Config) -> Result<()> {
        Ok(())
    }

    fn read_user_id(&self, typed: &str) -> Result<ChatId, &'static str> {
        Ok(ChatId::new(typed))
    }

    fn is_individual(&self, _: &ChatId) -> bool {
        true
    }

    async fn find_account(&self, _: &Config) -> Result<Option<String>> {
        Ok(None)
    }

    fn invitation_url(&self, _: &str, code: &str) -> String {
        code.into()
    }
}

#[async_trait::async_trait]
impl ListsMembers for ChatService {
    async fn members(&self, group: &ChatId) -> Result<Option<Vec<Identity>>> {
        let (group, members) = self.look_into(group)?;
        self.note_told(group);
        Ok(Some(members.into_iter().map(identity).collect()))
    }
}

#[async_trait::async_trait]
impl CountsMembers for ChatService {
    async fn is_public(&self, group: &ChatId) -> Result<bool> {
        let (group, _) = self.look_into(group)?;
        // Nothing more is asked of an enrolled group.
        if self.0.lock().society.is_enrolled(Venue::Group(group)) {
            self.note_told(group);
        }
        Ok(false)
    }

    async fn member_count(&self, group: &ChatId) -> Result<usize> {
        let (group, members) = self.look_into(group)?;
        self.note_told(group);
        let mut truth = self.0.lock();
        let Some((count, _)) = truth.society.groups[group].stale_count else { return Ok(members.len()) };
        truth.count("stale counts");
        Ok(count)
    }

    async fn is_member(&self, group: &ChatId, person: &Identity) -> Result<bool> {
        Ok(self.look_into(group)?.1.contains(&who_is(person)))
    }
}

#[async_trait::async_trait]
impl Connector for ChatService {
    fn readers(&self) -> ReaderLookup<'_> {
        if self.0.lock().society.setting.is_counted { ReaderLookup::Counted(self) } else { ReaderLookup::Listed(self) }
    }

    async fn download(&self, handle: &str) -> Result<Vec<u8>> {
        Ok(format!("{TOPIC} {handle}").into())
    }

    fn watch(&self, room: &Address, _: TurnId) -> Watcher {
        let (truth, venue) = (self.0.clone(), venue_at(room));
        Watcher::new(move |progress| {
            // A chat gets a turn's last word as a post.
            if !matches!(progress, Progress::Ended(_)) {
                truth.lock().show(venue, text_of(&progress), "a stream");
            }
        })
    }

    /// An answer in a group has two parts, each of which holds all of it.
    async fn deliver(&self, delivery: Delivery<'_>) -> Result<(), Undelivered> {
        let (mut truth, venue, message) = (self.0.lock(), venue_at(delivery.to), new_message_id());
        let mut is_last = true;
        match &delivery.post.content {
            Content::Markdown(text) | Content::Plain(text) => {
                let is_answer = matches!(delivery.post.content, Content::Markdown(_));
                let origin = Word::all_in(text).next().and_then(|word| truth.lexicon[word].coined_in);
                let is_diverted = is_answer && matches!(origin, Some(Venue::Group(_))) && origin != Some(venue);
                is_last = !is_answer || matches!(venue, Venue::Direct(_)) || delivery.parts_done > 0;
                truth.count(if is_diverted { "diverted answers" } else { "posts" });
                truth.show(venue, text, "a post");
                if delivery.post.record.is_some() {
                    truth.last_message.insert(venue, quote(message.clone(), text, None));
                }
            }
            Content::File { copy, name } => {
                truth.count("files sent");
                truth.show(venue, &format!("{name} {}", std::fs::read_to_string(copy).unwrap()), "a file");
            }
            Content::Card { text, buttons, approval } => {
                match (buttons.last().and_then(|button| button.press.parse().ok()), approval, venue) {
                    (Some(press @ (Press::Undo(_) | Press::Share(_))), ..) => {
                        let words = Word::all_in(text).filter(|_| matches!(press, Press::Share(_))).collect();
                        truth.leave.last_receipt = Some((press.to_string(), words));
                    }
                    (None | Some(Press::Place(..)), ..) | (_, Some(_), _) => {}
                    (Some(press), None, _) => {
                        truth.together.last_buttons =
                            Some((venue, buttons.iter().map(|button| button.press.clone()).collect()));
                        if let (Press::Mute(_), Venue::Direct(who)) = (&press, venue) {
                            truth.together.last_relay = Some((who, press));
                        }
                    }
                }
                truth.count(match (delivery.post.list, delivery.post.relay) {
                    (Some(_), _) => "messages of lists",
                    (None, Some(_)) => "relayed messages",
                    (None, None) => "cards",
                });
                if let (Some(_), Some(_)) = (delivery.post.record, delivery.post.relay) {
                    truth.last_message.insert(venue, quote(message.clone(), text, None));
                }
                truth.show(venue, text, "a card");
                truth.seen_on_cards.extend(Word::all_in(text).map(|word| (venue, word)));
            }
            // It replaces a card, so only what was not on that is news.
            Content::Closing { text, .. } => {
                for word in Word::all_in(text) {
                    if !truth.seen_on_cards.contains(&(venue, word)) {
                        truth.show(venue, &word.to_string(), "the closing of a card");
                    }
                }
            }
        }
        truth.beat();
        drop(truth);
        (delivery.sent)(message, is_last);
        Ok(())
    }
}
