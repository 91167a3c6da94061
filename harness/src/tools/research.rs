//! `web_search` and `cve_lookup`, which ask only the services that the config names.

use super::Output;
use crate::config::Config;
use crate::{net, text};
use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde_json::Value;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_RESULTS: usize = 8;

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn field<'a>(value: &'a Value, name: &str) -> &'a str {
    value[name].as_str().unwrap_or_default()
}

pub(super) async fn search(query: &str, config: &Config) -> Result<Output> {
    ensure!((1..=400).contains(&query.trim().chars().count()), "query is 1 to 400 characters");
    let (results, snippet) = match (&config.web.searxng_url, &config.web.brave_api_key_env) {
        (Some(address), _) => {
            let request =
                net::client(address.url())?.get(address.with("search")).query(&[("q", query), ("format", "json")]);
            (net::json(request, TIMEOUT).await.context("SearXNG")?["results"].take(), "content")
        }
        (None, variable) => {
            let address = &config.web.brave_url;
            let variable = variable.as_deref().unwrap_or_default();
            let key = config.secret(variable).with_context(|| format!("{variable} is not set"))?;
            let request = net::client(address.url())?.get(address.with("res/v1/web/search")).query(&[("q", query)]);
            let answer = net::json(request.header("x-subscription-token", key.expose_secret()), TIMEOUT)
                .await
                .context("Brave")?;
            (answer["web"]["results"].clone(), "description")
        }
    };
    let results = list(&results).take(MAX_RESULTS);
    let lines = results.map(|result| {
        format!(
            "{}\n{}\n{}\n",
            field(result, "title"),
            field(result, "url"),
            text::excerpt(field(result, snippet), 400)
        )
    });
    Ok(Output { is_web: true, ..Output::of_lines(lines, "[No results.]") })
}

pub(super) async fn vulnerability(id: &str, config: &Config) -> Result<Output> {
    let id = id.trim();
    let is_id = id.len() <= 64
        && id.contains('-')
        && id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-:_".contains(letter));
    ensure!(is_id, "id is not an id such as CVE-2021-44228");
    let id = id.split_once('-').map_or(id.into(), |(scheme, rest)| format!("{}-{rest}", scheme.to_uppercase()));
    let address = &config.web.osv_url;
    let found = net::json(net::client(address.url())?.get(address.with(&format!("v1/vulns/{id}"))), TIMEOUT)
        .await
        .context("OSV")?;
    let heading = [
        format!("{}: {}", field(&found, "id"), field(&found, "summary")),
        text::excerpt(field(&found, "details"), 2000),
    ];
    let severities = list(&found["severity"]).map(|severity| format!("Severity: {}", field(severity, "score")));
    let affected = list(&found["affected"]).take(20).map(|affected| {
        let events = list(&affected["ranges"]).flat_map(|range| list(&range["events"])).map(Value::to_string);
        format!("Affects {} {}", field(&affected["package"], "name"), events.take(10).collect::<String>())
    });
    let references = list(&found["references"]).take(MAX_RESULTS).map(|reference| field(reference, "url").into());
    Ok(Output {
        is_web: true,
        ..Output::of_lines(heading.into_iter().chain(severities).chain(affected).chain(references), "")
    })
}
