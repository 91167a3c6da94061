//! The stand-ins are held to what other people's clients expect of the real services.

use super::*;
use crate::clients::run_script;
use crate::rig::{discord, slack};

/// The client writes "ready", hears the answer, edits its message, and sends a file.
fn talk_with_client(service: &(impl Messenger + Sync), variables: &[(&str, &str)]) {
    let mut club = Club::prepare("", "");
    service.set_up(&mut club);
    let group = service.group(&[OWNER, BOARD]);
    let channel = [("CHANNEL", crate::rig::matrix::room_of(&group)), ("NO_PROXY", "127.0.0.1")];
    std::thread::scope(|threads| {
        threads.spawn(|| {
            wait_until("the client", || !service.posts(&group).is_empty());
            service.say(OWNER, &group, "hello", None);
        });
        run_script(&club, "stand_ins.py", &[variables, &channel].concat());
    });
    assert_eq!(Vec::from_iter(service.posts(&group).into_iter().map(|post| post.text)), ["heard hello", "a file"]);
}

#[test]
#[ignore = "needs the Python package slack_sdk"]
fn slacks_own_client_works_with_its_stand_in() {
    let slack = slack::Slack::start();
    talk_with_client(
        &slack,
        &[("SERVICE", "slack"), ("API", &slack.url), ("TOKEN", slack::BOT_TOKEN), ("APP_TOKEN", slack::APP_TOKEN)],
    );
}

#[test]
#[ignore = "needs the Python package discord.py"]
fn discord_py_works_with_its_stand_in() {
    let discord = discord::Discord::start();
    talk_with_client(
        &discord,
        &[("SERVICE", "discord"), ("API", &discord.url), ("TOKEN", discord::TOKEN), ("GATEWAY", &discord.sockets.url)],
    );
}
