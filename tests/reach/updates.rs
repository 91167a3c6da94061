//! A copy of the program updates itself, from archives that `minisign` has signed.

use crate::rig::*;
use std::path::Path;
use std::process::Command;

const PLATFORM: &str = "$(uname -m)-linux";

struct Publisher {
    club: Club,
    original: u64,
}

impl Publisher {
    fn new() -> Self {
        let mut club = Club::prepare("", "");
        let copy = club.root.path().join("circlet");
        // By another process, or a fork in some other test could hold the copy open for writing.
        assert!(Command::new("cp").args([&club.binary, &copy]).status().unwrap().success());
        let built = std::mem::replace(&mut club.binary, copy);
        let publisher = Self { original: built.metadata().unwrap().len(), club };
        publisher.shell("minisign -GW -p own.pub -s own.key && minisign -GW -p other.pub -s other.key");
        let key = publisher.shell("tail -n 1 own.pub");
        publisher.club.configure(&format!("update.public_key = '{key}'"));
        // A later release, which otherwise does all that this one does.
        let later =
            format!("#!/bin/sh\n[ $1 != --version ] || exec echo circlet 99.0.0\nexec {} \"$@\"\n", built.display());
        publisher.shell(&format!("cat > later <<'END'\n{later}END\nchmod +x later"));
        publisher
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let output = Command::new("sh").args(["-ec", script]).current_dir(self.club.root.path()).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn release(&self) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/release");
        self.shell(&format!("CARGO_TARGET_DIR=$PWD/built CIRCLET_BINARY=later MINISIGN_KEY=own.key {script}"))
    }

    fn is_original(&self) -> bool {
        self.club.binary.metadata().unwrap().len() == self.original
    }
}

#[test]
fn without_a_key_nothing_is_even_fetched() {
    let (club, site) = (Club::prepare("", ""), Service::start(|_| Answer::json(404, json!({}))));
    assert!(club.fail(&["update", "--from", &site.url]).contains("[update]\npublic_key ="));
    assert!(club.fail(&["update", "--rollback"]).contains("no update to take back") && site.paths().is_empty());
}

#[test]
#[ignore = "needs minisign"]
fn a_signed_release_is_installed_from_an_address_and_rolled_back() {
    let publisher = Publisher::new();
    let (club, archive) = (&publisher.club, publisher.release());
    let site = Service::start(move |asked| {
        let ending = asked.path.strip_prefix("/latest").unwrap();
        Answer::new(200, "application/octet-stream", std::fs::read(format!("{archive}{ending}")).unwrap())
    });
    let url = format!("{}/latest", site.url);
    assert!(
        club.run(&["update", "--check", "--from", &url]).contains("99.0.0 is available") && publisher.is_original()
    );
    club.run(&["update", "--from", &url]);
    assert_eq!(club.run(&["--version"]), "circlet 99.0.0");
    club.run(&["trust", "set", "tg:5", "board"]);

    // The script above runs the program that was built, which is not the one to roll back.
    publisher.shell("cp circlet.previous circlet; echo >> circlet");
    club.run(&["update", "--rollback"]);
    assert!(publisher.is_original() && club.run(&["trust", "list"]).contains("tg:5"));
}

#[test]
#[ignore = "needs minisign"]
fn a_rollback_over_a_new_format_says_what_is_lost_and_restores_the_store() {
    let publisher = Publisher::new();
    let club = &publisher.club;
    club.run(&["trust", "set", "tg:4", "board"]);
    club.run(&["update", "--from", &publisher.release()]);
    club.run(&["trust", "set", "tg:5", "board"]);
    rusqlite::Connection::open(club.home("circlet.db")).unwrap().pragma_update(None, "user_version", 999).unwrap();
    publisher.shell("cp circlet.previous circlet; echo >> circlet");

    let lock = std::fs::File::create(club.home("serve.lock")).unwrap();
    lock.lock().unwrap();
    assert!(club.fail(&["update", "--rollback"]).contains("stop the server") && !publisher.is_original());
    lock.unlock().unwrap();
    let output = club.pipe(&["update", "--rollback", "--json"], "");
    assert!(String::from_utf8_lossy(&output.stderr).contains("All since then is lost") && publisher.is_original());
    let newer: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(Path::new(newer["newer_store"].as_str().unwrap()).join("circlet.db").exists());
    let people = club.run(&["trust", "list"]);
    assert!(people.contains("tg:4") && !people.contains("tg:5"), "{people}");
    club.run(&["audit", "verify"]);
}

#[test]
#[ignore = "needs minisign"]
fn a_forged_cut_older_foreign_or_broken_archive_changes_nothing() {
    let publisher = Publisher::new();
    let later = format!("circlet-99.0.0-{PLATFORM}");
    let sign = "minisign -Ss own.key -m $file";
    for (name, steps, why) in [
        (&*later, "minisign -Ss other.key -m $file", "signature does not match"),
        (&later, &format!("{sign}; truncate -s -9 $file"), "signature does not match"),
        (&later, &format!("{sign}; sed -i s/99.0.0/99.0.1/ $file.minisig"), "signature does not match"),
        (&later, "rm -f $file.minisig", "cannot read"),
        (&later, &format!("truncate -s -9 $file; {sign}"), "no whole release"),
        (&later, &format!("echo 'exit 1' > $name/circlet; tar czf $file $name; {sign}"), "does not run"),
        (&format!("circlet-0.0.1-{PLATFORM}"), sign, "older than this circlet"),
        ("circlet-99.0.0-sparc-sunos", sign, "which is no circlet for"),
        (&format!("other-99.0.0-{PLATFORM}"), sign, "which is no circlet for"),
    ] {
        // Under the name of a later release, since only what is signed counts.
        let offered = publisher.shell(&format!(
            "name={name}; file=$name.tar.gz; rm -rf offer; mkdir -p $name offer; cp later $name/circlet; tar czf $file $name
             {steps}
             cp $file offer/{later}.tar.gz; [ ! -e $file.minisig ] || cp $file.minisig offer/{later}.tar.gz.minisig
             realpath offer/*.gz"
        ));
        let told = publisher.club.fail(&["update", "--from", offered.lines().last().unwrap()]);
        assert!(told.contains(why) && publisher.is_original(), "{steps}: {told}");
    }
    assert_eq!(publisher.shell("ls -A . home | grep -c 'previous\\|^.circlet\\|backups' || true"), "0");
}
