//! Each person's own login with a remote server, by OAuth.
//!
//! A login ends only when the person who began it sends circlet the address that their browser came back to. If the
//! browser's return were enough, someone could pass their link to another person, and so get that person's account.

use super::servers::{Connection, McpServers, ServerState};
use super::vault::{Account, Vault};
use crate::audit::{self, AuditEvent};
use crate::config::{Config, McpConfig, Network};
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::store;
use crate::tools::public_address;
use anyhow::{Context, Result, ensure};
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::policy::PolicyRow;
use circlet_core::time::{MINUTE, Moment};
use circlet_core::{mask, text};
use circlet_models::net;
use parking_lot::Mutex;
use rmcp::transport::auth::{AuthorizationCallback, OAuthClientConfig};
use rmcp::transport::{
    AuthClient, AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthHttpClient,
    OAuthHttpClientFuture, OAuthHttpRequest,
};
use secrecy::ExposeSecret;
use serde_json::json;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use url::Url;

/// Where on circlet's own address a browser comes back to.
pub const CALLBACK_PATH: &str = "/oauth/callback";
const LINK_LIFE: Duration = MINUTE.saturating_mul(15);
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Logins {
    begun: Mutex<HashMap<Identity, Begun>>,
}

struct Begun {
    server: String,
    manager: AuthorizationManager,
    tokens: InMemoryCredentialStore,
    client_secret: Option<String>,
    until: Moment,
}

/// The servers with logins of which a row has any tool, or may ask for one.
pub(crate) fn open_to<'a>(config: &'a Config, row: &PolicyRow) -> Vec<&'a str> {
    let is_open = |name: &&str| {
        let prefix = format!("{name}__");
        row.escalate || row.has_tool(&prefix) || row.tools.iter().any(|listed| listed.trim().starts_with(&prefix))
    };
    config.mcp.iter().filter(|(_, server)| server.oauth).map(|(name, _)| name.as_str()).filter(is_open).collect()
}

/// The server names the hosts of its login service, so they are held to the rule on private addresses.
struct GuardedHttp {
    server: Url,
    allowed: Vec<Network>,
}

impl OAuthHttpClient for GuardedHttp {
    fn execute(&self, OAuthHttpRequest { request, .. }: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let (parts, body) = request.into_parts();
            let url = Url::parse(&parts.uri.to_string())?;
            let is_servers_own =
                url.host() == self.server.host() || net::is_loopback(&url) && net::is_loopback(&self.server);
            let may_reach = |ip| is_servers_own || public_address::is_allowed(ip, &self.allowed);
            let request = public_address::checked_request(parts.method, &url, may_reach).await?;
            let response = request.headers(parts.headers).body(body).timeout(PATIENCE).send().await?;
            let (status, headers) = (response.status(), response.headers().clone());
            let mut answer = http::Response::new(net::read_some(response, MAX_ANSWER_BYTES).await?.0);
            (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
            Ok(answer)
        })
    }
}

/// The server's address, and a manager that has found its login service.
async fn discover<'a>(
    config: &'a Config,
    server: &str,
    challenge: Option<&str>,
) -> Result<(&'a Url, AuthorizationManager)> {
    let url = config.mcp.get(server).and_then(|server| server.url.as_ref()).context("the server has no address")?.url();
    let http = GuardedHttp { server: url.clone(), allowed: config.web.allow_private.clone() };
    let mut manager = AuthorizationManager::new_with_oauth_http_client(url.clone(), Arc::new(http)).await?;
    let challenge = match challenge {
        Some(known) => Some(known.into()),
        None => challenge_of(url).await?,
    };
    manager.set_metadata(manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata);
    Ok((url, manager))
}

/// How the server turns a request without a token away, which may name its login service and the scopes that it wants.
async fn challenge_of(url: &Url) -> Result<Option<String>> {
    let request = net::client(url)?.post(url.clone()).header("accept", "application/json, text/event-stream");
    let request = request.json(&json!({"jsonrpc": "2.0", "id": 0, "method": "tools/list"})).timeout(PATIENCE);
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    Ok(response.headers().get("www-authenticate").and_then(|value| value.to_str().ok()).map(String::from))
}

fn client_config(
    installation: &Installation,
    server: &McpConfig,
    id: &str,
    own_secret: Option<String>,
) -> Result<OAuthClientConfig> {
    let configured = |variable: &String| {
        let secret = installation.config.secret(variable).with_context(|| format!("{variable} is not set"))?;
        anyhow::Ok(secret.expose_secret().to_owned())
    };
    let mut client = OAuthClientConfig::new(id, installation.portal_url() + CALLBACK_PATH);
    client.client_secret = server.client_secret_env.as_ref().map(configured).transpose()?.or(own_secret);
    Ok(client)
}

/// An HTTP client that sends the person's token, and renews it.
pub(super) async fn client(
    installation: &Arc<Installation>,
    server: &str,
    holder: &Identity,
) -> Result<AuthClient<reqwest::Client>> {
    let vault = Vault { installation: installation.clone(), server: server.into(), holder: holder.clone() };
    let Account { client_secret, credentials } = vault.open()?.ok_or(AuthError::AuthorizationRequired)?;
    let (url, mut manager) = discover(&installation.config, server, None).await?;
    manager.set_credential_store(vault);
    manager.configure_client(client_config(
        installation,
        &installation.config.mcp[server],
        &credentials.client_id,
        client_secret,
    )?)?;
    Ok(AuthClient::new(net::client(url)?.clone(), manager))
}

impl McpServers {
    /// `/login`, `/login SERVER` and `/login ADDRESS`, in a direct room. Returns what to tell the person.
    pub(crate) async fn login_command(self: &Arc<Self>, context: &TurnContext, argument: &str) -> Result<String> {
        let (person, language) = (&context.person, context.person.language());
        let open = open_to(&self.installation.config, context.policy.row(person.circle));
        let outcome = match open.iter().find(|name| name.eq_ignore_ascii_case(argument)) {
            _ if open.is_empty() => Ok(Phrase::NoLogins.text(language)),
            Some(server) => self.begin(person, server).await,
            None if argument.contains('?') => self.finish(person, argument).await,
            None => Ok(open.iter().map(|server| self.standing(person, server)).collect::<Vec<_>>().join("\n")),
        };
        outcome.or_else(|error| {
            ensure!(!store::is_fault(&error), error);
            Ok(Phrase::LoginFailed.with(language, &[&text::excerpt(&mask::secrets(&format!("{error:#}")), 400)]))
        })
    }

    /// The servers that this person may log in to, each with whether they have.
    pub fn accounts_of(&self, person: &Person) -> Result<Vec<(String, bool)>> {
        let servers = open_to(&self.installation.config, self.installation.policy().row(person.circle));
        self.installation.store.read(|db| {
            let account = |server: &str| {
                Ok((server.into(), store::logins::holders(db, server)?.iter().any(|holder| person.is(holder))))
            };
            servers.into_iter().map(account).collect()
        })
    }

    /// `/logout SERVER`
    pub(crate) fn logout_command(self: &Arc<Self>, person: &Person, server: &str) -> Result<String> {
        let server = self
            .installation
            .config
            .mcp
            .keys()
            .find(|name| name.eq_ignore_ascii_case(server))
            .map_or(server, String::as_str);
        let was_held = self.installation.store.write(|db| {
            let mut was_held = false;
            for holder in person.identities() {
                was_held |= store::logins::sealed(db, server, holder)?.is_some();
                store::logins::remove(db, server, holder)?;
            }
            if was_held {
                audit::record(db, AuditEvent::LoggedOut, &person.identity, json!({"server": server}))?;
            }
            Ok(was_held)
        })?;
        self.connect_logins()?;
        Ok(if was_held {
            Phrase::LoggedOut.with(person.language(), &[&server])
        } else {
            Phrase::LogoutUsage.text(person.language())
        })
    }

    fn held_by(person: &Person, server: &str) -> impl Fn(&Connection) -> bool {
        move |connection| {
            connection.server == server && connection.holder.as_ref().is_some_and(|holder| person.is(holder))
        }
    }

    fn standing(&self, person: &Person, server: &str) -> String {
        let (running, language) = (self.running.lock(), person.language());
        match running.iter().find(|(connection, _)| Self::held_by(person, server)(connection)).map(|(_, own)| own) {
            None => Phrase::NotLoggedIn.with(language, &[&server]),
            Some(own) if !matches!(own.state, ServerState::Ready(_)) => {
                Phrase::LoginIsDown.with(language, &[&server, &own.state])
            }
            Some(own) if own.tools.len() < own.listed.len() => Phrase::LoginToolsChanged.with(language, &[&server]),
            Some(own) => Phrase::LoggedIn.with(language, &[&server, &own.tools.len()]),
        }
    }

    async fn begin(&self, person: &Person, server: &str) -> Result<String> {
        let (installation, config) = (&self.installation, &self.installation.config.mcp[server]);
        let is_theirs = Self::held_by(person, server);
        let earlier = self
            .running
            .lock()
            .iter()
            .find(|(connection, _)| is_theirs(connection))
            .map(|(connection, own)| (connection.holder.clone(), own.challenge.clone()));
        let (holder, challenge) = earlier.unwrap_or_default();
        let (_, mut manager) = discover(&installation.config, server, challenge.as_deref()).await?;
        let mut scopes = match &config.scopes {
            Some(scopes) => scopes.clone(),
            None => manager.select_scopes(None, &[]),
        };
        // A wider login keeps what the narrower one allowed.
        if let Some(holder) = holder.filter(|_| challenge.is_some() && config.scopes.is_none()) {
            let account = Vault { installation: installation.clone(), server: server.into(), holder }.open()?;
            let granted = account.into_iter().flat_map(|account| account.credentials.granted_scopes);
            scopes.extend(granted.filter(|scope| !scopes.contains(scope)).collect::<Vec<_>>());
        }
        let (scopes, tokens) = (Vec::from_iter(scopes.iter().map(String::as_str)), InMemoryCredentialStore::new());
        manager.set_credential_store(tokens.clone());
        let client_secret = match &config.client_id {
            Some(id) => manager.configure_client(client_config(installation, config, id, None)?).map(|()| None)?,
            None => {
                let registered =
                    manager.register_client("Circlet", &(installation.portal_url() + CALLBACK_PATH), &scopes).await;
                registered
                    .with_context(|| {
                        format!("circlet cannot register there; the owner can set mcp.{server}.client_id")
                    })?
                    .client_secret
            }
        };
        let link = Url::parse(&manager.get_authorization_url(&scopes).await?)?;
        ensure!(
            link.scheme() == "https" || link.scheme() == "http" && net::is_loopback(&link),
            "its login page is not on https"
        );
        let (now, mut begun) = (installation.clock.now(), self.logins.begun.lock());
        begun.retain(|_, login| login.until > now);
        begun.insert(
            person.key().clone(),
            Begun { server: server.into(), manager, tokens, client_secret, until: now + LINK_LIFE },
        );
        Ok(Phrase::LoginLink.with(person.language(), &[&server, &link]))
    }

    async fn finish(self: &Arc<Self>, person: &Person, address: &str) -> Result<String> {
        let begun =
            self.logins.begun.lock().remove(person.key()).filter(|login| login.until > self.installation.clock.now());
        let Some(Begun { server, manager, tokens, client_secret, .. }) = begun else {
            return Ok(Phrase::NoLoginBegun.text(person.language()));
        };
        let callback = AuthorizationCallback::from_redirect_url(address)?;
        manager
            .exchange_code_for_token_with_issuer(&callback.code, &callback.csrf_token, callback.issuer.as_deref())
            .await?;
        let credentials = tokens.load().await?.context("the service gave no token")?;
        let vault =
            Vault { installation: self.installation.clone(), server: server.clone(), holder: person.identity.clone() };
        let sealed = vault.seal(&Account { client_secret, credentials })?;
        self.installation.store.write(|db| {
            person.identities().try_for_each(|holder| store::logins::remove(db, &server, holder))?;
            store::logins::add(db, &server, &person.identity, sealed)?;
            audit::record(db, AuditEvent::LoggedIn, &person.identity, json!({"server": server}))
        })?;
        let is_theirs = Self::held_by(person, &server);
        self.running.lock().retain(|connection, _| !is_theirs(connection));
        self.connect_logins()?;
        self.settle_those(PATIENCE, is_theirs).await;
        Ok(self.standing(person, &server))
    }
}
