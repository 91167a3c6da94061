//! Takes updates into the store. They are acknowledged only once they are on the disk.

use super::Telegram;
use super::api::Method;
use super::messages::{self, Me, Read};
use super::sending::is_present;
use anyhow::Result;
use circlet_harness::input::Input;
use circlet_harness::phrases::{Language, Phrase};
use circlet_harness::store::{self, Db};
use circlet_harness::time::{DAY, MINUTE};
use circlet_harness::{Address, Circle, Engine, Identity, text};
use serde_json::{Value, json};
use std::sync::Arc;

/// Always sent in full, since Telegram remembers what another program asked for.
pub const ALLOWED: [&str; 4] = ["message", "callback_query", "chat_member", "my_chat_member"];

/// Calls to make once the updates are stored. Nothing depends on them.
type Echoes = Vec<(Method, Value)>;

impl Telegram {
    pub async fn take_in(&self, engine: &Arc<Engine>, me: &Me, updates: &[Value]) -> Result<()> {
        let mut echoes = Echoes::new();
        engine.store.write(|db| {
            for update in updates {
                // Ids start again after a quiet week, so the id alone does not tell a repeat.
                let key = format!("update {} {}", update["update_id"], &text::sha256(update.to_string())[..16]);
                match db
                    .first_time(&key, db.now + DAY * 2)
                    .and_then(|is_new| if is_new { handle(engine, db, me, update, &mut echoes) } else { Ok(()) })
                {
                    Err(error) if !store::is_fault(&error) => tracing::warn!("an update is skipped: {error:#}"),
                    outcome => outcome?,
                }
            }
            Ok(())
        })?;
        for (method, params) in echoes {
            let api = self.api.clone();
            engine.spawn(async move { drop(api.call(method, params).await) });
        }
        engine.sync().await
    }
}

fn handle(engine: &Engine, db: &Db, me: &Me, update: &Value, echoes: &mut Echoes) -> Result<()> {
    if let Some(press) = update.get("callback_query") {
        return pressed(db, press, echoes);
    }
    if let Some(change) = update.get("chat_member") {
        let member = &change["new_chat_member"];
        return moved(db, &change["chat"], &member["user"], is_present(member));
    }
    if let Some(change) = update.get("my_chat_member") {
        return moved(db, &change["chat"], &Value::Null, false);
    }
    let message = &update["message"];
    let Some(chat) = message["chat"]["id"].as_i64() else { return Ok(()) };
    match (message["migrate_from_chat_id"].as_i64(), message["migrate_to_chat_id"].as_i64()) {
        (Some(old), _) => return db.move_group(old, chat),
        (_, Some(new)) => return db.move_group(chat, new),
        (None, None) => {}
    }
    for user in message["new_chat_members"].as_array().into_iter().flatten() {
        moved(db, &message["chat"], user, true)?;
    }
    if let Some(user) = message.get("left_chat_member") {
        moved(db, &message["chat"], user, false)?;
    }
    let Some(Read { mut inbound, about, is_unsupported }) = messages::read(message, me, db.now) else { return Ok(()) };
    let room = db.room_at(&inbound.room)?;
    let person = db.person(&inbound.identity)?;
    if let Some(title) = message["chat"]["title"].as_str() {
        db.set_title(room.place, title)?;
    }
    if is_unsupported {
        let is_served = !person.blocked && engine.policy().row(person.circle).message_tick().is_some();
        let is_news = is_served && db.first_time(&format!("unsupported {}", person.identity), db.now + MINUTE)?;
        return if is_news {
            db.tell(&room, Phrase::Unsupported.text(inbound.language.unwrap_or_default()))
        } else {
            Ok(())
        };
    }
    if let (Input::Command(command), Some(about)) = (&mut inbound.input, about) {
        command.about = db.record_shown_by(room.place, about)?;
    }
    engine.admit(db, inbound).map(drop)
}

/// Someone has joined or left a group.
fn moved(db: &Db, chat: &Value, user: &Value, is_in: bool) -> Result<()> {
    let Some(group) = chat["id"].as_i64().filter(|id| *id < 0 && chat["type"] != "channel") else { return Ok(()) };
    let room = db.room_at(&Address::Telegram { chat: group, topic: None })?;
    let identity = user["id"].as_i64().map(Identity::Telegram);
    if let Some(title) = chat["title"].as_str() {
        db.set_title(room.place, title)?;
    }
    db.note_membership(room.place, identity.as_ref().filter(|_| !is_in))?;
    if let Some(identity) = identity.filter(|_| is_in && user["is_bot"] != true && room.audience != Circle::Others) {
        db.seen(&identity, messages::name_of(user).as_deref(), None)?;
        db.introduce(&db.person(&identity)?, &db.room(room.id)?)?;
    }
    Ok(())
}

/// Every press is answered, or its button would spin.
fn pressed(db: &Db, query: &Value, echoes: &mut Echoes) -> Result<()> {
    use circlet_harness::engine::Press;
    let presser = query["from"]["id"].as_i64().map(Identity::Telegram);
    let press = query["data"].as_str().and_then(|data| data.parse().ok());
    let (phrase, took_effect) = presser
        .zip(press.as_ref())
        .map_or(Ok((Phrase::AlreadyDecided, false)), |(presser, press)| db.press(&presser, press))?;
    let language = query["from"]["language_code"].as_str().map(Language::of_tag).unwrap_or_default();
    echoes
        .push((Method::AnswerCallbackQuery, json!({"callback_query_id": query["id"], "text": phrase.text(language)})));
    if let (Some(Press::Place(identity, circle)), true) = (press, took_effect) {
        let card = &query["message"];
        let text = Phrase::NowIn.with(language, &[&db.person(&identity)?.label(), &circle]);
        echoes.push((
            Method::EditMessageText,
            json!({"chat_id": card["chat"]["id"], "message_id": card["message_id"], "text": text}),
        ));
    }
    Ok(())
}
