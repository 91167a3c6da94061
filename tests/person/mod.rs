//! One person, one memory.

mod leaving;
mod links;
mod notes;
mod recall;
mod whereabouts;

use crate::rig::*;

/// An account that nobody has placed.
const SECOND: i64 = 77;

fn note(text: &str) -> Reply {
    call("memory_save", json!({"text": text}))
}

fn search(query: &str) -> Reply {
    call("memory_search", json!({"query": query}))
}

fn remind(text: &str, seconds: u32) -> Reply {
    call("remind", json!({"text": text, "in_seconds": seconds}))
}

/// Says something as the first message of a new conversation.
#[track_caller]
fn afresh<'a>(club: &'a Club, person: i64, text: &str, replies: &[Reply]) -> Talk<'a> {
    club.order(person, person, "/new");
    club.say(person, person, text, replies)
}

fn titled_group(club: &Club, id: i64, title: &str, members: &[i64]) -> Value {
    club.telegram.set_members(id, members);
    json!({"chat": {"id": id, "type": "supergroup", "title": title}})
}

/// Returns its path from the workspace.
fn hand_in(club: &Club, person: i64, chat: i64, name: &str, content: &str) -> String {
    let document = json!({"document": club.telegram.file(content, name)});
    let talk = club.send_with(person, chat, "keep this", document, &[]).answered();
    let asked = club.model.seen_for(&talk.key)[0].messages().last().unwrap()["content"].to_string();
    asked.rsplit_once("[Attached: ").unwrap().1.split(']').next().unwrap().into()
}
