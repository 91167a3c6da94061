//! The page that a browser comes back to after a login with an outside server. It changes nothing.

use super::problem::Problem;
use axum::extract::{RawQuery, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use circlet_harness::engine::Engine;
use circlet_harness::tools::mcp::CALLBACK_PATH;
use std::sync::Arc;

pub async fn callback(
    State(engine): State<Arc<Engine>>,
    RawQuery(query): RawQuery,
) -> Result<impl IntoResponse, Problem> {
    let query = query.filter(|_| engine.config.mcp.values().any(|server| server.oauth));
    let query = query.ok_or(Problem::new(StatusCode::NOT_FOUND, "no login comes back here"))?;
    let page = format!(
        "To finish, send this line to the assistant in your own direct chat. Give it to nobody else.\n\n\
         /login {}{CALLBACK_PATH}?{query}\n",
        engine.portal_url()
    );
    Ok(([(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")], page))
}
