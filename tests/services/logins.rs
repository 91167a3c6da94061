use super::*;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

/// Each token that is still good, with its account.
type Tokens = Arc<Mutex<HashMap<String, String>>>;

/// A calendar with its own login service. The link's `account` stands for who signs in. A refresh token works once.
fn calendar(tokens: Tokens) -> Service {
    Service::start(move |asked| {
        let own = format!("http://{}", asked.headers["host"].to_str().unwrap());
        let (path, query) = asked.path.split_once('?').unwrap_or((&asked.path, ""));
        let given: HashMap<String, String> = url::form_urlencoded::parse(query.as_bytes())
            .chain(url::form_urlencoded::parse(&asked.body))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let mut tokens = tokens.lock();
        let bearer = asked.headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let account = bearer.and_then(|token| tokens.get(token)).cloned();
        let spent = given.get("code").or(given.get("refresh_token")).and_then(|token| tokens.remove(token));
        let mut issue = |kind: &str, account: &str| {
            let token = format!("{kind}-{}", word());
            tokens.insert(token.clone(), account.into());
            token
        };
        match (path, account, spent) {
            ("/.well-known/oauth-authorization-server", ..) => Answer::json(
                200,
                json!({
                    "issuer": own,
                    "authorization_endpoint": format!("{own}/authorize"),
                    "token_endpoint": format!("{own}/token"),
                    "registration_endpoint": format!("{own}/register"),
                    "code_challenge_methods_supported": ["S256"],
                }),
            ),
            ("/register", ..) => {
                Answer::json(201, json!({"client_id": "circlet", "redirect_uris": asked.json()["redirect_uris"]}))
            }
            ("/authorize", ..) => {
                let back = format!(
                    "{}?code={}&state={}",
                    given["redirect_uri"],
                    issue("code", &given["account"]),
                    given["state"]
                );
                Answer { header: ("location", back), ..Answer::new(302, "", "") }
            }
            ("/token", _, Some(account)) => {
                let [access, refresh] = ["access", "refresh"].map(|kind| issue(kind, &account));
                Answer::json(200, json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}))
            }
            ("/token", ..) => Answer::json(400, json!({"error": "invalid_grant"})),
            ("/mcp", Some(account), _) => mcp_answer(
                asked,
                &json!([{"name": "today"}]),
                |_| json!({"content": [{"type": "text", "text": format!("{account} with {}", bearer.unwrap())}]}),
            ),
            ("/mcp", ..) => Answer { header: ("www-authenticate", "Bearer".into()), ..Answer::new(401, "", "") },
            _ => Answer::new(404, "text/plain", ""),
        }
    })
}

fn start() -> (Club, Service, Tokens) {
    let tokens = Tokens::default();
    let server = calendar(tokens.clone());
    let config = format!("mcp.cal = {{ url = '{}/mcp', oauth = true, trusted = true, read_only = ['*'] }}", server.url);
    (Club::start(&config, "circle.board.tools = ['cal__*', 'memory_search']"), server, tokens)
}

fn today(club: &Club, person: i64, chat: i64) -> String {
    club.say(person, chat, "look", &[call("cal__today", json!({}))]).results().remove(0)
}

#[test]
fn each_person_has_their_own_account_in_their_direct_chat_only() {
    let (club, _server, _) = start();
    let group = club.telegram.set_members(-5, &[BOARD, OTHER_BOARD]);
    assert!(!club.order(BOARD, group, "/login cal").contains("http"));
    assert!(!club.order(STRANGER, STRANGER, "/login cal").contains("http"));
    assert!(log_in(&club, BOARD, "cal", "&account=dentist").contains("logged in"));
    assert_eq!(today(&club, BOARD, BOARD), "dentist with [secret]");
    for (person, chat) in [(BOARD, group), (OTHER_BOARD, OTHER_BOARD), (OWNER, OWNER)] {
        assert!(today(&club, person, chat).contains("there is no tool"));
    }
    log_in(&club, OTHER_BOARD, "cal", "&account=choir");
    assert!(
        today(&club, OTHER_BOARD, OTHER_BOARD).starts_with("choir")
            && today(&club, BOARD, BOARD).starts_with("dentist")
    );
    assert!(!club.ask(OTHER_BOARD, &[call("memory_search", json!({"query": "look with"}))]).saw("dentist"));
    club.order(BOARD, BOARD, "/logout cal");
    assert!(today(&club, BOARD, BOARD).contains("there is no tool"));
}

#[test]
fn a_link_that_is_passed_on_gives_nobody_anothers_account() {
    let (club, _server, _) = start();
    let address = follow_link(&club.order(BOARD, BOARD, "/login cal"), "&account=choir").unwrap();
    let page = request("GET", &address, &[], String::new()).text;
    let line = page.lines().last().unwrap();
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, line).contains("no login under way"));
    club.order(OTHER_BOARD, OTHER_BOARD, "/login cal");
    assert!(club.order(OTHER_BOARD, OTHER_BOARD, line).contains("did not work"));
    assert!(today(&club, BOARD, BOARD).contains("there is no tool"));
    assert!(club.order(BOARD, BOARD, line).contains("logged in"));
}

#[test]
fn tokens_are_sealed_renewed_across_a_restart_and_erased_with_their_person() {
    let (mut club, _server, tokens) = start();
    let expire = |kind: &str| tokens.lock().retain(|token, _| !token.starts_with(kind));
    for person in [BOARD, OTHER_BOARD] {
        log_in(&club, person, "cal", "&account=dentist");
    }
    for _ in 0..2 {
        expire("access");
        assert!(today(&club, BOARD, BOARD).starts_with("dentist"));
        club.serve();
        wait_for_tool(&club, BOARD, "cal__today");
        wait_for_tool(&club, OTHER_BOARD, "cal__today");
    }
    let files =
        ["circlet.db", "circlet.db-wal", "audit.jsonl"].map(|name| std::fs::read(club.home(name)).unwrap_or_default());
    let kept = String::from_utf8_lossy(&files.concat()).into_owned() + &club.log();
    assert!(kept.contains("dentist") && tokens.lock().keys().all(|token| !kept.contains(token)));

    club.run(&["trust", "remove", &format!("tg:{OTHER_BOARD}"), "--erase"]);
    let store = rusqlite::Connection::open(club.home("circlet.db")).unwrap();
    let holders: String = store.query_row("SELECT group_concat(identity) FROM logins", [], |row| row.get(0)).unwrap();
    assert_eq!(holders, format!("tg:{BOARD}"));

    expire("");
    assert!(today(&club, BOARD, BOARD).contains("/login cal"));
    club.serve();
    wait_until("word of the lapse", || club.telegram.find(BOARD, "has run out").is_some());
}
