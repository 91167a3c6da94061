//! Takes what Slack sends over the socket into the store.

use super::catch_up;
use super::config::{PROFILE, group, identity, room_of};
use super::messages::{Description, MessageReader, micros};
use super::readers::Member;
use super::render::typed;
use super::workspace::{DIRECT_CHANNELS, Me, Workspace};
use crate::channels::shared::addressing::command_in;
use crate::channels::shared::http::words;
use crate::channels::shared::outgoing::word_on_press;
use anyhow::Result;
use circlet_core::chat_command::{ChatCommand, CommandName};
use circlet_core::input::Input;
use circlet_core::request::Press;
use circlet_harness::channel::{ChatEvent, Inbound, Update};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;

/// The app's one slash command. Slack keeps names such as `/invite` and `/status` for itself.
pub const SLASH_COMMAND: &str = "/circlet";

pub struct Envelopes<'a> {
    pub workspace: &'a Arc<Workspace>,
    pub reader: &'a MessageReader,
    pub me: &'a Me,
    /// By channel and thread: the last message that was stored before the gap in front of it was filled.
    pub held_marks: Mutex<HashMap<(String, String), Value>>,
}

impl Envelopes<'_> {
    /// Brings the lists of people up to date at once, while earlier envelopes may still wait to be stored.
    pub fn note_readers(&self, envelope: &Value) {
        let event = &envelope["payload"]["event"];
        match words(&event["type"]) {
            "team_join" | "user_change" => {
                self.workspace.people.change(words(&event["user"]["id"]), Member::of(&event["user"]));
                self.reader.forget(words(&event["user"]["id"]));
            }
            kind @ ("member_joined_channel" | "member_left_channel") => self.workspace.change_member(
                words(&event["channel"]),
                words(&event["user"]),
                kind == "member_joined_channel",
            ),
            "channel_rename" | "group_rename" => self.reader.forget(words(&event["channel"]["id"])),
            _ => {}
        }
    }

    /// `is_caught_up`: all earlier messages are stored, so that this one may be noted as the last.
    pub async fn take(&self, envelope: &Value, is_caught_up: bool) -> Result<()> {
        let payload = &envelope["payload"];
        // Each try of an envelope has an id of its own.
        let key = ["event_id", "trigger_id"]
            .iter()
            .find_map(|key| payload[key].as_str())
            .unwrap_or(words(&envelope["envelope_id"]));
        let event = match (words(&envelope["type"]), words(&payload["event"]["type"])) {
            ("events_api", "message") if words(&payload["event"]["subtype"]).starts_with("channel_convert_to_") => {
                Some(ChatEvent::ReadersChanged { group: group(words(&payload["event"]["channel"])) })
            }
            ("events_api", "message" | "app_mention") => {
                return self.take_message(words(&payload["event"]["channel"]), &payload["event"], is_caught_up).await;
            }
            ("events_api", _) => self.change_of_readers(&payload["event"]).await,
            ("slash_commands", _) => self.command(payload).await,
            ("interactive", _) if payload["type"] == "block_actions" => return self.take_press(key, payload).await,
            _ => None,
        };
        let Some(event) = event else { return Ok(()) };
        self.workspace
            .engine
            .intake
            .take_updates(PROFILE, vec![Update { key: key.into(), events: vec![event] }])
            .await
            .map(drop)
    }

    pub async fn take_message(&self, channel: &str, message: &Value, is_caught_up: bool) -> Result<()> {
        let Some(update) = self.reader.read(channel, message, self.me).await else { return Ok(()) };
        let mut changes = catch_up::marks(&self.workspace.state(), channel, message, is_caught_up)?;
        if let Some(user) = message["user"].as_str().filter(|_| channel.starts_with('D')) {
            changes.push(DIRECT_CHANNELS.put(user, &channel.into()));
        }
        self.workspace.engine.intake.take_updates_with(PROFILE, vec![update], &changes).await?;
        if !is_caught_up {
            let mut held = self.held_marks.lock();
            let last = held.entry((channel.into(), words(&message["thread_ts"]).into())).or_default();
            if micros(&message["ts"]) > micros(&last["ts"]) && message["subtype"] != "message_changed" {
                *last = json!({"ts": message["ts"], "thread_ts": message["thread_ts"], "subtype": message["subtype"]});
            }
        }
        Ok(())
    }

    pub fn move_held_marks(&self) -> Result<()> {
        let (state, mut held) = (self.workspace.state(), Vec::from_iter(self.held_marks.lock().drain()));
        held.sort_by_key(|(_, message)| micros(&message["ts"]));
        held.iter()
            .try_for_each(|((channel, _), message)| state.save(&catch_up::marks(&state, channel, message, true)?))
    }

    async fn change_of_readers(&self, event: &Value) -> Option<ChatEvent> {
        let (group, user) = (group(event["channel"].as_str()?), words(&event["user"]));
        let has_joined = match words(&event["type"]) {
            kind @ ("member_joined_channel" | "member_left_channel") => kind == "member_joined_channel",
            "channel_shared" | "channel_unshared" => return Some(ChatEvent::ReadersChanged { group }),
            _ => return None,
        };
        let (Description { name, is_bot, is_guest, .. }, who) = (self.reader.user(user).await, identity(user));
        Some(match has_joined {
            _ if user == self.me.user || user.is_empty() => ChatEvent::ReadersChanged { group },
            true if is_bot => ChatEvent::BotJoined { group, who },
            true => ChatEvent::Joined { group, who, name },
            false if is_bot || is_guest || event["channel_type"] == "G" => ChatEvent::Left { group, who },
            // A full member who leaves a public channel can still read it.
            false => ChatEvent::ReadersChanged { group },
        })
    }

    /// `/circlet NAME …`, or a command that the owner has added to the app under its own name.
    async fn command(&self, payload: &Value) -> Option<ChatEvent> {
        let (user, channel) = payload["user_id"].as_str().zip(payload["channel_id"].as_str())?;
        let text = typed(words(&payload["text"]));
        let command = command_in(&format!("{} {text}", words(&payload["command"])));
        let command = command.or_else(|| command_in(&format!("/{}", text.trim().trim_start_matches(['/', '!']))));
        let input = Input::Command(command.unwrap_or(ChatCommand::new(CommandName::Help, "")));
        let about = self.reader.user(user).await;
        let inbound = Inbound {
            room: room_of(channel, user),
            name: about.name,
            language: about.language,
            ..Inbound::direct(&identity(user), input)
        };
        Some(ChatEvent::Message { inbound: Box::new(inbound), replies_to: None })
    }

    async fn take_press(&self, key: &str, payload: &Value) -> Result<()> {
        let (Some(user), Ok(press)) =
            (payload["user"]["id"].as_str(), words(&payload["actions"][0]["value"]).parse::<Press>())
        else {
            return Ok(());
        };
        let (engine, by) = (&self.workspace.engine, identity(user));
        let update =
            Update { key: key.into(), events: vec![ChatEvent::Pressed { by: by.clone(), press: press.clone() }] };
        let receipts = engine.intake.take_updates(PROFILE, vec![update]).await?;
        if let Some(told) = receipts.first().and_then(|receipt| word_on_press(&press, *receipt)) {
            let text = told.text(engine.people.get(&by)?.language());
            let (workspace, params) =
                (self.workspace.clone(), json!({"channel": payload["channel"]["id"], "user": user, "text": text}));
            engine.spawn(async move { drop(workspace.api.call("chat.postEphemeral", &params).await) });
        }
        Ok(())
    }
}
