//! A person gets all that is stored of them, and can have it erased.

use super::*;

fn is_on_disk(folder: &std::path::Path, text: &str) -> bool {
    std::fs::read_dir(folder).unwrap().flatten().any(|entry| match entry.file_type().unwrap() {
        kind if kind.is_dir() => is_on_disk(&entry.path(), text),
        kind => kind.is_file() && String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).contains(text),
    })
}

/// Has a board member leave traces of every kind, and returns a word of each, and one of somebody else's.
fn live_a_little(club: &Club) -> ([String; 7], String) {
    let theirs: [String; 7] = std::array::from_fn(|_| word());
    let [said, noted, planned, filed, in_group, filed_in_group, elsewhere] = &theirs;
    let others = word();
    club.telegram.set_members(-1, &[BOARD, OTHER_BOARD]);
    club.run(&["trust", "link", "tg:21", "tg:77"]);
    club.say(BOARD, BOARD, said, &[note(noted), remind(planned, 6000)]);
    hand_in(club, BOARD, BOARD, "mine.txt", filed);
    club.say(BOARD, -1, in_group, &[]);
    let shared = hand_in(club, BOARD, -1, "shared.txt", filed_in_group);
    assert!(club.say(OTHER_BOARD, -1, "read it", &[read(&shared)]).saw(filed_in_group));
    hand_in(club, OTHER_BOARD, -1, "other.txt", &others);
    club.say(SECOND, SECOND, elsewhere, &[]);
    club.say(OTHER_BOARD, -1, &others, &[]);
    club.run(&["memory", "reindex"]);
    (theirs, others)
}

#[test]
fn an_export_has_all_that_is_theirs_and_nothing_of_anyone_else() {
    let club = Club::start("", "");
    let (theirs, others) = live_a_little(&club);
    assert!(club.order(BOARD, -1, "/export").contains("direct chat"));
    let printed = club.run(&["memory", "export", "--person", "tg:77"]);
    for export in [&printed, &club.order(BOARD, BOARD, "/export")] {
        assert!(theirs.iter().all(|word| export.contains(word)) && !export.contains(&others), "{export}");
    }
    assert!(printed.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["type"].is_string()));
    assert!(club.fail(&["memory", "export", "--person", "tg:999"]).contains("nothing is stored"));

    // After a demotion they keep their own words, and not what was made for the board.
    club.run(&["trust", "set", "tg:21", "insiders"]);
    let export = club.order(BOARD, BOARD, "/export");
    assert!(export.contains(&theirs[0]) && !export.contains(&theirs[1]));
}

#[test]
fn removing_with_erase_leaves_their_words_in_no_file() {
    let mut club = Club::start("", "");
    let (theirs, others) = live_a_little(&club);
    let asked = word();
    club.model.intercept(|seen| seen.has("Summarise").then(|| Reply::Text(seen.0.to_string())));
    club.order(OTHER_BOARD, -1, "/compact");
    club.send(BOARD, &[write("docs/a.md", &asked)]);
    club.card();
    club.run(&["trust", "remove", "tg:21", "--erase"]);
    wait_until("the card to close", || club.open_card(OWNER).is_none());
    assert_eq!(club.json(&["task", "list"]), json!([]));
    club.kill();
    for word in theirs.iter().chain([&asked]) {
        assert!(!is_on_disk(&club.home(""), word), "{word} of {theirs:?}");
    }
    assert!(club.run(&["memory", "export", "--person", "tg:22"]).matches(&others).count() >= 2);
    assert!(club.fail(&["trust", "remove", "cli", "--erase"]).contains("cli"));
}

#[test]
fn forget_all_waits_for_its_own_persons_button_and_keeps_their_trust() {
    let club = Club::start("", "");
    let (theirs, others) = live_a_little(&club);
    assert!(club.order(BOARD, -1, "/forget all").contains("direct chat"));
    assert!(club.order(BOARD, BOARD, "/erase 1").contains("Nothing was erased"));
    club.order(BOARD, BOARD, "/forget all");
    let button = offer(&club, BOARD, "Erase").button("Erase").unwrap().to_owned();
    assert!(press(&club, OWNER, &button).contains("not yours"));
    assert!(theirs.iter().all(|word| is_on_disk(&club.home(""), word)));

    press(&club, BOARD, &button);
    club.telegram.expect(BOARD, "Records erased");
    assert!(theirs.iter().all(|word| !is_on_disk(&club.home(""), word)) && is_on_disk(&club.home(""), &others));
    let later = club.ask(BOARD, &[]).key;
    assert_eq!(club.last_turn()["circle"], 2);
    press(&club, BOARD, &button);
    wait_until("the refusal", || club.telegram.to(BOARD).last().unwrap().text.contains("Nothing was erased"));
    assert!(club.run(&["memory", "export"]).contains(&later));
}

#[test]
fn a_draft_that_was_made_in_a_group_is_its_makers() {
    let club = Club::start("", "");
    club.run(&["trust", "set", "tg:22", "owner"]);
    club.telegram.set_members(-1, &[OWNER, OTHER_BOARD]);
    let (draft, shared) = (word(), word());
    club.say(OTHER_BOARD, -1, "write it", &[write("docs/minutes.md", &shared)]);
    club.send_with(OTHER_BOARD, -1, "an offer", forwarded(), &[]);
    assert!(club.say(OTHER_BOARD, -1, "file it", &[write("out/draft.md", &draft)]).saw("It is a draft"));
    assert!(club.run(&["memory", "export", "--person", "tg:22"]).contains(&draft));
    club.run(&["trust", "remove", "tg:22", "--erase"]);
    assert_eq!([club.read("out/draft.md"), club.read("docs/minutes.md")], ["", &shared]);
}
