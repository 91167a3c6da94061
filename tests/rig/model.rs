//! A model that follows plans. A plan is chosen by a key in a user's message, and its step by the results so far.

use super::{Answer, Asked, Service, word};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(Clone)]
pub enum Reply {
    Text(String),
    /// A tool, and its arguments as written.
    Call(String, String),
    Fail(u16, &'static str),
    /// Text whose second half comes only once the check holds.
    Halting(String, String, Arc<dyn Fn() -> bool + Send + Sync>),
}

pub fn call(tool: &str, arguments: Value) -> Reply {
    Reply::Call(tool.into(), arguments.to_string())
}

/// One request, as the model saw it.
#[derive(Clone)]
pub struct Seen(pub Value);

impl Seen {
    pub fn has(&self, text: &str) -> bool {
        self.0.to_string().contains(text)
    }

    pub fn messages(&self) -> &[Value] {
        self.0["messages"].as_array().unwrap()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.0["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }

    /// The results of a plan's calls, each with its step.
    fn results(&self, key: &str) -> Vec<(usize, String)> {
        let step = |message: &Value| message["tool_call_id"].as_str()?.strip_prefix(key)?.parse().ok();
        self.messages()
            .iter()
            .filter_map(|message| Some((step(message)?, message["content"].as_str()?.into())))
            .collect()
    }
}

type Hook = Arc<dyn Fn(&Seen) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    plans: Vec<(String, Vec<Reply>)>,
    seen: Vec<Seen>,
    hook: Option<Hook>,
}

pub struct Model {
    pub url: String,
    pub service: Service,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let service = Service::start(move |asked| answer(&shared, asked));
        Self { url: service.url.clone(), service, state }
    }

    /// Returns the key. After the plan's replies the model says "did KEY"; without a plan, "noted".
    pub fn plan(&self, replies: &[Reply]) -> String {
        let key = word();
        self.state.lock().plans.push((key.clone(), replies.into()));
        key
    }

    /// The hook may block, and its reply replaces the plan's.
    pub fn intercept(&self, hook: impl Fn(&Seen) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().hook = Some(Arc::new(hook));
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state.lock().seen.clone()
    }

    /// The requests that were answered by this plan.
    pub fn seen_for(&self, key: &str) -> Vec<Seen> {
        let state = self.state.lock();
        state.seen.iter().filter(|seen| state.plan_for(seen).is_some_and(|(own, _)| own == key)).cloned().collect()
    }

    pub fn results(&self, key: &str) -> Vec<String> {
        let results: std::collections::BTreeMap<_, _> =
            self.seen_for(key).iter().flat_map(|seen| seen.results(key)).collect();
        results.into_values().collect()
    }
}

impl State {
    /// The plan whose key ends the latest user message that ends in one.
    fn plan_for(&self, seen: &Seen) -> Option<&(String, Vec<Reply>)> {
        let text = |message: &Value| {
            message["content"]
                .as_str()
                .or_else(|| message["content"].as_array()?.last()?["text"].as_str())
                .map(String::from)
        };
        let texts = seen.messages().iter().rev().filter(|message| message["role"] == "user").filter_map(text);
        // Messages in a row are joined, with an empty line between them.
        let has_clock =
            |part: &str| part.starts_with('[') && part.lines().next().is_some_and(|clock| clock.contains(':'));
        let mut texts = texts.filter(|text| text.split("\n\n").map(str::trim_start).any(has_clock)).take(1);
        texts.find_map(|text| self.plans.iter().rfind(|(key, _)| text.trim_end_matches('?').ends_with(key)))
    }
}

fn answer(state: &Mutex<State>, asked: &Asked) -> Answer {
    if !asked.path.ends_with("/chat/completions") {
        return Answer::json(404, json!({"error": "no such route"}));
    }
    let seen = Seen(asked.json());
    let (hook, plan) = {
        let mut state = state.lock();
        if state.seen.len() < 5000 {
            state.seen.push(seen.clone());
        }
        (state.hook.clone(), state.plan_for(&seen).cloned())
    };
    let (key, replies) = plan.unwrap_or_default();
    let step = seen.results(&key).last().map_or(0, |(step, _)| step + 1);
    let last_word = Reply::Text(if key.is_empty() { "noted".into() } else { format!("did {key}") });
    let event = |delta: Value, finish: Option<&str>| {
        format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}))
    };
    let usage = json!({"choices": [], "usage": {"prompt_tokens": asked.body.len() / 4, "completion_tokens": 5}});
    let whole = move |delta| format!("{}data: {usage}\n\ndata: [DONE]\n\n", event(delta, Some("stop")));
    let stream = |body: String| Answer::new(200, "text/event-stream", body);
    match hook.and_then(|hook| hook(&seen)).or(replies.get(step).cloned()).unwrap_or(last_word) {
        Reply::Text(text) => stream(whole(json!({"content": text}))),
        Reply::Call(name, arguments) => stream(whole(json!({
            "tool_calls": [{"index": 0, "id": format!("{key}{step}"), "function": {"name": name, "arguments": arguments}}],
        }))),
        Reply::Fail(status, code) => Answer::json(status, json!({"error": {"code": code, "message": code}})),
        Reply::Halting(first, second, may_go_on) => {
            let rest = move || {
                super::wait_until("leave to go on", &*may_go_on);
                whole(json!({"content": second})).into()
            };
            Answer { rest: Some(Box::new(rest)), ..stream(event(json!({"content": first}), None)) }
        }
    }
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({"command": command}))
}

pub fn read(path: &str) -> Reply {
    call("read", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write", json!({"path": path, "content": content}))
}
