//! Logs in for `init`.

use super::account::{Account, Me};
use super::api::Api;
use super::channel::Matrix;
use super::config::{MatrixConfig, TOKEN_VARIABLE};
use crate::channels::shared::http::{self, CALL_TIMEOUT, words};
use crate::channels::{Answers, Question, Settings, Setup};
use anyhow::{Context, Result};
use circlet_core::web_address::WebUrl;
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use reqwest::Method;
use serde_json::json;
use std::sync::Arc;

const HOMESERVER: &str = "matrix-homeserver";
const USER: &str = "matrix-user";
const PASSWORD: &str = "matrix-password";

#[async_trait::async_trait]
impl Setup for Matrix {
    fn instructions(&self) -> String {
        "Register an account for the bot on your homeserver. Circlet logs in once, and keeps no password.".into()
    }

    fn questions(&self) -> &'static [Question] {
        &[
            Question { flag: HOMESERVER, text: "Matrix homeserver, such as example.org", is_secret: false },
            Question { flag: USER, text: "The bot's user name there", is_secret: false },
            Question { flag: PASSWORD, text: "Its password", is_secret: true },
        ]
    }

    async fn sign_in(&self, config: &Config, answers: &Answers) -> Result<Settings> {
        let homeserver = find_homeserver(answers[HOMESERVER].trim()).await?;
        let settings = MatrixConfig { homeserver: Some(homeserver.clone()), ..MatrixConfig::of(config)? };
        let login = json!({
            "type": "m.login.password",
            "identifier": {"type": "m.id.user", "user": answers[USER].trim()},
            "password": answers[PASSWORD],
            "initial_device_display_name": "circlet",
        });
        let session = Api::new(settings.homeserver()?, None).call(Method::POST, &["login"], &login).await?.json();
        let token = session["access_token"].as_str().context("the homeserver gave no token")?;
        let me = Me::ask(&Api::new(&homeserver, Some(token.into()))).await?;
        Ok(Settings {
            config: vec![("homeserver", homeserver.url().as_str().trim_end_matches('/').into())],
            secrets: vec![(TOKEN_VARIABLE, token.into())],
            account: me.name().into(),
        })
    }

    /// An account that an app has given cross-signing keys takes new ones only with its password.
    async fn finish(&self, engine: &Arc<Engine>, answers: &Answers) -> Result<Option<String>> {
        let account = Account::of(engine)?.context("the login was not saved")?;
        let signed = account.keys().await?.cross_sign(Some(&answers[PASSWORD])).await;
        Ok(signed
            .err()
            .map(|error| format!("Its device is not cross-signed, so some apps will not write to it: {error:#}")))
    }
}

/// A bare name is a domain, which may say where its homeserver is.
async fn find_homeserver(typed: &str) -> Result<WebUrl> {
    if typed.contains("://") {
        return Ok(typed.to_owned().try_into()?);
    }
    let domain = WebUrl::try_from(format!("https://{typed}"))?;
    let request = http::client(domain.url())?.get(domain.with(".well-known/matrix/client"));
    let named = http::exchange(request, CALL_TIMEOUT).await.map(|answer| answer.json()).unwrap_or_default();
    Ok(words(&named["m.homeserver"]["base_url"]).to_owned().try_into().unwrap_or(domain))
}
