//! What every chat service must do alike.

use super::*;

macro_rules! in_every_service {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[test]
            fn telegram() {
                super::$test(|config| {
                    let club = Club::prepare("", "");
                    let service = club.telegram.clone();
                    Scene::in_club(club, service, config)
                });
            }

            #[test]
            fn slack() {
                super::$test(|config| Scene::start(crate::rig::slack::Slack::start(), config));
            }

            #[test]
            fn discord() {
                super::$test(|config| Scene::start(crate::rig::discord::Discord::start(), config));
            }

            #[test]
            #[ignore = "needs the Python package matrix-synapse"]
            fn matrix() {
                super::$test(|config| Scene::start(crate::rig::matrix::Matrix::start(), config));
            }
        }
    )*};
}

in_every_service! {
    answers_are_formatted_whole_and_quiet,
    a_group_is_answered_when_the_bot_is_addressed,
    the_audience_follows_the_members,
    files_pictures_and_voice_come_and_go,
    only_whoever_may_decide_a_card_does,
    invitations_links_and_enrolment_give_a_circle,
    polls_lists_reminders_and_messages_reach_people,
    what_is_sent_during_downtime_is_answered_once,
}

fn answers_are_formatted_whole_and_quiet<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let (scene, chat) = (start(""), &Direct(INSIDER));
    let lines: String = (0..2500).map(|line| format!("line{line}x\n")).collect();
    let answer = format!("**well** @everyone @room <!channel> <@11> https://a.test\n\n{lines}");
    scene.send(INSIDER, chat, "tell", &[Reply::Text(answer)]);
    scene.expect(chat, "line2499x");
    let posts = scene.service.posts(chat);
    assert!(posts.len() > 1 && posts[0].text.starts_with(&scene.service.bold("well")), "{}", posts[0].text);
    assert!(posts.iter().all(|post| !post.is_loud));
    assert_eq!(posts.iter().map(|post| post.text.matches("line").count()).sum::<usize>(), 2500);
    assert!(
        scene
            .order(INSIDER, chat, "!whoami")
            .contains(&format!("{}, in the insiders", scene.service.identity(INSIDER)))
    );
}

fn a_group_is_answered_when_the_bot_is_addressed<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let (scene, talk) = (start(""), word());
    let group = scene.service.group(&[OWNER, BOARD]);
    let root = scene.service.say(BOARD, &group, &talk, None);
    let shown = scene.ask(OWNER, &group, "sum up", &[]);
    assert!(shown.contains(&talk) && !shown.contains(&scene.service.mention()));
    let [answer] = &scene.service.posts(&group)[..] else { panic!("talk is answered, or a mention twice") };

    let thread = scene.service.thread_under(&group, &root);
    scene.ask(BOARD, &thread, "in here", &[]);
    let key = scene.club.model.plan(&[]);
    scene.service.say(BOARD, &group, &format!("and then {key}"), Some(answer));
    wait_until("a turn for the reply", || {
        scene.club.model.seen_for(&key).iter().any(|seen| seen.has("In reply to you"))
    });
}

fn the_audience_follows_the_members<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let (scene, secret) = (start(""), word());
    let group = scene.service.group(&[OWNER, BOARD]);
    assert_eq!(scene.audience(&group), "board");
    scene.ask(BOARD, &group, &secret, &[]);
    assert!(scene.ask(OWNER, &group, "and then", &[]).contains(&secret));
    assert!(scene.is_answered_despite(&group, || scene.service.set_member(&group, OTHER_BOARD, true)));
    assert!(!scene.is_answered_despite(&group, || {
        scene.service.set_member(&group, STRANGER, true);
        // If a count found them before the news came, the group would stay `others` for two minutes after they left.
        scene.order(OWNER, &Direct(OWNER), "!whoami");
    }));
    assert!(!scene.ask(OWNER, &group, "and now", &[]).contains(&secret));
    scene.service.set_member(&group, STRANGER, false);
    wait_until("the stranger to be gone", || scene.audience(&group) == "board");
}

fn files_pictures_and_voice_come_and_go<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let ear = Service::start(|_| Answer::json(200, json!({"text": "book the hall"})));
    let (scene, chat) =
        (start(&format!("model.vision = true\nmedia.transcription.base_url = '{}/v1'", ear.url)), &Direct(OWNER));
    let upload = |name, media_type, bytes, is_voice| {
        let key = scene.club.model.plan(&[]);
        scene.service.upload(OWNER, Upload { name, media_type, bytes, is_voice }, &format!("look {key}"));
        wait_for(name, || scene.club.model.seen().pop().filter(|seen| seen.has(&key)))
    };
    assert!(upload("minutes.txt", "text/plain", b"the mooring fee", false).has("minutes.txt"));
    assert!(scene.has_in_inbox("the mooring fee"));
    assert!(upload("boat.gif", "image/gif", b"GIF89a", false).has("image_url"));
    assert!(upload("voice.ogg", "audio/ogg", b"sound", true).has("book the hall"));
    scene.club.put("out/rota.txt", "who rows when");
    scene.ask(OWNER, chat, "send it", &[call("send_file", json!({"path": "out/rota.txt"}))]);
    scene.expect(chat, "who rows when");
}

fn only_whoever_may_decide_a_card_does<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let (scene, chat) = (start(""), &Direct(OWNER));
    scene.order(OWNER, chat, "!whoami");
    for (file, label, is_made) in [("denied", "Deny", false), ("allowed", "Allow once", true)] {
        let key = scene.send(BOARD, &Direct(BOARD), "please", &[bash(&format!("touch {file}"))]);
        let card = scene.offer(chat, "Deny");
        let id = scene.club.column(&["approvals", "list"], "id").remove(0);
        assert!(scene.order(INSIDER, &Direct(INSIDER), &format!("!press rule {id} once")).contains("not yours"));
        scene.service.press(OWNER, chat, &card, label);
        scene.shown_for(&key, &Direct(BOARD));
        assert_eq!(scene.club.file(file).exists(), is_made);
        wait_until("the card to close", || scene.service.posts(chat).iter().all(|post| post.button("Deny").is_none()));
    }
}

fn invitations_links_and_enrolment_give_a_circle<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let (scene, [invited, member]) = (start(""), [51, STRANGER]);
    let invitation = scene.order(OWNER, &Direct(OWNER), "!invite board");
    let code = invitation.rsplit([' ', '=']).next().unwrap();
    assert!(scene.order(invited, &Direct(invited), &format!("!start {code}")).contains("board circle"));

    let group = scene.service.group(&[OWNER, member]);
    assert_eq!([scene.circle_of(member), scene.audience(&group)], ["others", "others"]);
    assert!(scene.order(OWNER, &group, "!enrol insiders").contains("is enrolled"));
    assert_eq!([scene.circle_of(member), scene.audience(&group)], ["insiders", "insiders"]);
    scene.service.set_member(&group, member, false);
    assert_eq!(scene.circle_of(member), "others");

    scene.club.run(&["trust", "set", "tg:61", "board"]);
    let code = scene.order(BOARD, &Direct(BOARD), "!link");
    scene.club.order(61, 61, &format!("/link {}", code.rsplit(' ').next().unwrap()));
    scene.service.press(BOARD, &Direct(BOARD), &scene.offer(&Direct(BOARD), "Link"), "Link");
    scene.club.telegram.expect(61, "one person now");
}

fn polls_lists_reminders_and_messages_reach_people<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let (scene, chat) = (start(""), &Direct(BOARD));
    let group = scene.service.group(&[OWNER, BOARD, INSIDER]);
    scene.ask(
        BOARD,
        &group,
        "please do",
        &[call("poll", json!({"question": "Dinner?", "options": ["Coming", "Away"]}))],
    );
    let poll = scene.offer(&group, "Coming");
    scene.service.press(INSIDER, &group, &poll, "Coming");
    assert_eq!(scene.expect(&group, "1 × Coming").id, poll.id);

    let list =
        [call("list_create", json!({"name": "rota"})), call("list_add", json!({"list": "rota", "text": "bilge pump"}))];
    scene.ask(BOARD, &group, "please do", &list);
    scene.service.say(INSIDER, &group, "!lists rota", None);
    scene.expect(&group, "bilge pump");

    scene.ask(BOARD, chat, "please do", &[call("remind", json!({"text": "tea time", "in_seconds": 1}))]);
    scene.expect(chat, "tea time");

    scene.club.run(&["trust", "set", "tg:61", "insiders"]);
    scene
        .club
        .send(61, &[call("send_message", json!({"to": scene.service.identity(BOARD), "text": "Is the crane free"}))]);
    press(&scene.club, 61, offer(&scene.club, 61, "Allow once").button("Allow once").unwrap());
    scene.service.say(BOARD, chat, "From ten on", Some(&scene.expect(chat, "Is the crane free")));
    scene.club.telegram.expect(61, "From ten on");
}

fn what_is_sent_during_downtime_is_answered_once<M: Messenger>(start: impl FnOnce(&str) -> Scene<M>) {
    let mut scene = start("");
    let group = scene.service.group(&[OWNER, BOARD]);
    let thread = scene.service.thread_under(&group, &scene.service.say(BOARD, &group, "a topic", None));
    let places = [Direct(OWNER), group, thread, Direct(BOARD)];
    let mut sent: Vec<_> = places[..3].iter().map(|place| (place, scene.send(OWNER, place, "before", &[]))).collect();
    sent.iter().for_each(|(place, key)| drop(scene.shown_for(key, place)));
    // The last answer may not be noted as sent until a later one is.
    places[..3].iter().for_each(|place| drop(scene.order(OWNER, place, "!whoami")));
    scene.club.kill();
    for line in 0..120 {
        scene.service.say(BOARD, &places[1], &format!("talk {line}"), None);
        if line == 5 {
            sent.extend(places.iter().map(|place| {
                (place, scene.send(if *place == Direct(BOARD) { BOARD } else { OWNER }, place, "meanwhile", &[]))
            }));
        }
    }
    scene.serve();
    sent.iter().for_each(|(place, key)| drop(scene.shown_for(key, place)));
    wait_until("the talk", || scene.club.run(&["memory", "search", "talk 119"]).contains("talk 119"));
    scene.serve();
    scene.ask(OWNER, &places[0], "after", &[]);
    assert!(sent.iter().all(|(place, key)| scene.count(place, &format!("did {key}")) == 1));
}

/// Kills the server at random moments while `say` sends messages. Returns the keys of their plans.
pub fn sent_among_kills<M: Messenger>(
    scene: &mut Scene<M>,
    kills: usize,
    say: impl Fn(&Scene<M>, usize, &str),
) -> Vec<String> {
    let (mut dice, mut keys) = (fastrand::Rng::with_seed(25), Vec::new());
    for round in 0..kills {
        keys.push(scene.club.model.plan(&[]));
        say(scene, round, &format!("round {}", keys[round]));
        pause(dice.u64(..400));
        scene.club.serve();
    }
    keys
}

/// Whether a message had a turn, be it alone or joined with those after it.
pub fn was_read(club: &Club, key: &str) -> bool {
    club.model.seen().iter().any(|seen| seen.has(key))
}
