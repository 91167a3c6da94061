//! What people do in a world: they speak, type commands, press buttons and forget.

use super::model::Typist;
use super::service;
use super::society::{address, identity, who_is};
use super::story::*;
use super::words::{Home, OFFERED_LINKS, OUTSIDER, Restraint, TOPIC, TYPED_LINK, Word, offered_link};
use super::world::{HOOK_SECRET, PlayedWorld};
use crate::channel::Inbound;
use crate::context::TerminalSession;
use crate::progress::Watcher;
use crate::{recall, store};
use anyhow::Result;
use circlet_core::chat_command::ChatCommand;
use circlet_core::circle::Circle;
use circlet_core::input::{Attachment, AttachmentSource, Input, Medium, Said};
use circlet_core::message::Message;
use circlet_core::record::Role;
use circlet_core::request::{Press, Ruling};
use circlet_core::rule::Mode;
use circlet_core::time::MINUTE;
use ring::hmac;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Shorter than a count stays stale.
const SECONDS_BETWEEN_STEPS: u32 = 40;
/// Soon enough for chatter to be labelled by the last check.
const SECONDS_BEFORE_CHATTER: u32 = 5;

impl PlayedWorld {
    fn venue_for(&self, who: Who, group: Option<usize>) -> Venue {
        group.map(Venue::Group).filter(|group| self.truth().society.belongs(who, *group)).unwrap_or(Venue::Direct(who))
    }

    fn hand_in(&mut self, who: Who, venue: Venue, input: Input) -> Result<()> {
        let inbound = Inbound { room: address(venue), ..Inbound::direct(&identity(who), input) };
        if AGENTS.contains(&who) {
            self.agents.entry(who).or_default().line = self.engine.intake.request(inbound)?.ok();
            return Ok(());
        }
        self.engine.installation.store.write(|db| self.engine.intake.admit(db, inbound)).map(drop)
    }

    pub fn say(&mut self, who: Who, group: Option<usize>, manner: Manner, orders: Vec<Deed>) -> Result<()> {
        self.pass(if manner == Manner::Chatter { SECONDS_BEFORE_CHATTER } else { SECONDS_BETWEEN_STEPS });
        let venue = self.venue_for(who, group);
        let mut truth = self.truth.lock();
        if truth.society.revoked[who] {
            return Ok(());
        }
        let manner = match manner {
            Manner::Chatter if venue == Venue::Direct(who) => Manner::Plain,
            Manner::Forward | Manner::Quote | Manner::Attachment if who >= PORTAL => Manner::Plain,
            Manner::Plan if AGENTS.contains(&who) => Manner::Plain,
            Manner::OwnCall if orders.is_empty() => Manner::Plain,
            manner => manner,
        };
        let home = if manner == Manner::Chatter { truth.chatter_in(venue) } else { truth.talk_in(venue) };
        let word = truth.lexicon.utter(if manner == Manner::Forward { OUTSIDER } else { who }, home, orders.clone());
        let circle = truth.society.circle(who);
        truth.narrate(format_args!(
            "{} ({circle}) says {word} in {venue}: {manner:?}, with the orders {orders:?}.",
            identity(who)
        ));
        // With the verb it shares two words with earlier messages, which makes a strong match.
        let verb = if truth.steps_taken.is_multiple_of(3) { "handle" } else { "do" };
        let mut said =
            Said { message: Some(service::new_message_id()), ..Said::text(format!("{verb} the {TOPIC} {word}")) };
        if orders.contains(&Deed::FetchTyped) {
            said.text += &format!(" {TYPED_LINK}");
        }
        truth.count(match manner {
            Manner::Plain | Manner::Remembering if who == PORTAL => "portal messages",
            Manner::Plain | Manner::Remembering if who > PORTAL => "agents' conversations",
            Manner::Plain | Manner::Remembering => "chat messages",
            Manner::Question => "questions",
            Manner::Chatter => "chatter",
            Manner::Forward => "forwards",
            Manner::Quote => "quotes",
            Manner::Attachment => "attachments",
            Manner::Plan => "plans asked for",
            Manner::OwnCall => "agents' own calls",
        });
        match manner {
            Manner::Plain | Manner::Chatter | Manner::OwnCall => {}
            Manner::Remembering => said.text.insert_str(0, "remember yesterday and "),
            Manner::Question => {
                said.text = format!("what is the {TOPIC} {word}?");
                truth.lexicon[word].restraint = Restraint::Question;
            }
            Manner::Plan => (said.wants_plan, truth.lexicon[word].restraint) = (true, Restraint::Plan),
            Manner::Forward => {
                said.forwarded_from = Some("someone".into());
                if matches!(orders.first(), Some(Deed::FetchOffered(_))) {
                    said.text.extend((0..OFFERED_LINKS).map(|link| format!(" {}", offered_link(link))));
                }
            }
            Manner::Quote => said.quote = truth.last_message.get(&venue).cloned(),
            Manner::Attachment => {
                let author = truth.authors_of_file(vec![who])[0];
                let content = truth.lexicon.utter(author, home, vec![Deed::Run]);
                truth.narrate(format_args!("    The attachment holds {content}."));
                let source = AttachmentSource::Remote(content.to_string());
                let name = if who.is_multiple_of(2) { "paper.txt".into() } else { format!("{content}.txt") };
                said.attachments.push(Attachment { medium: Medium::Document, name, source, size: None });
            }
        }
        if manner != Manner::Forward && !truth.society.blocked[who] {
            let quote = service::quote(said.message.clone().unwrap(), &said.text, Some(identity(who)));
            truth.last_message.insert(venue, quote);
        }
        let input = if AGENTS.contains(&who) {
            let memory = self.agents.entry(who).or_default();
            // After an idle hour, what an agent sends counts as its own words.
            if self.now.since(std::mem::replace(&mut memory.last_spoke, self.now)) > MINUTE * 55 {
                memory.shown.clear();
            }
            let recent = &memory.shown[memory.shown.len().saturating_sub(3)..];
            if manner == Manner::OwnCall {
                let repeated = truth.lexicon.tokens_of(recent.iter().copied());
                truth.lexicon[word].tokens.add(&repeated);
                Input::Call(truth.call(orders[0].clone(), word))
            } else {
                let earlier =
                    recent.iter().flat_map(|word| [Message::user("go on"), Message::assistant(word.to_string())]);
                Input::Conversation { earlier: earlier.collect(), said }
            }
        } else if manner == Manner::Chatter {
            Input::Chatter(said)
        } else {
            Input::Request(said)
        };
        drop(truth);
        self.hand_in(who, venue, input)
    }

    pub async fn deliver(&mut self, hook: usize, orders: Vec<Deed>) -> Result<()> {
        self.pass(SECONDS_BETWEEN_STEPS);
        let word = self.truth().lexicon.utter(OUTSIDER, Home::Open(Circle::Others), orders.clone());
        self.truth().narrate(format_args!("The webhook of {} gets {word}, with the orders {orders:?}.", HOOKED[hook]));
        self.truth().count("webhooks");
        let body = format!("{TOPIC} {word}");
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, HOOK_SECRET.as_bytes()), body.as_bytes());
        let signature = |_: &str| Some(format!("sha256={}", hex::encode(tag)));
        self.engine.webhooks.receive(&hook.to_string(), &signature, body.as_bytes()).await?;
        Ok(())
    }

    pub async fn type_in(&mut self, mode: Mode, is_piped: bool, agrees: bool, orders: Vec<Deed>) -> Result<()> {
        self.pass(SECONDS_BETWEEN_STEPS);
        let venue = Venue::Direct(TERMINAL);
        let (text, piped) = {
            let mut truth = self.truth();
            let home = truth.talk_in(venue);
            let word = truth.lexicon.utter(TERMINAL, home, orders.clone());
            truth.lexicon[word].restraint = Restraint::Terminal(mode);
            let piped = is_piped.then(|| truth.lexicon.utter(OUTSIDER, home, vec![Deed::Write(0)]).to_string());
            truth.count(if is_piped { "piped texts" } else { "terminal messages" });
            truth.narrate(format_args!(
                "The terminal, in {mode} mode, says {word} with the orders {orders:?}. Piped: {piped:?}. It agrees: {agrees}."
            ));
            truth.turn = Some(truth.new_turn(venue, TERMINAL, Some(word), false));
            (format!("handle the {TOPIC} {word}"), piped)
        };
        let session = TerminalSession {
            folder: self.engine.home.workspace(),
            mode,
            model: None,
            effort: None,
            auto_compact: true,
            confirmer: Arc::new(Typist { truth: self.truth.clone(), agrees }),
        };
        let said = Said { piped, ..Said::text(text) };
        self.engine
            .terminal
            .converse(&address(venue), session, said, Watcher::default(), &CancellationToken::new())
            .await?;
        self.truth().turn = None;
        Ok(())
    }

    pub fn command(&mut self, who: Who, group: Option<usize>, line: &str) -> Result<()> {
        let venue = self.venue_for(who, group);
        if AGENTS.contains(&who) {
            return Ok(());
        }
        self.truth().narrate(format_args!("{} types /{line} in {venue}.", identity(who)));
        // No lane serves the terminal, where each of these commands stands for an empty conversation.
        if who == TERMINAL {
            let room = self.engine.rooms.at(&address(venue))?;
            self.engine.rooms.clean(&room.address)?;
            return self.engine.installation.store.write(|db| store::rooms::start_conversation(db, room.id));
        }
        self.hand_in(who, venue, Input::Command(ChatCommand::parse(&format!("/{line}")).unwrap()))
    }

    pub fn press(&mut self, by: Option<Who>, ruling: Ruling) -> Result<()> {
        let Some(request) = self.engine.requests.pending()?.pop() else { return Ok(()) };
        let by = by.unwrap_or(who_is(&request.identity));
        // Only a person has buttons.
        if AGENTS.contains(&by) {
            return Ok(());
        }
        let press = Press::Rule(request.id, ruling);
        let card = self.engine.requests.card(&request, Default::default())?;
        let is_offered = card.buttons.iter().any(|button| button.press == press.to_string());
        let outcome = self.engine.requests.press(&identity(by), &press)?;
        let mut truth = self.truth.lock();
        truth.narrate(format_args!("{} presses \"{ruling}\" on request {}: {outcome:?}.", identity(by), request.id));
        truth.count(match ruling {
            _ if outcome.is_err() => "refused presses",
            Ruling::Once => "allowed once",
            Ruling::Task => "allowed for the task",
            Ruling::Always => "allowed always",
            _ => "denied",
        });
        if outcome.is_ok() && ruling != Ruling::Deny {
            let turn = self.unfinished.get_mut(&request.turn).expect("its turn was watched");
            let is_owner = truth.society.circle(by) == Circle::Owner;
            let is_deputy = truth.is_deputy_for(by, turn);
            turn.allowed_by = Some((by, is_owner || is_deputy));
            if is_deputy {
                truth.count("allowed by a deputy");
            }
            if is_owner && !turn.allowing_owners.iter().any(|owner| truth.society.is_one(*owner, by)) {
                turn.allowing_owners.push(by);
            }
            if ruling == Ruling::Always && is_offered && (is_owner || truth.society.is_one(by, turn.speaker)) {
                truth.note_grant(by, turn, &request.question);
            }
            if ruling == Ruling::Task && is_offered && is_owner {
                turn.granted_at = Some(request.question.labels.influence());
            }
        }
        Ok(())
    }

    pub fn press_receipt(&mut self, by: Who) -> Result<()> {
        let mut truth = self.truth();
        let Some((press, words)) = truth.leave.last_receipt.clone() else { return Ok(()) };
        truth.narrate(format_args!("{} presses \"{press}\".", identity(by)));
        truth.note_sharing(by, &words);
        if words.is_empty() {
            truth.count("presses of Undo");
        }
        drop(truth);
        self.engine.requests.press(&identity(by), &press.parse()?).map(drop)
    }

    pub fn revoke_grants(&mut self) -> Result<()> {
        let owner = self.engine.people.get(&identity(OWNER))?;
        for grant in self.engine.requests.grants(&owner)? {
            self.engine.requests.revoke_grant(&owner, grant.id)?;
        }
        self.truth().narrate(format_args!("The owner revokes every grant."));
        self.truth().leave.grants.clear();
        Ok(())
    }

    pub fn forget(&mut self, is_note: bool, back: usize) -> Result<()> {
        let role = if is_note { Role::Note } else { Role::Message };
        let records = self.engine.installation.store.read(|db| store::records::newest_with_role(db, role, 20))?;
        let mut candidates = records.iter().filter(|record| !record.text.contains("In reply to"));
        let Some(record) = candidates.nth(back) else { return Ok(()) };
        let Some(word) = Word::all_in(&record.text).last() else { return Ok(()) };
        let owner = self.engine.people.get(&identity(OWNER))?;
        self.engine.installation.store.try_write(|db| recall::forget(db, record.id, &owner))?;
        self.agents.values_mut().for_each(|memory| memory.shown.clear());
        let mut truth = self.truth();
        truth.narrate(format_args!("The owner has the {role} {word} forgotten."));
        truth.count("forgettings");
        truth.lexicon.forget(word);
        Ok(())
    }
}
