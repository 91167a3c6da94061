//! The binary as its own helper process.

use crate::rig::*;

/// A here-document makes a command intricate, so only the helper parses it.
const INTRICATE: &str = "cat <<E\nhello\nE";

#[test]
fn an_intricate_command_is_allowed_and_a_runaway_one_is_refused() {
    let club = Club::start("", "");
    let explain = |command: &str| {
        let (owner, arguments) = (format!("tg:{OWNER}"), json!({"command": command}).to_string());
        club.run(&["policy", "explain", "--as", &owner, "bash", &arguments])
    };
    let verdict = explain(INTRICATE);
    assert!(verdict.starts_with("allow"), "{verdict}");
    for runaway in ["cat <<'' ", "echo ${a[${a[${a[${a[${a[${a[${a[ x}}}}}}}"] {
        let verdict = explain(runaway);
        assert!(verdict.starts_with("deny") && verdict.contains("too intricate"), "{runaway}: {verdict}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_server_whose_executable_was_replaced_still_starts_helpers() {
    let mut club = Club::prepare("", "");
    // A link beside the original, since a copy that is still open in a forking thread cannot be executed.
    let folder = tempfile::tempdir_in(club.binary.parent().unwrap()).unwrap();
    let link = folder.path().join("circlet");
    std::fs::hard_link(&club.binary, &link).unwrap();
    let original = std::mem::replace(&mut club.binary, link.clone());
    let mut club = club.started();
    club.binary = original;

    std::fs::remove_file(&link).unwrap();
    std::fs::write(&link, "not a program").unwrap();
    assert_eq!(club.ask(OWNER, &[bash(INTRICATE)]).results(), ["hello\n"]);
}
