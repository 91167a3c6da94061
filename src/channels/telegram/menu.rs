//! Keeps each person's command menu in step with their circle.

use super::api::{Api, Method};
use super::config::PROFILE;
use super::ids;
use anyhow::Result;
use circlet_core::chat_command::CommandName;
use circlet_core::circle::Circle;
use circlet_core::phrases::{self, Language, help_line};
use circlet_harness::engine::{Engine, Screen};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// The wait before menus are updated, so that a burst of changes leads to one update.
const DELAY: Duration = Duration::from_millis(300);

struct Menu {
    commands: Vec<CommandName>,
    language: Language,
}

impl Menu {
    fn of(engine: &Engine, circle: Circle, language: Language) -> Self {
        let policy = engine.policy();
        let is_useful = |name: &CommandName| match name {
            CommandName::Tasks | CommandName::Timezone => policy.row(circle).max_tasks > 0,
            CommandName::Jobs => !engine.config.actions.is_empty() && policy.row(circle).escalate,
            CommandName::Lists => policy.row(circle).has_tool("list_show"),
            CommandName::Mute | CommandName::Unmute => circle != Circle::Others,
            // These menus are shown in direct chats, and to strangers.
            CommandName::Private | CommandName::Enrol => false,
            _ => true,
        };
        Self { commands: CommandName::listed_for(circle).filter(is_useful).collect(), language }
    }

    /// It changes whenever the wording does, and spares an idle server the parsing of every language's phrases.
    fn fingerprint(&self) -> Value {
        json!([self.commands, phrases::edition(self.language)])
    }

    fn worded(&self) -> Value {
        let entry = |name: &CommandName| json!({"command": name, "description": help_line(*name, self.language)});
        self.commands.iter().map(entry).collect()
    }
}

pub(super) async fn keep_menus(api: &Api, engine: &Engine, bot: i64) {
    let mut screens = engine.screens();
    loop {
        tokio::time::sleep(DELAY).await;
        screens = screens.resubscribe();
        if let Err(error) = update_menus(api, engine, bot).await {
            tracing::debug!("the command menus are not up to date: {error:#}");
        }
        // Waits for `Screen::Changed(None)`, which a change of trust sends, or for missed events.
        while let Ok(Screen::Progress(..) | Screen::Changed(Some(_))) = screens.recv().await {}
    }
}

/// The store remembers what Telegram has been told, so that only changes are sent.
async fn update_menus(api: &Api, engine: &Engine, bot: i64) -> Result<()> {
    let key = format!("menus {bot}");
    let (mut people, state) = (Vec::new(), engine.channel_state(PROFILE));
    for person in engine.people.placed_from(Circle::Insiders)? {
        // An enrolled group may have hundreds who never open a chat, and each would be tried again at every change.
        if !person.rests_on_enrolment() || engine.people.has_opened_a_chat(&person)? {
            people.push(person);
        }
    }
    let mut told: BTreeMap<String, Value> =
        serde_json::from_str(&state.get(&key)?.unwrap_or_default()).unwrap_or_default();
    let usual = Language::ALL.iter().map(|language| {
        // The English menu has no language code, which makes it the default.
        let code = if *language == Language::English { None } else { Some(language) };
        (json!({"language_code": code}), Circle::Others, *language)
    });
    let personal = people.iter().filter_map(|person| {
        let scope = json!({"scope": {"type": "chat", "chat_id": ids::user_number(&person.identity)?}});
        Some((scope, person.circle, person.language()))
    });
    let wanted: BTreeMap<_, _> = usual
        .chain(personal)
        .map(|(scope, circle, language)| (scope.to_string(), Menu::of(engine, circle, language)))
        .collect();
    let before = told.clone();
    let has_changed = |scope: &&String| wanted.get(*scope).map(Menu::fingerprint).as_ref() != before.get(*scope);
    for scope in wanted.keys().chain(before.keys()).filter(has_changed).collect::<BTreeSet<_>>() {
        let mut params: Value = serde_json::from_str(scope)?;
        params["commands"] = json!(wanted.get(scope).map(Menu::worded));
        let method = if wanted.contains_key(scope) { Method::SetMyCommands } else { Method::DeleteMyCommands };
        // Telegram refuses a chat that its person has not opened yet; the next change tries again.
        if api.call(method, params).await.is_err() {
            continue;
        }
        match wanted.get(scope) {
            Some(menu) => told.insert(scope.clone(), menu.fingerprint()),
            None => told.remove(scope),
        };
    }
    if told == before { Ok(()) } else { state.set(&key, Some(&json!(told).to_string())) }
}
