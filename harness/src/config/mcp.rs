//! The settings of one outside MCP server.

use super::environment::{Environment, names_a_secret};
use anyhow::{Result, ensure};
use circlet_core::mask;
use circlet_core::time::Span;
use circlet_core::web_address::WebUrl;
use reqwest::header::HeaderName;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpConfig {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: Environment,
    pub url: Option<WebUrl>,
    pub token_env: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Headers whose values are secrets, each with the variable that holds it.
    pub headers_env: BTreeMap<String, String>,
    /// Each person logs in with an account of their own.
    pub oauth: bool,
    /// For a login service with which circlet cannot register by itself.
    pub client_id: Option<String>,
    pub client_secret_env: Option<String>,
    /// What a login asks for, in place of what the server proposes.
    pub scopes: Option<Vec<String>>,
    pub trusted: bool,
    pub read_only: Vec<String>,
    pub timeout: Span,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self {
            command: None,
            args: Vec::new(),
            env: Environment::default(),
            url: None,
            token_env: None,
            headers: BTreeMap::new(),
            headers_env: BTreeMap::new(),
            oauth: false,
            client_id: None,
            client_secret_env: None,
            scopes: None,
            trusted: false,
            read_only: Vec::new(),
            timeout: Span(Duration::from_secs(60)),
        }
    }
}

impl McpConfig {
    pub(super) fn check(&self, name: &str) -> Result<()> {
        ensure!(self.command.is_some() != self.url.is_some(), "mcp.{name} needs either `command` or `url`");
        for header in self.headers.keys().chain(self.headers_env.keys()) {
            ensure!(self.url.is_some(), "mcp.{name}: headers need `url`");
            ensure!(HeaderName::try_from(header).is_ok(), "mcp.{name}: {header:?} cannot be a header's name");
            ensure!(
                !(self.oauth && header.eq_ignore_ascii_case("authorization")),
                "mcp.{name}: `oauth` sets {header} itself"
            );
        }
        ensure!(
            !self.oauth || self.url.is_some() && self.token_env.is_none(),
            "mcp.{name}: `oauth` needs `url`, and no `token_env`"
        );
        ensure!(
            self.oauth || self.client_id.is_none() && self.scopes.is_none(),
            "mcp.{name}: `client_id` and `scopes` need `oauth = true`"
        );
        ensure!(
            self.client_id.is_some() || self.client_secret_env.is_none(),
            "mcp.{name}: `client_secret_env` needs `client_id`"
        );
        Ok(())
    }

    /// Masks the secrets that it holds itself, and returns the variables that hold its others.
    pub(super) fn note_secrets(&self) -> impl Iterator<Item = &str> {
        for (header, value) in &self.headers {
            if header.eq_ignore_ascii_case("authorization") || names_a_secret(&header.replace('-', "_")) {
                mask::remember(value.rsplit(' ').next().unwrap_or(value));
            }
        }
        self.token_env.iter().chain(&self.client_secret_env).chain(self.headers_env.values()).map(String::as_str)
    }
}
