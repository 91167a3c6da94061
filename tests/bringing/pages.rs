use super::*;

fn site(body: String) -> (Club, Service) {
    let club = Club::start("web.allow_private = ['127.0.0.1']", "");
    (club, Service::start(move |_| Answer::new(200, "text/html", body.clone())))
}

#[test]
fn the_middle_of_a_long_page_can_be_read() {
    let (club, site) =
        site((0..2000).map(|rule| format!("<p>Rule {rule}: keep the slipway clear at all times.")).collect());
    let fetch = |offset: Value| {
        let fetch = call("web_fetch", json!({"url": site.url, "offset": offset}));
        club.say(BOARD, BOARD, &format!("open {}", site.url), &[fetch]).results().remove(0)
    };
    let first = fetch(Value::Null);
    let next = first.trim_end_matches(".]").rsplit(' ').next().unwrap().parse().unwrap();
    assert!(first.contains("Rule 0:") && !first.contains("Rule 1000:") && fetch(next).contains("Rule 1000:"));
}

#[test]
fn stop_ends_the_helper_that_reads_a_page() {
    let (club, site) = site("<div>".repeat(400_000));
    let has_helper = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", club.pid())).unwrap().flatten();
        threads.filter_map(|thread| std::fs::read(thread.path().join("children")).ok()).any(|ids| !ids.is_empty())
    };
    club.send_with(
        BOARD,
        BOARD,
        &format!("open {}", site.url),
        json!({}),
        &[call("web_fetch", json!({"url": site.url}))],
    );
    wait_until("the helper to start", has_helper);
    club.telegram.post(BOARD, BOARD, json!({"text": "/stop"}));
    wait_until("the helper to end", || !has_helper());
    club.ask(BOARD, &[]);
}
