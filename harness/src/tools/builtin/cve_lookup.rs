//! `cve_lookup`, through OSV.

use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::service_json;
use crate::tools::tool::Tool;
use anyhow::{Context, Result, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_core::text;
use circlet_models::net;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize, JsonSchema)]
pub(super) struct CveLookup {
    id: String,
}

impl Tool for CveLookup {
    const NAME: &str = "cve_lookup";
    const DESCRIPTION: &str = "Look a vulnerability up by its CVE, GHSA or OSV id.";
    const EFFECT: Effect = Effect::Read;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Service;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Strangers;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Nothing)
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let config = &context.installation.config;

        let id = self.id.trim();
        let is_id = id.len() <= 64
            && id.contains('-')
            && id.chars().all(|letter| letter.is_ascii_alphanumeric() || "-:_".contains(letter));
        ensure!(is_id, "id is not an id such as CVE-2021-44228");
        let id = as_osv_spells(id);
        let address = &config.web.osv_url;
        let found =
            net::json(net::client(address.url())?.get(address.with(&format!("v1/vulns/{id}"))), service_json::TIMEOUT)
                .await
                .context("OSV")?;
        let heading = [
            format!("{}: {}", service_json::field(&found, "id"), service_json::field(&found, "summary")),
            text::excerpt(service_json::field(&found, "details"), 2000),
        ];
        let severities = service_json::list(&found["severity"])
            .map(|severity| format!("Severity: {}", service_json::field(severity, "score")));
        let affected = service_json::list(&found["affected"]).take(20).map(|affected| {
            let events = service_json::list(&affected["ranges"])
                .flat_map(|range| service_json::list(&range["events"]))
                .map(Value::to_string);
            format!(
                "Affects {} {}",
                service_json::field(&affected["package"], "name"),
                events.take(10).collect::<String>()
            )
        });
        let references = service_json::list(&found["references"])
            .take(service_json::MAX_RESULTS)
            .map(|reference| service_json::field(reference, "url").into());
        Ok(ToolOutput {
            is_web: true,
            ..ToolOutput::of_lines(heading.into_iter().chain(severities).chain(affected).chain(references), "")
        })
    }
}

/// OSV minds the case, and some schemes mix it. Where it is not known, only a scheme in small letters is changed.
fn as_osv_spells(id: &str) -> String {
    let (scheme, rest) = id.split_once('-').unwrap_or((id, ""));
    match scheme.to_uppercase().as_str() {
        "GHSA" => format!("GHSA-{}", rest.to_lowercase()),
        "OPENSUSE" => format!("openSUSE-{}", rest.to_uppercase()),
        upper if scheme == scheme.to_lowercase() => format!("{upper}-{rest}"),
        _ => id.into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_id_keeps_the_case_that_osv_gives_it() {
        for id in ["CVE-2021-44228", "GHSA-jfh8-c2jp-5v3q", "openSUSE-SU-2024:0001-1"] {
            assert_eq!(
                [id.into(), id.to_lowercase(), id.to_uppercase()].map(|typed| super::as_osv_spells(&typed)),
                [id; 3]
            );
        }
    }
}
