//! Reading, trying and editing the policy.

use super::*;

const OVERLAY: &str = "# Agreed in March.\ntick.min.gather = '0s'\n\n[circle.insiders]\nmax_tasks = 3 # few\n";

fn version(owner: &Visitor) -> String {
    between(&owner.page("/policy/insiders"), "name=\"version\" value=\"", "\"").into()
}

#[test]
fn an_edit_is_previewed_saved_with_the_files_comments_and_restored() {
    let club = Club::start("", "");
    let file = || std::fs::read_to_string(club.home("policy.toml")).unwrap();
    std::fs::write(club.home("policy.toml"), OVERLAY).unwrap();
    club.put("out/plan.md", "the plan");
    let reads_it = || club.ask(INSIDER, &[read("out/plan.md")]).results()[0].contains("the plan");
    assert!(!reads_it());

    let owner = Visitor::new(&club, "owner", "owner");
    let opened = version(&owner);
    let edit = [("version", &*opened), ("read", "docs\r\nout"), ("max_tasks", "5"), ("tokens_per_day", "500,000")];
    let preview = owner.post("/policy/insiders", &edit).text;
    assert!(
        preview.contains("+ out, − sites") && preview.contains("3 → 5") && preview.contains("would have changed 1.")
    );
    assert_eq!(file(), OVERLAY);
    owner.submit("/policy/insiders/save", &edit);
    assert_eq!(file(), OVERLAY.replace("3 #", "5 #") + "read = [\"docs\", \"out\"]\n");
    assert!(reads_it());

    let saved = version(&owner);
    for (version, key, typed, status, told) in [
        (&opened, "max_tasks", "6", 409, "has changed since"),
        (&saved, "tools", "raed", 400, "which is no tool"),
        (&saved, "max_tasks", "many", 400, "max_tasks"),
    ] {
        let refused = owner.post("/policy/insiders/save", &[("version", version), (key, typed)]);
        assert!(refused.status == status && refused.text.contains(told), "{typed}: {}", refused.text);
    }
    owner.submit("/policy/restore", &[("version", &saved)]);
    assert!(file() == OVERLAY && !reads_it());
    assert_eq!(club.column(&["audit", "list"], "event").iter().filter(|event| *event == "PolicyChanged").count(), 2);
}

#[test]
fn a_broken_file_shows_owners_a_banner_until_it_is_mended() {
    let club = Club::start("", "");
    let (owner, member) = (Visitor::new(&club, "owner", "owner"), Visitor::new(&club, "ann", "board"));
    std::fs::write(club.home("policy.toml"), "[circle.board]\ntols = []").unwrap();
    let page = owner.page("/tasks");
    assert!(page.contains("circle.board.tols") && page.contains("The last valid policy"));
    assert!(!member.page("/tasks").contains("policy.toml"));
    club.set_policy("");
    assert!(!owner.page("/tasks").contains("policy.toml"));
}

#[test]
fn a_tried_call_gets_the_verdict_of_the_real_one() {
    let club = Club::start("", "");
    ["docs/a.md", "out/b.md", "docs/.env"].iter().for_each(|path| drop(club.put(path, "x")));
    club.run(&["trust", "set", "tg:21", "board", "--name", "Ben"]);
    let (owner, mut verdicts) = (Visitor::new(&club, "owner", "owner"), Vec::new());
    for (person, who, tool, typed) in [
        (INSIDER, "tg:31", "read", "docs/a.md"),
        (INSIDER, "tg:31", "read", "out/b.md"),
        (BOARD, "ben", "read", "docs/.env"),
        (BOARD, "ben", "bash", "circlet status"),
        (BOARD, "ben", "bash", "ls"),
    ] {
        let page = owner.page(&format!("/policy?who={who}&tool={tool}&with={}", typed.replace(' ', "+")));
        club.say(person, person, "please do", &[if tool == "read" { read(typed) } else { bash(typed) }]);
        let real = club.json(&["turn", "show", &club.last_turn()["id"].to_string()])["calls"][0]["decision"].take();
        assert_eq!(real, between(&page, "class=\"verdict ", "\""), "{typed}");
        verdicts.push(real);
    }
    assert_eq!(verdicts, ["allow", "deny", "deny", "allow", "ask"]);
}
