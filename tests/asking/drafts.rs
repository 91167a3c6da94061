//! Drafts, and the receipts for them and for changed files.

use super::*;

fn under_a_forward<'a>(club: &'a Club, calls: &[Reply]) -> Talk<'a> {
    club.send_with(OWNER, OWNER, "save this", forwarded(), calls)
}

fn board_sees(club: &Club, text: &str) -> bool {
    club.order(BOARD, BOARD, "/new");
    let looks = [call("grep", json!({"pattern": "."})), call("glob", json!({"pattern": "**"})), read("out")];
    club.ask(BOARD, &looks).results().concat().contains(text)
}

#[test]
fn a_draft_is_private_until_its_speaker_shares_it_and_keeps_its_label() {
    let club = Club::start("", "");
    assert!(!asks(under_a_forward(&club, &[write("out/trip/b.md", "hotels")])));
    offer(&club, OWNER, "Share");
    assert!(!asks(under_a_forward(&club, &[write("out/trip/a.md", "ferries")])));
    let receipt = club.telegram.expect(OWNER, "out/trip/a.md is a draft");
    assert!(receipt.text.contains("ferries") && receipt.text.contains("board"), "{}", receipt.text);
    assert!(!board_sees(&club, "trip"));

    let share = receipt.button("Share").unwrap();
    assert!(press(&club, BOARD, share).contains("not yours"));
    press(&club, OWNER, share);
    club.telegram.expect(OWNER, "Shared.");
    assert!(board_sees(&club, "ferries") && !board_sees(&club, "b.md"));
    press(&club, OWNER, share);
    club.telegram.expect(OWNER, "nothing left");

    club.order(OWNER, OWNER, "/new");
    assert!(asks(club.send(OWNER, &[read("out/trip/a.md"), bash("touch mark")])));
}

#[test]
fn only_a_new_file_or_the_rooms_own_draft_under_a_drafts_folder_is_a_draft() {
    let club = Club::start("", "");
    club.put("out/plan.md", "mine");
    std::os::unix::fs::symlink("../elsewhere", club.file("out/link")).unwrap();
    for (path, is_draft) in [
        ("out/new.md", true),
        ("out/new.md", true),
        ("out/plan.md", false),
        ("out/link", false),
        ("out/AGENTS.md", false),
        ("docs/new.md", false),
    ] {
        assert_eq!(asks(under_a_forward(&club, &[write(path, "theirs")])), !is_draft, "{path}");
        assert_eq!(club.read(path) == "theirs", is_draft, "{path}");
    }
}

#[test]
fn a_draft_that_has_changed_since_its_receipt_is_not_shared() {
    let club = Club::start("", "");
    under_a_forward(&club, &[write("out/a.md", "shown")]).answered();
    let first = offer(&club, OWNER, "Share");
    under_a_forward(&club, &[write("out/a.md", "swapped")]).answered();
    press(&club, OWNER, first.button("Share").unwrap());
    club.telegram.expect(OWNER, "has changed since");
    assert!(!board_sees(&club, "swapped"));
}

#[test]
fn a_receipt_names_a_files_readers_and_undoes_the_change_unless_later_work_would_be_lost() {
    let club = Club::start("", "");
    club.put("docs/rota.md", "old");
    club.ask(OWNER, &[write("private.md", "x"), write("docs/rota.md", "new")]);
    let receipt = offer(&club, OWNER, "Undo");
    assert_eq!(receipt.text, "✏️ Changed docs/rota.md. It is read by insiders and above.");
    let undo = receipt.button("Undo").unwrap();
    assert!(press(&club, BOARD, undo).contains("not yours"));

    club.put("docs/rota.md", "later");
    press(&club, OWNER, undo);
    club.telegram.expect(OWNER, "has changed since");
    assert_eq!(club.read("docs/rota.md"), "later");

    club.put("docs/rota.md", "new");
    press(&club, OWNER, undo);
    club.telegram.expect(OWNER, "Undone");
    assert_eq!((club.read("docs/rota.md").as_str(), club.file("private.md").exists()), ("old", false));
    assert!(club.order(OWNER, OWNER, "/undo").contains("nothing left"));
}

#[test]
fn undoing_a_shared_draft_does_not_share_the_one_before_it() {
    let club = Club::start("", "");
    under_a_forward(&club, &[write("out/a.md", "first")]).answered();
    under_a_forward(&club, &[write("out/a.md", "second")]).answered();
    press(&club, OWNER, club.telegram.expect(OWNER, "second").button("Share").unwrap());
    club.telegram.expect(OWNER, "Shared.");
    assert!(board_sees(&club, "second"));
    assert!(club.order(OWNER, OWNER, "/undo").contains("Undone"));
    assert!(club.read("out/a.md") == "first" && !board_sees(&club, "first"));
}
