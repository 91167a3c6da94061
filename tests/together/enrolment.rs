use super::*;

const MEMBER: i64 = 51;

fn circle_of(club: &Club, person: i64, chat: i64) -> Value {
    club.say(person, chat, "please do", &[]);
    club.last_turn()["circle"].take()
}

fn enrolled_club() -> Club {
    let club = club_with_group(&[&[OWNER, MEMBER][..], &Vec::from_iter(100..140)].concat());
    command(&club, OWNER, GROUP, "/enrol insiders", "This group is enrolled");
    club
}

#[test]
fn members_have_the_circle_while_they_belong_even_where_strangers_are_not_served() {
    let club = enrolled_club();
    club.set_policy("circle.others.ticks = []");
    assert_eq!([circle_of(&club, 100, GROUP), circle_of(&club, MEMBER, MEMBER)], [3, 3]);
    club.telegram.expect(OWNER, "P51 (tg:51) is now in the insiders circle");
    command(&club, MEMBER, GROUP, "/whoami", "an owner has enrolled this group");
    command(&club, STRANGER, STRANGER, "hello", "This assistant is private");

    club.set_policy("");
    // Nothing announces this.
    club.telegram.set_members(GROUP, &[OWNER, 100]);
    assert_eq!([circle_of(&club, MEMBER, MEMBER), circle_of(&club, 100, 100)], [4, 3]);
    club.run(&["trust", "enrol", "tg:-500", "--off"]);
    assert_eq!([circle_of(&club, 100, 100), circle_of(&club, OWNER, GROUP)], [4, 4]);
}

#[test]
fn a_group_that_is_public_unchecked_or_holds_a_blocked_person_raises_nothing() {
    let club = enrolled_club();
    assert_eq!(circle_of(&club, MEMBER, MEMBER), 3);
    club.telegram.intercept(|method, _| {
        (method == "getchatmember")
            .then(|| json!({"ok": false, "error_code": 400, "description": "Bad Request: CHAT_ADMIN_REQUIRED"}))
    });
    assert_eq!([circle_of(&club, MEMBER, MEMBER), circle_of(&club, 100, 100)], [4, 4]);

    club.telegram.intercept(|method, _| {
        (method == "getchat").then(|| json!({"ok": true, "result": {"id": GROUP, "username": "open"}}))
    });
    assert_eq!([circle_of(&club, 100, 100), circle_of(&club, OWNER, GROUP)], [4, 4]);
    command(&club, OWNER, GROUP, "/enrol board", "make the group private");

    club.telegram.intercept(|_, _| None);
    assert_eq!(circle_of(&club, OWNER, GROUP), 3);
    club.run(&["trust", "block", "tg:101"]);
    assert_eq!(circle_of(&club, OWNER, GROUP), 4);
    command(&club, OWNER, GROUP, "/whoami", "somebody who is blocked");
}

#[test]
fn only_an_owner_enrols_and_never_as_owners() {
    let club = club_with_group(&[OWNER, BOARD, STRANGER]);
    command(&club, BOARD, GROUP, "/whoami", "/enrol insiders");
    command(&club, BOARD, GROUP, "/enrol insiders", "Only an owner");
    command(&club, OWNER, GROUP, "/enrol owner", "Write /enrol insiders");
    assert!(club.fail(&["trust", "enrol", "tg:21", "board"]).contains("is no group"));
    assert_eq!(circle_of(&club, STRANGER, STRANGER), 4);
}

#[test]
fn someone_who_has_left_unnoticed_gets_no_announcement() {
    let club = enrolled_club();
    [MEMBER, 100].into_iter().for_each(|who| drop(circle_of(&club, who, who)));
    club.telegram.set_members(GROUP, &[OWNER, 100]);
    confirming(&club, BOARD, "Allow once", call("portal_announce", json!({"circle": "insiders", "text": "code 9020"})));
    club.telegram.expect(BOARD, "P51 (tg:51) was not delivered");
    assert_eq!([100, MEMBER].map(|who| club.telegram.find(who, "9020").is_some()), [true, false]);
}

#[test]
fn an_invitation_lets_so_many_in_and_each_of_them_once() {
    let club = Club::start("", "");
    let link = club.run(&["trust", "invite", "insiders", "--uses", "3", "--until", "7d"]);
    let start = format!("/start {}", link.split("start=").nth(1).unwrap());
    let gets_in = |who| club.order(who, who, &start).contains("insiders circle");
    assert!(gets_in(101) && gets_in(102));
    club.run(&["trust", "remove", "tg:101"]);
    assert_eq!(club.column(&["trust", "invitations"], "uses").last(), Some(&json!(1)));
    assert_eq!([101, 103, 104].map(gets_in), [false, true, false]);
    assert!(club.fail(&["trust", "invite", "board", "--uses", "0"]).contains("1 to 1000 people"));
    assert!(club.fail(&["trust", "invite", "board", "--until", "2001-01-01"]).contains("in the past"));
}

#[test]
fn a_private_group_is_recalled_by_its_members_and_the_owner_alone() {
    let club = club_with_group(&[BOARD, INSIDER]);
    let said = club.say(INSIDER, GROUP, "the lighthouse key is under the mat", &[]).key;
    let recalls =
        |who| result_of(&club, who, call("memory_search", json!({"query": "lighthouse mat"}))).contains(&said);
    assert!(recalls(OTHER_BOARD));
    command(&club, INSIDER, GROUP, "/private", "This group is private");
    command(&club, BOARD, GROUP, "/private off", "Only an owner");
    command(&club, BOARD, GROUP, "/whoami", "nobody can recall this group");
    assert_eq!([OTHER_BOARD, BOARD, OWNER].map(recalls), [false, true, true]);
}

#[test]
fn an_owner_steps_down_only_once_there_is_another() {
    let club = Club::start("", "");
    for change in ["board", "block"] {
        command(&club, OWNER, OWNER, &format!("/trust tg:11 {change}"), "last owner");
    }
    command(&club, OWNER, OWNER, "/trust tg:21 owner", "now in the owner circle");
    club.telegram.expect(BOARD, "has made you an owner");
    command(&club, OWNER, OWNER, "/trust tg:11 board", "now in the board circle");
    // Whoever runs a script can put an owner back.
    let warned = club.pipe(&["trust", "remove", "tg:21"], "");
    assert!(warned.status.success() && String::from_utf8_lossy(&warned.stderr).contains("last lasting owner"));
}
