//! What one suite of tests needs of any chat service. People are the rig's numbers.

use super::{Club, Telegram, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Direct(i64),
    Group(String),
    /// In this group.
    Thread(String, String),
}

/// A message of the bot's, as it stands now.
#[derive(Clone, Debug, Default)]
pub struct Posted {
    pub id: String,
    /// With its markup. Of a file, its content.
    pub text: String,
    /// Each label with what a press sends.
    pub buttons: Vec<(String, String)>,
    /// The service would ping somebody, or fetch a link.
    pub is_loud: bool,
}

impl Posted {
    pub fn button(&self, label: &str) -> Option<&str> {
        self.buttons.iter().find(|(other, _)| other.starts_with(label)).map(|(_, data)| &**data)
    }
}

#[derive(Clone, Copy)]
pub struct Upload<'a> {
    pub name: &'a str,
    pub media_type: &'a str,
    pub bytes: &'a [u8],
    pub is_voice: bool,
}

pub trait Messenger {
    /// Sets circlet's tokens, and returns the service's table for the config.
    fn set_up(&self, club: &mut Club) -> String;
    fn identity(&self, who: i64) -> String;
    /// What circlet's log says once it hears the service.
    fn greeting(&self) -> &str;
    fn is_listening(&self) -> bool {
        true
    }
    fn mention(&self) -> String;
    /// How `**word**` is sent.
    fn bold(&self, word: &str) -> String;
    /// A private group of these people and the bot.
    fn group(&self, members: &[i64]) -> Place;
    fn set_member(&self, group: &Place, who: i64, is_in: bool);
    fn thread_under(&self, group: &Place, message: &str) -> Place;
    /// Returns the message's id.
    fn say(&self, who: i64, place: &Place, text: &str, reply_to: Option<&Posted>) -> String;
    fn upload(&self, who: i64, upload: Upload, caption: &str);
    fn press(&self, who: i64, place: &Place, card: &Posted, label: &str);
    fn posts(&self, place: &Place) -> Vec<Posted>;
}

fn chat_of(place: &Place) -> (i64, Option<i64>) {
    match place {
        Place::Direct(who) => (*who, None),
        Place::Group(group) => (group.parse().unwrap(), None),
        Place::Thread(group, topic) => (group.parse().unwrap(), topic.parse().ok()),
    }
}

impl Messenger for Telegram {
    fn set_up(&self, _: &mut Club) -> String {
        String::new()
    }

    fn identity(&self, who: i64) -> String {
        format!("tg:{who}")
    }

    fn greeting(&self) -> &str {
        "Telegram: @"
    }

    fn mention(&self) -> String {
        "@club_bot".into()
    }

    fn bold(&self, word: &str) -> String {
        format!("<b>{word}</b>")
    }

    fn group(&self, members: &[i64]) -> Place {
        let id = -1 - self.state().groups.len() as i64;
        Place::Group(self.set_members(id, members).to_string())
    }

    fn set_member(&self, group: &Place, who: i64, is_in: bool) {
        let chat = chat_of(group).0;
        let mut members = self.state().groups[&chat].clone();
        members.retain(|other| *other != who);
        self.set_members(chat, &[members, Vec::from_iter(is_in.then_some(who))].concat());
        let member = json!({"user": {"id": who}, "status": if is_in { "member" } else { "left" }});
        self.push(json!({"chat_member": {"chat": {"id": chat, "type": "supergroup"}, "new_chat_member": member}}));
    }

    fn thread_under(&self, group: &Place, message: &str) -> Place {
        Place::Thread(chat_of(group).0.to_string(), message.into())
    }

    fn say(&self, who: i64, place: &Place, text: &str, reply_to: Option<&Posted>) -> String {
        let (chat, topic) = chat_of(place);
        let text = text.strip_prefix('!').map_or(text.into(), |command| format!("/{command}"));
        let mut fields = json!({"text": text, "is_topic_message": topic.is_some(), "message_thread_id": topic});
        if let Some(Posted { id, text, .. }) = reply_to {
            let bot = json!({"id": 900_000_009, "is_bot": true});
            fields["reply_to_message"] = json!({"message_id": id.parse::<i64>().unwrap(), "from": bot, "text": text});
        }
        let message = self.message(who, chat, fields);
        self.push(json!({"message": message}));
        message["message_id"].to_string()
    }

    fn upload(&self, who: i64, Upload { name, media_type, bytes, is_voice }: Upload, caption: &str) {
        let file = self.file(bytes, name);
        let mut fields = match media_type {
            _ if is_voice => json!({"voice": file}),
            "image/gif" => json!({"photo": [file]}),
            _ => json!({"document": file}),
        };
        fields["caption"] = json!(caption);
        self.post(who, who, fields);
    }

    fn press(&self, who: i64, _: &Place, card: &Posted, label: &str) {
        Telegram::press(self, who, card.button(label).unwrap());
    }

    fn posts(&self, place: &Place) -> Vec<Posted> {
        let (chat, topic) = chat_of(place);
        let posted = |message: super::Message| {
            let rows = message.params["reply_markup"]["inline_keyboard"].as_array().cloned().unwrap_or_default();
            let buttons = rows.iter().flat_map(|row| row.as_array().unwrap());
            let word = |value: &super::Value| value.as_str().unwrap().to_owned();
            Posted {
                id: message.id.to_string(),
                buttons: buttons.map(|button| (word(&button["text"]), word(&button["callback_data"]))).collect(),
                is_loud: message.params["link_preview_options"]["is_disabled"] != true,
                text: message.text,
            }
        };
        self.to(chat)
            .into_iter()
            .filter(|message| message.params["message_thread_id"].as_i64() == topic)
            .map(posted)
            .collect()
    }
}
