//! `web_fetch`, and the rule that keeps it off private addresses.

use super::Output;
use crate::config::Network;
use crate::model::hygiene;
use crate::net;
use anyhow::{Context, Result, bail, ensure};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;
use url::{Host, Url};

const MAX_BYTES: usize = 2 << 20;
const MAX_REDIRECTS: usize = 5;
const TIMEOUT: Duration = Duration::from_secs(30);

const NOT_PUBLIC: &[&str] = &[
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2002::/16",
];

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // NAT64 carries an IPv4 address in its last 32 bits.
        IpAddr::V6(address) if address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(address.to_bits() as u32).into())
        }
        IpAddr::V6(address) if address.segments()[0] & 0xe000 != 0x2000 => false,
        address => {
            !NOT_PUBLIC.iter().any(|range| range.parse::<ipnet::IpNet>().is_ok_and(|range| range.contains(&address)))
        }
    }
}

/// The http and https addresses in a text, each with and without the punctuation that may only follow it.
pub(crate) fn urls_in(text: &str) -> impl Iterator<Item = &str> {
    let text = if text.contains("://") { text } else { "" };
    let words = text.split(|letter: char| letter.is_whitespace() || "<>\"`“”«»（）「」、。".contains(letter));
    let whole = words
        .filter_map(|word| Some(&word[["http://", "https://"].iter().filter_map(|scheme| word.find(scheme)).min()?..]));
    whole.filter(|url| url.len() <= 2048).flat_map(|url| {
        let unpunctuated = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '’', '*']);
        let unspaced = unpunctuated.split(|letter| hygiene::has_cjk(&String::from(letter))).next().unwrap_or_default();
        [url, unpunctuated, unspaced, unpunctuated.trim_end_matches([')', ']'])]
    })
}

pub(super) async fn fetch(url: &str, allowed: &[Network]) -> Result<Output> {
    let url = Url::parse(url.trim()).context("url is not an address such as https://example.com/")?;
    tokio::time::timeout(TIMEOUT, follow(url, allowed)).await.ok().context("the site took more than 30 s")?
}

async fn follow(mut url: Url, allowed: &[Network]) -> Result<Output> {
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
        let text = tokio::task::spawn_blocking(move || readable(&body, &kind))
            .await
            .ok()
            .context("the page cannot be read")??;
        let ending = if is_whole { "" } else { "\n[Only the first 2 MiB were read.]" };
        return Ok(Output { is_web: true, ..Output::of_lines([text + ending], "[The page has no text.]") });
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

fn readable(body: &[u8], kind: &str) -> Result<String> {
    if body.starts_with(b"%PDF") {
        return super::files::text_of(body);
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
    Ok(html2text::config::plain()
        .raw_mode(true)
        .allow_width_overflow()
        .no_link_wrapping()
        .string_from_read(text.as_bytes(), 10_000)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_are_public() {
        for (addresses, expected) in [
            (&["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"][..], true),
            (&["127.0.0.1", "10.1.2.3", "169.254.169.254", "100.64.0.1", "0.0.0.0", "255.255.255.255"], false),
            (&["::1", "::", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"], false),
        ] {
            for address in addresses.iter() {
                assert_eq!(is_public(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_url_is_known_without_the_punctuation_after_it_but_not_by_a_part() {
        let found: Vec<_> = urls_in("see (https://a.test/x?y=1).").collect();
        assert!(found.contains(&"https://a.test/x?y=1") && !found.contains(&"https://a.test/x"));
        for text in ["“https://a.test/x”", "*https://a.test/x*", "（https://a.test/x）", "https://a.test/xを見て"]
        {
            assert!(urls_in(text).any(|url| url == "https://a.test/x"), "{text}");
        }
    }

    #[test]
    fn a_page_is_read_in_its_own_encoding_without_its_scripts() {
        let page =
            encoding_rs::WINDOWS_1251.encode("<meta charset=\"windows-1251\"><script>x()</script><p>Привет</p>").0;
        assert_eq!(readable(&page, "text/html").unwrap().trim(), "Привет");
    }
}
