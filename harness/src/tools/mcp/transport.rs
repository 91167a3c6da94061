//! Opens a connection: to a program's pipes, or over HTTP, in whichever revision the server speaks.

use super::event_stream;
use super::link::Link;
use super::logins;
use crate::paths;
use anyhow::{Context, Result};
use circlet_models::net;
use circlet_sandbox::process::{self, ProcessTree};
use futures_util::FutureExt;
use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, NotificationContext, RoleClient, RunningService,
    serve_client_with_lifecycle,
};
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransport, StreamableHttpClientTransportConfig};
use rmcp::transport::{AuthClient, AuthError};
use rmcp::{ClientHandler, ServiceError};
use secrecy::ExposeSecret;
use std::process::Stdio;
use std::sync::Arc;
use tokio::io::AsyncReadExt;
use tokio::sync::Notify;
use url::Url;

/// Hears what a server says unasked.
pub(super) struct ChangeListener(Arc<Notify>);

impl ClientHandler for ChangeListener {
    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

/// What must live as long as a connection to a program.
type Program = (ProcessTree, tokio::process::Child, Option<tempfile::TempDir>);

type Service = RunningService<RoleClient, ChangeListener>;

/// Whether the server or its login service no longer takes the tokens.
pub(super) fn needs_login(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(ClientInitializeError::is_authorization_required)
        || error.downcast_ref().and_then(ServiceError::auth_challenge).is_some()
        || matches!(error.downcast_ref(), Some(AuthError::AuthorizationRequired))
}

fn newest_first() -> ClientLifecycleMode {
    ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None }
}

impl Link {
    /// An old server may end or fail on a question that it does not know, so a failure is followed by the older way.
    pub(super) async fn connect(&self) -> Result<(Service, Option<Program>)> {
        let Some(address) = &self.config.url else {
            return match self.start_program(newest_first()).await {
                Err(_) => self.start_program(ClientLifecycleMode::Initialize).await,
                started => started,
            };
        };
        let (url, headers) = (address.url(), self.headers()?);
        let login = match &self.connection.holder {
            Some(holder) => Some(logins::client(&self.servers.installation, &self.connection.server, holder).await?),
            None => None,
        };
        let failure = match self.over_http(url, &headers, login.clone(), newest_first()).await {
            Err(_) => match self.over_http(url, &headers, login.clone(), ClientLifecycleMode::Initialize).await {
                Err(error) if !needs_login(&error) => error,
                connected => return Ok((connected?, None)),
            },
            connected => return Ok((connected?, None)),
        };
        let Ok(stream) = event_stream::open(url, headers, login).await else { return Err(failure) };
        // Boxed, since the compiler cannot otherwise tell that it may move between threads.
        let serving = serve_client_with_lifecycle(self.listener(), stream, ClientLifecycleMode::Initialize).boxed();
        Ok((serving.await?, None))
    }

    fn listener(&self) -> ChangeListener {
        ChangeListener(self.relist.clone())
    }

    fn headers(&self) -> Result<HeaderMap> {
        let secret = |variable: &String| {
            let value = self.servers.installation.config.secret(variable);
            anyhow::Ok(value.with_context(|| format!("{variable} is not set"))?.expose_secret().to_owned())
        };
        let given = self.config.headers.iter().map(|(name, value)| (name.as_str(), Ok(value.clone())));
        let secrets = self.config.headers_env.iter().map(|(name, variable)| (name.as_str(), secret(variable)));
        let token = self
            .config
            .token_env
            .iter()
            .map(|variable| ("authorization", secret(variable).map(|token| format!("Bearer {token}"))));
        let header = |(name, value): (&str, Result<String>)| {
            let mut value =
                HeaderValue::try_from(value?).with_context(|| format!("the header {name} has a bad value"))?;
            value.set_sensitive(true);
            Ok((HeaderName::try_from(name)?, value))
        };
        given.chain(secrets).chain(token).map(header).collect()
    }

    async fn over_http(
        &self,
        url: &Url,
        headers: &HeaderMap,
        login: Option<AuthClient<reqwest::Client>>,
        lifecycle: ClientLifecycleMode,
    ) -> Result<Service> {
        let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        Ok(match login {
            Some(client) => {
                let transport = StreamableHttpClientTransport::with_client(client, settings);
                serve_client_with_lifecycle(self.listener(), transport, lifecycle).await?
            }
            None => {
                let transport = StreamableHttpClientTransport::with_client(net::client(url)?.clone(), settings);
                serve_client_with_lifecycle(self.listener(), transport, lifecycle).await?
            }
        })
    }

    async fn start_program(&self, lifecycle: ClientLifecycleMode) -> Result<(Service, Option<Program>)> {
        let arguments: Vec<_> = self.config.command.iter().chain(&self.config.args).cloned().collect();
        let (mut command, scratch) = match &self.plugin {
            Some(plugin) => plugin
                .confine(&self.servers.installation, &arguments)
                .map(|confined| (confined.command, Some(confined.scratch)))?,
            None => {
                let mut command = process::command(&arguments)?;
                command
                    .envs(self.servers.installation.config.variables(&self.config.env))
                    .current_dir(paths::resolve(self.servers.installation.home.root(), "~"));
                (command, None)
            }
        };
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", arguments[0]))?;
        let session = ProcessTree::of(&child)?;
        tokio::spawn(keep_last_line(child.stderr.take().context("it has no pipes")?, self.last_words.clone()));
        let pipes = child.stdout.take().zip(child.stdin.take()).context("it has no pipes")?;
        Ok((serve_client_with_lifecycle(self.listener(), pipes, lifecycle).await?, Some((session, child, scratch))))
    }
}

async fn keep_last_line(mut errors: tokio::process::ChildStderr, last: Arc<Mutex<String>>) {
    let mut buffer = vec![0; 8192];
    while let Ok(count @ 1..) = errors.read(&mut buffer).await {
        if let Some(line) = String::from_utf8_lossy(&buffer[..count]).lines().rfind(|line| !line.trim().is_empty()) {
            *last.lock() = line.into();
        }
    }
}
