//! What becomes of the files that an action changes and makes.

use crate::rig::*;
use std::os::unix::fs::{PermissionsExt, symlink};

const ACTIONS: &str = r#"
[actions.rebuild]
description = "Rebuild the site"
command = ["sh", "-c", """
cd sites; echo new > changed; rm gone link; chmod 600 mode; rm -r folder; echo file > folder
mkdir -p made/deep; echo draft > made/deep/page; echo kept > ../elsewhere
until [ -e ../finish ]; do sleep 0.05; done"""]
resource = "site"
changes = ["sites"]

[actions.draw]
description = "Draw"
command = ["cp", "fox.png", "notes.txt", "{out}"]
parameters.subject = {}
check_pictures = true

[actions.paint]
description = "Paint"
command = ["cp", "fox.png", "{out}"]
resource = "gpu"
check_pictures = true
"#;

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\0\0\0\x0c\
    IDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB\x60\x82";

const FILES: [&str; 5] = ["changed", "gone", "mode", "folder/inner", "untouched"];

fn rebuilding() -> Club {
    let club = Club::start(ACTIONS, "");
    FILES.iter().for_each(|name| drop(club.put(&format!("sites/{name}"), name)));
    std::fs::set_permissions(club.file("sites/mode"), PermissionsExt::from_mode(0o754)).unwrap();
    symlink("untouched", club.file("sites/link")).unwrap();
    club.ask(OWNER, &[call("action_rebuild", json!({}))]);
    wait_until("the job's changes", || club.read("elsewhere") == "kept\n");
    club
}

#[track_caller]
fn assert_restored(club: &Club) {
    club.telegram.expect(OWNER, "Files put back: 5. New files moved to the trash: 1.");
    assert_eq!(FILES.map(|name| club.read(&format!("sites/{name}"))), FILES);
    assert_eq!(club.file("sites/mode").metadata().unwrap().permissions().mode() & 0o777, 0o754);
    assert!(
        club.file("sites/link").is_symlink() && !club.file("sites/made").exists() && club.file("elsewhere").exists()
    );
    let trash = std::fs::read_dir(club.home("trash")).unwrap();
    let mut kept: Vec<_> = trash.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    kept.sort();
    assert_eq!(kept, ["draft\n", "file\n", "mode", "new\n"]);
}

#[test]
fn cancelling_puts_the_declared_folders_back_and_loses_nothing() {
    let club = rebuilding();
    club.order(OWNER, OWNER, "/jobs cancel 1");
    assert_restored(&club);
}

#[test]
fn a_job_that_is_cancelled_while_the_server_is_down_is_put_back_at_its_start() {
    let mut club = rebuilding();
    club.kill();
    club.run(&["job", "cancel", "1"]);
    club.serve();
    assert_restored(&club);
}

#[test]
fn a_job_that_ends_keeps_its_changes_and_one_that_cannot_be_put_back_never_begins() {
    let club = rebuilding();
    club.put("finish", "");
    club.telegram.expect(OWNER, "Job 1 (rebuild) is done");
    wait_until("the snapshot to go", || !club.home("snapshots/1").exists());
    assert_eq!(club.read("sites/changed"), "new\n");

    std::fs::remove_file(club.file("elsewhere")).unwrap();
    std::fs::File::create(club.file("sites/huge")).unwrap().set_len(2 << 30).unwrap();
    club.ask(OWNER, &[call("action_rebuild", json!({}))]);
    club.telegram.expect(OWNER, "it was not begun");
    assert!(!club.file("elsewhere").exists());
}

#[test]
fn each_picture_comes_with_the_verdict_of_a_model_that_sees() {
    let eye = "media.reader = 'eye'\nmodels.eye = { base_url = '{model}/v1', name = 'eye', vision = true }";
    let mut club = Club::start(&format!("model.vision = false\n{eye}\n{ACTIONS}"), "");
    club.put("fox.png", PNG);
    club.put("notes.txt", "notes");
    club.model.intercept(|seen| {
        let verdict = if seen.has("a red fox") { "YES. It is a fox." } else { "No: it shows a fox." };
        (seen.0["model"] == "eye" && seen.has("data:image")).then(|| Reply::Text(verdict.into()))
    });
    let draw = || call("action_draw", json!({"subject": "fox"}));
    let talk = club.say(OWNER, OWNER, "draw a red fox", &[draw()]);
    club.telegram.expect(OWNER, "fox.png fits the request. It is a fox.");
    assert!(talk.results()[0].contains("fox.png (fits the request)") && !talk.saw("It is a fox"));
    club.say(OWNER, OWNER, "paint a boat", &[call("action_paint", json!({}))]);
    club.telegram.expect(OWNER, "does not fit the request. it shows a fox.");
    assert_eq!(club.model.seen().iter().filter(|seen| seen.0["model"] == "eye").count(), 2);

    club.configure(&format!("model.vision = false\n{ACTIONS}"));
    club.serve();
    club.ask(OWNER, &[draw()]);
    club.telegram.expect(OWNER, "could not be checked");
}
