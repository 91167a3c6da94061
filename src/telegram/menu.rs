//! Keeps each person's command menu in step with their circle.

use super::Telegram;
use super::api::Method;
use anyhow::Result;
use circlet_harness::engine::{Screen, help_line};
use circlet_harness::input::CommandName;
use circlet_harness::phrases::Language;
use circlet_harness::{Circle, Engine, Identity};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Duration;

/// Lets a start-up, or a run of changes, settle first.
const DELAY: Duration = Duration::from_millis(300);

fn commands(engine: &Engine, circle: Circle, language: Language) -> Value {
    let policy = engine.policy();
    let is_useful = |name: &&CommandName| match name {
        CommandName::Start => false,
        CommandName::Tasks | CommandName::Timezone => policy.row(circle).max_tasks > 0,
        CommandName::Jobs => !engine.config.actions.is_empty() && policy.row(circle).escalate,
        name => circle == Circle::Owner || !name.is_for_owners(),
    };
    CommandName::ALL
        .iter()
        .filter(is_useful)
        .map(|name| json!({"command": name, "description": help_line(*name, language)}))
        .collect()
}

impl Telegram {
    pub(super) async fn keep_menus(&self, engine: &Engine, bot: i64) {
        let mut screens = engine.screens();
        loop {
            tokio::time::sleep(DELAY).await;
            screens = screens.resubscribe();
            if let Err(error) = self.update_menus(engine, bot).await {
                tracing::debug!("the command menus are not up to date: {error:#}");
            }
            // A change of trust comes as this.
            while let Ok(Screen::Progress(..) | Screen::Changed(Some(_))) = screens.recv().await {}
        }
    }

    /// The store remembers what Telegram has been told, so that only changes are sent.
    async fn update_menus(&self, engine: &Engine, bot: i64) -> Result<()> {
        let key = format!("telegram-menus {bot}");
        let (people, told) =
            engine.store.read(|db| Ok((db.people_from(Circle::Insiders)?, db.meta::<Value>(&key)?)))?;
        let mut told: BTreeMap<String, Value> = serde_json::from_value(told.unwrap_or_default()).unwrap_or_default();
        let usual = Language::ALL.iter().map(|language| {
            (json!({"language_code": (*language != Language::English).then_some(language)}), Circle::Others, *language)
        });
        let personal = people.iter().filter_map(|person| match person.identity {
            Identity::Telegram(id) => {
                Some((json!({"scope": {"type": "chat", "chat_id": id}}), person.circle, person.language()))
            }
            _ => None,
        });
        let wanted: BTreeMap<_, _> = usual
            .chain(personal)
            .map(|(scope, circle, language)| (scope.to_string(), commands(engine, circle, language)))
            .collect();
        let before = told.clone();
        for scope in wanted.keys().chain(before.keys()).filter(|scope| wanted.get(*scope) != before.get(*scope)) {
            let mut params: Value = serde_json::from_str(scope)?;
            params["commands"] = json!(wanted.get(scope));
            // Telegram refuses a chat that its person has not opened yet; the next change tries again.
            if self
                .api
                .call(if wanted.contains_key(scope) { Method::SetMyCommands } else { Method::DeleteMyCommands }, params)
                .await
                .is_ok()
            {
                told.remove(scope);
                told.extend(wanted.get(scope).map(|menu| (scope.clone(), menu.clone())));
            }
        }
        if told == before { Ok(()) } else { engine.store.write(|db| db.set_meta(&key, json!(told))) }
    }
}
