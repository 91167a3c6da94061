//! The Bot API through teloxide, with plain JSON both ways: its types lag behind the service, and lose what they do
//! not know.

use super::config::TelegramConfig;
use super::ids;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::input::MAX_UPLOAD_BYTES;
use circlet_core::mask;
use circlet_core::phrases::Phrase;
use circlet_harness::channel::Undelivered;
use circlet_models::{net, proxy};
use futures_util::StreamExt;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use std::path::Path;
use std::time::Duration;
use teloxide_core::prelude::{Request, Requester};
use teloxide_core::requests::{JsonRequest, Payload};
use teloxide_core::types::{ChatId, InputFile, MessageId, ThreadId};
use teloxide_core::{Bot, RequestError};
use teloxide_reqwest::{NoProxy, Proxy};
use tokio::io::AsyncReadExt;

/// Longer than the ten seconds that teloxide waits after a server's error.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Api(Bot);

macro_rules! methods {
    ($($method:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Method { $($method),* }

        impl Api {
            async fn send(&self, method: Method, params: Value) -> Result<Value, RequestError> {
                match method {
                    $(Method::$method => {
                        #[derive(serde::Serialize)]
                        struct Params(Value);

                        impl Payload for Params {
                            type Output = Value;
                            const NAME: &'static str = stringify!($method);
                        }

                        Box::pin(JsonRequest::new(self.0.clone(), Params(params)).send()).await
                    })*
                }
            }
        }
    };
}

methods! {
    GetMe, GetUpdates, SetWebhook, DeleteWebhook, SendMessage, SendMessageDraft, SendChatAction, EditMessageText,
    AnswerCallbackQuery, GetChat, GetChatMember, GetChatMemberCount, GetFile, SetMyCommands, DeleteMyCommands,
}

#[derive(Debug)]
pub enum Failure {
    /// Telegram's own description.
    Refused(String),
    Flood(Duration),
    Moved(i64),
    Unreachable(String),
}

impl Failure {
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Refused(description) if description.to_lowercase().contains(words))
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Refused(description) => write!(formatter, "it says: {description}"),
            Self::Flood(wait) => write!(formatter, "it asks for a pause of {wait:?}"),
            Self::Moved(chat) => write!(formatter, "the group has moved to {chat}"),
            Self::Unreachable(why) => write!(formatter, "it is unreachable: {why}"),
        }
    }
}

impl std::error::Error for Failure {}

/// The token is part of every URL, so whatever may quote one is masked here.
impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Api(error) => Self::Refused(error.to_string()),
            RequestError::RetryAfter(seconds) => Self::Flood(seconds.duration()),
            RequestError::MigrateToChatId(chat) => Self::Moved(chat.0),
            RequestError::InvalidJson { .. } => Self::Unreachable("its answer is not the Bot API's".into()),
            RequestError::Network(_) | RequestError::Io(_) => {
                Self::Unreachable(mask::secrets(&anyhow::Error::from(error).root_cause().to_string()).into())
            }
        }
    }
}

impl From<Failure> for Undelivered {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Flood(wait) => Self::Later(failure.to_string(), Some(wait)),
            Failure::Moved(chat) => Self::Moved(ids::room(chat, None)),
            _ if failure.says("bad request") || failure.says("forbidden") || failure.says("too large") => {
                Self::Never(failure.to_string())
            }
            Failure::Refused(_) | Failure::Unreachable(_) => Self::Later(failure.to_string(), None),
        }
    }
}

impl Api {
    pub fn new(config: &TelegramConfig, token: &SecretString) -> Result<Self> {
        let url = config.api_url.url();
        let client = teloxide_core::net::default_reqwest_settings()
            .timeout(TRANSFER_TIMEOUT)
            .tls_built_in_root_certs(url.scheme() == "https");
        let client = match proxy::configured() {
            _ if net::is_loopback(url) => client.no_proxy(),
            Some((proxy, except)) => client.proxy(Proxy::all(proxy)?.no_proxy(NoProxy::from_string(&except))),
            None => client,
        };
        Ok(Self(Bot::with_client(token.expose_secret(), client.build()?).set_api_url(url.clone())))
    }

    /// A token begins with it.
    pub fn bot_id(&self) -> Option<i64> {
        self.0.token().split_once(':')?.0.parse().ok()
    }

    /// Parameters that are null are left out.
    pub async fn call(&self, method: Method, params: Value) -> Result<Value, Failure> {
        self.call_within(CALL_TIMEOUT, method, params).await
    }

    pub async fn call_within(&self, timeout: Duration, method: Method, mut params: Value) -> Result<Value, Failure> {
        if let Some(fields) = params.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        match tokio::time::timeout(timeout, self.send(method, params)).await {
            Ok(outcome) => Ok(outcome?),
            Err(_) => Err(Failure::Unreachable(format!("{method:?} got no answer in {timeout:?}"))),
        }
    }

    /// Returns the message's id.
    pub async fn send_document(
        &self,
        chat: i64,
        topic: Option<i64>,
        name: &str,
        bytes: Vec<u8>,
    ) -> Result<i64, Failure> {
        let mut request = self.0.send_document(ChatId(chat), InputFile::memory(bytes).file_name(name.to_owned()));
        request.message_thread_id = topic.map(|topic| ThreadId(MessageId(topic as i32)));
        match request.send().await {
            Ok(message) => Ok(message.id.0.into()),
            // The document was sent, but teloxide cannot parse the message that Telegram returned.
            Err(RequestError::InvalidJson { raw, .. })
                if let Some(id) = serde_json::from_str::<Value>(&raw)
                    .ok()
                    .and_then(|answer| answer["result"]["message_id"].as_i64()) =>
            {
                Ok(id)
            }
            Err(error) => Err(error.into()),
        }
    }

    pub async fn download(&self, file_id: &str, home: &Path) -> Result<Vec<u8>> {
        let file = match self.call(Method::GetFile, json!({"file_id": file_id})).await {
            Err(failure) if failure.says("too big") => bail!(Phrase::FileTooBig),
            outcome => outcome?,
        };
        let path = file["file_path"].as_str().context("Telegram gives no path for the file")?;
        if Path::new(path).is_absolute() && self.0.api_url().host_str() != Some("api.telegram.org") {
            return local_file(Path::new(path), home).await;
        }
        let mut chunks =
            Box::pin(teloxide_core::net::download_file_stream(self.0.client(), self.0.api_url(), self.0.token(), path));
        let mut bytes = Vec::new();
        while let Some(chunk) = chunks.next().await {
            bytes.extend(chunk.map_err(|error| error.without_url())?);
            ensure!(bytes.len() <= MAX_UPLOAD_BYTES, Phrase::FileTooBig);
        }
        Ok(bytes)
    }
}

/// A Bot API server of one's own, run with `--local`, serves no files: it says where on its disk they are.
async fn local_file(path: &Path, home: &Path) -> Result<Vec<u8>> {
    let unreachable = || "the Bot API server's files are out of circlet's reach: share its folder under the same path";
    let path = tokio::fs::canonicalize(path).await.with_context(unreachable)?;
    let is_own = path.starts_with(home) || circlet_core::guard::paths::is_kernel_view(&path);
    ensure!(path.is_file() && !is_own, "the Bot API server names a file that cannot be its own");
    let (file, mut bytes) = (tokio::fs::File::open(path).await.with_context(unreachable)?, Vec::new());
    file.take(MAX_UPLOAD_BYTES as u64 + 1).read_to_end(&mut bytes).await?;
    ensure!(bytes.len() <= MAX_UPLOAD_BYTES, Phrase::FileTooBig);
    Ok(bytes)
}
