//! What members do with each other.

mod enrolment;
mod lists;
mod messages;
mod polls;
mod published;
mod setup;
mod transcript;

use crate::rig::*;

const GROUP: i64 = -500;

/// A club in which people have names, and a group of `members` that circlet has checked.
fn club_with_group(members: &[i64]) -> Club {
    let club = Club::start("", "");
    for ((person, circle), name) in CAST.into_iter().zip(["Anna", "Ben Ash", "Ben Oak", "Dan"]) {
        club.run(&["trust", "set", &format!("tg:{person}"), circle, "--name", name]);
    }
    club.telegram.set_members(GROUP, members);
    let chat = json!({"id": GROUP, "type": "supergroup", "title": "Crew"});
    club.telegram.post(members[0], GROUP, json!({"text": "/whoami", "chat": chat}));
    club.telegram.expect(GROUP, "You are");
    club
}

/// Has the speaker answer their own card, and returns the card and the call's result.
#[track_caller]
fn confirming(club: &Club, person: i64, label: &str, call: Reply) -> (Message, String) {
    let talk = club.send(person, &[call]);
    let card = wait_for("a card", || club.open_card(person));
    club.telegram.press(person, card.button(label).unwrap());
    let result = talk.answered().results().remove(0);
    wait_until("the card to close", || club.open_card(person).is_none());
    (card, result)
}

/// The result of one call, while the owner denies whatever they are asked.
#[track_caller]
fn result_of(club: &Club, person: i64, call: Reply) -> String {
    club.say(person, person, "please do", &[call]).results().remove(0)
}

/// Sends a command, and returns the message that holds `expected`.
#[track_caller]
fn command(club: &Club, person: i64, chat: i64, text: &str, expected: &str) -> Message {
    let known = club.telegram.to(chat).last().map_or(0, |message| message.id);
    club.telegram.post(person, chat, json!({"text": text}));
    wait_for(expected, || club.telegram.find(chat, expected).filter(|message| message.id > known))
}
