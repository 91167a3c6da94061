//! The browser's only way out: a SOCKS5 proxy on loopback. It looks each name up itself, and connects to the very
//! addresses that have passed the private-address rule and the engagement's scope.

use crate::engagement;
use crate::installation::Installation;
use crate::tools::public_address;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::guard::Standing;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use url::{Host, Url};

const MAX_CONNECTIONS: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

const VERSION: u8 = 5;
const CONNECT: u8 = 1;
const NO_LOGIN: u8 = 0;
const GRANTED: u8 = 0;
const NOT_ALLOWED: u8 = 2;

/// Its connections end when it is dropped. `on_refusal` is told why a site was not reached.
pub(super) async fn serve(listener: TcpListener, installation: &Installation, on_refusal: impl Fn(String)) {
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((browser, _)) => connections.push(carry(browser, installation, &on_refusal)),
                Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
            },
            Some(_) = connections.next() => {}
        }
    }
}

async fn carry(mut browser: TcpStream, installation: &Installation, on_refusal: &impl Fn(String)) -> Result<()> {
    let (host, port) = tokio::time::timeout(CONNECT_TIMEOUT, read_request(&mut browser)).await??;
    let site = tokio::time::timeout(CONNECT_TIMEOUT, connect(installation, &host, port)).await;
    let site = site.unwrap_or_else(|_| bail!("it does not answer"));
    // Before the browser hears of it, so that the call that caused it can tell.
    let site = site.inspect_err(|why| on_refusal(format!("{host} was not reached: {why:#}")));
    browser.write_all(&[VERSION, if site.is_ok() { GRANTED } else { NOT_ALLOWED }, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    let mut site = site?;
    browser.set_nodelay(true).and_then(|()| site.set_nodelay(true))?;
    tokio::io::copy_bidirectional(&mut browser, &mut site).await?;
    Ok(())
}

async fn read_request(browser: &mut TcpStream) -> Result<(Host, u16)> {
    ensure!(browser.read_u8().await? == VERSION, "it is not SOCKS5");
    read_counted(browser).await?;
    browser.write_all(&[VERSION, NO_LOGIN]).await?;
    let [_, command, _, kind] = browser.read_u32().await?.to_be_bytes();
    ensure!(command == CONNECT, "only connections are made");
    let host = match kind {
        1 => Host::Ipv4(Ipv4Addr::from_bits(browser.read_u32().await?)),
        4 => Host::Ipv6(Ipv6Addr::from_bits(browser.read_u128().await?)),
        _ => {
            let name = String::from_utf8(read_counted(browser).await?)?;
            name.parse().map(Host::Ipv6).or_else(|_| Host::parse(&name))?
        }
    };
    Ok((host, browser.read_u16().await?))
}

async fn read_counted(browser: &mut TcpStream) -> Result<Vec<u8>> {
    let mut bytes = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut bytes).await?;
    Ok(bytes)
}

async fn connect(installation: &Installation, host: &Host, port: u16) -> Result<TcpStream> {
    ensure_in_scope(installation, host, port)?;
    let site = Url::parse(&format!("{}://{host}:{port}", if port == 80 { "http" } else { "https" }))?;
    let may_reach = |address| public_address::is_allowed(address, &installation.config.web.allow_private);
    circlet_models::proxy::connect(&site, &public_address::checked_addresses(&site, may_reach).await?).await
}

/// Even the look-up of its name waits for this.
fn ensure_in_scope(installation: &Installation, host: &Host, port: u16) -> Result<()> {
    let Some(active) = installation.store.read(engagement::active)? else { return Ok(()) };
    let finding = active.judge_host(&host.to_string(), installation.clock.now());
    let is_in = finding.decision == Standing::In;
    let action = if is_in { "connected" } else { "refused" };
    installation
        .store
        .write(|db| engagement::log_command(db, &format!("browser {host}:{port}"), &finding, action, None))?;
    is_in.then_some(()).context("it is outside the engagement's scope")
}
