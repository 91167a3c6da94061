//! `web_fetch`: a public page as text.

use crate::config::Network;
use crate::tools::call::CallContext;
use crate::tools::files;
use crate::tools::output::ToolOutput;
use crate::tools::public_address::is_public;
use crate::tools::tool::Tool;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::guard::{ArgumentReaders, Effect, ResultAuthors, Touches};
use circlet_models::net;
use schemars::JsonSchema;
use serde::Deserialize;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;
use url::{Host, Url};

const MAX_BYTES: usize = 2 << 20;

const MAX_REDIRECTS: usize = 5;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
pub(super) struct WebFetch {
    url: String,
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
        tokio::time::timeout(TIMEOUT, follow(url, &context.installation.config.web.allow_private))
            .await
            .ok()
            .context("the site took more than 30 s")?
    }
}

async fn follow(mut url: Url, allowed: &[Network]) -> Result<ToolOutput> {
    for _ in 0..=MAX_REDIRECTS {
        let response = get(&url, allowed).await?;
        let header = |name: &str| {
            response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().to_owned()
        };
        let status = response.status();
        let kind = header("content-type").to_lowercase();
        let location = header("location");
        if status.is_redirection() {
            url = url.join(&location).context("the site redirects to a bad address")?;
            continue;
        }
        ensure!(status.is_success(), "the site answers {status}");
        let (body, is_whole) = net::read_some(response, MAX_BYTES).await?;
        let text = tokio::task::spawn_blocking(move || readable(&body, &kind, &url))
            .await
            .ok()
            .context("the page cannot be read")??;
        let ending = if is_whole { "" } else { "\n[Only the first 2 MiB were read.]" };
        return Ok(ToolOutput { is_web: true, ..ToolOutput::of_lines([text + ending], "[The page has no text.]") });
    }
    bail!("the site redirects more than {MAX_REDIRECTS} times")
}

/// Connects to the very addresses that were checked, and through no proxy, so that a name cannot change its meaning.
async fn get(url: &Url, allowed: &[Network]) -> Result<reqwest::Response> {
    ensure!(matches!(url.scheme(), "http" | "https"), "only http and https addresses can be fetched");
    let port = url.port_or_known_default().unwrap_or_default();
    let addresses: Vec<SocketAddr> = match url.host().context("the address has no host")? {
        Host::Domain(name) => {
            tokio::net::lookup_host((name, port)).await.with_context(|| format!("cannot resolve {name}"))?.collect()
        }
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
    };
    let may_reach = |ip: IpAddr| is_public(ip) || allowed.iter().any(|network| network.0.contains(&ip.to_canonical()));
    let addresses: Vec<_> = addresses.into_iter().filter(|address| may_reach(address.ip())).collect();
    let host = url.host_str().unwrap_or_default();
    ensure!(!addresses.is_empty(), "{host} is a private address; the owner can list it in web.allow_private");
    let builder =
        net::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).resolve_to_addrs(host, &addresses);
    let client = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()?;
    client.get(url.clone()).send().await.map_err(|error| anyhow::anyhow!(net::describe(error)))
}

fn readable(body: &[u8], kind: &str, address: &Url) -> Result<String> {
    if body.starts_with(b"%PDF") {
        return files::text_of(body);
    }
    let opening = String::from_utf8_lossy(&body[..body.len().min(2048)]).to_lowercase();
    let charset = |text: &str| {
        let label =
            text.split_once("charset=")?.1.trim_start_matches(['"', '\'']).split(['"', '\'', ';', ' ', '>']).next()?;
        encoding_rs::Encoding::for_label(label.as_bytes())
    };
    let text = charset(kind).or_else(|| charset(&opening)).unwrap_or(encoding_rs::UTF_8).decode(body).0;
    ensure!(!text.contains('\0'), "it is {kind}, not text");
    if !kind.contains("html") && !opening.trim_start().starts_with("<!doctype html") {
        return Ok(text.into_owned());
    }
    let page = html2text::config::plain()
        .raw_mode(true)
        .allow_width_overflow()
        .no_link_wrapping()
        .string_from_read(text.as_bytes(), 10_000)?;
    Ok(page.lines().map(|line| whole_link(line, address).unwrap_or_else(|| line.into()) + "\n").collect())
}

/// A page's links follow its text as lines such as `[1]: /prices`. Only a whole address can be known and fetched.
fn whole_link(line: &str, address: &Url) -> Option<String> {
    let (number, link) = line.strip_prefix('[')?.split_once("]: ")?;
    let is_relative = Url::parse(link) == Err(url::ParseError::RelativeUrlWithoutBase);
    let whole = address.join(link).ok().filter(|_| is_relative && number.parse::<u32>().is_ok())?;
    Some(format!("[{number}]: {whole}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address() -> Url {
        "https://club.example/news/a".parse().unwrap()
    }

    #[test]
    fn a_page_is_read_in_its_own_encoding_without_its_scripts() {
        let page =
            encoding_rs::WINDOWS_1251.encode("<meta charset=\"windows-1251\"><script>x()</script><p>Привет</p>").0;
        assert_eq!(readable(&page, "text/html", &address()).unwrap().trim(), "Привет");
    }

    #[test]
    fn a_pages_links_are_whole_addresses() {
        let page = br#"<a href="../prices">a</a> <a href="?p=2">b</a> <a href="https://other.example">c</a>"#;
        let text = readable(page, "text/html", &address()).unwrap();
        let expected = ["https://club.example/prices", "https://club.example/news/a?p=2", "https://other.example"];
        assert_eq!(text.lines().filter_map(|line| Some(line.split_once("]: ")?.1)).collect::<Vec<_>>(), expected);
    }
}
