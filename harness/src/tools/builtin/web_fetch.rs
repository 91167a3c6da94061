//! `web_fetch`: a public page as text.

use crate::background;
use crate::config::Network;
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use crate::tools::paging;
use crate::tools::public_address;
use crate::tools::tool::Tool;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_documents::Served;
use circlet_models::net;
use circlet_sandbox::helper::Stop;
use schemars::JsonSchema;
use serde::Deserialize;
use std::time::Duration;
use url::Url;

const MAX_BYTES: usize = 20 << 20;
const TOO_LARGE: &str = "the page is larger than 20 MiB";

const MAX_REDIRECTS: usize = 5;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
pub(super) struct WebFetch {
    url: String,
    /// first line
    offset: Option<i64>,
}

impl Tool for WebFetch {
    const NAME: &str = "web_fetch";
    const DESCRIPTION: &str = "Get a web page as text. Copy the URL exactly from a message or a result.";
    const EFFECT: Effect = Effect::Act;
    const ARGUMENT_READERS: ArgumentReaders = ArgumentReaders::Anyone;
    const RESULT_AUTHORS: ResultAuthors = ResultAuthors::Strangers;

    fn touches(&self) -> Result<Touches> {
        Ok(Touches::Url(self.url.clone()))
    }

    async fn run(self, context: &CallContext<'_>) -> Result<ToolOutput> {
        let url = Url::parse(self.url.trim()).context("url is not an address such as https://example.com/")?;
        let fetched = tokio::time::timeout(TIMEOUT, follow(url, &context.installation.config.web.allow_private)).await;
        let (body, served) = fetched.ok().context("the site took more than 30 s")??;
        let page = move |stop: &Stop| {
            let document = circlet_documents::read_page(&body, served, stop).context("the page cannot be read")?;
            Ok(ToolOutput { is_web: true, ..paging::page(&document, &body, self.offset, None) })
        };
        background::stoppable(page).await?
    }
}

async fn follow(mut url: Url, allowed: &[Network]) -> Result<(Vec<u8>, Served)> {
    for _ in 0..=MAX_REDIRECTS {
        let response = get(&url, allowed).await?;
        let header = |name: &str| {
            response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()
        };
        let status = response.status();
        if status.is_redirection() {
            url = url.join(&header("location")).context("the site redirects to a bad address")?;
            continue;
        }
        ensure!(status.is_success(), "the site answers {status}");
        let served = Served {
            address: Some(url),
            content_type: header("content-type"),
            content_encoding: header("content-encoding"),
        };
        ensure!(response.content_length().is_none_or(|length| length <= MAX_BYTES as u64), TOO_LARGE);
        let (body, is_whole) = net::read_some(response, MAX_BYTES).await?;
        ensure!(is_whole, TOO_LARGE);
        return Ok((body, served));
    }
    bail!("the site redirects more than {MAX_REDIRECTS} times")
}

async fn get(url: &Url, allowed: &[Network]) -> Result<reqwest::Response> {
    let may_reach = |ip| public_address::is_allowed(ip, allowed);
    let request = public_address::checked_request(reqwest::Method::GET, url, may_reach).await?;
    request.header("accept-encoding", "gzip, br").send().await.map_err(|error| anyhow::anyhow!(net::describe(error)))
}
