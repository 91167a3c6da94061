//! The proxy through which requests leave: the config's, or else the one that the environment names.

use anyhow::{Result, ensure};
use circlet_core::mask;
use hyper_util::client::proxy::matcher::Matcher;
use serde::Deserialize;
use std::sync::OnceLock;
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

/// Whether a request for this address would go to a proxy.
pub fn carries(url: &Url) -> bool {
    let matcher =
        configured().map_or_else(Matcher::from_env, |(url, except)| Matcher::builder().all(url).no(except).build());
    url.as_str().parse().is_ok_and(|address| matcher.intercept(&address).is_some())
}
