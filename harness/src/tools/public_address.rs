//! The rule that keeps fetches off private addresses.

use crate::config::Network;
use anyhow::{Context, Result, ensure};
use circlet_models::{net, proxy};
use reqwest::{Client, Method, RequestBuilder};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use url::{Host, Position, Url};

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

/// A request that follows no redirect, and goes to the very addresses that were checked, so that a name cannot change
/// its meaning. A proxy would look the name up again, so it is given the address. Only `https` keeps the name, which
/// the site must prove with a certificate before anything is sent.
pub(super) async fn checked_request(
    method: Method,
    url: &Url,
    may_reach: impl Fn(IpAddr) -> bool,
) -> Result<RequestBuilder> {
    let addresses = checked_addresses(url, may_reach).await?;
    let host = url.host_str().unwrap_or_default();
    let first = addresses.iter().find(|address| address.is_ipv4()).unwrap_or(&addresses[0]).ip();
    let (is_plain, is_proxied) = (url.scheme() == "http", !first.is_loopback() && proxy::carries(url));
    let builder = net::builder().redirect(reqwest::redirect::Policy::none()).resolve_to_addrs(host, &addresses);
    let builder = if is_proxied { builder } else { builder.no_proxy() };
    let client = if is_plain && !is_proxied { builder.tls_certs_only([]) } else { builder }.build()?;
    Ok(if is_plain && is_proxied {
        by_address(&client, method, url, first)
    } else {
        client.request(method, url.clone())
    })
}

/// Those of a site's addresses that may be reached. There is at least one.
pub(super) async fn checked_addresses(url: &Url, may_reach: impl Fn(IpAddr) -> bool) -> Result<Vec<SocketAddr>> {
    ensure!(matches!(url.scheme(), "http" | "https"), "only http and https addresses can be fetched");
    let port = url.port_or_known_default().unwrap_or_default();
    let host = url.host().context("the address has no host")?;
    let mut addresses: Vec<SocketAddr> = match host {
        Host::Domain(name) => {
            tokio::net::lookup_host((name, port)).await.with_context(|| format!("cannot resolve {name}"))?.collect()
        }
        Host::Ipv4(address) => vec![(address, port).into()],
        Host::Ipv6(address) => vec![(address, port).into()],
    };
    addresses.retain(|address| may_reach(address.ip()));
    ensure!(!addresses.is_empty(), "{host} is a private address; the owner can list it in web.allow_private");
    Ok(addresses)
}

/// The site's name stays only in the `Host` header.
fn by_address(client: &Client, method: Method, url: &Url, address: IpAddr) -> RequestBuilder {
    let mut pinned = url.clone();
    pinned.set_ip_host(address).expect("an http address has a host");
    client.request(method, pinned).header("host", &url[Position::BeforeHost..Position::AfterPort])
}

pub(super) fn is_allowed(address: IpAddr, allowed: &[Network]) -> bool {
    is_public(address) || allowed.iter().any(|network| network.0.contains(&address.to_canonical()))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_given_the_address_that_was_checked() {
        let (client, url) =
            (net::builder().tls_certs_only([]).build().unwrap(), "http://far.invalid:81/a?b".parse().unwrap());
        let unsent = by_address(&client, Method::GET, &url, [192, 0, 2, 1].into()).build().unwrap();
        assert_eq!(unsent.url().as_str(), "http://192.0.2.1:81/a?b");
        assert_eq!(unsent.headers()["host"], "far.invalid:81");
    }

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
}
