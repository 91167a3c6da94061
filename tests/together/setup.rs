use super::*;

#[test]
fn a_row_with_its_own_tools_gains_none_and_doctor_says_so() {
    let club = Club::start("", "circle.board.tools = ['memory_*', 'remind', 'send_file', 'read']");
    club.put("docs/a.md", "text");
    let offered = |who| club.model.seen_for(&club.ask(who, &[]).key)[0].tools().join(" ");
    assert!(
        !offered(BOARD).contains("list_add") && offered(INSIDER).contains("list_add") && offered(STRANGER).is_empty()
    );
    for call in [
        call("memory_publish", json!({"circle": "insiders", "text": "x"})),
        call("remind", json!({"text": "x", "in_seconds": 60, "to": "tg:31"})),
        call("send_file", json!({"path": "docs/a.md", "to": "tg:31"})),
    ] {
        assert!(result_of(&club, BOARD, call).contains("Refused (denied)"));
    }
    let report = String::from_utf8(club.pipe(&["doctor"], "").stdout).unwrap();
    assert!(
        report.contains("circle.board.tools lacks")
            && report.contains("send_message")
            && !report.contains("circle.insiders"),
        "{report}"
    );
}

#[test]
fn init_writes_a_ready_made_policy_and_replaces_none() {
    for (kind, serves_strangers) in [("family", false), ("Club", true), ("company", false)] {
        let club = Club::prepare("", "");
        assert!(club.fail(&["init", "--yes", "--policy", kind]).contains("would replace"));
        std::fs::remove_file(club.home("policy.toml")).unwrap();
        club.run(&["init", "--yes", "--policy", kind]);
        assert_eq!(club.json(&["policy", "show"])["circle"]["others"]["ticks"] != json!([]), serves_strangers);
        assert!(!String::from_utf8_lossy(&club.pipe(&["doctor"], "").stdout).contains("tools lacks"), "{kind}");
    }
}
