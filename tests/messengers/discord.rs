//! What is special to Discord.

use super::suite::{sent_among_kills, was_read};
use super::*;
use crate::rig::discord::{BOT, Discord, GUILD, HISTORY, TOKEN, VIEW, channel_of, overwrite};

const CREW: i64 = 2000;
const ADMINS: i64 = 2001;
const MODERATORS: i64 = 2002;

fn start() -> Scene<Discord> {
    let discord = Discord::start();
    for (role, name, permissions) in [(CREW, "Crew", 0), (ADMINS, "Admins", 8), (MODERATORS, "Moderators", 1 << 34)] {
        discord.add_role(role, name, permissions);
    }
    Scene::start(discord, "")
}

fn channel_for_the_crew(discord: &Discord, kind: u8) -> Place {
    let overwrites = [overwrite(0, GUILD, 0, VIEW), overwrite(0, CREW, VIEW, 0), overwrite(1, BOT, VIEW, 0)];
    discord.channel(json!({"type": kind, "permission_overwrites": overwrites}))
}

#[test]
fn readers_come_from_roles_and_overwrites_and_count_administrators_and_bots() {
    let scene = start();
    let (discord, group) = (&scene.service, channel_for_the_crew(&scene.service, 0));
    discord.set_roles(BOARD, &[CREW]);
    assert_eq!(scene.audience(&group), "board");
    for (who, role) in [(STRANGER, CREW), (STRANGER, ADMINS), (BOT + 1, ADMINS)] {
        assert!(scene.is_answered_despite(&group, || discord.set_roles(who, &[MODERATORS])));
        assert!(!scene.is_answered_despite(&group, || discord.set_roles(who, &[role])), "{who} {role}");
        discord.set_roles(who, &[]);
    }
    assert_eq!(scene.audience(&group), "board");
    discord.state().broken = Some("/members");
    assert_eq!(scene.audience(&group), "others");
}

#[test]
fn what_newcomers_or_other_servers_can_read_is_for_strangers() {
    let scene = start();
    let discord = &scene.service;
    discord.state().members.remove(&STRANGER);
    let [open, without_past] = [0, HISTORY]
        .map(|denied| discord.channel(json!({"type": 0, "permission_overwrites": [overwrite(0, GUILD, 0, denied)]})));
    assert!(scene.order(OWNER, &open, "!whoami").contains("deny View Channel"));
    assert!(scene.order(OWNER, &channel_for_the_crew(discord, 5), "!whoami").contains("announcement channel"));
    assert_eq!([scene.audience(&open), scene.audience(&without_past)], ["others", "insiders"]);
    let of_crew = channel_for_the_crew(discord, 0);
    assert_eq!(scene.audience(&of_crew), "owner");
    discord.state().guild["roles"][1]["flags"] = json!(1);
    assert_eq!(scene.audience(&of_crew), "others");
    discord.state().guild["features"] = json!(["DISCOVERABLE"]);
    assert_eq!(scene.audience(&without_past), "others");
}

#[test]
fn a_private_thread_has_its_own_readers_and_its_own_memory() {
    let (scene, secret) = (start(), word());
    let (discord, group) = (&scene.service, scene.service.group(&[OWNER, BOARD, OTHER_BOARD, INSIDER]));
    let invited = [OWNER, BOARD, BOT].map(|who| json!({"user_id": who.to_string()}));
    let thread = discord.channel(json!({"type": 12, "parent_id": channel_of(&group), "invited": invited}));
    assert_eq!([scene.audience(&group), scene.audience(&thread)], ["insiders", "board"]);
    scene.ask(BOARD, &thread, &format!("the code is {secret}"), &[]);
    let search = [call("memory_search", json!({"query": "the code"}))];
    assert!(scene.ask(BOARD, &Direct(BOARD), "look", &search).contains(&secret));
    assert!(!scene.ask(INSIDER, &group, "look", &search).contains(&secret));
    discord.set_roles(INSIDER, &[MODERATORS]);
    assert_eq!(scene.audience(&thread), "insiders");
}

#[test]
fn an_enrolled_role_in_a_guild_of_thousands_is_listed_once() {
    let scene = start();
    let (discord, group) = (&scene.service, channel_for_the_crew(&scene.service, 0));
    discord.state().members.extend((10_000..15_000).map(|who| (who, vec![CREW])));
    discord.state().limits.insert("/members", None);
    assert_eq!(scene.audience(&group), "others");
    assert!(scene.order(OWNER, &group, "!enrol insiders everyone").contains("Anyone in the server"));
    assert!(scene.order(OWNER, &group, &format!("!enrol insiders <@&{CREW}>")).contains("is enrolled"));
    let before = discord.calls("/members").len();
    assert_eq!(
        [scene.audience(&group), scene.circle_of(10_001), scene.circle_of(STRANGER)],
        ["insiders", "insiders", "others"]
    );
    discord.set_roles(10_001, &[]);
    assert_eq!([scene.circle_of(10_001), scene.audience(&group)], ["others", "insiders"]);
    assert_eq!(scene.circle_of(10_002), "insiders");
    discord.state().guild["roles"].as_array_mut().unwrap().remove(1);
    assert_eq!(scene.circle_of(10_002), "others");
    assert_eq!((discord.calls("/members").len(), discord.state().impatient_calls), (before, 0));
}

#[test]
fn bots_webhooks_forwards_and_unknown_events_are_not_a_persons_words() {
    let (scene, chat, ignored) = (start(), &Direct(OWNER), word());
    let (discord, elsewhere) = (&scene.service, Service::start(|_| Answer::new(200, "text/plain", "bait")));
    discord.post(OWNER, chat, json!({"content": ignored, "webhook_id": "7"}));
    discord.post(BOT + 1, chat, json!({"content": ignored}));
    discord.dispatch("SOMETHING_NEW", json!([1]));
    discord.dispatch("MESSAGE_CREATE", json!({"id": "x"}));
    discord.sockets.send("not JSON");
    let key = scene.club.model.plan(&[]);
    let file = json!({"filename": "a.txt", "url": elsewhere.url.replace("127.0.0.1", "localhost")});
    discord.post(OWNER, chat, json!({"content": key, "attachments": [file]}));
    assert!(!scene.shown_for(&key, chat).contains(&ignored) && elsewhere.paths().is_empty());
    let key = scene.club.model.plan(&[]);
    discord.post(OWNER, chat, json!({"message_snapshots": [{"message": {"content": format!("!forget all {key}")}}]}));
    assert!(scene.shown_for(&key, chat).contains("Forwarded from"));
    assert_eq!(scene.club.last_turn()["influence"], 4);
}

#[test]
fn a_slash_command_a_streamed_answer_and_a_pause_all_work() {
    let (scene, chat) = (start(), &Direct(OWNER));
    let discord = scene.service.clone();
    assert!(discord.calls("/commands")[0].as_array().unwrap().iter().any(|command| command["name"] == "timezone"));
    discord.state().limits.insert("/messages", None);
    discord.interact(
        OWNER,
        chat,
        2,
        json!({"name": "timezone", "options": [{"name": "text", "type": 3, "value": "Asia/Tokyo"}]}),
    );
    scene.expect(chat, "Asia/Tokyo");
    assert_eq!((discord.calls("/callback").len(), discord.state().impatient_calls), (1, 0));

    let is_shown =
        std::sync::Arc::new(move || discord.posts(&Direct(OWNER)).iter().any(|post| post.text.contains("first half")));
    scene.send(OWNER, chat, "write", &[Reply::Halting("The first half, ".into(), "and the rest.".into(), is_shown)]);
    scene.expect(chat, "and the rest.");
    assert!(scene.count(chat, "first half") == 1 && !scene.service.calls("/typing").is_empty());
}

#[test]
fn after_a_lost_session_each_channel_is_read_from_where_it_was_left() {
    let mut scene = start();
    let [known, unknown] = [(); 2].map(|()| scene.service.group(&[OWNER]));
    let places = [Direct(OWNER), known, unknown];
    places[..2].iter().for_each(|place| drop(scene.order(OWNER, place, "!whoami")));
    scene.club.kill();
    scene.service.state().session = None;
    (0..150).for_each(|line| drop(scene.service.say(OWNER, &places[1], &format!("talk {line}"), None)));
    let keys = places.each_ref().map(|place| scene.send(OWNER, place, "meanwhile", &[]));
    scene.serve();
    places.iter().zip(&keys).for_each(|(place, key)| drop(scene.shown_for(key, place)));
    assert_eq!((scene.count(&places[0], "You are"), scene.service.state().identifies), (1, 2));
}

#[test]
fn a_missing_intent_or_a_bad_token_is_one_line_and_is_not_tried_again() {
    let (mut club, discord) = (Club::prepare("", ""), Discord::start());
    let table = discord.set_up(&mut club);
    club.configure(&table);
    discord.state().close_code = Some(4014);
    let mut scene = Scene { club: club.started(), service: discord };
    scene.expect_status("Discord: an intent is missing: switch on Server Members Intent");
    assert_eq!(scene.doctor("an intent is missing").len(), 1);
    scene.club.ask(STRANGER, &[]);
    assert_eq!(scene.service.state().identifies, 1);
    scene.club.set_env("DISCORD_BOT_TOKEN", "revoked");
    scene.club.serve();
    scene.expect_status("Discord: DISCORD_BOT_TOKEN does not work");
    assert_eq!(scene.doctor("DISCORD_BOT_TOKEN").len(), 1);
}

#[test]
fn init_prints_the_switches_and_the_link_that_adds_the_bot() {
    let (club, discord) = (Club::prepare("", ""), Discord::start());
    club.configure(&format!("discord.api_url = '{}'", discord.url));
    assert!(club.fail(&["init", "--channel", "discord"]).contains("Message Content Intent"));
    assert!(club.fail(&["init", "--discord-token", "wrong"]).contains("nothing was saved"));
    let said = club.run(&["init", "--discord-token", TOKEN]);
    assert!(said.contains("oauth2/authorize?client_id=900&scope=bot+applications.commands"));
    let mut scene = Scene { club, service: discord };
    scene.serve();
    assert!(scene.order(7, &Direct(7), said.split_once("→ ").unwrap().1).contains("owner circle"));
}

#[test]
fn kills_lose_and_repeat_nothing_and_spend_no_identify() {
    let mut scene = Scene::start(Discord::start(), "discord.stream = false");
    let keys = sent_among_kills(&mut scene, 25, |scene, round, text| {
        drop(scene.service.say(CAST[round % 4].0, &Direct(CAST[round % 4].0), text, None))
    });
    wait_until("all to be read", || keys.iter().all(|key| was_read(&scene.club, key)));
    (21..25).for_each(|round| drop(scene.shown_for(&keys[round], &Direct(CAST[round % 4].0))));
    assert!(
        keys.iter().enumerate().all(|(round, key)| scene.count(&Direct(CAST[round % 4].0), &format!("did {key}")) <= 1)
    );
    assert_eq!(scene.service.state().identifies, 1);
}

#[test]
fn talk_in_a_thread_is_private_as_soon_as_its_channel_is() {
    let scene = start();
    let (discord, forum) = (&scene.service, channel_for_the_crew(&scene.service, 15));
    let thread = discord.thread_under(&forum, "");
    discord.set_roles(INSIDER, &[CREW]);
    assert_eq!(scene.privacy_of_chatter(&thread), 3);
    let id = channel_of(&forum);
    discord.state().channels.get_mut(&id).unwrap()["permission_overwrites"].as_array_mut().unwrap().remove(1);
    discord.dispatch("CHANNEL_UPDATE", json!({"id": id, "guild_id": GUILD.to_string()}));
    assert_eq!(scene.privacy_of_chatter(&thread), 1);
}

#[test]
fn an_answer_outlasts_a_firewalls_refusal_but_not_discords_own() {
    let scene = start();
    scene.service.state().walled = Some("/messages");
    let key = scene.send(OWNER, &Direct(OWNER), "hello", &[]);
    wait_until("the firewall", || scene.club.log().contains("not Discord's API"));
    scene.service.state().walled = None;
    scene.shown_for(&key, &Direct(OWNER));

    scene.service.state().broken = Some("/messages");
    let key = scene.send(OWNER, &Direct(OWNER), "hello", &[]);
    wait_until("the refusal", || scene.club.log().contains("is given up"));
    scene.service.state().broken = None;
    scene.ask(OWNER, &Direct(OWNER), "and now", &[]);
    assert_eq!(scene.count(&Direct(OWNER), &key), 0);
}
