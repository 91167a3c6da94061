//! A stand-in for Discord's HTTP API and gateway, which refuses what Discord's documents say that it refuses.

use super::sockets::Sockets;
use super::{Answer, Asked, Club, Messenger, Place, Posted, Service, Upload, Value, json};
use parking_lot::{Mutex, MutexGuard};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const TOKEN: &str = "only.for.the-stand-in";
pub const BOT: i64 = 900;
pub const GUILD: i64 = 1000;
pub const VIEW: u64 = 1 << 10;
pub const HISTORY: u64 = 1 << 16;
/// Added to a person's number, it is their direct channel.
const DIRECT: i64 = 500_000;

#[derive(Default)]
pub struct State {
    pub guild: Value,
    /// Each with their roles.
    pub members: BTreeMap<i64, Vec<i64>>,
    pub channels: BTreeMap<String, Value>,
    pub messages: Vec<Value>,
    /// Each method and path, with its body.
    pub calls: Vec<(String, Value)>,
    /// The events of the one session, if there is one.
    pub session: Option<Vec<Value>>,
    pub identifies: u32,
    /// What an Identify is answered with, in place of a session.
    pub close_code: Option<u16>,
    /// A call whose method and path end so is refused.
    pub broken: Option<&'static str>,
    /// Calls with this ending get a firewall's page instead of Discord's answer.
    pub walled: Option<&'static str>,
    /// By how a call's method and path end: the next is told to wait, and each one before the wait is over is counted.
    pub limits: HashMap<&'static str, Option<Instant>>,
    pub impatient_calls: u32,
    is_attached: bool,
    files: Vec<Vec<u8>>,
    last_id: i64,
    url: String,
}

#[derive(Clone)]
pub struct Discord {
    pub url: String,
    pub sockets: Sockets,
    state: Arc<Mutex<State>>,
    _service: Arc<Service>,
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn user(who: i64) -> Value {
    json!({"id": who.to_string(), "username": format!("P{who}"), "discriminator": "0", "avatar": null, "bot": (BOT..GUILD).contains(&who)})
}

fn member(who: i64, roles: &[i64]) -> Value {
    let roles: Value = roles.iter().map(i64::to_string).collect();
    json!({"user": user(who), "roles": roles, "guild_id": GUILD.to_string(), "flags": 0, "joined_at": null})
}

/// Of a role (0) or a member (1).
pub fn overwrite(kind: u8, id: i64, allow: u64, deny: u64) -> Value {
    json!({"type": kind, "id": id.to_string(), "allow": allow.to_string(), "deny": deny.to_string()})
}

pub fn channel_of(place: &Place) -> String {
    match place {
        Place::Direct(who) => (DIRECT + who).to_string(),
        Place::Group(channel) | Place::Thread(_, channel) => channel.clone(),
    }
}

impl Discord {
    pub fn start() -> Self {
        let (state, sockets) = (Arc::<Mutex<State>>::default(), Sockets::bind());
        let (shared, socket_url) = (state.clone(), sockets.url.clone());
        let service = Service::start(move |asked| shared.lock().answer(asked, &socket_url));
        let (shared, gateway) = (state.clone(), sockets.clone());
        sockets.serve(move |message| shared.lock().hear(message, &gateway));
        let guild = json!({"id": GUILD.to_string(), "name": "Club", "owner_id": super::OWNER.to_string(), "roles": [], "features": []});
        *state.lock() =
            State { guild, url: service.url.clone(), members: [(BOT, Vec::new())].into(), ..State::default() };
        let discord = Self { url: format!("{}/api/v10", service.url), sockets, state, _service: Arc::new(service) };
        discord.add_role(GUILD, "@everyone", VIEW | HISTORY);
        discord
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn add_role(&self, id: i64, name: &str, permissions: u64) {
        let role = json!({"id": id.to_string(), "name": name, "permissions": permissions.to_string()});
        self.state().guild["roles"].as_array_mut().unwrap().push(role);
    }

    pub fn set_roles(&self, who: i64, roles: &[i64]) {
        let is_new = self.state().members.insert(who, roles.into()).is_none();
        self.dispatch(if is_new { "GUILD_MEMBER_ADD" } else { "GUILD_MEMBER_UPDATE" }, member(who, roles));
    }

    /// `about` has its type, and its overwrites or its parent.
    pub fn channel(&self, mut about: Value) -> Place {
        let mut state = self.state();
        let id = state.next_id();
        (about["id"], about["guild_id"], about["name"], about["position"]) =
            (json!(id), json!(GUILD.to_string()), json!("crew"), json!(0));
        state.channels.insert(id.clone(), about);
        Place::Group(id)
    }

    pub fn dispatch(&self, kind: &str, data: Value) {
        self.state().dispatch(kind, data, &self.sockets);
    }

    pub fn post(&self, who: i64, place: &Place, message: Value) -> String {
        let mut state = self.state();
        state.direct_channel(who);
        let mut message = state.add_message(&channel_of(place), who, message);
        message["guild_id"] = state.channels[&channel_of(place)]["guild_id"].clone();
        state.dispatch("MESSAGE_CREATE", message.clone(), &self.sockets);
        text(&message["id"]).into()
    }

    pub fn interact(&self, who: i64, place: &Place, kind: u8, data: Value) {
        let id = self.state().next_id();
        let mut interaction =
            json!({"id": id, "type": kind, "token": "short-lived", "channel_id": channel_of(place), "data": data});
        match place {
            Place::Direct(_) => interaction["user"] = user(who),
            _ => (interaction["member"], interaction["guild_id"]) = (member(who, &[]), json!(GUILD.to_string())),
        }
        self.dispatch("INTERACTION_CREATE", interaction);
    }

    pub fn calls(&self, ending: &str) -> Vec<Value> {
        self.state().calls.iter().filter(|(call, _)| call.ends_with(ending)).map(|(_, body)| body.clone()).collect()
    }
}

type Refusal = (u16, u32, &'static str);
const UNKNOWN_CHANNEL: Refusal = (404, 10003, "Unknown Channel");
const BAD_BODY: Refusal = (400, 50035, "Invalid Form Body");

impl State {
    fn next_id(&mut self) -> String {
        self.last_id = ((chrono::Utc::now().timestamp_millis() - 1_420_070_400_000) << 22).max(self.last_id + 1);
        self.last_id.to_string()
    }

    fn direct_channel(&mut self, who: i64) -> Value {
        let id = (DIRECT + who).to_string();
        self.channels.entry(id.clone()).or_insert(json!({"id": id, "type": 1, "recipients": [user(who)]})).clone()
    }

    fn add_message(&mut self, channel: &str, author: i64, fields: Value) -> Value {
        let mut message = json!({
            "id": self.next_id(), "channel_id": channel, "author": user(author), "type": 0, "content": "", "tts": false, "pinned": false,
            "timestamp": chrono::Utc::now().to_rfc3339(), "edited_timestamp": null, "attachments": [], "embeds": [], "mentions": [],
            "mention_roles": [], "mention_everyone": false,
        });
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.channels.get_mut(channel).unwrap()["last_message_id"] = message["id"].clone();
        self.messages.push(message.clone());
        message
    }

    fn dispatch(&mut self, kind: &str, data: Value, sockets: &Sockets) {
        let Some(events) = &mut self.session else { return };
        events.push(json!({"op": 0, "t": kind, "s": events.len() + 1, "d": data}));
        events.last().filter(|_| self.is_attached).inspect(|event| sockets.send(event));
    }

    fn hear(&mut self, message: Option<Value>, sockets: &Sockets) {
        let Some(message) = message else {
            self.is_attached = false;
            return sockets.send(json!({"op": 10, "d": {"heartbeat_interval": 41250}}));
        };
        let (data, id) = (&message["d"], format!("session-{}", self.identifies));
        match message["op"].as_u64().unwrap() {
            1 => sockets.send(json!({"op": 11})),
            2 | 6 if data["token"] != TOKEN => sockets.close(4004),
            2 => {
                self.identifies += 1;
                if let Some(code) = self.close_code.or((!data["intents"].is_u64()).then_some(4013)) {
                    return sockets.close(code);
                }
                (self.session, self.is_attached) = (Some(Vec::new()), true);
                let ready = json!({
                    "session_id": format!("session-{}", self.identifies), "resume_gateway_url": sockets.url, "user": user(BOT),
                    "application": {"id": BOT.to_string(), "flags": 0}, "guilds": [{"id": GUILD.to_string(), "unavailable": true}],
                });
                self.dispatch("READY", ready, sockets);
                let mut guild = self.guild.clone();
                guild["channels"] = self.channels.values().filter(|channel| channel["type"] == 0).cloned().collect();
                self.dispatch("GUILD_CREATE", guild, sockets);
            }
            6 if let Some(events) = self.session.as_ref().filter(|_| data["session_id"] == *id) => {
                events.iter().skip(data["seq"].as_u64().unwrap() as usize).for_each(|event| sockets.send(event));
                self.is_attached = true;
                self.dispatch("RESUMED", json!({}), sockets);
            }
            6 => sockets.send(json!({"op": 9, "d": false})),
            _ => sockets.close(4001),
        }
    }

    fn answer(&mut self, asked: &Asked, socket_url: &str) -> Answer {
        let path = asked.path.split('?').next().unwrap();
        if let Some(file) = path.strip_prefix("/files/") {
            let status = if asked.header("authorization").is_empty() { 200 } else { 400 };
            return Answer::new(status, "application/octet-stream", self.files[file.parse::<usize>().unwrap()].clone());
        }
        asked.keep_for_schemas("discord");
        let (path, call) = (path.trim_start_matches("/api/v10/"), format!("{} {path}", asked.method));
        self.calls.push((call.clone(), asked.json()));
        if self.walled.is_some_and(|ending| call.ends_with(ending)) {
            return Answer::new(403, "text/html", "<h1>You have been blocked</h1>");
        }
        let limit = self
            .limits
            .iter_mut()
            .find(|(ending, until)| call.ends_with(**ending) && until.is_none_or(|until| Instant::now() < until));
        if let Some((_, until)) = limit {
            self.impatient_calls += u32::from(until.is_some());
            until.get_or_insert(Instant::now() + Duration::from_secs(1));
            return Answer::json(
                429,
                json!({"message": "You are being rate limited.", "retry_after": 1.0, "global": false}),
            );
        }
        let outcome = match asked.header("authorization").strip_prefix("Bot ") {
            _ if !asked.header("user-agent").starts_with("DiscordBot (") => Err((403, 40333, "internal network error")),
            token if token != Some(TOKEN) => Err((401, 0, "401: Unauthorized")),
            _ if self.broken.is_some_and(|ending| call.ends_with(ending)) => Err((403, 50001, "Missing Access")),
            _ if path == "gateway/bot" => {
                Ok(json!({"url": socket_url, "session_start_limit": {"remaining": 1000 - self.identifies}}))
            }
            _ => self.call(asked, &path.split('/').collect::<Vec<_>>()),
        };
        match outcome {
            Ok(body) => Answer::json(200, body),
            Err((status, code, message)) => Answer::json(status, json!({"code": code, "message": message})),
        }
    }

    fn call(&mut self, asked: &Asked, path: &[&str]) -> Result<Value, Refusal> {
        let fields = asked.fields();
        let [after, limit] = ["after", "limit"].map(|name| text(&fields[name]).parse::<i64>().ok());
        let page = |most, usual| Some(limit.unwrap_or(usual) as usize).filter(|limit| *limit <= most).ok_or(BAD_BODY);
        if let ["channels", id, ..] = path {
            self.channels.get(*id).ok_or(UNKNOWN_CHANNEL)?;
        }
        Ok(match (&*asked.method, path) {
            ("GET", ["users", "@me"]) => user(BOT),
            ("GET", ["applications", "@me"] | ["oauth2", "applications", "@me"]) => json!({
                "id": BOT.to_string(), "name": "circlet", "description": "", "icon": null, "bot_public": false, "verify_key": "",
                "bot_require_code_grant": false, "owner": user(super::OWNER), "flags": if self.close_code.is_some() { 0 } else { 1 << 15 | 1 << 19 },
            }),
            ("POST", ["users", "@me", "channels"]) => {
                self.direct_channel(fields["recipient_id"].to_string().trim_matches('"').parse().unwrap())
            }
            ("GET", ["guilds", _]) => self.guild.clone(),
            ("GET", ["guilds", _, "members"]) => self
                .members
                .range(after.unwrap_or(0) + 1..)
                .take(page(1000, 1)?)
                .map(|(who, roles)| member(*who, roles))
                .collect(),
            ("GET", ["channels", id]) => self.channels[*id].clone(),
            ("GET", ["channels", id, "thread-members"]) => self.channels[*id]["invited"].clone(),
            ("GET", ["channels", id, "messages"]) => {
                let is_later =
                    |message: &&Value| message["channel_id"] == *id && text(&message["id"]).parse().ok() > after;
                let later: Vec<_> = self.messages.iter().filter(is_later).take(page(100, 50)?).cloned().collect();
                later.into_iter().rev().collect()
            }
            ("POST", ["channels", id, "messages"]) => {
                let mut message = checked(with_file(asked))?;
                message["attachments"] = json!([]);
                let is_repeat = |old: &&Value| message["enforce_nonce"] == true && old["nonce"] == message["nonce"];
                self.messages.iter().find(is_repeat).cloned().unwrap_or_else(|| self.add_message(id, BOT, message))
            }
            ("PATCH", ["channels", _, "messages", id]) => {
                let old =
                    self.messages.iter_mut().find(|old| old["id"] == *id).ok_or((404, 10008, "Unknown Message"))?;
                old.as_object_mut().unwrap().extend(checked(fields)?.as_object().unwrap().clone());
                old.clone()
            }
            ("PUT", ["applications", _, "commands"]) => {
                let is_bad = |command: &Value| !(1..=100).contains(&text(&command["description"]).chars().count());
                Some(asked.json())
                    .filter(|commands| !commands.as_array().unwrap().iter().any(is_bad))
                    .ok_or(BAD_BODY)?
            }
            ("POST", ["channels", _, "typing"] | ["interactions", _, _, "callback"]) => json!({}),
            _ => return Err((404, 0, "404: Not Found")),
        })
    }
}

/// A message with a file has that file's content for its text.
fn with_file(asked: &Asked) -> Value {
    let Some((_, boundary)) = asked.header("content-type").split_once("boundary=") else { return asked.json() };
    let form = String::from_utf8_lossy(&asked.body);
    let part = |name: &str| {
        form.split(&format!("\r\n--{boundary}"))
            .find(|part| part.contains(name))
            .unwrap()
            .split_once("\r\n\r\n")
            .unwrap()
            .1
            .to_owned()
    };
    let mut message: Value = serde_json::from_str(&part("payload_json")).unwrap();
    message["content"] = json!(part("files[0]"));
    message
}

fn checked(message: Value) -> Result<Value, Refusal> {
    let (length, rows) =
        (|words: &Value| text(words).chars().count(), message["components"].as_array().cloned().unwrap_or_default());
    let is_bad = |button: &Value| {
        !(1..=80).contains(&length(&button["label"])) || !(1..=100).contains(&length(&button["custom_id"]))
    };
    let has_bad_row =
        rows.iter().map(|row| row["components"].as_array().unwrap()).any(|row| row.len() > 5 || row.iter().any(is_bad));
    match length(&message["content"]) {
        0 => Err((400, 50006, "Cannot send an empty message")),
        size if size > 2000 || rows.len() > 5 || has_bad_row || length(&message["nonce"]) > 25 => Err(BAD_BODY),
        _ => Ok(message),
    }
}

impl Messenger for Discord {
    fn set_up(&self, club: &mut Club) -> String {
        club.set_env("DISCORD_BOT_TOKEN", TOKEN);
        super::CAST.iter().map(|(who, _)| *who).chain([super::STRANGER]).for_each(|who| self.set_roles(who, &[]));
        format!("discord.api_url = '{}'", self.url)
    }

    fn identity(&self, who: i64) -> String {
        format!("discord:{who}")
    }

    fn greeting(&self) -> &str {
        "Discord: @"
    }

    fn is_listening(&self) -> bool {
        !self.calls("/commands").is_empty()
    }

    fn mention(&self) -> String {
        format!("<@{BOT}>")
    }

    fn bold(&self, word: &str) -> String {
        format!("**{word}**")
    }

    /// The guild's owner reads it too.
    fn group(&self, members: &[i64]) -> Place {
        let allowed = members.iter().chain([&BOT]).map(|who| overwrite(1, *who, VIEW, 0));
        self.channel(json!({"type": 0, "permission_overwrites": allowed.chain([overwrite(0, GUILD, 0, VIEW)]).collect::<Value>()}))
    }

    fn set_member(&self, group: &Place, who: i64, is_in: bool) {
        let mut state = self.state();
        let channel = state.channels.get_mut(&channel_of(group)).unwrap();
        let overwrites = channel["permission_overwrites"].as_array_mut().unwrap();
        overwrites.retain(|overwrite| text(&overwrite["id"]) != who.to_string());
        overwrites.extend(is_in.then(|| overwrite(1, who, VIEW, 0)));
        let channel = channel.clone();
        state.dispatch("CHANNEL_UPDATE", channel, &self.sockets);
    }

    fn thread_under(&self, group: &Place, _: &str) -> Place {
        Place::Thread(channel_of(group), channel_of(&self.channel(json!({"type": 11, "parent_id": channel_of(group)}))))
    }

    fn say(&self, who: i64, place: &Place, words: &str, reply_to: Option<&Posted>) -> String {
        let replied =
            reply_to.and_then(|replied| self.state().messages.iter().find(|old| old["id"] == *replied.id).cloned());
        self.post(
            who,
            place,
            json!({"content": words, "type": if replied.is_some() { 19 } else { 0 }, "referenced_message": replied}),
        )
    }

    fn upload(&self, who: i64, Upload { name, media_type, bytes, is_voice }: Upload, caption: &str) {
        let mut state = self.state();
        state.files.push(bytes.into());
        let file = json!({"filename": name, "content_type": media_type, "url": format!("{}/files/{}", state.url, state.files.len() - 1)});
        drop(state);
        self.post(
            who,
            &Place::Direct(who),
            json!({"content": caption, "attachments": [file], "flags": if is_voice { 8192 } else { 0 }}),
        );
    }

    fn press(&self, who: i64, place: &Place, card: &Posted, label: &str) {
        self.interact(who, place, 3, json!({"component_type": 2, "custom_id": card.button(label).unwrap()}));
    }

    fn posts(&self, place: &Place) -> Vec<Posted> {
        let posted = |message: &Value| {
            let rows = message["components"].as_array().into_iter().flatten();
            let buttons = rows.flat_map(|row| row["components"].as_array().unwrap());
            Posted {
                id: text(&message["id"]).into(),
                text: text(&message["content"]).into(),
                buttons: buttons
                    .map(|button| (text(&button["label"]).into(), text(&button["custom_id"]).into()))
                    .collect(),
                is_loud: message["allowed_mentions"] != json!({"parse": []}) || message["flags"] != 4,
            }
        };
        let is_there = |message: &&Value| message["author"] == user(BOT) && message["channel_id"] == *channel_of(place);
        self.state().messages.iter().filter(is_there).map(posted).collect()
    }
}
