//! A stand-in for the Bot API.

use super::{Answer, Asked, Service};
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const BOT_TOKEN: &str = "900000009:AAonlyForTheStandInOfTheseTests0000";
const BOT: i64 = 900_000_009;

/// A message of the bot's, as it stands now.
#[derive(Clone, Debug)]
pub struct Message {
    pub id: i64,
    pub chat: i64,
    pub text: String,
    pub params: Value,
    pub at: Instant,
}

impl Message {
    /// The data of the button whose label begins so.
    pub fn button(&self, label: &str) -> Option<&str> {
        let mut buttons =
            self.params["reply_markup"]["inline_keyboard"].as_array()?.iter().flat_map(|row| row.as_array().unwrap());
        buttons.find(|button| button["text"].as_str().unwrap().starts_with(label))?["callback_data"].as_str()
    }
}

type Hook = Arc<dyn Fn(&str, &Value) -> Option<Value> + Send + Sync>;

#[derive(Default)]
pub struct State {
    /// Not yet acknowledged.
    pub updates: Vec<Value>,
    pub last_id: i64,
    pub sent: Vec<Message>,
    /// By method, in lower case.
    pub calls: Vec<(String, Value, Instant)>,
    pub groups: HashMap<i64, Vec<i64>>,
    files: Vec<Vec<u8>>,
    hook: Option<Hook>,
}

#[derive(Clone)]
pub struct Telegram {
    pub url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
    _service: Arc<Service>,
}

impl Telegram {
    pub fn start() -> Self {
        let shared = Arc::<(Mutex<State>, Condvar)>::default();
        let handed = shared.clone();
        let service = Service::start(move |asked| answer(&handed, asked));
        Self { url: service.url.clone(), shared, _service: Arc::new(service) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock()
    }

    /// The hook may block, and what it returns is the whole answer.
    pub fn intercept(&self, hook: impl Fn(&str, &Value) -> Option<Value> + Send + Sync + 'static) {
        self.state().hook = Some(Arc::new(hook));
    }

    pub fn push(&self, mut update: Value) {
        let mut state = self.state();
        state.last_id += 1;
        update["update_id"] = state.last_id.into();
        state.updates.push(update);
        self.shared.1.notify_all();
    }

    /// A message with these fields, not yet sent.
    pub fn message(&self, person: i64, chat: i64, fields: Value) -> Value {
        let mut state = self.state();
        state.last_id += 1;
        let kind = if chat > 0 { "private" } else { "supergroup" };
        let from = json!({"id": person, "is_bot": false, "first_name": format!("P{person}")});
        let mut message = json!({
            "message_id": state.last_id,
            "date": chrono::Utc::now().timestamp(),
            "chat": {"id": chat, "type": kind},
            "from": from,
        });
        for (name, value) in fields.as_object().unwrap().iter() {
            message[name] = value.clone();
        }
        message
    }

    pub fn post(&self, person: i64, chat: i64, fields: Value) {
        self.push(json!({"message": self.message(person, chat, fields)}));
    }

    pub fn press(&self, person: i64, data: &str) {
        self.push(json!({"callback_query": {"id": "1", "from": {"id": person}, "data": data}}));
    }

    pub fn file(&self, content: impl Into<Vec<u8>>, name: &str) -> Value {
        let mut state = self.state();
        state.files.push(content.into());
        json!({"file_id": (state.files.len() - 1).to_string(), "file_name": name, "width": 1})
    }

    pub fn set_members(&self, group: i64, members: &[i64]) -> i64 {
        self.state().groups.insert(group, members.into());
        group
    }

    pub fn to(&self, chat: i64) -> Vec<Message> {
        self.state().sent.iter().filter(|message| message.chat == chat).cloned().collect()
    }

    pub fn find(&self, chat: i64, text: &str) -> Option<Message> {
        self.state().sent.iter().rfind(|message| message.chat == chat && message.text.contains(text)).cloned()
    }

    #[track_caller]
    pub fn expect(&self, chat: i64, text: &str) -> Message {
        super::wait_for(&format!("{text:?} in chat {chat}"), || self.find(chat, text))
    }

    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.state().calls.iter().filter(|(name, ..)| name == method).map(|(_, params, _)| params.clone()).collect()
    }
}

fn answer((state, changed): &(Mutex<State>, Condvar), asked: &Asked) -> Answer {
    let last = asked.path.rsplit('/').next().unwrap().to_lowercase();
    if asked.path.starts_with("/file/") {
        return Answer::new(
            200,
            "application/octet-stream",
            state.lock().files[last.parse::<usize>().unwrap()].clone(),
        );
    }
    let mut params = asked.json();
    if last == "senddocument" {
        let form = String::from_utf8_lossy(&asked.body);
        let chat: i64 = form.split("name=\"chat_id\"\r\n\r\n").nth(1).unwrap().lines().next().unwrap().parse().unwrap();
        params = json!({"chat_id": chat, "text": form});
    }
    let hook = {
        let mut state = state.lock();
        state.calls.push((last.clone(), params.clone(), Instant::now()));
        state.hook.clone()
    };
    let refusal = (!asked.path.contains(BOT_TOKEN))
        .then(|| json!({"ok": false, "error_code": 401, "description": "Unauthorized"}));
    let body = refusal
        .or_else(|| hook?(&last, &params))
        .unwrap_or_else(|| json!({"ok": true, "result": result(&mut state.lock(), changed, &last, params)}));
    Answer::json(body["error_code"].as_u64().unwrap_or(200) as u16, body)
}

fn result(state: &mut MutexGuard<State>, changed: &Condvar, method: &str, params: Value) -> Value {
    let chat = params["chat_id"].as_i64().unwrap_or_default();
    match method {
        "getme" => {
            json!({
                "id": BOT,
                "is_bot": true,
                "first_name": "Bot",
                "username": "club_bot",
                "can_read_all_group_messages": false,
            })
        }
        "getupdates" => {
            state.updates.retain(|update| update["update_id"].as_i64() >= params["offset"].as_i64());
            changed.wait_while_for(
                state,
                |state| state.updates.is_empty(),
                Duration::from_secs(params["timeout"].as_u64().unwrap().min(3)),
            );
            state.updates.iter().take(100).cloned().collect()
        }
        "getchat" => json!({"id": chat, "type": "supergroup"}),
        "getchatmembercount" => json!(state.groups[&chat].len() + 1),
        "getchatmember" => {
            json!({
                "status": if state.groups[&chat].contains(&params["user_id"].as_i64().unwrap()) { "member" } else { "left" },
            })
        }
        "getfile" => json!({"file_path": params["file_id"]}),
        "sendmessage" | "senddocument" | "editmessagetext" => {
            state.last_id += 1;
            let id = params["message_id"].as_i64().unwrap_or(state.last_id);
            let text = params["text"].as_str().unwrap().into();
            let message = Message { id, chat, text, params, at: Instant::now() };
            match state.sent.iter_mut().rfind(|old| method == "editmessagetext" && old.id == id) {
                Some(old) => *old = message,
                None => state.sent.push(message),
            }
            json!({"message_id": id})
        }
        _ => json!(true),
    }
}
