//! How `init` sets up a chat service.

use anyhow::Result;
use circlet_harness::config::Config;
use circlet_harness::engine::Engine;
use std::collections::HashMap;
use std::sync::Arc;

/// Something that `init` takes as a flag, or asks for.
pub struct Question {
    pub flag: &'static str,
    pub text: &'static str,
    pub is_secret: bool,
}

/// By flag.
pub type Answers = HashMap<&'static str, String>;

/// What to save.
#[derive(Default)]
pub struct Settings {
    /// Keys of the service's table in the config.
    pub config: Vec<(&'static str, String)>,
    pub secrets: Vec<(&'static str, String)>,
    /// The name of circlet's account.
    pub account: String,
}

#[async_trait::async_trait]
pub trait Setup: Sync {
    /// What to do at the service before the questions can be answered.
    fn instructions(&self) -> String;

    fn questions(&self) -> &'static [Question];

    /// Tries the answers at the service. Each question has one.
    async fn sign_in(&self, config: &Config, answers: &Answers) -> Result<Settings>;

    /// Runs once all is saved, and returns what is left to tell.
    async fn finish(&self, _engine: &Arc<Engine>, _answers: &Answers) -> Result<Option<String>> {
        Ok(None)
    }
}
