//! Follows "A club in ten minutes", with the page's own commands.

use crate::rig::*;

const GROUP: i64 = -1;

/// The page's blocks of one language, in order.
fn blocks(language: &str) -> Vec<&'static str> {
    include_str!("../docs/club.md")
        .split("```")
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[track_caller]
fn shell(club: &Club, script: &str) -> String {
    let mut bash = std::process::Command::new("bash");
    bash.args(["-ec", script]).env_clear().envs(club.env.clone()).current_dir(club.root.path().join("user"));
    let output =
        bash.env("PATH", format!("{}:/usr/bin:/bin", club.binary.parent().unwrap().display())).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_club_is_set_up_as_the_manual_says() {
    let (&[connect, invite, papers, upkeep], &[enrol, publish]) = (&blocks("sh")[..], &blocks("text")[..]) else {
        panic!("the page has other steps than this test")
    };
    let mut club = Club::prepare("", "");
    std::fs::remove_file(club.home("policy.toml")).unwrap();
    club.env.retain(|(name, _)| name != "TELEGRAM_BOT_TOKEN");
    let model = format!("{}/v1", club.model.url);
    for (name, value) in
        [("TOKEN", BOT_TOKEN), ("MODEL_URL", &model), ("MODEL", "main"), ("MODEL_KEY", "a-key-of-the-test")]
    {
        club.set_env(name, value);
    }
    let open = |club: &Club, who, link: String| {
        club.order(who, who, &format!("/start {}", link.trim().rsplit('=').next().unwrap()))
    };

    let link = shell(&club, connect);
    club.serve();
    assert!(open(&club, OWNER, link).contains("owner circle"));
    club.telegram.set_members(GROUP, &[OWNER, BOARD, INSIDER]);
    assert!(club.order(OWNER, GROUP, enrol).contains("is enrolled"));
    assert!(open(&club, BOARD, shell(&club, invite)).contains("board circle"));

    shell(&club, papers);
    let asks_for_the_fee = |who| club.ask(who, &[call("kb_search", json!({"query": "mooring fee"}))]).saw("120 euros");
    club.order(OWNER, OWNER, publish);
    assert_eq!([asks_for_the_fee(INSIDER), asks_for_the_fee(STRANGER)], [true, false]);
    assert!(club.say(STRANGER, STRANGER, "When does the clubhouse open?", &[]).saw("opens at nine"));

    assert!(shell(&club, upkeep).contains("insiders, enrolled"));
    assert!(club.root.path().join("user/club.tar").exists());
}
