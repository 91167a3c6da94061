//! Slash commands and presses of buttons.

use super::bot::{Bot, Place};
use super::config::{PROFILE, identity, number};
use super::messages::name_of;
use super::sending::quiet;
use crate::channels::shared::addressing::command_in;
use crate::channels::shared::http::{items, unless_refused, words};
use crate::channels::shared::outgoing::word_on_press;
use anyhow::Result;
use circlet_core::chat_command::CommandName;
use circlet_core::circle::Circle;
use circlet_core::input::Input;
use circlet_core::phrases::{Language, Phrase, help_line};
use circlet_core::request::Press;
use circlet_core::text;
use circlet_harness::channel::{ChatEvent, Inbound, ShelfChange, Update};
use reqwest::Method;
use serde_json::{Value, json};
use std::sync::Arc;

// Types of interaction, and of the answer to one.
const COMMAND: u64 = 2;
const PRESS: u64 = 3;
const WITH_MESSAGE: u64 = 4;
const WITH_NOTHING: u64 = 6;
/// A message's flags: only its addressee sees it, and it has no previews.
const EPHEMERAL: u32 = 1 << 6 | 1 << 2;

/// Stores it with `changes`, and then tells Discord that it has arrived.
pub async fn take(bot: &Arc<Bot>, interaction: &Value, changes: &[ShelfChange]) -> Result<()> {
    let (member, data) = (&interaction["member"], &interaction["data"]);
    let user = if member["user"].is_object() { &member["user"] } else { &interaction["user"] };
    let Some((id, by)) = number(&interaction["id"]).zip(number(&user["id"])) else { return Ok(()) };
    let (language, press) =
        (interaction["locale"].as_str().map(Language::of_tag), words(&data["custom_id"]).parse::<Press>().ok());
    let event = match (interaction["type"].as_u64(), &press) {
        (Some(PRESS), Some(press)) => Some(ChatEvent::Pressed { by: identity(by), press: press.clone() }),
        (Some(COMMAND), _) => {
            let place = match number(&interaction["channel_id"]).filter(|_| !interaction["guild_id"].is_null()) {
                Some(channel) => unless_refused(bot.place(channel).await)?,
                None => Some(Place::Direct),
            };
            let argument: Vec<_> = items(&data["options"]).iter().map(|option| words(&option["value"])).collect();
            place.zip(command_in(&format!("/{} {}", words(&data["name"]), argument.join(" ")))).map(
                |(place, command)| {
                    let inbound = Inbound::direct(&identity(by), Input::Command(command));
                    let inbound = Inbound { room: place.room(by), name: name_of(user, member), language, ..inbound };
                    ChatEvent::Message { inbound: Box::new(inbound), replies_to: None }
                },
            )
        }
        _ => None,
    };
    let Some(event) = event else { return Ok(()) };
    let receipts = bot
        .engine
        .intake
        .take_updates_with(PROFILE, vec![Update { key: id.to_string(), events: vec![event] }], changes)
        .await?;
    // A command's own answer goes through the outbox, where its readers are checked.
    let told = press.map_or(Some(Phrase::OneMoment), |press| word_on_press(&press, *receipts.first()?));
    let answer = told.map_or(json!({"type": WITH_NOTHING}), |told| {
        let mut message = quiet(&told.text(language.unwrap_or_default()));
        message["flags"] = json!(EPHEMERAL);
        json!({"type": WITH_MESSAGE, "data": message})
    });
    let token: String = url::form_urlencoded::byte_serialize(words(&interaction["token"]).as_bytes()).collect();
    let (path, answering) = (format!("interactions/{id}/{token}/callback"), bot.clone());
    bot.engine.spawn(async move { drop(answering.api.send_now(Method::POST, &path, &answer).await) });
    Ok(())
}

/// The store remembers what Discord has been told, so that only a change is sent.
pub async fn register_commands(bot: &Bot, application: u64) -> Result<()> {
    let entry = |name: CommandName| {
        let [english, russian] =
            [Language::English, Language::Russian].map(|language| text::excerpt(&help_line(name, language), 99));
        let option = json!({"type": 3, "name": "text", "description": "…", "required": false});
        json!({"name": name, "description": english, "description_localizations": {"ru": russian}, "options": [option], "contexts": [0, 1]})
    };
    let commands: Value = CommandName::listed_for(Circle::Owner).chain([CommandName::Start]).map(entry).collect();
    let (key, fingerprint) = (format!("commands {application}"), text::sha256(commands.to_string()));
    if bot.state().get(&key)?.as_ref() != Some(&fingerprint) {
        bot.api.send_now(Method::PUT, &format!("applications/{application}/commands"), &commands).await?;
        bot.state().set(&key, Some(&fingerprint))?;
    }
    Ok(())
}
