//! The portal's routes, without a browser.

use crate::rig::*;

#[test]
fn every_route_answers_each_circle_as_the_policy_says() {
    let club = Club::start("", "");
    for path in ["docs/a.md", "out/b.md", "diary.md", "docs/.env"].iter() {
        club.put(path, "x");
    }
    club.ask(OWNER, &[]);
    let cookies = ["owner", "board", "insiders", "others"].map(|circle| club.sign_in(circle, circle));
    // Each route with the least trusted circle that it is open to; 0 is nobody.
    let routes = [
        ("GET /", 4),
        ("GET /events", 4),
        ("POST /chat/send text=hello", 4),
        ("POST /chat/stop", 4),
        ("POST /chat/upload?name=a.txt x", 3),
        ("GET /notices", 3),
        ("POST /notices circle=board&text=x", 2),
        ("GET /files", 3),
        ("GET /files/download?path=docs/a.md", 3),
        ("GET /files/download?path=out/b.md", 2),
        ("GET /files/download?path=docs/../diary.md", 1),
        ("GET /files/download?path=docs/.env", 0),
        ("GET /files/download?path=../circlet.db", 0),
        ("GET /files/download?path=/etc/passwd", 0),
        ("GET /tasks", 3),
        ("POST /tasks/1/cancel", 1),
        ("GET /memory?q=please", 3),
        ("POST /memory/1/forget", 1),
        ("GET /approvals", 1),
        ("POST /approvals/decide press=rule+1+deny", 1),
        ("GET /people", 1),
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
    let missing = club.get("/no-such-page", &[]).text;
    for (route, least) in routes {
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
            let answer = visit(cookie);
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
    for path in ["/", "/files", "/people", "/activity", "/memory?q=img"] {
        let page = club.get(path, &[("cookie", &cookie)]).text;
        assert!(page.contains("img src=x") && !page.contains(markup), "{path}");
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
    assert!(invite("scout").text.contains("circlet_"));
    let listed = club.json(&["trust", "list"]);
    let entry =
        |identity: &str| listed.as_array().unwrap().iter().find(|person| person["identity"] == identity).unwrap();
    assert_eq!((&entry("agent:pest")["blocked"], &entry("agent:scout")["circle"]), (&json!(true), &json!(2)));
}
