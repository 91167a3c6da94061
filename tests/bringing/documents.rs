use super::*;

fn scan(pages: usize) -> String {
    pdf("q 200 0 0 20 0 0 cm BI /W 1 /H 2 /CS /G /BPC 8 /F /AHx ID 00FF> EI Q", pages)
}

fn pictures(seen: &Seen) -> usize {
    seen.0.to_string().matches("data:image/jpeg;base64,").count()
}

#[test]
fn documents_are_searched_by_content_and_one_that_cannot_be_read_is_named() {
    let club = Club::start("", "");
    club.put("docs/fees.bin", printed("The mooring fee is 40"));
    club.put("docs/broken.pdf", "%PDF-1.4 and no more");
    club.put("docs/program", b"\x7fELF\0");
    club.put("out/secret.pdf", "%PDF-1.4 and no more");
    club.put("docs/long.md", "# a\nbc\n".repeat(12_001));
    for search in [call("grep", json!({"pattern": "mooring"})), call("kb_search", json!({"query": "mooring"}))] {
        let found = result_of(&club, INSIDER, search);
        assert!(found.contains("fee is 40") && found.contains("docs/broken.pdf: it is damaged"), "{found}");
        assert!(!found.contains("program") && !found.contains("secret"), "{found}");
    }
    assert!(result_of(&club, BOARD, call("kb_search", json!({"query": "x"}))).contains("long.md: it is too long"));
}

#[test]
fn a_match_in_a_long_line_leads_to_its_page() {
    let club = Club::start("", "");
    club.put("docs/boats.json", format!("{}\"Petrel\"{}", "\"dinghy\",".repeat(10_000), ",0".repeat(30_000)));
    let found = result_of(&club, BOARD, call("grep", json!({"pattern": "Petrel"})));
    assert!(found.starts_with("docs/boats.json:3: …") && found.contains("Petrel"), "{found}");
    let page = result_of(&club, BOARD, call("read", json!({"path": "docs/boats.json", "offset": 3})));
    assert!(page.contains("Petrel") && page.ends_with("Go on with offset 4.]"));
}

#[test]
fn a_scan_is_shown_some_pages_at_a_time_and_its_words_are_an_outsiders() {
    let club = Club::start("model.vision = true", "");
    club.put("docs/text.pdf", printed("Typed"));
    club.put("docs/scan.pdf", scan(5));
    assert!(result_of(&club, OWNER, read("docs/text.pdf")).contains("Typed") && club.last_turn()["influence"] == 1);
    let talk = club.ask(OWNER, &[read("docs/scan.pdf"), call("read", json!({"path": "docs/scan.pdf", "offset": 5}))]);
    assert!(talk.results()[0].contains("Go on with offset 5") && club.last_turn()["influence"] == 4);
    assert_eq!(club.model.seen_for(&talk.key).iter().map(pictures).collect::<Vec<_>>(), [0, 4, 5]);
}

#[test]
fn without_eyes_a_scan_goes_to_the_reader_or_is_said_to_be_one() {
    let mut club = Club::start("", "");
    club.put("docs/scan.pdf", scan(1));
    assert!(result_of(&club, BOARD, read("docs/scan.pdf")).contains("No model that sees"));
    club.telegram.expect(BOARD, "That PDF is a scan");

    club.configure("media.reader = 'eye'\nmodels.eye = { provider = 'openai', name = 'eye', base_url = '{model}/v1', vision = true }");
    club.serve();
    club.model
        .intercept(|seen| (seen.0["model"] == "eye" && pictures(seen) == 1).then(|| Reply::Text("TOTAL 42".into())));
    assert!(result_of(&club, BOARD, read("docs/scan.pdf")).contains("TOTAL 42") && club.last_turn()["influence"] == 4);
}

#[test]
fn a_spreadsheet_is_written_from_rows_and_can_be_undone() {
    let club = Club::start("", "");
    let results = club.ask(OWNER, &[write("out/dues.xlsx", "Name,Due\n=cmd,12\n"), read("out/dues.xlsx")]).results();
    assert_eq!(results[1], "## Sheet: Sheet1\n| Name | Due |\n| =cmd | 12 |\n");
    assert!(std::fs::read(club.file("out/dues.xlsx")).unwrap().starts_with(b"PK"));
    club.telegram.post(OWNER, OWNER, json!({"text": "/undo"}));
    wait_until("the undo", || !club.file("out/dues.xlsx").exists());
    assert!(result_of(&club, OWNER, write("out/dues.xlsx", "[[1,")).contains("JSON of its rows is not valid"));
}

#[test]
fn documents_and_an_exports_polls_are_imported() {
    let club = Club::prepare("", "");
    club.put("papers/fees.pdf", printed("The mooring fee is 40"));
    club.put("papers/scan.pdf", scan(1));
    let imported = club.pipe(&["memory", "import", &club.file("papers").display().to_string()], "");
    assert!(imported.status.success() && String::from_utf8_lossy(&imported.stderr).contains("scan.pdf is left out"));
    assert!(club.fail(&["memory", "import", &club.put("scan.pdf", scan(1))]).contains("a scan"));
    let mail = "From: a@club.example\nMessage-ID: <1>\n\nThe gate sticks";
    let poll = json!({"question": "Where to?", "answers": [{"text": "The islands", "voters": 7}]});
    let export = json!({"id": 1, "messages": [{"id": 1, "type": "message", "text": "", "poll": poll}]});
    for (name, content) in [("gate.eml", mail.into()), ("result.json", export.to_string())] {
        club.run(&["memory", "import", &club.put(name, content)]);
    }
    let records: Vec<Value> = club.run(&["memory", "export"]).lines().map(|line| line.parse().unwrap()).collect();
    let influence =
        |words| &records.iter().find(|record| record["text"].to_string().contains(words)).unwrap()["influence"];
    assert_eq!(["fee is 40", "gate sticks", "Where to?; The islands (7 votes)"].map(influence), [1, 4, 4]);
}
