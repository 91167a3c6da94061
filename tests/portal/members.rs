//! What a member does in the portal.

use super::*;

fn upload(visitor: &Visitor, name: &str) -> String {
    visitor.club.post(&format!("/chat/upload?name={name}"), &[("cookie", &visitor.cookie)], "uploaded words").text
}

#[test]
fn someone_from_a_chat_has_one_memory_with_their_tasks_and_files_and_sees_who_else_does() {
    let club = Club::start("", "");
    club.put("docs/rules.md", "x");
    club.say(
        INSIDER,
        INSIDER,
        "the heron nests by the lock",
        &[call("remind", json!({"text": "oil it", "in_seconds": 9000}))],
    );
    club.say(INSIDER, INSIDER, "an unrelated neighbour", &[]);
    let document = json!({"document": club.telegram.file("x", "from-chat.txt")});
    club.send_with(INSIDER, INSIDER, "keep this", document, &[]).answered();
    let (member, other) = (Visitor::from_chat(&club, INSIDER), Visitor::new(&club, "bob", "board"));
    let path = upload(&member, "own.txt");
    let download = format!("/files/download?path={path}");
    assert_eq!((member.page(&download).as_str(), other.get(&download).status), ("uploaded words", 404));

    let found = member.page("/memory?q=heron");
    assert!(found.contains("nests") && found.contains("Seen by: you, owners<") && !found.contains("unrelated"));
    let tasks = member.page("/tasks");
    assert!(tasks.contains("oil it") && tasks.contains("Seen by: you, owners<"));
    for (name, readers) in
        [("from-chat", "you, owners<"), ("own.txt", "you, owners<"), ("rules", "owners, board, insiders<")]
    {
        let listed = member.page(&format!("/files?q={name}"));
        assert!(listed.contains(&format!("Seen by: {readers}")), "{name}: {listed}");
    }
    assert!(!other.page("/files").contains("own.txt") && !other.page("/tasks").contains("oil it"));

    assert_eq!(other.post("/files/delete", &[("path", &path)]).status, 404);
    assert_eq!(club.read(&path), "uploaded words");
    member.submit("/files/delete", &[("path", &path)]);
    assert!(!club.file(&path).exists());
}

#[test]
fn an_eleventh_file_is_refused_and_not_dropped() {
    let club = Club::start("", "");
    let member = Visitor::new(&club, "ann", "insiders");
    let paths: Vec<_> = (0..11).map(|_| upload(&member, "a.txt")).collect();
    let refused = member.post("/chat/send", &[("text", "my long message"), ("files", &paths.join("\n"))]);
    assert!(refused.status == 400 && refused.text.contains("10 files") && refused.text.contains("my long message"));
    member.submit("/chat/send", &[("text", "my long message"), ("files", &paths[..10].join("\n"))]);
}

#[test]
fn a_reminder_is_in_its_persons_zone_comes_as_typed_and_is_signalled_until_it_is_seen() {
    let club = Club::start("", "");
    let member = Visitor::new(&club, "ann", "insiders");
    let choose = |zone| member.post("/me", &[("name", "Ann"), ("zone", zone), ("language", "")]).status;
    assert_eq!([choose("Mars/Base"), choose("asia/tokyo")], [400, 303]);
    member.ask("please do", &[call("remind", json!({"text": "later", "cron": "0 9 1 3 *"}))]);
    let tasks = member.page("/tasks");
    for part in ["1 Mar 2", ", 09:00 JST", "Asia/Tokyo", "Made by Ann"] {
        assert!(tasks.contains(part), "{part} is not in {tasks}");
    }

    club.run(&["task", "add", "2*3*4 and _so_ on", "--remind", "--at", "1s", "--as", "portal:ann"]);
    member.wait_for("/files", "Reminder:");
    let in_background = club.get("/", &[("cookie", &member.cookie), ("circlet-refresh", "unseen")]).text;
    assert!(
        in_background.contains("<p class=\"text\">2*3*4 and _so_ on</p>")
            && member.page("/files").contains("Reminder:")
    );
    member.page("/");
    assert!(!member.page("/files").contains("Reminder:"));
}

#[test]
fn what_is_forgotten_leaves_earlier_listings_too() {
    let club = Club::start("", "");
    let (member, secret) = (Visitor::new(&club, "ann", "insiders"), word());
    member.ask(&secret, &[call("remind", json!({"text": format!("ring {secret}"), "in_seconds": 9000}))]);
    for (command, answer) in [("/tasks", "To cancel one"), ("/whoami", "You are"), ("/forget", "/forget ID")] {
        member.submit("/chat/send", &[("text", command)]);
        member.wait_for("/", answer);
    }
    let found = member.page(&format!("/memory?q={secret}"));
    member.submit(&format!("/memory/{}/forget", between(&found, "action=\"/memory/", "/")), &[]);
    let chat = member.page("/");
    assert!(!chat.contains(&secret) && chat.contains("You are"), "{chat}");
}

#[test]
fn a_notice_is_masked_and_its_author_can_replace_and_withdraw_it() {
    let club = Club::start("", "");
    let [owner, author, reader] = ["owner", "board", "insiders"].map(|circle| Visitor::new(&club, circle, circle));
    let newest = |visitor: &Visitor| {
        between(visitor.page("/notices").split("</article>").next().unwrap(), "id=\"replace-", "\"").to_owned()
    };
    author.submit("/notices", &[("circle", "insiders"), ("text", &format!("the key is ghp_{}", "aB3".repeat(12)))]);
    assert!(reader.page("/notices").contains("the key is [secret]"));
    club.telegram.expect(INSIDER, "the key is [secret]");
    let withdraw = format!("/notices/{}/withdraw", newest(&author));
    assert_eq!([reader.post(&withdraw, &[]).status, author.post(&withdraw, &[]).status], [404, 303]);
    assert!(!reader.page("/notices").contains("the key"));

    let publish = |by: &Visitor, text, old: &str| {
        by.post("/notices/publish", &[("circle", "insiders"), ("text", text), ("replaces", old)]).status
    };
    assert_eq!(publish(&author, "dues are 10", ""), 303);
    assert_eq!(publish(&owner, "dues are 20", &newest(&owner)), 303);
    assert_eq!(publish(&author, "dues are 30", &newest(&owner)), 409);
    let notices = reader.page("/notices");
    assert!(notices.contains("dues are 20") && notices.matches("dues are").count() == 1);
    assert!(club.telegram.find(INSIDER, "dues").is_none());
}

#[test]
fn lists_and_polls_are_changed_by_their_own_people_alone() {
    let club = Club::start("", "");
    let (board, insider) = (Visitor::from_chat(&club, BOARD), Visitor::from_chat(&club, INSIDER));
    let create = |by: &Visitor, circle| by.post("/lists", &[("name", "Shopping"), ("circle", circle)]).status;
    assert_eq!([create(&insider, "board"), create(&insider, "others"), create(&board, "insiders")], [400, 400, 303]);
    insider.submit("/lists/1", &[("text", "=milk")]);
    board.submit("/lists/1", &[("tick", "1")]);
    assert_eq!(club.column(&["list", "show", "Shopping"], "done"), [true]);
    assert!(insider.page("/lists/1/csv").contains("'=milk"));
    assert_eq!(insider.post("/lists/1", &[("press", "delete")]).status, 400);
    board.submit("/lists/1", &[("press", "delete")]);

    // The board recalls this group without belonging to it.
    let group = club.telegram.set_members(-5, &[OWNER, INSIDER]);
    let poll = call("poll", json!({"question": "Saturday?", "options": ["Aye", "Nay"]}));
    club.say(INSIDER, group, "please do", &[poll]);
    assert!(insider.page("/lists").contains("Saturday?") && board.page("/lists/2").contains("Saturday?"));
    let vote = |by: &Visitor| by.post("/polls/2/vote", &[("option", "1")]).status;
    assert_eq!([vote(&board), vote(&insider)], [400, 303]);
    club.telegram.expect(group, "1 × Nay");
    club.telegram.set_members(group, &[OWNER]);
    assert_eq!(insider.get("/lists/2").status, 404);
}

#[test]
fn a_message_can_be_confirmed_and_answered_and_a_change_undone_in_the_chat() {
    let club = Club::start("", "");
    let (sender, owner) = (Visitor::from_chat(&club, BOARD), Visitor::new(&club, "owner", "owner"));
    let talk = club.send(BOARD, &[call("send_message", json!({"to": "portal:owner", "text": "is *the* hall free"}))]);
    sender.submit(
        "/approvals/decide",
        &[("press", &button(&sender.wait_for("/", " once\""), "rule").replace("deny", "once"))],
    );
    talk.answered();
    let chat = owner.wait_for("/", "is *the* hall free");
    assert!(chat.contains("Draft an answer") && !chat.contains("/press"));
    owner.submit("/chat/reply", &[("relay", between(&chat, "name=\"relay\" value=\"", "\"")), ("text", "it is")]);
    club.telegram.expect(BOARD, "it is");

    let chat = owner.ask("please do", &[write("docs/rota.md", "x")]);
    assert_eq!(sender.post("/approvals/decide", &[("press", &button(&chat, "undo"))]).status, 404);
    owner.submit("/approvals/decide", &[("press", &button(&chat, "undo"))]);
    owner.wait_for("/", "Undone");
    assert!(!club.file("docs/rota.md").exists());
}

#[test]
fn a_person_sees_what_is_known_of_them_and_ends_only_their_own_sessions() {
    let club = Club::start("", "");
    club.ask(INSIDER, &[call("memory_save", json!({"text": "sails a dinghy"}))]);
    let [here, there, other] = [INSIDER, INSIDER, BOARD].map(|person| Visitor::from_chat(&club, person));
    let page = here.page("/me");
    assert!(page.contains("sails a dinghy") && page.contains("Can be recalled by: you, owners"));
    assert!(!other.page("/me").contains("dinghy"));
    let end = format!("/me/sessions/{}/end", between(&page, "/me/sessions/", "/"));
    other.submit(&end, &[]);
    assert_eq!(there.get("/me").status, 200);
    here.submit(&end, &[]);
    assert_eq!([there.get("/me").status, here.get("/me").status], [401, 200]);

    here.submit("/chat/send", &[("text", "/export")]);
    let link = between(&here.wait_for("/", "circlet-export"), "href=\"/files/download", "\"").to_owned();
    assert!(here.page(&format!("/files/download{link}")).contains("sails a dinghy"));
    here.submit("/chat/send", &[("text", "/forget all")]);
    here.submit("/approvals/decide", &[("press", &button(&here.wait_for("/", "Erase everything"), "erase"))]);
    here.wait_for("/", "Records erased");
    assert!(!here.page("/me").contains("dinghy"));
}
