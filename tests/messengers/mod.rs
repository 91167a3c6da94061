//! One suite over all four chat services, and what is special to each of the three beside Telegram.

mod discord;
mod matrix;
mod matrix_faults;
mod matrix_keys;
mod slack;
mod stand_ins;
mod suite;

use crate::rig::*;
use Place::Direct;

/// A club whose usual people are all in one service.
struct Scene<M> {
    club: Club,
    service: M,
}

impl<M: Messenger> Scene<M> {
    fn start(service: M, config: &str) -> Self {
        Self::in_club(Club::prepare("", ""), service, config)
    }

    fn in_club(mut club: Club, service: M, config: &str) -> Self {
        let table = service.set_up(&mut club);
        club.configure(&format!("{table}\n{config}"));
        for (who, circle) in CAST {
            club.run(&["trust", "set", &service.identity(who), circle]);
        }
        let mut scene = Self { club, service };
        scene.serve();
        scene
    }

    fn serve(&mut self) {
        self.club.kill();
        let before = self.club.log().matches(self.service.greeting()).count();
        self.club.serve();
        wait_until("the service", || {
            self.club.log().matches(self.service.greeting()).count() > before && self.service.is_listening()
        });
    }

    /// Returns the key of the model's plan.
    fn send(&self, who: i64, place: &Place, text: &str, replies: &[Reply]) -> String {
        let (key, mention) =
            (self.club.model.plan(replies), if let Direct(_) = place { String::new() } else { self.service.mention() });
        self.service.say(who, place, format!("{mention} {text} {key}").trim(), None);
        key
    }

    /// Returns all that the model was shown for its answer.
    #[track_caller]
    fn ask(&self, who: i64, place: &Place, text: &str, replies: &[Reply]) -> String {
        self.shown_for(&self.send(who, place, text, replies), place)
    }

    #[track_caller]
    fn shown_for(&self, key: &str, place: &Place) -> String {
        self.expect(place, &format!("did {key}"));
        self.club.model.seen_for(key).iter().map(|seen| seen.0.to_string()).collect()
    }

    fn count(&self, place: &Place, words: &str) -> usize {
        self.service.posts(place).iter().filter(|post| post.text.contains(words)).count()
    }

    #[track_caller]
    fn expect(&self, place: &Place, words: &str) -> Posted {
        wait_for(words, || self.service.posts(place).into_iter().rfind(|post| post.text.contains(words)))
    }

    #[track_caller]
    fn offer(&self, place: &Place, label: &str) -> Posted {
        wait_for(label, || self.service.posts(place).into_iter().rfind(|post| post.button(label).is_some()))
    }

    /// The one message that code answers a command with.
    #[track_caller]
    fn order(&self, who: i64, place: &Place, command: &str) -> String {
        let before = self.service.posts(place).len();
        self.service.say(who, place, command, None);
        wait_for(command, || Some(self.service.posts(place).get(before)?.text.clone()))
    }

    /// The circle that the bot works in there, as the owner is told it.
    #[track_caller]
    fn audience(&self, group: &Place) -> String {
        let told = self.order(OWNER, group, "!whoami");
        told.split_once("Here I work in the ").unwrap_or_else(|| panic!("{told}")).1.split(' ').next().unwrap().into()
    }

    fn circle_of(&self, who: i64) -> String {
        self.order(who, &Direct(who), "!whoami").split_once(", in the ").unwrap().1.split(' ').next().unwrap().into()
    }

    /// Has `change` happen while the model writes an answer in the group. Returns whether the group still gets it.
    fn is_answered_despite(&self, group: &Place, change: impl FnOnce()) -> bool {
        let (secret, may_end) = (word(), std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)));
        let has_ended = may_end.clone();
        let halting = Reply::Halting(
            secret.clone(),
            ".".into(),
            std::sync::Arc::new(move || has_ended.load(std::sync::atomic::Ordering::SeqCst)),
        );
        let key = self.send(OWNER, group, "go on", &[halting]);
        wait_until("the model", || !self.club.model.seen_for(&key).is_empty());
        change();
        may_end.store(true, std::sync::atomic::Ordering::SeqCst);
        wait_until("the answer", || self.count(group, &secret) + self.count(&Direct(OWNER), &secret) > 0);
        self.count(group, &secret) > 0
    }

    /// The circle under which the owner's next talk there is stored. It gets no check of its own.
    fn privacy_of_chatter(&self, place: &Place) -> u8 {
        let said = word();
        self.service.say(OWNER, place, &said, None);
        let store = rusqlite::Connection::open(self.club.home("circlet.db")).unwrap();
        let stored = || store.query_row("SELECT privacy FROM records WHERE text = ?", [&said], |row| row.get(0)).ok();
        wait_for("the record", stored)
    }

    fn has_in_inbox(&self, content: &str) -> bool {
        let listed = |folder: std::path::PathBuf| {
            std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path())
        };
        listed(self.club.file("inbox"))
            .flat_map(listed)
            .any(|file| std::fs::read(file).is_ok_and(|bytes| bytes == content.as_bytes()))
    }

    /// Its lines that mention `words`.
    fn doctor(&self, words: &str) -> Vec<String> {
        let said = String::from_utf8(self.club.pipe(&["doctor"], "").stdout).unwrap();
        said.lines().filter(|line| line.contains(words)).map(String::from).collect()
    }

    #[track_caller]
    fn expect_status(&self, words: &str) {
        wait_until(words, || self.club.run(&["status"]).contains(words));
    }
}
