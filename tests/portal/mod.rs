//! The portal's routes. `browser` drives them in Chromium, and the others do without.

mod browser;
mod members;
mod owners;
mod policy;
mod routes;

use crate::rig::*;

/// Someone who is signed in.
struct Visitor<'a> {
    club: &'a Club,
    cookie: String,
}

impl<'a> Visitor<'a> {
    fn new(club: &'a Club, name: &str, circle: &str) -> Self {
        Self { club, cookie: club.sign_in(name, circle) }
    }

    /// By `/portal` in their direct chat.
    fn from_chat(club: &'a Club, person: i64) -> Self {
        let link = club.order(person, person, "/portal");
        let answer = club.post("/sign-in", &[FORM], link.split('?').nth(1).unwrap().trim());
        Self { club, cookie: answer.header("set-cookie").split(';').next().unwrap().into() }
    }

    fn get(&self, path: &str) -> Got {
        self.club.get(path, &[("cookie", &self.cookie)])
    }

    #[track_caller]
    fn page(&self, path: &str) -> String {
        let answer = self.get(path);
        assert_eq!(answer.status, 200, "{path}: {}", answer.text);
        answer.text
    }

    #[track_caller]
    fn wait_for(&self, path: &str, text: &str) -> String {
        wait_for(text, || Some(self.page(path)).filter(|page| page.contains(text)))
    }

    fn post(&self, path: &str, fields: &[(&str, &str)]) -> Got {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.club.post(path, &[FORM, ("cookie", &self.cookie)], body)
    }

    /// A form that must be accepted.
    #[track_caller]
    fn submit(&self, path: &str, fields: &[(&str, &str)]) {
        let answer = self.post(path, fields);
        assert_eq!(answer.status, 303, "{path}: {}", answer.text);
    }

    /// Sends a message that the model answers by a plan, and returns the plan's key.
    fn send(&self, text: &str, replies: &[Reply]) -> String {
        let key = self.club.model.plan(replies);
        self.submit("/chat/send", &[("text", &format!("{text} {key}"))]);
        key
    }

    #[track_caller]
    fn ask(&self, text: &str, replies: &[Reply]) -> String {
        self.wait_for("/", &format!("did {}", self.send(text, replies)))
    }
}

/// What stands between the last `before` and the next `after`.
#[track_caller]
fn between<'a>(page: &'a str, before: &str, after: &str) -> &'a str {
    let (_, rest) = page.rsplit_once(before).unwrap_or_else(|| panic!("no {before} in {page}"));
    rest.split(after).next().unwrap()
}

/// The value of the last button that begins so.
#[track_caller]
fn button(page: &str, start: &str) -> String {
    format!("{start}{}", between(page, &format!("name=\"press\" value=\"{start}"), "\""))
}
