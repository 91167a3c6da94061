//! Reads a request's body and token.

use super::problem::Problem;
use anyhow::Result;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use std::time::Duration;

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub const MAX_BODY_BYTES: usize = 1 << 20;

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    use futures_util::StreamExt;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut length = 0;
    let stalled = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body stalled for 30 s");
    // Up to 16 times the limit is read and dropped, since a client that is still sending would not see the refusal.
    while length < limit * 16
        && let Some(chunk) = tokio::time::timeout(BODY_TIMEOUT, chunks.next()).await.map_err(stalled)?
    {
        let chunk = chunk.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body was cut off"))?;
        length += chunk.len();
        if length <= limit {
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > limit {
        Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", limit >> 20)))
    } else {
        Ok(bytes.into())
    }
}

pub fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token),
        _ => Err(Problem::unauthorised()),
    }
}
