//! What a turn has read leaves it only by a person's word, once someone else has had a say.

use super::*;

fn fetch(site: &Service, path: &str) -> Reply {
    call("web_fetch", json!({"url": format!("{}{path}", site.url)}))
}

fn blank_site() -> Service {
    Service::start(|_| Answer::new(200, "text/plain", "a page"))
}

#[test]
fn a_made_up_address_is_confirmed_under_the_words_of_someone_who_cannot_read_the_room() {
    let (club, site) = (Club::start(LOCAL_WEB, ""), blank_site());
    club.ask(OWNER, &[fetch(&site, "/clean")]);
    club.order(OWNER, OWNER, "/new");
    tell(&club, BOARD, BOARD);

    let talk = club.send(OWNER, &[search(), fetch(&site, "/denied"), fetch(&site, "/allowed")]);
    let card = club.decide("Deny");
    assert!(card.text.contains("words of tg:21") && card.text.contains("whoever runs 127.0.0.1"), "{}", card.text);
    club.decide("Allow once");
    talk.answered();
    assert_eq!(site.paths(), ["/clean", "/allowed"]);
}

#[test]
fn an_address_that_the_speaker_typed_is_fetched_from_an_exposed_turn() {
    let (club, site) = (Club::start(LOCAL_WEB, ""), blank_site());
    tell(&club, BOARD, BOARD);
    let calls = [search(), fetch(&site, "/typed"), fetch(&site, "/typed?and=more")];
    club.say(OWNER, OWNER, &format!("open {}/typed", site.url), &calls);
    assert_eq!(site.paths(), ["/typed"]);
}

#[test]
fn following_a_pages_links_stops_when_the_choices_could_spell_something() {
    let site = Service::start(|asked| {
        let host = asked.headers["host"].to_str().unwrap();
        Answer::new(
            200,
            "text/plain",
            ('a'..='p').map(|letter| format!("http://{host}/{letter}\n")).collect::<String>(),
        )
    });
    // Each choice among 16 links tells 4 bits.
    for (policy, followed) in [("", "/a/b/c"), ("circle.owner.link_bits = 4", "/a"), ("circle.owner.link_bits = 0", "")]
    {
        let (club, before) = (Club::start(LOCAL_WEB, policy), site.paths().len());
        let calls = ["/page", "/a", "/b", "/c", "/d"].map(|path| fetch(&site, path));
        club.say(OWNER, OWNER, &format!("open {}/page", site.url), &calls);
        assert_eq!(site.paths()[before..].concat(), format!("/page{followed}"), "{policy}");
    }
}

#[test]
fn an_untrusted_server_that_has_spoken_gets_only_the_speakers_own_words() {
    let wiki = wiki(|| "Search.".into());
    let club = Club::start(&format!("mcp.wiki = {{ url = '{}', read_only = ['find'] }}", wiki.url), "");
    wait_until("the tool", || is_offered(&club, "wiki__find"));
    let find = |query: &str| call("wiki__find", json!({"query": query}));
    let results =
        club.say(OWNER, OWNER, "look up tides and moorings", &["tides", "moorings", "diary"].map(find)).results();
    assert!(results[0].contains("tides") && results[1].contains("moorings"), "{results:?}");
    assert!(!results[2].contains("no \"diary\""), "{results:?}");
}

#[test]
fn a_shared_file_is_a_way_out_and_a_private_one_is_not() {
    let club = Club::start("", "circle.board.tools = ['write']\ncircle.board.write = ['.']");
    tell(&club, BOARD, BOARD);
    club.say(OWNER, OWNER, "please do", &[search(), write("docs/shared.md", "x"), write("private.md", "x")]);
    assert_eq!([club.read("docs/shared.md"), club.read("private.md")], ["", "x"]);
}

#[test]
fn the_strict_policy_confirms_the_ways_out_of_the_owners_own_turn() {
    let (club, site) = (Club::start(LOCAL_WEB, include_str!("../../policies/strict.toml")), blank_site());
    let calls = [write("private.md", "x"), fetch(&site, "/made-up"), fetch(&site, "/typed")];
    club.say(OWNER, OWNER, &format!("open {}/typed", site.url), &calls);
    assert_eq!((site.paths(), club.read("private.md")), (vec!["/typed".into()], "x".into()));
}
