//! A stand-in for Slack's Web API and Socket Mode, which refuses what Slack's documents say that it refuses.

use super::sockets::Sockets;
use super::{Answer, Asked, Club, Messenger, Place, Posted, Service, Upload, Value, json};
use parking_lot::{Mutex, MutexGuard};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const BOT_TOKEN: &str = "xoxb-only-for-the-stand-in";
pub const APP_TOKEN: &str = "xapp-only-for-the-stand-in";
pub const BOT: &str = "UBOT";
const MAX_PAGE: usize = 200;

#[derive(Default)]
pub struct State {
    /// By id, as `users.list` has them.
    pub users: BTreeMap<String, Value>,
    /// By id, as `conversations.info` has them, with `members`.
    pub channels: BTreeMap<String, Value>,
    pub messages: Vec<Value>,
    pub calls: Vec<(String, Value)>,
    pub unacknowledged: Vec<String>,
    /// By method: what it answers in place of working.
    pub errors: HashMap<&'static str, Value>,
    /// By method: its next call is told to wait, and each one before the wait is over is counted.
    pub limits: HashMap<&'static str, Option<Instant>>,
    pub impatient_calls: u32,
    files: Vec<Vec<u8>>,
    count: i64,
    url: String,
}

#[derive(Clone)]
pub struct Slack {
    pub url: String,
    pub sockets: Sockets,
    state: Arc<Mutex<State>>,
    _service: Arc<Service>,
}

pub fn user(who: i64) -> String {
    format!("U{who}")
}

fn place_of(place: &Place) -> (String, Value) {
    match place {
        Place::Direct(who) => (format!("D{who}"), Value::Null),
        Place::Group(channel) => (channel.clone(), Value::Null),
        Place::Thread(channel, root) => (channel.clone(), json!(root)),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Slack {
    pub fn start() -> Self {
        let (state, sockets) = (Arc::<Mutex<State>>::default(), Sockets::bind());
        let (shared, socket_url) = (state.clone(), sockets.url.clone());
        let service = Service::start(move |asked| shared.lock().answer(asked, &socket_url));
        state.lock().url = service.url.clone();
        let (shared, greeting) = (state.clone(), sockets.clone());
        sockets.serve(move |message| match message {
            None => greeting.send(json!({"type": "hello", "num_connections": 1})),
            Some(message) => shared.lock().unacknowledged.retain(|id| message["envelope_id"] != **id),
        });
        let slack = Self { url: format!("{}/api", service.url), sockets, state, _service: Arc::new(service) };
        slack.state().users.insert(BOT.into(), json!({"id": BOT, "is_bot": true}));
        slack
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// `more` is added to a full member's fields.
    pub fn add_user(&self, who: i64, more: Value) {
        let mut fields = json!({"id": user(who), "team_id": "T1", "real_name": format!("P{who}"), "deleted": false});
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.state().users.insert(user(who), fields.clone());
        self.event(json!({"type": "user_change", "user": fields}));
    }

    pub fn channel(&self, members: &[i64], mut about: Value) -> Place {
        let (mut state, members) = (self.state(), members.iter().map(|who| user(*who)).chain([BOT.into()]));
        let id = format!("C{}", state.channels.len());
        (about["id"], about["name"], about["members"]) = (json!(id), json!("crew"), members.collect());
        state.channels.insert(id.clone(), about);
        Place::Group(id)
    }

    pub fn envelope(&self, kind: &str, mut payload: Value) {
        let id = format!("E{}", self.state().next_ts());
        payload[if kind == "events_api" { "event_id" } else { "trigger_id" }] = json!(id);
        self.state().unacknowledged.push(id.clone());
        self.sockets
            .send(json!({"type": kind, "envelope_id": id, "payload": payload, "accepts_response_payload": false}));
    }

    pub fn event(&self, event: Value) {
        self.envelope("events_api", json!({"type": "event_callback", "team_id": "T1", "event": event}));
    }

    /// A mention comes as two events.
    pub fn post(&self, who: i64, place: &Place, mut message: Value) -> String {
        let ((channel, thread), mut state) = (place_of(place), self.state());
        state.direct_channel(&user(who));
        let ts = state.next_ts();
        (message["type"], message["user"], message["ts"], message["channel"]) =
            (json!("message"), json!(user(who)), json!(ts), json!(channel));
        if let Some(root) = state.messages.iter_mut().find(|root| root["ts"] == thread) {
            (root["latest_reply"], message["parent_user_id"], message["thread_ts"]) =
                (json!(ts), root["user"].clone(), thread);
        }
        state.messages.push(message.clone());
        drop(state);
        self.event(message.clone());
        if text(&message["text"]).contains(&self.mention()) {
            message["type"] = json!("app_mention");
            self.event(message);
        }
        ts
    }

    pub fn calls(&self, method: &str) -> Vec<Value> {
        self.state().calls.iter().filter(|(name, _)| name == method).map(|(_, fields)| fields.clone()).collect()
    }
}

impl State {
    fn next_ts(&mut self) -> String {
        self.count = chrono::Utc::now().timestamp_micros().max(self.count + 1);
        format!("{}.{:06}", self.count / 1_000_000, self.count % 1_000_000)
    }

    fn direct_channel(&mut self, user: &str) -> String {
        let id = user.replacen('U', "D", 1);
        self.channels
            .entry(id.clone())
            .or_insert(json!({"id": id, "is_im": true, "user": user, "members": [user, BOT]}));
        id
    }

    fn answer(&mut self, asked: &Asked, socket_url: &str) -> Answer {
        let (path, token) =
            (asked.path.split('?').next().unwrap(), asked.header("authorization").trim_start_matches("Bearer "));
        if let Some(file) = path.strip_prefix("/files/") {
            let file = &mut self.files[file.parse::<usize>().unwrap()];
            if asked.method == "POST" {
                *file = asked.body.to_vec();
            }
            let is_allowed = asked.method == "POST" || token == BOT_TOKEN;
            return Answer::new(if is_allowed { 200 } else { 403 }, "application/octet-stream", file.clone());
        }
        asked.keep_for_schemas("slack");
        let (method, fields) = (path.trim_start_matches("/api/"), asked.fields());
        self.calls.push((method.into(), fields.clone()));
        if let Some(until) =
            self.limits.get_mut(method).filter(|until| until.is_none_or(|until| Instant::now() < until))
        {
            self.impatient_calls += u32::from(until.is_some());
            until.get_or_insert(Instant::now() + Duration::from_secs(1));
            return Answer {
                header: ("retry-after", "1".into()),
                ..Answer::json(429, json!({"ok": false, "error": "ratelimited"}))
            };
        }
        let wanted = if method == "apps.connections.open" { APP_TOKEN } else { BOT_TOKEN };
        let outcome = match self.errors.get(method) {
            Some(error) => return Answer::json(200, error.clone()),
            None if token != wanted => Err("invalid_auth"),
            None if wanted == APP_TOKEN => Ok(json!({"url": format!("{socket_url}/link?ticket=1")})),
            None => self.call(method, &fields),
        };
        let mut body = outcome.clone().unwrap_or_else(|error| json!({"error": error}));
        body["ok"] = json!(outcome.is_ok());
        Answer::json(200, body)
    }

    fn call(&mut self, method: &str, fields: &Value) -> Result<Value, &'static str> {
        let id = fields["channel"].as_str().or(fields["channel_id"].as_str()).unwrap_or_default();
        let channel = self.channels.get(id).cloned().ok_or("channel_not_found");
        let in_channel = |message: &&Value| message["channel"] == id && text(&message["ts"]) > text(&fields["oldest"]);
        Ok(match method {
            "auth.test" => json!({"user_id": BOT, "user": "circlet", "team_id": "T1", "team": "Club", "bot_id": "B1"}),
            "users.info" => json!({"user": self.users.get(text(&fields["user"])).ok_or("user_not_found")?}),
            "users.list" => page("members", self.users.values().cloned().collect(), fields),
            "users.conversations" => {
                page("channels", self.channels.keys().map(|id| json!({"id": id})).collect(), fields)
            }
            "conversations.open" => json!({"channel": {"id": self.direct_channel(text(&fields["users"]))}}),
            "conversations.info" => {
                let mut about = channel?;
                about["num_members"] = json!(about["members"].take().as_array().unwrap().len());
                json!({"channel": about})
            }
            "conversations.members" => page("members", channel?["members"].as_array().unwrap().clone(), fields),
            "conversations.history" => {
                let messages =
                    self.messages.iter().rev().filter(in_channel).filter(|message| message["thread_ts"].is_null());
                channel.map(|_| page("messages", messages.cloned().collect(), fields))?
            }
            "conversations.replies" => {
                let root = self.messages.iter().find(|root| root["ts"] == fields["ts"]).ok_or("thread_not_found")?;
                let replies = self.messages.iter().filter(in_channel).filter(|reply| reply["thread_ts"] == root["ts"]);
                page("messages", [root].into_iter().chain(replies).cloned().collect(), fields)
            }
            "chat.postEphemeral" => channel.map(|_| json!({"message_ts": "1.0"}))?,
            "chat.postMessage" | "chat.update" => channel.and_then(|_| self.write(method, fields.clone()))?,
            "files.getUploadURLExternal" if text(&fields["length"]) == "0" => return Err("missing_argument"),
            "files.getUploadURLExternal" => {
                self.files.push(Vec::new());
                let file = self.files.len() - 1;
                json!({"file_id": format!("F{file}"), "upload_url": format!("{}/files/{file}", self.url)})
            }
            "files.completeUploadExternal" => {
                let file: usize =
                    text(&nested(&fields["files"])[0]["id"])[1..].parse().map_err(|_| "file_not_found")?;
                let content = String::from_utf8_lossy(&self.files[file]).into_owned();
                self.write(
                    "chat.postMessage",
                    json!({"channel": channel?["id"], "thread_ts": fields["thread_ts"], "text": content}),
                )?;
                json!({"files": [{"id": format!("F{file}")}]})
            }
            _ => return Err("unknown_method"),
        })
    }

    fn write(&mut self, method: &str, mut message: Value) -> Result<Value, &'static str> {
        message["blocks"] = nested(&message["blocks"]);
        let length = |words: &Value| text(words).chars().count();
        for block in message["blocks"].as_array().into_iter().flatten() {
            let buttons = block["elements"].as_array().cloned().unwrap_or_default();
            let is_bad = |button: &Value| {
                !(1..=75).contains(&length(&button["text"]["text"])) || length(&button["value"]) > 2000
            };
            if length(&block["text"]["text"]) > 3000 || buttons.len() > 25 || buttons.iter().any(is_bad) {
                return Err("invalid_blocks");
            }
        }
        match length(&message["text"]) {
            0 => return Err("no_text"),
            4001.. if method == "chat.update" => return Err("msg_too_long"),
            _ => {}
        }
        if method == "chat.update" {
            let old = self
                .messages
                .iter_mut()
                .find(|old| old["ts"] == message["ts"] && old["user"] == BOT)
                .ok_or("message_not_found")?;
            old["text"] = message["text"].take();
            // An update without blocks keeps the old ones.
            old["blocks"] = Some(message["blocks"].take()).filter(Value::is_array).unwrap_or(old["blocks"].take());
            return Ok(json!({"ts": old["ts"]}));
        }
        (message["ts"], message["user"], message["bot_id"]) = (json!(self.next_ts()), json!(BOT), json!("B1"));
        self.messages.push(message.clone());
        Ok(json!({"ts": message["ts"], "channel": message["channel"]}))
    }
}

/// A form holds lists as JSON text.
fn nested(value: &Value) -> Value {
    value.as_str().map_or(value.clone(), |text| serde_json::from_str(text).unwrap())
}

fn page(name: &str, all: Vec<Value>, fields: &Value) -> Value {
    let [from, limit] = ["cursor", "limit"].map(|name| text(&fields[name]).parse::<usize>().ok());
    let (from, limit) = (from.unwrap_or(0), limit.unwrap_or(100).min(MAX_PAGE));
    let next = if from + limit < all.len() { (from + limit).to_string() } else { String::new() };
    json!({name: all.into_iter().skip(from).take(limit).collect::<Value>(), "response_metadata": {"next_cursor": next}})
}

impl Messenger for Slack {
    fn set_up(&self, club: &mut Club) -> String {
        club.set_env("SLACK_BOT_TOKEN", BOT_TOKEN);
        club.set_env("SLACK_APP_TOKEN", APP_TOKEN);
        super::CAST.iter().for_each(|(who, _)| self.add_user(*who, json!({})));
        format!("slack = {{ api_url = '{}', pace = false }}", self.url)
    }

    fn identity(&self, who: i64) -> String {
        format!("slack:{}", user(who))
    }

    fn greeting(&self) -> &str {
        "Slack: @"
    }

    fn is_listening(&self) -> bool {
        self.sockets.is_open()
    }

    fn mention(&self) -> String {
        format!("<@{BOT}>")
    }

    fn bold(&self, word: &str) -> String {
        format!("*{word}*")
    }

    fn group(&self, members: &[i64]) -> Place {
        self.channel(members, json!({"is_private": true}))
    }

    fn set_member(&self, group: &Place, who: i64, is_in: bool) {
        let (channel, mut state) = (place_of(group).0, self.state());
        let about = state.channels.get_mut(&channel).unwrap();
        let (kind, members) =
            (if about["is_private"] == true { "G" } else { "C" }, about["members"].as_array_mut().unwrap());
        members.retain(|member| *member != user(who));
        members.extend(is_in.then(|| json!(user(who))));
        drop(state);
        let change = if is_in { "member_joined_channel" } else { "member_left_channel" };
        self.event(json!({"type": change, "channel": channel, "channel_type": kind, "user": user(who)}));
    }

    fn thread_under(&self, group: &Place, message: &str) -> Place {
        Place::Thread(place_of(group).0, message.into())
    }

    /// In Slack, a reply is a message in a thread.
    fn say(&self, who: i64, place: &Place, words: &str, reply_to: Option<&Posted>) -> String {
        let place = reply_to.map_or(place.clone(), |replied| self.thread_under(place, &replied.id));
        self.post(who, &place, json!({"text": words}))
    }

    fn upload(&self, who: i64, Upload { name, media_type, bytes, is_voice }: Upload, caption: &str) {
        let mut state = self.state();
        state.files.push(bytes.into());
        let address = format!("{}/files/{}", state.url, state.files.len() - 1);
        drop(state);
        let file = json!({"name": name, "mimetype": media_type, "url_private": address, "subtype": is_voice.then_some("slack_audio")});
        self.post(who, &Place::Direct(who), json!({"subtype": "file_share", "text": caption, "files": [file]}));
    }

    fn press(&self, who: i64, place: &Place, card: &Posted, label: &str) {
        let (by, actions) =
            (json!({"id": user(who)}), json!([{"type": "button", "value": card.button(label).unwrap()}]));
        self.envelope(
            "interactive",
            json!({"type": "block_actions", "user": by, "channel": {"id": place_of(place).0}, "actions": actions}),
        );
    }

    fn posts(&self, place: &Place) -> Vec<Posted> {
        let (channel, thread) = place_of(place);
        let posted = |message: &Value| {
            let blocks = message["blocks"].as_array().into_iter().flatten();
            let buttons = blocks.flat_map(|block| block["elements"].as_array()).flatten();
            Posted {
                id: text(&message["ts"]).into(),
                text: text(&message["text"]).into(),
                buttons: buttons
                    .map(|button| (text(&button["text"]["text"]).into(), text(&button["value"]).into()))
                    .collect(),
                is_loud: ["<!", "<@"].iter().any(|ping| text(&message["text"]).contains(ping))
                    || ["unfurl_links", "unfurl_media", "link_names"].iter().any(|name| message[name] != "false"),
            }
        };
        let is_there = |message: &&Value| {
            message["user"] == BOT && message["channel"] == *channel && message["thread_ts"] == thread
        };
        self.state().messages.iter().filter(is_there).map(posted).collect()
    }
}
