//! One call of an outside tool, which is repeated with the person's answers for as long as the server has questions.

use super::servers::{Connection, McpServers, RunningServer, ServerState};
use super::{listing, questions, results};
use crate::tools::call::CallContext;
use crate::tools::output::ToolOutput;
use anyhow::{Result, anyhow, bail};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, RequestId, RequestMetaObject};
use rmcp::service::{Peer, PeerRequestOptions, RoleClient};
use serde_json::{Value, json};

const MAX_ROUNDS: usize = 8;

/// Tells the server when nobody waits for an answer any more, as after `/stop`.
struct Awaited(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for Awaited {
    fn drop(&mut self) {
        let Some((peer, id)) = self.0.take() else { return };
        if let (Ok(notice), Ok(runtime)) =
            (serde_json::from_value(json!({"requestId": id})), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}

/// The result as plain JSON, so that a kind of content that is new to this client loses nothing else.
async fn send(peer: &Peer<RoleClient>, params: CallToolRequestParams, can_ask: bool) -> Result<Value, ServiceError> {
    let mut options = PeerRequestOptions::no_options();
    // An older server asks apart from any call, so on a shared connection its question could reach the wrong person.
    if can_ask && listing::is_modern(peer) {
        let abilities = json!({"io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}});
        options.meta = serde_json::from_value::<RequestMetaObject>(abilities).ok();
    }
    let request =
        peer.send_request_with_option(ClientRequest::CallToolRequest(CallToolRequest::new(params)), options).await?;
    let mut awaited = Awaited(Some((peer.clone(), request.id.clone())));
    let result = request.await_response().await;
    awaited.0 = None;
    serde_json::to_value(result?).map_err(|_| ServiceError::UnexpectedResponse)
}

impl McpServers {
    pub(in crate::tools) async fn call(&self, name: &str, tool: &str, context: &CallContext<'_>) -> Result<ToolOutput> {
        let is_meant = |(connection, _): &(&Connection, &RunningServer)| {
            connection.server == name && connection.serves(context.turn)
        };
        let (connection, peer, timeout) = match self.running.lock().iter().find(is_meant) {
            Some((connection, RunningServer { state: ServerState::Ready(peer), config, .. })) => {
                (connection.clone(), peer.clone(), config.timeout.0)
            }
            Some((Connection { holder: Some(_), .. }, _)) => {
                bail!("the server {name} is not connected; the person can see why with /login")
            }
            _ => bail!("the server {name} is not connected; it is being restarted"),
        };
        let arguments = context.permitted.facts.args().as_object().cloned().unwrap_or_default();
        let mut params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        for _ in 0..MAX_ROUNDS {
            let sent = send(&peer, params.clone(), questions::can_ask(context.turn));
            let result = match tokio::time::timeout(timeout, sent).await {
                Ok(Ok(result)) => result,
                Ok(Err(ServiceError::McpError(error))) => return Ok(ToolOutput::failure(error.message)),
                Ok(Err(error)) => return Err(self.explain(&connection, error.auth_challenge(), &error)),
                Err(_) => return Err(self.explain(&connection, None, &format!("no answer in {timeout:?}"))),
            };
            if result["resultType"] != "input_required" {
                return results::output(&result, context);
            }
            let answers = self.questions.put(context, name, &result["inputRequests"]).await?;
            params.input_responses = Some(answers).filter(|answers| !answers.is_empty());
            params.request_state = result["requestState"].as_str().map(String::from);
        }
        bail!("{name} still wants more after {MAX_ROUNDS} rounds")
    }

    fn explain(&self, connection: &Connection, challenge: Option<&str>, why: &dyn std::fmt::Display) -> anyhow::Error {
        let name = &connection.server;
        if let Some(challenge) = challenge.filter(|_| connection.holder.is_some()) {
            self.update(connection, |server| server.challenge = Some(challenge.into()));
            return anyhow!("the person's login has run out, or does not allow this; they must type /login {name}");
        }
        self.update(connection, |server| server.relist.notify_one());
        anyhow!("{name}: {why}; the call may or may not have taken effect")
    }
}
