//! People on a real Synapse, which the first test that needs it starts on loopback.

use super::{Club, Messenger, Place, Posted, Upload, Value, json, request, wait_for, word};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, LazyLock};

pub const PASSWORD: &str = "only for these tests";
pub const BOT: i64 = 0;

fn script(name: &str, arguments: &[&str]) -> (Child, BufReader<ChildStdout>) {
    let mut python = Command::new("python3");
    python
        .arg(format!("{}/tests/clients/{name}", env!("CARGO_MANIFEST_DIR")))
        .args(arguments)
        .env("PYTHONDONTWRITEBYTECODE", "1");
    let mut child = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let output = BufReader::new(child.stdout.take().unwrap());
    (child, output)
}

/// It ends when this process does, since its input closes then.
static SYNAPSE: LazyLock<(Child, String)> = LazyLock::new(|| {
    let (child, output) = script("homeserver.py", &[]);
    (child, output.lines().next().expect("Synapse does not start").unwrap())
});

/// One test's own people and bot.
#[derive(Clone)]
pub struct Matrix {
    pub url: String,
    tag: String,
    tokens: Arc<Mutex<HashMap<i64, String>>>,
    direct_rooms: Arc<Mutex<HashMap<i64, String>>>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn room_of(group: &Place) -> &str {
    let (Place::Group(room) | Place::Thread(room, _)) = group else { panic!("no group") };
    room
}

pub fn setting(kind: &str, content: Value) -> Value {
    json!({"type": format!("m.room.{kind}"), "state_key": "", "content": content})
}

impl Matrix {
    pub fn start() -> Self {
        Self { url: SYNAPSE.1.clone(), tag: word(), tokens: Arc::default(), direct_rooms: Arc::default() }
    }

    pub fn through(&self, proxy: &str) -> Self {
        Self { url: proxy.into(), ..self.clone() }
    }

    pub fn user(&self, who: i64) -> String {
        format!("@p{who}{}:localhost", self.tag)
    }

    /// Registers them if they are new.
    pub fn token(&self, who: i64) -> String {
        let register = || {
            let account = json!({"username": format!("p{who}{}", self.tag), "password": PASSWORD, "auth": {"type": "m.login.dummy"}});
            text(
                &request("POST", &format!("{}/_matrix/client/v3/register", self.url), &[], account.to_string()).json()
                    ["access_token"],
            )
            .to_owned()
        };
        self.tokens.lock().entry(who).or_insert_with(register).clone()
    }

    pub fn try_call(&self, who: i64, method: &str, path: &str, body: Value) -> super::Got {
        let url = format!("{}/_matrix/{}{path}", self.url, if path.contains("media") { "" } else { "client/v3/" });
        let body =
            body.as_str().map_or_else(|| if body.is_null() { String::new() } else { body.to_string() }, String::from);
        request(method, &url, &[("authorization", &format!("Bearer {}", self.token(who)))], body)
    }

    #[track_caller]
    pub fn call(&self, who: i64, method: &str, path: &str, body: Value) -> Value {
        let got = self.try_call(who, method, path, body);
        assert_eq!(got.status, 200, "{path}: {}", got.text);
        got.json()
    }

    pub fn is_in(&self, room: &str, who: i64) -> bool {
        self.call(who, "GET", "joined_rooms", Value::Null)["joined_rooms"].as_array().unwrap().contains(&json!(room))
    }

    /// As an ordinary app makes it, apart from `settings`. The bot is invited, and may not have joined yet.
    pub fn room(&self, members: &[i64], settings: &[Value]) -> String {
        members.iter().for_each(|who| drop(self.token(*who)));
        let invited: Vec<_> = members[1..].iter().chain([&BOT]).map(|who| self.user(*who)).collect();
        let room = json!({"preset": "private_chat", "invite": invited, "initial_state": settings});
        let room = text(&self.call(members[0], "POST", "createRoom", room)["room_id"]).to_owned();
        members[1..].iter().for_each(|who| drop(self.call(*who, "POST", &format!("join/{room}"), json!({}))));
        room
    }

    pub fn joined_room(&self, members: &[i64], settings: &[Value]) -> String {
        let room = self.room(members, settings);
        wait_for("the bot to join", || self.is_in(&room, BOT).then_some(room.clone()))
    }

    /// Accepts the bot's invitation, if there is one, and returns its room.
    pub fn accept_invitation(&self, who: i64) -> Option<String> {
        let filter = format!(
            "sync?filter={{\"room\":{{\"timeline\":{{\"limit\":1}},\"not_rooms\":[\"!{}:localhost\"]}}}}",
            word()
        );
        let room = self.call(who, "GET", &filter, Value::Null)["rooms"]["invite"].as_object()?.keys().next()?.clone();
        self.call(who, "POST", &format!("join/{room}"), json!({}));
        Some(room)
    }

    pub fn direct_room(&self, who: i64) -> String {
        let known = self.direct_rooms.lock().get(&who).cloned();
        let room = known.or_else(|| self.accept_invitation(who)).unwrap_or_else(|| self.room(&[who], &[]));
        self.direct_rooms.lock().entry(who).or_insert(room).clone()
    }

    fn room_at(&self, place: &Place) -> String {
        if let Place::Direct(who) = place { self.direct_room(*who) } else { room_of(place).into() }
    }

    pub fn send(&self, who: i64, room: &str, kind: &str, content: Value) -> String {
        text(&self.call(who, "PUT", &format!("rooms/{room}/send/{kind}/{}", word()), content)["event_id"]).into()
    }

    /// The bot's own, oldest first.
    pub fn events(&self, room: &str) -> Vec<Value> {
        let got = self.try_call(BOT, "GET", &format!("rooms/{room}/messages?dir=f&limit=1000"), Value::Null);
        let events = got.json()["chunk"].as_array().cloned().unwrap_or_default();
        events
            .into_iter()
            .filter(|event| event["sender"] == *self.user(BOT) && event.get("state_key").is_none())
            .collect()
    }

    /// A new device of theirs, in an independent client that encrypts.
    pub fn device(&self, who: i64) -> Device {
        self.token(who);
        let (child, output) = script("matrix_device.py", &[&self.url, &self.user(who), PASSWORD]);
        let device = Device { child: Mutex::new((child, output)), bot: self.user(BOT) };
        device.ask(json!({"do": "read", "room": ""}));
        device
    }
}

pub struct Device {
    child: Mutex<(Child, BufReader<ChildStdout>)>,
    bot: String,
}

impl Device {
    #[track_caller]
    pub fn ask(&self, order: Value) -> Value {
        let ((child, output), mut line) = (&mut *self.child.lock(), String::new());
        writeln!(child.stdin.as_ref().unwrap(), "{order}").unwrap();
        output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the client fails at {order}"))
    }

    pub fn say(&self, room: &str, text: &str) -> Value {
        self.ask(json!({"do": "send", "room": room, "content": {"msgtype": "m.text", "body": text, "m.mentions": {"user_ids": [self.bot]}}}))
    }

    /// The bot's messages that this device can read. A file's text is its content.
    pub fn read(&self, room: &str) -> Vec<Value> {
        let events = self.ask(json!({"do": "read", "room": room}));
        events.as_array().unwrap().iter().filter(|event| event["sender"] == *self.bot).cloned().collect()
    }

    #[track_caller]
    pub fn expect(&self, room: &str, words: &str) -> Value {
        wait_for(words, || self.read(room).into_iter().rfind(|event| text(&event["text"]).contains(words)))
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let child = &mut self.child.get_mut().0;
        child.kill().and_then(|()| child.wait()).unwrap();
    }
}

impl Messenger for Matrix {
    fn set_up(&self, club: &mut Club) -> String {
        club.set_env("MATRIX_ACCESS_TOKEN", &self.token(BOT));
        format!("matrix.homeserver = '{}'", self.url)
    }

    fn identity(&self, who: i64) -> String {
        self.token(who);
        format!("matrix:{}", self.user(who))
    }

    fn greeting(&self) -> &str {
        "Matrix: @"
    }

    fn mention(&self) -> String {
        self.user(BOT)
    }

    fn bold(&self, word: &str) -> String {
        format!("<b>{word}</b>")
    }

    fn group(&self, members: &[i64]) -> Place {
        Place::Group(
            self.joined_room(members, &[setting("history_visibility", json!({"history_visibility": "joined"}))]),
        )
    }

    /// The owner must be in the group. An invitation is enough to make a reader.
    fn set_member(&self, group: &Place, who: i64, is_in: bool) {
        self.token(who);
        let path = format!("rooms/{}/{}", room_of(group), if is_in { "invite" } else { "kick" });
        self.call(super::OWNER, "POST", &path, json!({"user_id": self.user(who)}));
    }

    fn thread_under(&self, group: &Place, message: &str) -> Place {
        Place::Thread(room_of(group).into(), message.into())
    }

    fn say(&self, who: i64, place: &Place, words: &str, reply_to: Option<&Posted>) -> String {
        let mentioned = Vec::from_iter(words.contains(&self.mention()).then(|| self.mention()));
        let mut content = json!({"msgtype": "m.text", "body": words, "m.mentions": {"user_ids": mentioned}});
        if let Place::Thread(_, root) = place {
            content["m.relates_to"] = json!({"rel_type": "m.thread", "event_id": root});
        }
        if let Some(replied) = reply_to {
            content["m.relates_to"]["m.in_reply_to"] = json!({"event_id": replied.id});
        }
        self.send(who, &self.room_at(place), "m.room.message", content)
    }

    fn upload(&self, who: i64, Upload { name, media_type, bytes, is_voice }: Upload, caption: &str) {
        let address =
            self.call(who, "POST", "media/v3/upload", json!(String::from_utf8_lossy(bytes)))["content_uri"].take();
        let mut content = json!({"msgtype": "m.file", "filename": name, "body": caption, "url": address, "info": {"mimetype": media_type}});
        if is_voice {
            (content["msgtype"], content["org.matrix.msc3245.voice"]) = (json!("m.audio"), json!({}));
        }
        self.send(who, &self.direct_room(who), "m.room.message", content);
    }

    fn press(&self, who: i64, place: &Place, card: &Posted, label: &str) {
        let reaction = json!({"rel_type": "m.annotation", "event_id": card.id, "key": card.button(label).unwrap()});
        self.send(who, &self.room_at(place), "m.reaction", json!({"m.relates_to": reaction}));
    }

    fn posts(&self, place: &Place) -> Vec<Posted> {
        let thread = if let Place::Thread(_, root) = place { json!(root) } else { Value::Null };
        let mut posts = Vec::<Posted>::new();
        for event in self.events(&self.room_at(place)).iter().filter(|event| event["type"] == "m.room.message") {
            let (content, relation) =
                (event["content"].get("m.new_content").unwrap_or(&event["content"]), &event["content"]["m.relates_to"]);
            let words = match content["url"].as_str() {
                Some(file) => {
                    self.try_call(BOT, "GET", &file.replace("mxc://", "client/v1/media/download/"), Value::Null).text
                }
                None => content["formatted_body"].as_str().unwrap_or(text(&content["body"])).into(),
            };
            let answers = words.lines().filter_map(|line| line.split_once(": !press")?.0.split_once(' '));
            let buttons = answers.map(|(number, label)| (label.into(), number.into())).collect();
            let post = Posted {
                id: text(&event["event_id"]).into(),
                buttons,
                is_loud: content["m.mentions"] != json!({}),
                text: words,
            };
            match (text(&relation["rel_type"]), &relation["event_id"]) {
                ("m.replace", id) => posts
                    .iter_mut()
                    .filter(|old| *id == *old.id)
                    .for_each(|old| *old = Posted { id: old.id.clone(), ..post.clone() }),
                (_, root) if *root == thread => posts.push(post),
                _ => {}
            }
        }
        posts
    }
}
