//! `mcp`: passes a stdio client's messages to the running server, and lists the outside servers.

use crate::output::Output;
use crate::outside_servers::{server_lines, users};
use anyhow::{Context, Result, ensure};
use circlet_core::text;
use circlet_core::web_address::WebUrl;
use circlet_harness::engine::Engine;
use circlet_harness::tools::mcp::ServerReport;
use circlet_models::net;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::AbortHandle;

pub const CONNECT_PATIENCE: Duration = Duration::from_secs(12);
/// The token comes from the environment, since anyone on the machine can read a command's arguments.
const TOKEN_VARIABLE: &str = "CIRCLET_TOKEN";

#[derive(clap::Args)]
pub struct BridgeOptions {
    /// The server's /mcp address [default: this home's]. The token is read from CIRCLET_TOKEN
    #[arg(long)]
    url: Option<String>,
    #[command(subcommand)]
    command: Option<BridgeCommand>,
}

#[derive(clap::Subcommand)]
enum BridgeCommand {
    /// Connect to each outside server, and show its state and who may use which tool
    List,
}

impl BridgeOptions {
    pub async fn run(self, engine: &Arc<Engine>, output: Output) -> Result<()> {
        if let Some(BridgeCommand::List) = self.command {
            engine.mcp.connect()?;
            engine.mcp.settle(CONNECT_PATIENCE).await;
            let entry = |ServerReport { name, state, tools }| {
                let tools: Vec<_> = tools
                    .iter()
                    .map(|spec| json!({"name": spec.name, "effect": spec.labels.effect, "circles": users(engine, &spec.name)}))
                    .collect();
                let withheld = engine.mcp.withheld(&name)?;
                Ok(json!({"name": name, "state": state, "tools": tools, "withheld": Value::from_iter(withheld)}))
            };
            let entries = engine.mcp.reports().into_iter().map(entry).collect::<Result<Vec<_>>>()?;
            let lines = server_lines(engine)?;
            return output.one(&entries, || lines);
        }
        let token = std::env::var(TOKEN_VARIABLE)
            .with_context(|| format!("set {TOKEN_VARIABLE} to a token from `circlet token create agent:NAME`"))?;
        let url = WebUrl::try_from(self.url.unwrap_or_else(|| format!("{}/mcp", engine.local_url())))?;
        let bridge = Arc::new(Bridge { url, token: token.trim().into(), version: Default::default() });
        let mut lines = BufReader::new(tokio::io::stdin()).lines();
        let calls = tokio_util::task::TaskTracker::new();
        let mut open = HashMap::<String, AbortHandle>::new();
        while let Some(line) = lines.next_line().await? {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            open.retain(|_, call| !call.is_finished());
            // Over HTTP, a call is cancelled by hanging up.
            if message["method"] == "notifications/cancelled" {
                open.remove(&message["params"]["requestId"].to_string()).inspect(AbortHandle::abort);
            } else {
                open.insert(message["id"].to_string(), calls.spawn(bridge.clone().pass(line)).abort_handle());
            }
        }
        calls.close();
        calls.wait().await;
        Ok(())
    }
}

struct Bridge {
    url: WebUrl,
    token: String,
    /// The protocol version that an older client's handshake agreed on.
    version: std::sync::OnceLock<String>,
}

impl Bridge {
    async fn pass(self: Arc<Self>, line: String) {
        let error = |id: &Value, code: i32, message: String| {
            json!({
                "jsonrpc": "2.0",
                "id": id,
                "error": {"code": code, "message": message},
            })
        };
        match serde_json::from_str::<Value>(&line) {
            _ if line.trim().is_empty() => {}
            Err(fault) => say!("{}", error(&Value::Null, -32700, fault.to_string())),
            Ok(message) => match (self.post(&message).await, message.get("id")) {
                (Ok(answers), _) => answers.iter().for_each(|answer| say!("{answer}")),
                (Err(fault), Some(id)) => say!("{}", error(id, -32603, format!("{fault:#}"))),
                (Err(fault), None) => eprintln!("circlet: {fault:#}"),
            },
        }
    }

    async fn post(&self, message: &Value) -> Result<Vec<Value>> {
        let version = message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"]
            .as_str()
            .or(self.version.get().map(String::as_str));
        let headers = [
            ("mcp-protocol-version", version),
            ("mcp-method", message["method"].as_str()),
            ("mcp-name", message["params"]["name"].as_str()),
        ];
        let request = net::client(self.url.url())?
            .post(self.url.url().clone())
            .bearer_auth(&self.token)
            .header("accept", "application/json, text/event-stream");
        let request = headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .fold(request, |request, (name, value)| request.header(name, value));
        let response = request
            .json(message)
            .send()
            .await
            .map_err(|error| anyhow::anyhow!("is `circlet serve` running? {}", net::describe(error)))?;
        let status = response.status();
        let body = response.text().await?;
        let answers =
            body.lines().filter_map(|line| serde_json::from_str::<Value>(line.trim_start_matches("data:")).ok());
        let answers: Vec<_> = answers.filter(|answer| answer["jsonrpc"].is_string()).collect();
        ensure!(status.is_success() || !answers.is_empty(), "{status}: {}", text::excerpt(&body, 300));
        if let Some(version) = answers.iter().find_map(|answer| answer["result"]["protocolVersion"].as_str()) {
            self.version.get_or_init(|| version.into());
        }
        Ok(answers)
    }
}
