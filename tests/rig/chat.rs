//! Conversations with the bot.

use super::{Club, Message, OWNER, Reply, Value, json, wait_for, wait_until};

/// A message that the model answers by a plan.
pub struct Talk<'a> {
    club: &'a Club,
    pub key: String,
    pub chat: i64,
}

impl Club {
    /// `fields` are added to the message, whose text or caption ends in the plan's key.
    pub fn send_with(&self, person: i64, chat: i64, text: &str, mut fields: Value, replies: &[Reply]) -> Talk<'_> {
        let key = self.model.plan(replies);
        let mention = if chat < 0 { "@club_bot " } else { "" };
        let field =
            if ["document", "photo"].iter().any(|kind| fields.get(kind).is_some()) { "caption" } else { "text" };
        fields[field] =
            format!("{mention}{} {key}{}", text.trim_end_matches('?'), if text.ends_with('?') { "?" } else { "" })
                .into();
        self.telegram.post(person, chat, fields);
        Talk { club: self, key, chat }
    }

    pub fn send(&self, person: i64, replies: &[Reply]) -> Talk<'_> {
        self.send_with(person, person, "please do", json!({}), replies)
    }

    #[track_caller]
    pub fn ask(&self, person: i64, replies: &[Reply]) -> Talk<'_> {
        self.send(person, replies).answered()
    }

    #[track_caller]
    pub fn say(&self, person: i64, chat: i64, text: &str, replies: &[Reply]) -> Talk<'_> {
        self.send_with(person, chat, text, json!({}), replies).refused()
    }

    /// The one message that code answers a command with.
    #[track_caller]
    pub fn order(&self, person: i64, chat: i64, command: &str) -> String {
        let before = self.telegram.to(chat).len();
        self.telegram.post(person, chat, json!({"text": command}));
        wait_for(command, || self.telegram.to(chat).get(before).map(|message| message.text.clone()))
    }

    /// From now on the model makes no call in a clean retry, as it should when a request refers to what is hidden.
    pub fn need_earlier_text(&self) {
        self.model.intercept(|seen| seen.has("hidden from you").then(|| Reply::Text("what do you mean?".into())));
    }

    pub fn open_card(&self, decider: i64) -> Option<Message> {
        self.telegram
            .state()
            .sent
            .iter()
            .rfind(|message| message.chat == decider && message.button("Deny").is_some())
            .cloned()
    }

    #[track_caller]
    pub fn card(&self) -> Message {
        wait_for("a card", || self.open_card(OWNER))
    }

    #[track_caller]
    pub fn decide(&self, label: &str) -> Message {
        let card = self.card();
        self.telegram.press(OWNER, card.button(label).unwrap());
        wait_until("the card to close", || self.open_card(OWNER).is_none_or(|open| open.id != card.id));
        card
    }

    pub fn last_turn(&self) -> Value {
        self.json(&["turn", "list", "--limit", "1"])[0].take()
    }
}

impl Talk<'_> {
    fn has_answer(&self) -> bool {
        self.club.telegram.find(self.chat, &format!("did {}", self.key)).is_some()
    }

    #[track_caller]
    pub fn answered(self) -> Self {
        wait_until("the answer", || self.has_answer());
        self
    }

    /// Waits for the answer while the owner denies whatever is asked.
    #[track_caller]
    pub fn refused(self) -> Self {
        wait_until("the answer", || {
            self.club.open_card(OWNER).inspect(|_| drop(self.club.decide("Deny")));
            self.has_answer()
        });
        self
    }

    pub fn results(&self) -> Vec<String> {
        self.club.model.results(&self.key)
    }

    /// Whether the model was shown this in the course of the turn.
    pub fn saw(&self, text: &str) -> bool {
        self.club.model.seen_for(&self.key).iter().any(|seen| seen.has(text))
    }
}

pub fn forwarded() -> Value {
    json!({"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}})
}

/// The newest message in a chat that has this button.
#[track_caller]
pub fn offer(club: &Club, chat: i64, label: &str) -> Message {
    wait_for(label, || club.telegram.to(chat).into_iter().rfind(|message| message.button(label).is_some()))
}

/// Presses, and returns what the presser is told.
#[track_caller]
pub fn press(club: &Club, person: i64, data: &str) -> String {
    let before = club.telegram.calls("answercallbackquery").len();
    club.telegram.press(person, data);
    let told = wait_for("the answer to the press", || club.telegram.calls("answercallbackquery").get(before).cloned());
    told["text"].as_str().unwrap().into()
}
