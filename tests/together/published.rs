use super::*;

fn publish(text: &str, replaces: Option<&Value>) -> Reply {
    call("memory_publish", json!({"circle": "insiders", "text": text, "replaces": replaces}))
}

fn is_told(club: &Club, who: i64, question: &str, fact: &str) -> bool {
    command(club, who, who, "/new", "new conversation");
    club.say(who, who, question, &[]).saw(fact)
}

#[test]
fn facts_and_public_files_reach_their_circle_without_a_tool() {
    let club = Club::start("", "");
    club.order(OWNER, OWNER, "/publish others The open day is on 1 May");
    club.order(OWNER, OWNER, "/publish insiders The open day is paid for by the baker");
    club.put("public/hours.md", "# Opening hours\nWeekdays from nine.\n\n# Parking\nBehind the chapel.");
    club.put("public/.env", "opening hours=a secret");
    club.put("docs/hours.md", "Opening hours for members: any time.");
    std::os::unix::fs::symlink("../docs/hours.md", club.file("public/link.md")).unwrap();
    for (who, question, fact, expected) in [
        (STRANGER, "When is the open day?", "1 May", true),
        (STRANGER, "When is the open day?", "baker", false),
        (INSIDER, "When is the open day?", "baker", true),
        (INSIDER, "How do I tie a bowline?", "1 May", false),
        (STRANGER, "Where is the parking?", "chapel", true),
        (STRANGER, "Where is the parking?", "Weekdays", false),
        (STRANGER, "What are the opening hours?", "any time", false),
        (STRANGER, "What are the opening hours?", "a secret", false),
    ] {
        assert_eq!(is_told(&club, who, question, fact), expected, "{who}: {question} {fact}");
    }
    assert_eq!(club.last_turn()["recalled"], 0);
}

#[test]
fn a_fact_gives_way_only_to_words_that_are_trusted_as_much() {
    let club = Club::start("", "");
    let id_of = |text: &str| club.column(&["memory", "search", text, "--as", "tg:31"], "id").remove(0);
    confirming(&club, BOARD, "Allow once", publish("The gate code is 1111", None));
    let (card, _) =
        confirming(&club, OTHER_BOARD, "Allow once", publish("The gate code is 2222", Some(&id_of("1111"))));
    assert!(card.text.contains("It replaces: The gate code is 1111"), "{}", card.text);
    command(
        &club,
        OWNER,
        OWNER,
        &format!("/publish insiders replace #{} The gate code is 3333", id_of("2222")),
        "Published",
    );
    assert!(result_of(&club, BOARD, publish("The gate code is 4444", Some(&id_of("3333")))).contains("denied"));
    assert_eq!(
        ["1111", "2222", "3333"].map(|code| is_told(&club, INSIDER, "What is the gate code?", &format!("is {code}"))),
        [false, false, true]
    );

    let note = result_of(&club, OWNER, call("memory_save", json!({"text": "private"})));
    let note = json!(note.trim_start_matches("Saved as #").trim_end_matches('.').parse::<i64>().unwrap());
    assert!(result_of(&club, BOARD, publish("gone", Some(&note))).contains("no published fact"));
    assert!(result_of(&club, INSIDER, publish("mine", None)).contains("outside-row"));
}

#[test]
fn a_members_fact_costs_the_owners_order_no_card() {
    let club = Club::start("", "");
    confirming(&club, BOARD, "Allow once", publish("The boiler needs a restart", None));
    let talk = club.say(OWNER, OWNER, "restart the boiler", &[bash("echo done > boiler")]);
    assert!(talk.saw("needs a restart") && club.read("boiler") == "done\n");
}

#[test]
fn the_public_folder_is_a_way_out_of_an_exposed_turn() {
    let club = Club::start("", "circle.others.write = ['public']\ncircle.others.tools = ['write']");
    let talk = club.send_with(OWNER, OWNER, "note this", forwarded(), &[write("public/leak.md", "the diary")]);
    assert!(club.decide("Deny").text.contains("down to others"));
    talk.answered();
    assert_eq!(club.read("public/leak.md"), "");
}
