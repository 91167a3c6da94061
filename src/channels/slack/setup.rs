//! The app's manifest, and its tokens, for `init`.

use super::api::Api;
use super::channel::Slack;
use super::config::{APP_TOKEN_VARIABLE, BOT_TOKEN_VARIABLE, SCOPES, SlackConfig};
use super::envelopes::SLASH_COMMAND;
use super::workspace::Me;
use crate::channels::{Answers, Question, Settings, Setup};
use anyhow::{Result, bail};
use circlet_harness::config::Config;
use serde_json::json;

const BOT_TOKEN: &str = "slack-bot-token";
const APP_TOKEN: &str = "slack-app-token";

const EVENTS: [&str; 12] = [
    "channel_rename",
    "channel_shared",
    "channel_unshared",
    "group_rename",
    "member_joined_channel",
    "member_left_channel",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "team_join",
    "user_change",
];

#[async_trait::async_trait]
impl Setup for Slack {
    fn instructions(&self) -> String {
        let command = json!({"command": SLASH_COMMAND, "description": "A command for Circlet", "usage_hint": "help"});
        let manifest = json!({
            "display_information": {"name": "Circlet"},
            "features": {
                "bot_user": {"display_name": "circlet", "always_online": true},
                "app_home": {"messages_tab_enabled": true, "messages_tab_read_only_enabled": false},
                "slash_commands": [command],
            },
            "oauth_config": {"scopes": {"bot": SCOPES}},
            "settings": {
                "event_subscriptions": {"bot_events": EVENTS},
                "interactivity": {"is_enabled": true},
                "socket_mode_enabled": true,
            },
        });
        format!(
            "1. At https://api.slack.com/apps, create an app from this manifest:\n\n{manifest:#}\n\n\
             2. Under Install App, install it. That gives the bot token.\n\
             3. Under Basic Information, make an app-level token with the scope connections:write."
        )
    }

    fn questions(&self) -> &'static [Question] {
        &[
            Question { flag: BOT_TOKEN, text: "Slack's bot token, xoxb-…", is_secret: true },
            Question { flag: APP_TOKEN, text: "Slack's app-level token, xapp-…", is_secret: true },
        ]
    }

    async fn sign_in(&self, config: &Config, answers: &Answers) -> Result<Settings> {
        let [bot_token, app_token] = [BOT_TOKEN, APP_TOKEN].map(|flag| answers[flag].trim());
        let api = Api::new(&SlackConfig::of(config)?, bot_token.into(), app_token.into());
        let (me, _) = tokio::try_join!(Me::ask(&api), api.socket_address())?;
        if let Some(lack) = me.lack {
            bail!(lack);
        }
        let secrets = vec![(BOT_TOKEN_VARIABLE, bot_token.into()), (APP_TOKEN_VARIABLE, app_token.into())];
        Ok(Settings { secrets, account: me.name, ..Settings::default() })
    }
}
