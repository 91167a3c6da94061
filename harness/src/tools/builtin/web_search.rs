//! `web_search`, through the service that the config names.

use crate::config::Config;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::service_json;
use crate::tools::tool::Tool;
use anyhow::{Context, Result, anyhow, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::text;
use circlet_models::net;
use schemars::JsonSchema;
use secrecy::ExposeSecret;
use serde::Deserialize;

/// Brave refuses a longer query.
const BRAVE_WORDS: usize = 50;
const NO_JSON: &str = "SearXNG does not answer in JSON; its owner must add `json` to `search.formats` in settings.yml";

#[derive(Deserialize, JsonSchema)]
pub(super) struct WebSearch {
    query: String,
}

impl Tool for WebSearch {
    const NAME: &str = "web_search";
    const DESCRIPTION: &str = "Search the web.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Service;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Strangers;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let (query, config) = (self.query.as_str(), &context.installation.config);

        ensure!((1..=400).contains(&query.trim().chars().count()), "query is 1 to 400 characters");
        let (results, snippet) = match (&config.web.searxng_url, &config.web.brave_api_key_env) {
            (Some(address), _) => {
                let request =
                    net::client(address.url())?.get(address.with("search")).query(&[("q", query), ("format", "json")]);
                let explain = |error: anyhow::Error| match error.to_string() {
                    told if told.starts_with("403") || told.contains("not JSON") => anyhow!(NO_JSON),
                    _ => error.context("SearXNG"),
                };
                (net::json(request, service_json::TIMEOUT).await.map_err(explain)?["results"].take(), "content")
            }
            (None, variable) => {
                let address = &config.web.brave_url;
                let variable = variable.as_deref().unwrap_or_default();
                let key = config.secret(variable).with_context(|| format!("{variable} is not set"))?;
                let query = query.split_whitespace().take(BRAVE_WORDS).collect::<Vec<_>>().join(" ");
                let request = net::client(address.url())?.get(address.with("res/v1/web/search")).query(&[("q", query)]);
                let answer =
                    net::json(request.header("x-subscription-token", key.expose_secret()), service_json::TIMEOUT)
                        .await
                        .context("Brave")?;
                (answer["web"]["results"].clone(), "description")
            }
        };
        let results = service_json::list(&results).take(service_json::MAX_RESULTS);
        let lines = results.map(|result| {
            format!(
                "{}\n{}\n{}\n",
                service_json::field(result, "title"),
                service_json::field(result, "url"),
                text::excerpt(service_json::field(result, snippet), 400)
            )
        });
        Ok(ToolOutput { is_web: true, ..ToolOutput::of_lines(lines, "[No results.]") })
    }

    fn is_set_up(config: &Config) -> bool {
        config.web.searxng_url.is_some() || config.web.brave_api_key_env.is_some()
    }
}
