//! The browser, on pages that these tests serve.

use crate::rig::*;

const SHOP: &str = r#"<title>Shop</title>
<p id="stock">loading</p><script>setTimeout(() => stock.textContent = "3 oars in " + "stock", 50)</script>
<form action="/order" method="post">
  <label>Name <input name="name"></label>
  <label>Size <select name="size"><option>Small<option>Large</select></label>
  <button>Order</button>
</form>
<iframe src="/frame"></iframe>
<a href="/prices.csv">Prices</a>
<p hidden>not shown</p>"#;

fn site() -> Service {
    Service::start(|asked| {
        let page = |html: &str| Answer::new(200, "text/html; charset=utf-8", html);
        let (path, query) = asked.path.split_once('?').unwrap_or((&asked.path, ""));
        match path {
            "/shop" => page(SHOP),
            "/frame" => page("<button onclick='this.textContent = `Pressed inside`'>Inside</button>"),
            "/order" => page(&format!("Thank you: {}", String::from_utf8_lossy(&asked.body))),
            "/go" => Answer { header: ("location", query.into()), ..Answer::new(302, "", "") },
            "/prices.csv" => Answer::new(200, "text/csv", "oar,12"),
            "/cookie" => {
                page("<script>document.write('Cookie: [' + document.cookie + ']'); document.cookie = 'a=1'</script>")
            }
            "/reach" => page(&format!(
                "<img src={query}/img><iframe src={query}/frame></iframe><iframe src=file:///etc/passwd></iframe>
                 <script>fetch('{query}/fetch'); new WebSocket('{query}/socket'.replace('http', 'ws'))</script>Reached"
            )),
            "/spin" => page("<script>for (;;);</script>"),
            "/never" => {
                pause(60_000);
                page("late")
            }
            _ => Answer::new(404, "text/plain", "no such page"),
        }
    })
}

fn start(config: &str) -> Club {
    Club::start(
        &format!("model.vision = true\nweb.allow_private = ['127.0.0.1']\n{config}"),
        "circle.owner.heed_influence = false\ncircle.board = { tools = ['browser'], heed_influence = false }",
    )
}

fn open(url: &str) -> Reply {
    call("browser", json!({"action": "open", "url": url}))
}

fn click(reference: u32) -> Reply {
    call("browser", json!({"action": "click", "ref": reference}))
}

fn type_in(reference: u32, text: &str) -> Reply {
    call("browser", json!({"action": "type", "ref": reference, "text": text}))
}

/// The server's children that are Chromium.
fn browsers(club: &Club) -> usize {
    let is_one = |entry: &std::fs::DirEntry| {
        let status = std::fs::read_to_string(entry.path().join("status")).unwrap_or_default();
        status.contains("chromium")
            && status.contains(&format!("PPid:\t{}\n", club.pid()))
            && !status.contains("zombie")
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter(is_one).count()
}

#[test]
fn without_chromium_there_is_no_such_tool_and_doctor_says_so() {
    let mut club = Club::prepare("", "");
    club.set_env("PATH", "/nowhere");
    let club = club.started();
    assert!(club.ask(OWNER, &[open("https://club.example")]).results()[0].contains("unknown-tool"));
    assert!(club.run(&["doctor"]).contains("there is no Chromium"));
}

#[test]
#[ignore = "needs Chromium"]
fn scripts_redirects_frames_forms_downloads_and_screenshots_work() {
    let (club, site) = (start(""), site());
    assert_eq!(browsers(&club), 0);
    let screenshot = call("browser", json!({"action": "screenshot"}));
    let shop = open(&format!("{}/go?/shop", site.url));
    let talk =
        club.ask(OWNER, &[shop, click(4), click(5), type_in(1, "Анна"), type_in(2, "large"), screenshot, click(3)]);
    let results = talk.results();
    for (step, expected) in [
        (0, "3 oars in stock"),
        (0, "textbox \"Name\" [ref=1]"),
        (0, "button \"Inside\" [ref=4]"),
        (1, "Pressed inside"),
        (2, "Downloaded as inbox/room-"),
        (5, "screenshot.png"),
        (6, "Thank you: name=%D0%90%D0%BD%D0%BD%D0%B0&size=Large"),
    ] {
        assert!(results[step].contains(expected), "{expected} is not in step {step} of {results:#?}");
    }
    let download = results[2].split("Downloaded as ").nth(1).unwrap().split(']').next().unwrap();
    assert!(club.read(download) == "oar,12" && !talk.saw("not shown") && talk.saw("data:image/"));
    assert_eq!((browsers(&club), &club.last_turn()["influence"]), (1, &json!(4)));
}

#[test]
#[ignore = "needs Chromium"]
fn nothing_in_a_page_reaches_a_private_address_or_a_file() {
    let (club, site) = (start(""), site());
    let listener = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (private, allowed) = (format!("http://{}", listener.local_addr().unwrap()), self::site());
    let urls = [
        private.clone(),
        format!("{}/go?{private}", site.url),
        "file:///etc/passwd".into(),
        format!("{}/go?file:///etc/passwd", site.url),
        format!("{}/reach?{private}", site.url),
        format!("{}/reach?{}", site.url, allowed.url),
    ];
    let talk = club.ask(OWNER, &urls.map(|url| open(&url)));
    let results = talk.results();
    assert!(results[..2].iter().all(|result| result.contains("127.0.0.2 was not reached")), "{results:#?}");
    assert!(results[2].contains("only http and https") && results[4].contains("Reached"), "{results:#?}");
    assert!(listener.accept().is_err() && !talk.saw("root:"));
    for path in ["/img", "/frame", "/fetch", "/socket"] {
        wait_until(path, || allowed.paths().contains(&path.into()));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn each_room_has_its_own_profile_until_it_is_idle() {
    let (club, site) = (start("web.browser_idle = '8s'"), site());
    let visit = || open(&format!("{}/cookie", site.url));
    let results = club.ask(OWNER, &[visit(), visit()]).results();
    assert!(results[0].contains("Cookie: []") && results[1].contains("Cookie: [a=1]"), "{results:?}");
    assert!(club.ask(BOARD, &[visit()]).results()[0].contains("Cookie: []"));
    wait_until("the browsers to close", || browsers(&club) == 0);
    assert!(club.ask(OWNER, &[visit()]).results()[0].contains("Cookie: []"));
}

#[test]
#[ignore = "needs Chromium"]
fn what_is_typed_or_opened_after_a_page_has_spoken_needs_a_card() {
    let (club, site) = (start(""), site());
    club.set_policy("");
    let shop = format!("{}/shop", site.url);
    let talk = club
        .send(OWNER, &[open(&shop), type_in(1, "a secret\n"), open(&format!("{shop}?secret")), type_in(1, "Ann\n")]);
    let card = club.decide("Deny").text;
    assert!(card.contains("a secret") && card.contains("Name") && card.contains(&shop), "{card}");
    club.decide("Deny");
    club.decide("Allow once");
    assert!(talk.answered().results()[3].contains("Thank you: name=Ann"));
    let asked = site.asked.lock();
    assert!(asked.iter().all(|asked| !format!("{}{:?}", asked.path, asked.body).contains("secret")));
}

#[test]
#[ignore = "needs Chromium"]
fn a_page_that_never_loads_or_never_rests_is_an_error_and_the_next_one_opens() {
    let (club, site) = (start(""), site());
    for path in ["never", "spin"] {
        let results = club.ask(OWNER, &[path, "shop"].map(|path| open(&format!("{}/{path}", site.url)))).results();
        assert!(results[0].starts_with("Error:") && results[1].contains("3 oars"), "{results:?}");
    }
}
