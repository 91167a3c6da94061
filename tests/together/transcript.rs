//! Plays the scene with which the README opens, so that every line of it is one that circlet really sends.

use super::*;

const CREW: [(i64, &str); 3] = [(OWNER, "Chair"), (51, "Bosun"), (52, "Cook")];

struct Scene {
    club: Club,
    lines: String,
}

impl Scene {
    fn note(&mut self, speaker: &str, text: &str) {
        let sentences = text.lines().flat_map(|line| line.split_inclusive(". ")).map(str::trim_end);
        for (number, line) in sentences.enumerate() {
            self.lines += &format!("{:<9}{line}\n", if number == 0 { speaker } else { "" });
        }
    }

    fn types(&mut self, (person, name): (i64, &str), chat: i64, text: &str, calls: &[Reply]) {
        self.note(name, text);
        let fields = json!({"from": {"id": person, "first_name": name}});
        if text.starts_with('/') {
            return self.club.telegram.post(person, chat, json!({"text": text, "from": fields["from"]}));
        }
        self.club.send_with(person, chat, text, fields, calls);
    }

    fn shows(&mut self, chat: i64, words: &str) -> Message {
        let message = self.club.telegram.expect(chat, words);
        self.note("circlet", &message.text);
        message
    }
}

#[test]
fn the_readme_opens_with_what_really_happens() {
    let [chair, bosun, cook] = CREW;
    let mut scene = Scene { club: Club::start("", ""), lines: String::new() };
    scene.club.run(&["trust", "set", &format!("tg:{OWNER}"), "owner", "--name", chair.1]);
    scene.club.telegram.set_members(GROUP, &CREW.map(|(person, _)| person));
    scene.types(chair, GROUP, "/enrol insiders", &[]);
    scene.shows(GROUP, "This group is enrolled");

    let poll = call("poll", json!({"question": "Sailing on Saturday?", "options": ["In", "Out"]}));
    scene.types(bosun, GROUP, "Ask everyone about sailing on Saturday", &[poll]);
    let shown = offer(&scene.club, GROUP, "In");
    press(&scene.club, bosun.0, shown.button("In").unwrap());
    scene.shows(GROUP, "1 × In");

    scene.lines += "\n(in private)\n";
    let question = call("send_message", json!({"to": "Chair", "text": "When are you free to buy food?"}));
    scene.types(cook, cook.0, "Ask the chair when she is free to buy food", &[question]);
    let card = wait_for("a card", || scene.club.open_card(cook.0));
    press(&scene.club, cook.0, card.button("Allow once").unwrap());
    scene.lines += "(The cook confirms the words. The chair gets them, and taps \"Draft an answer\".)\n";
    let arrived = offer(&scene.club, chair.0, "Draft");
    // The cook's own turn holds the question too, so it must be over before the model answers that.
    scene.club.telegram.expect(cook.0, "did ");
    scene.club.model.intercept(|seen| seen.has("buy food?").then(|| Reply::Text("Any evening but Thursday.".into())));
    press(&scene.club, chair.0, arrived.button("Draft").unwrap());
    let draft = wait_for("the draft", || scene.club.open_card(chair.0));
    assert!(scene.club.telegram.find(cook.0, "Thursday").is_none());
    press(&scene.club, chair.0, draft.button("Allow once").unwrap());
    scene.lines += "(Her assistant drafts from her own memory. She confirms, and only that text goes back.)\n";
    scene.shows(cook.0, "Thursday");

    let readme = include_str!("../../README.md");
    assert!(readme.contains(&scene.lines), "the README should hold:\n{}", scene.lines);
}
