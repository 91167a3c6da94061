//! Who may use each route, signing in, and what protects them all.

use super::*;

#[test]
fn every_route_answers_each_circle_as_the_policy_says() {
    let club = Club::start("", "");
    for path in ["docs/a.md", "out/b.md", "diary.md", "docs/.env"].iter() {
        club.put(path, "x");
    }
    club.ask(OWNER, &[]);
    club.ask(OWNER, &[]);
    club.ask(OWNER, &[]);
    club.run(&["list", "create", "rota", "--circle", "board"]);
    club.order(BOARD, club.telegram.set_members(-5, &[BOARD]), "/whoami");
    let cookies = ["owner", "board", "insiders", "others"].map(|circle| club.sign_in(circle, circle));
    // Each route with the least trusted circle that it is open to; 0 is nobody.
    let routes = [
        ("GET /", 4),
        ("GET /events", 4),
        ("POST /chat/send text=hello", 4),
        ("GET /signals", 4),
        ("POST /chat/reply relay=1&text=x", 4),
        ("POST /chat/stop", 4),
        ("POST /first-steps/put-away", 1),
        ("POST /chat/upload?name=a.txt x", 3),
        ("GET /notices", 3),
        ("POST /notices circle=board&text=x", 2),
        ("POST /notices/publish circle=board&text=x", 2),
        ("POST /notices/2/withdraw", 1),
        ("GET /lists", 3),
        ("POST /lists name=mine", 3),
        ("GET /lists/1", 2),
        ("GET /lists/1/csv", 2),
        ("POST /lists/1 text=x", 2),
        ("POST /polls/999/vote option=0", 0),
        ("GET /files", 3),
        ("POST /files/delete path=docs/a.md", 0),
        ("GET /files/download?path=docs/a.md", 3),
        ("GET /files/download?path=out/b.md", 2),
        ("GET /files/download?path=docs/../diary.md", 1),
        ("GET /files/download?path=docs/.env", 0),
        ("GET /files/download?path=../circlet.db", 0),
        ("GET /files/download?path=/etc/passwd", 0),
        ("GET /tasks", 3),
        ("POST /tasks/1/cancel", 1),
        ("GET /memory?q=please", 3),
        ("POST /memory/3/forget", 1),
        ("GET /approvals", 1),
        ("POST /approvals/decide press=rule+1+deny", 1),
        ("GET /me", 4),
        ("POST /me name=&zone=UTC&language=", 4),
        ("POST /me/sessions/999/end", 4),
        ("POST /me/notes/5/forget", 1),
        ("POST /grants/1/revoke", 4),
        ("GET /people", 1),
        ("GET /people/person?identity=tg:21", 1),
        ("POST /people/renew identity=tg:21", 1),
        ("POST /people/link identity=tg:31&other=tg:6", 1),
        ("POST /people/unlink identity=tg:6", 1),
        ("POST /people/deputy identity=tg:31&until=1d", 1),
        ("POST /people/erase identity=tg:6", 1),
        ("GET /groups", 1),
        ("POST /groups group=tg:-5&circle=insiders", 1),
        ("GET /access", 1),
        ("GET /policy/board", 1),
        ("POST /policy/board version={version}&max_tasks=1", 1),
        ("POST /policy/board/save version={version}&max_tasks=1", 1),
        ("POST /policy/restore version={version}", 1),
        ("POST /people/trust identity=tg:5&circle=board", 1),
        ("POST /people/invite identity=agent:a&circle=board", 1),
        ("POST /people/revoke pass=999", 1),
        ("GET /policy?who=tg:21&q=x", 1),
        ("GET /activity", 1),
        ("POST /activity/verify", 1),
        ("GET /activity/turns/1", 1),
        ("POST /sign-out", 4),
    ];
    club.run(&["task", "add", "x", "--at", "1h", "--as", "tg:11"]);
    club.send(BOARD, &[bash("true")]);
    club.card();
    for (route, least) in routes {
        let version = circlet_core::text::sha256(std::fs::read(club.home("policy.toml")).unwrap());
        let route = route.replace("{version}", &version);
        let parts: Vec<_> = route.split(' ').collect();
        let visit = |cookie: &str| {
            request(
                parts[0],
                &format!("{}{}", club.url, parts[1]),
                &[FORM, ("cookie", cookie)],
                parts.get(2).unwrap_or(&"").to_string(),
            )
        };
        assert_eq!(visit("circlet_session=forged").status, 401, "{route}");
        for (circle, cookie) in cookies.iter().enumerate().rev() {
            let (missing, answer) = (club.get("/no-such-page", &[("cookie", cookie)]).text, visit(cookie));
            assert!(
                if circle < least { answer.status < 400 } else { answer.status == 404 && answer.text == missing },
                "{route} for circle {}: {}",
                circle + 1,
                answer.status
            );
            assert!(answer.header("content-security-policy").starts_with("default-src 'none'"));
        }
    }
}

#[test]
fn a_link_outlasts_a_preview_works_once_and_its_session_can_be_revoked() {
    let club = Club::start("http.public_url = 'https://club.test'", "");
    assert!(club.order(BOARD, club.telegram.set_members(-5, &[BOARD]), "/portal").contains("direct chat"));
    let link = club.order(BOARD, BOARD, "/portal");
    let path = link.split("https://club.test").nth(1).unwrap();
    assert!(club.get(path, &[]).text.contains("tg:21"));
    let sign_in = || club.post("/sign-in", &[FORM], path.split('?').nth(1).unwrap());
    let cookie = sign_in().header("set-cookie").to_owned();
    assert!(cookie.ends_with("HttpOnly; SameSite=Lax; Secure") && sign_in().status == 401);
    let status = || club.get("/tasks", &[("cookie", &cookie)]).status;
    assert_eq!(status(), 200);
    club.run(&["trust", "set", "tg:21", "others"]);
    assert_eq!(status(), 404);
    club.run(&["portal", "revoke", "tg:21"]);
    assert_eq!(status(), 401);
}

#[test]
fn another_site_cannot_post_and_peoples_text_stays_text() {
    let club = Club::start("", "");
    let cookie = club.sign_in("owner", "owner");
    let markup = "<img src=x>";
    let place = |header| {
        club.post("/people/trust", &[FORM, ("cookie", &cookie), header], "identity=tg:41&circle=insiders").status
    };
    assert_eq!(
        [("sec-fetch-site", "same-site"), ("origin", "http://127.0.0.1:1"), ("origin", &club.url)].map(place),
        [403, 403, 303]
    );

    club.put(&format!("docs/{markup}.html"), markup);
    club.telegram.post(STRANGER, STRANGER, json!({"text": markup, "from": {"id": STRANGER, "first_name": markup}}));
    club.post(
        "/chat/send",
        &[FORM, ("cookie", &cookie)],
        format!("text={markup} {}", club.model.plan(&[bash(&format!("echo '{markup}'")), Reply::Text(markup.into())])),
    );
    wait_until("the answer", || club.get("/", &[("cookie", &cookie)]).text.contains("<summary>Why"));
    let owner = Visitor { club: &club, cookie: cookie.clone() };
    owner.submit("/me", &[("name", markup), ("zone", "UTC"), ("language", "")]);
    owner.submit("/lists", &[("name", markup)]);
    owner.submit("/lists/1", &[("text", markup)]);
    owner.submit("/notices", &[("circle", "board"), ("text", markup)]);
    club.run(&["task", "add", markup, "--remind", "--at", "1h", "--as", "portal:owner"]);
    let group = json!({"id": -5, "type": "supergroup", "title": markup});
    club.telegram.post(BOARD, club.telegram.set_members(-5, &[BOARD]), json!({"text": "/whoami", "chat": group}));
    club.telegram.expect(-5, "You are");
    let refused = owner.post("/me", &[("name", markup), ("zone", markup), ("language", "")]).text;
    assert!(refused.contains("img src=x") && !refused.contains(markup));
    let pages = ["/", "/files", "/people", "/people/person?identity=tg:41", "/groups", "/activity", "/memory?q=img"];
    for path in pages.into_iter().chain(["/me", "/lists", "/lists/1", "/notices", "/tasks", "/policy?who=tg:41"]) {
        let page = club.get(path, &[("cookie", &cookie)]).text;
        let content = page.split("<main").nth(1).unwrap();
        assert!(content.contains("img src=x") && !page.contains(markup), "{path}");
    }
    let download = club.get(&format!("/files/download?path=docs/{markup}.html"), &[("cookie", &cookie)]);
    assert!(
        download.header("content-disposition").starts_with("attachment")
            && download.header("content-type") == "application/octet-stream"
    );
}

#[test]
fn the_portal_and_the_command_line_give_access_by_the_same_rule() {
    let club = Club::start("", "");
    let cookie = club.sign_in("boss", "owner");
    let invite = |name: &str| {
        club.post("/people/invite", &[FORM, ("cookie", &cookie)], format!("identity=agent:{name}&circle=board"))
    };
    club.run(&["trust", "block", "agent:pest"]);
    assert!(club.fail(&["token", "create", "agent:pest"]).contains("agent:pest is blocked"));
    assert!(invite("pest").text.contains("agent:pest is blocked"));
    assert_eq!(invite("scout").status, 303);
    assert!(club.get("/people", &[("cookie", &cookie)]).text.contains("circlet_"));
    let listed = club.json(&["trust", "list"]);
    let entry =
        |identity: &str| listed.as_array().unwrap().iter().find(|person| person["identity"] == identity).unwrap();
    assert_eq!((&entry("agent:pest")["blocked"], &entry("agent:scout")["circle"]), (&json!(true), &json!(2)));
}

#[test]
fn a_form_that_is_sent_twice_is_done_once() {
    let club = Club::start("", "");
    club.run(&["task", "add", "x", "--at", "1h", "--as", "tg:11"]);
    let owner = Visitor::new(&club, "owner", "owner");
    let twice = |path: &str, fields: &[(&str, &str)]| {
        std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| owner.submit(path, fields))).map(drop));
    };
    twice("/notices", &[("circle", "board"), ("text", "the crane works")]);
    twice("/tasks/1/cancel", &[]);
    twice("/people/invite", &[("identity", "agent:scout"), ("circle", "board")]);
    assert!(owner.page("/people").contains("circlet_") && !owner.page("/people").contains("circlet_"));
    assert_eq!(club.column(&["token", "list"], "identity"), ["agent:scout"]);
    assert_eq!(owner.page("/notices").matches("<p>the crane works").count(), 1);
    // After another form, the same one is meant anew.
    owner.submit("/notices", &[("circle", "board"), ("text", "the crane works")]);
    assert_eq!(owner.page("/notices").matches("<p>the crane works").count(), 2);
}

#[test]
fn a_second_tap_on_sign_in_gets_the_session_and_another_browser_does_not() {
    let club = Club::start("", "");
    let link = club.run(&["portal", "link", "portal:ann"]);
    let open = || club.get(link.trim_start_matches(&club.url), &[]).header("set-cookie").to_owned();
    let (own, other) = (open(), open());
    let tap = |visit: &str| club.post("/sign-in", &[FORM, ("cookie", visit)], link.split('?').nth(1).unwrap());
    let session = tap(&own).header("set-cookie").to_owned();
    assert!(session.starts_with("circlet_session="));
    assert_eq!((tap(&own).header("set-cookie"), tap(&other).status, tap(&session).status), (&*session, 401, 303));
}

#[test]
fn every_page_is_in_the_visitors_language() {
    let club = Club::start("", "");
    club.say(BOARD, BOARD, "please do", &[bash("true")]);
    let owner = Visitor::new(&club, "owner", "owner");
    let in_browser = |path| club.get(path, &[("cookie", &owner.cookie), ("accept-language", "ru-RU,ru;q=0.9")]).text;
    assert!(in_browser("/").contains("Напишите сообщение") && in_browser("/nothing").contains("Здесь ничего нет"));
    owner.submit("/me", &[("name", ""), ("zone", "UTC"), ("language", "en")]);
    assert!(in_browser("/").contains("Write a message"));
    owner.submit("/me", &[("name", ""), ("zone", "UTC"), ("language", "ru")]);
    for path in "/ /notices /lists /files /tasks /memory /approvals /groups /access /policy/board /me".split(' ') {
        let page = owner.page(path);
        let heading = between(&page, "<h1", "</h1>");
        assert!(page.contains("lang=\"ru\"") && !heading.is_ascii(), "{path}: {heading}");
    }
    assert!(owner.page("/activity/turns/1").contains("отказано"));
    assert!(owner.post("/people/trust", &[("identity", "cli"), ("circle", "board")]).text.contains("невозможно"));
    owner.submit("/chat/send", &[("text", "/whoami")]);
    owner.wait_for("/", "Вы portal:owner");
}
