//! The MCP server. It keeps no sessions: each request's own token says who calls, and each call is a turn.

use super::problem::Problem;
use anyhow::Result;
use axum::Router;
use axum::extract::Request;
use axum::http::request::Parts;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use circlet_core::guard::Effect;
use circlet_core::input::{Input, Said};
use circlet_core::labels::Labels;
use circlet_core::message::Call;
use circlet_core::person::Person;
use circlet_core::record::describe_record;
use circlet_core::text;
use circlet_core::turn_log::TurnState;
use circlet_harness::channel::Inbound;
use circlet_harness::engine::{Engine, Unadmitted};
use circlet_harness::progress::{Ending, Progress};
use circlet_harness::rooms::RoomError;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, RoleServer};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, ServerHandler};
use serde_json::{Value, json};
use std::sync::{Arc, OnceLock};

const CHAT: &str =
    "Talk to Circlet, the group's assistant. It remembers this conversation and works with your circle's rights.";
const FOLLOW_UP: &str = "With request_id: how a request that waited for the owner has ended. Without: new reminders, task results and messages.";

/// Where a tool handler leaves a refusal, for the middleware to answer with its HTTP status, such as 429.
#[derive(Clone, Default)]
struct Throttle(Arc<OnceLock<Unadmitted>>);

pub fn routes(engine: &Arc<Engine>) -> Router<Arc<Engine>> {
    // Host and Origin have been checked already, for every route alike.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let server = McpEndpoint(engine.clone());
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    Router::new().route_service("/mcp", service).route_layer(middleware::from_fn(throttle))
}

async fn throttle(mut request: Request, next: Next) -> Response {
    let throttle = Throttle::default();
    request.extensions_mut().insert(throttle.clone());
    let response = next.run(request).await;
    match throttle.0.get() {
        Some(refusal) => Problem::from(*refusal).into_response(),
        None => response,
    }
}

#[derive(Clone)]
struct McpEndpoint(Arc<Engine>);

fn extension<T: Send + Sync + 'static>(context: &RequestContext<RoleServer>) -> Result<&T, ErrorData> {
    context
        .extensions
        .get::<Parts>()
        .and_then(|parts| parts.extensions.get())
        .ok_or(ErrorData::internal_error("the caller is unknown", None))
}

fn result(text: impl Into<String>, is_error: bool) -> CallToolResult {
    let content = vec![ContentBlock::text(text)];
    if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
}

fn tool(name: &str, description: &str, schema: &Value, is_read_only: bool) -> Tool {
    Tool::new(name.to_owned(), description.to_owned(), schema.as_object().cloned().unwrap_or_default())
        .annotate(ToolAnnotations::new().read_only(is_read_only))
}

impl ServerHandler for McpEndpoint {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("circlet", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.is_some_and(|request| request.cursor.is_some()) {
            return Err(ErrorData::invalid_params("there is only one page of tools", None));
        }
        let circle = extension::<Person>(&context)?.circle;
        let own = self.0.tools.offered(&self.0.policy(), &Labels::new(circle, circle));
        let tools = [
            tool(
                "chat",
                CHAT,
                &json!({"type": "object", "properties": {"message": {"type": "string"}}, "required": ["message"]}),
                false,
            ),
            tool(
                "follow_up",
                FOLLOW_UP,
                &json!({"type": "object", "properties": {"request_id": {"type": "integer"}}}),
                true,
            ),
        ];
        let tools = tools.into_iter().chain(
            own.iter()
                .map(|spec| tool(&spec.name, &spec.description, &spec.schema, spec.labels.effect == Effect::Read)),
        );
        Ok(ListToolsResult::with_all_items(tools.collect()).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let agent = extension::<Person>(&context)?;
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let internal = |error| ErrorData::internal_error(Problem::from(error).message, None);
        let input = match (&*request.name, arguments["message"].as_str().filter(|message| !message.trim().is_empty())) {
            ("chat", Some(message)) => Input::Request(Said { is_awaited: true, ..Said::text(message) }),
            ("chat", None) => return Ok(result("message must be a string with some text", true).into()),
            ("follow_up", _) => {
                return self.follow_up(agent, &arguments["request_id"]).map(Into::into).map_err(internal);
            }
            (name, _) if self.0.tools.all().iter().any(|spec| spec.name == name) => {
                Input::Call(Call::new(name, &arguments))
            }
            (name, _) => {
                return Err(ErrorData::invalid_params(format!("there is no tool {:?}", text::excerpt(name, 64)), None));
            }
        };
        let mut progress = match self.0.intake.request(Inbound::direct(&agent.identity, input)).map_err(internal)? {
            Ok(progress) => progress,
            Err(refusal) => {
                extension::<Throttle>(&context)?.0.get_or_init(|| refusal);
                return Ok(result(refusal.to_string(), true).into());
            }
        };
        while let Some(Some(progress)) = context.ct.run_until_cancelled(progress.recv()).await {
            let Progress::Ended(outcome) = progress else { continue };
            if let (Ending::Parked(_), Some(turn)) = (&outcome.ending, outcome.turn) {
                let text = format!(
                    "This waits for the owner's approval. Call follow_up with request_id {turn} for the outcome."
                );
                return Ok(result(text, false).into());
            }
            let is_error = outcome.ending != Ending::Answered;
            return Ok(result(outcome.text, is_error).into());
        }
        Err(ErrorData::internal_error("the turn was interrupted", None))
    }
}

impl McpEndpoint {
    fn follow_up(&self, agent: &Person, id: &Value) -> anyhow::Result<CallToolResult> {
        if id.is_null() {
            let news = self.0.rooms.news_for(&agent.identity)?;
            let lines: Vec<_> = news.iter().map(|record| describe_record(record, self.0.config.timezone)).collect();
            return Ok(result(if lines.is_empty() { "Nothing new.".into() } else { lines.join("\n") }, false));
        }
        let parsed = match id {
            Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        };
        let outcome = match parsed {
            Ok(id) => self.0.rooms.follow_up(&agent.identity, id),
            Err(_) => Err(RoomError::NoSuchRequest),
        };
        Ok(match outcome {
            Err(RoomError::NoSuchRequest) => result("There is no such request of yours.", true),
            Err(error) => return Err(error.into()),
            Ok((TurnState::Parked, _)) => result("It is still waiting for the owner.", false),
            Ok((TurnState::Running, _)) => result("It is running.", false),
            Ok((state, text)) => result(text, state != TurnState::Done),
        })
    }
}
