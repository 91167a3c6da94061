//! What an owner does with people and requests, and finds in a large installation.

use super::*;

fn entry(club: &Club, identity: &str) -> Value {
    let listed = club.json(&["trust", "list"]);
    listed.as_array().unwrap().iter().find(|person| person["identity"] == identity).cloned().unwrap_or_default()
}

#[test]
fn an_invitation_opens_nobodys_past() {
    let club = Club::start("", "");
    let (owner, ann) = (Visitor::new(&club, "owner", "owner"), Visitor::new(&club, "ann", "board"));
    ann.ask("the heron nests here", &[]);
    let invite = || owner.post("/people/invite", &[("identity", "Ann"), ("circle", "board")]);
    assert!(invite().status == 409 && invite().text.contains("exists already"));
    owner.submit("/people/trust", &[("identity", "portal:ann"), ("circle", "block")]);
    assert!(invite().status == 400 && entry(&club, "portal:ann")["blocked"] == true);
    assert!(owner.page("/people").contains("portal:ann"));
    owner.submit("/people/trust", &[("identity", "portal:ann"), ("circle", "remove")]);
    assert!(!owner.page("/people").contains("portal:ann"));

    assert_eq!(invite().status, 303);
    let page = owner.page("/people");
    assert!(!page.contains("former"));
    let answer = club.post("/sign-in", &[FORM], between(&page, "/sign-in?", "<"));
    let newcomer = Visitor { club: &club, cookie: answer.header("set-cookie").split(';').next().unwrap().into() };
    assert!(!newcomer.page("/").contains("heron") && !newcomer.page("/memory?q=nests").contains("heron"));
}

#[test]
fn an_end_of_trust_stays_until_it_is_taken_away_and_the_last_owner_stays_one() {
    let club = Club::start("", "");
    let owner = Visitor::new(&club, "owner", "owner");
    club.run(&["trust", "set", "tg:5", "board", "--until", "2099-03-01"]);
    owner.submit("/people/trust", &[("identity", "tg:5"), ("circle", "insiders")]);
    assert!(owner.page("/people").contains("until 1 Mar 2099, 00:00 UTC") && entry(&club, "tg:5")["circle"] == 3);
    owner.submit("/people/trust", &[("identity", "tg:5"), ("circle", "insiders"), ("until", "")]);
    assert!(entry(&club, "tg:5")["until"].is_null());

    let lower = |identity| owner.post("/people/trust", &[("identity", identity), ("circle", "board")]);
    assert_eq!(lower("tg:11").status, 303);
    assert!(lower("portal:owner").text.contains("last owner") && entry(&club, "portal:owner")["circle"] == 1);
}

#[test]
fn deciding_a_request_that_can_no_longer_take_effect_says_so() {
    let club = Club::start("", "");
    let owner = Visitor::new(&club, "owner", "owner");
    let talk = club.send(BOARD, &[write("docs/a.md", "x")]);
    club.card();
    let press = |press| owner.post("/approvals/decide", &[("press", press)]);
    club.set_policy("protect.paths = ['docs']");
    let refused = press("rule 1 once");
    assert!(refused.status == 409 && refused.text.contains("protects"));
    club.set_policy("");
    assert!(press("rule 1 once").status == 303 && owner.page("/approvals").contains("Allowed once"));
    talk.answered();
    assert_eq!((club.read("docs/a.md").as_str(), press("rule 1 deny").status), ("x", 409));
}

#[test]
fn people_are_found_sorted_and_paged() {
    let club = Club::start("", "");
    let owner = Visitor::new(&club, "owner", "owner");
    for person in 1000..1060 {
        let from = json!({"id": person, "first_name": if person == 1000 { "Ёжик*" } else { "Guest" }});
        club.telegram.post(person, person, json!({"text": "/whoami", "from": from}));
    }
    (1000..1060).for_each(|person| drop(club.telegram.expect(person, "You are")));
    club.ask(INSIDER, &[]);
    let found = |query: &str| {
        let page = owner.page(&format!("/people?{query}"));
        let identities = page.split("name=\"identity\" value=\"").skip(1);
        identities.map(|rest| rest.split('"').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(["show=unplaced", "show=unplaced&skip=50", "show=board"].map(|query| found(query).len()), [50, 10, 2]);
    assert_eq!([found("q=%D1%91%D0%96"), found("q=*")], [["tg:1000"], ["tg:1000"]]);
    assert_eq!(
        [&found("order=spending")[0], &found("order=seen")[0], &found("")[0]],
        ["tg:31", "tg:31", "portal:owner"]
    );
    assert!(owner.page("/people?show=unplaced").contains("/people?show=unplaced&#38;skip=50"));
}

#[test]
fn turns_and_events_are_found_however_old_and_a_failed_turn_says_why() {
    let club = Club::start("currency = 'EUR'", "");
    club.run(&["trust", "set", "tg:31", "insiders", "--name", "Dana"]);
    club.ask(INSIDER, &[bash("true")]);
    club.ask(OWNER, &[bash("true")]);
    club.send(BOARD, &[Reply::Fail(400, "no such deployment")]);
    club.telegram.expect(BOARD, "would not take");
    let store = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    let more = "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 6000)
        INSERT INTO chain_pending (chain, entry)
        SELECT 'audit.jsonl', json_object('event', 'SignedIn', 'identity', 'tg:9', 'nth', n) FROM counted";
    store.execute(more, []).unwrap();

    let owner = Visitor::new(&club, "owner", "owner");
    let turns = |query: &str| {
        let page = owner.page(&format!("/activity?{query}"));
        page.split("/activity/turns/").skip(1).map(|rest| &rest[..1]).collect::<String>()
    };
    for (query, expected) in [
        ("", "321"),
        ("who=dan", "1"),
        ("who=nobody", ""),
        ("tool=bash", "21"),
        ("outcome=refused", "1"),
        ("outcome=refused&tool=read", ""),
        ("outcome=failed", "3"),
        ("from=2020-01-01&circle=owner", "2"),
        ("to=2020-01-01", ""),
    ] {
        assert_eq!(turns(query), expected, "{query}");
    }
    let refusals = owner.page("/activity?event=TrustDenied");
    assert!(std::fs::metadata(club.home("audit.jsonl")).unwrap().len() > 512 << 10);
    assert!(refusals.contains("Call refused · tg:31") && refusals.contains("0.00 EUR"));
    let newest = owner.page("/activity?who=tg:9");
    let older = owner.page(&format!("/activity?who=tg:9&events_before={}", between(&newest, "events_before=", "#")));
    assert!(newest.contains("nth 5976<") && older.contains("nth 5975<") && !older.contains("nth 5976<"));
    assert!(owner.page("/activity/turns/3").contains("no such deployment"));
    assert!(!owner.page("/activity/turns/2").contains("Why it failed"));
}

#[test]
fn grants_deputies_and_groups_are_shown_and_changed() {
    let club = Club::start("", "");
    let owner = Visitor::new(&club, "owner", "owner");
    let talk = club.send(BOARD, &[write("docs/rota.md", "x")]);
    club.decide("Always");
    talk.answered();
    owner.submit("/people/deputy", &[("identity", "tg:22"), ("until", "2099-03-01T09:00")]);
    let access = owner.page("/access");
    assert!(access.contains("docs/rota.md") && access.contains("deputy until 1 Mar 2099"));
    Visitor::from_chat(&club, INSIDER).submit("/grants/1/revoke", &[]);
    assert_eq!(club.column(&["grants", "list"], "id"), [1]);
    owner.submit("/grants/1/revoke", &[]);
    owner.submit("/people/deputy", &[("identity", "tg:22")]);
    let access = owner.page("/access");
    assert!(!access.contains("docs/rota.md") && !access.contains("deputy until"));

    let group = club.telegram.set_members(-5, &[OWNER, STRANGER]);
    club.order(OWNER, group, "/whoami");
    owner.submit("/groups", &[("group", "tg:-5"), ("circle", "insiders"), ("private", "on")]);
    let told = club.order(STRANGER, group, "/whoami");
    assert!(told.contains("in the insiders circle") && told.contains("nobody can recall"), "{told}");
}

#[test]
fn the_first_steps_show_until_a_model_and_a_channel_work() {
    let club = Club::start("", "");
    let (owner, member) = (Visitor::new(&club, "owner", "owner"), Visitor::new(&club, "ann", "board"));
    assert!(owner.wait_for("/", "A chat service is connected").contains("to see that the model answers"));
    assert!(!member.page("/").contains("First steps"));
    assert!(!owner.ask("hello", &[]).contains("First steps"));
}
