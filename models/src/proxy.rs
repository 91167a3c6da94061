//! The proxy through which requests leave: the config's, or else the one that the environment names.

use anyhow::{Context, Result, bail, ensure};
use circlet_core::mask;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use serde::Deserialize;
use std::net::SocketAddr;
use std::sync::OnceLock;
use tokio::net::TcpStream;
use tower_service::Service;
use url::Url;

static CONFIGURED: OnceLock<ProxyConfig> = OnceLock::new();

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProxyConfig {
    url: Option<String>,
    /// Hosts, domains and networks that are reached directly. Without it, `NO_PROXY` names them.
    except: Option<Vec<String>>,
}

impl ProxyConfig {
    /// Makes it this process's proxy, if it names one.
    pub fn adopt(&self) -> Result<()> {
        let Some(url) = &self.url else {
            ensure!(self.except.is_none(), "proxy.except needs proxy.url; for the environment's proxy, set NO_PROXY");
            return Ok(());
        };
        let is_proxy = |url: &Url| url.has_host() && ["http", "https", "socks5", "socks5h"].contains(&url.scheme());
        let url = Url::parse(url).ok().filter(is_proxy);
        ensure!(url.is_some(), "proxy.url: expected an http, https, socks5 or socks5h address");
        url.iter().filter_map(Url::password).for_each(mask::remember);
        CONFIGURED.get_or_init(|| self.clone());
        Ok(())
    }
}

/// The config's proxy, and its exceptions as `NO_PROXY` would list them. HTTP clients find the environment's unaided.
pub fn configured() -> Option<(&'static str, String)> {
    let config = CONFIGURED.get()?;
    let inherited = || std::env::var("NO_PROXY").or_else(|_| std::env::var("no_proxy")).unwrap_or_default();
    Some((config.url.as_deref()?, config.except.as_ref().map_or_else(inherited, |hosts| hosts.join(","))))
}

fn proxy_for(url: &Url) -> Option<Intercept> {
    let matcher =
        configured().map_or_else(Matcher::from_env, |(url, except)| Matcher::builder().all(url).no(except).build());
    matcher.intercept(&url.as_str().parse().ok()?)
}

/// Whether a request for this address would go to a proxy.
pub fn carries(url: &Url) -> bool {
    proxy_for(url).is_some()
}

/// A bare connection to one of the addresses of `site`, through the proxy if that carries it.
pub async fn connect(site: &Url, addresses: &[SocketAddr]) -> Result<TcpStream> {
    let first =
        addresses.iter().find(|address| address.is_ipv4()).or(addresses.first()).context("it has no address")?;
    let Some(proxy) = proxy_for(site).filter(|_| !first.ip().is_loopback()) else {
        return Ok(TcpStream::connect(addresses).await?);
    };
    let (through, to) = (proxy.uri().clone(), format!("https://{first}").parse()?);
    let mut direct = HttpConnector::new();
    direct.enforce_http(false);
    let stream = match (through.scheme_str(), proxy.basic_auth(), proxy.raw_auth()) {
        (Some("http"), Some(login), _) => Tunnel::new(through, direct).with_auth(login.clone()).call(to).await?,
        (Some("http"), None, _) => Tunnel::new(through, direct).call(to).await?,
        (Some("socks5" | "socks5h"), _, Some((user, password))) => {
            SocksV5::new(through, direct).with_auth(user.into(), password.into()).call(to).await?
        }
        (Some("socks5" | "socks5h"), ..) => SocksV5::new(through, direct).call(to).await?,
        _ => bail!("the browser can leave only through an http or socks5 proxy"),
    };
    Ok(stream.into_inner())
}
