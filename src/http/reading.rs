//! Reads a request's body and token.

use super::problem::Problem;
use anyhow::Result;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, StatusCode, header};
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub const MAX_BODY_BYTES: usize = 1 << 20;

/// How many bodies over the usual limit may be in memory at once.
static LARGE_BODIES: Semaphore = Semaphore::const_new(8);

struct LargeBody {
    bytes: Vec<u8>,
    _place: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for LargeBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

async fn place_for_a_large_body() -> Result<SemaphorePermit<'static>, Problem> {
    let place = tokio::time::timeout(BODY_TIMEOUT, LARGE_BODIES.acquire()).await.ok().and_then(Result::ok);
    place.ok_or_else(|| Problem::later("too many large requests are under way".to_owned(), BODY_TIMEOUT))
}

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    use futures_util::StreamExt;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    let (mut length, mut place) = (0, None);
    let stalled = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body stalled for 30 s");
    // Up to 16 times the limit is read and dropped, since a client that is still sending would not see the refusal.
    while length < limit * 16
        && let Some(chunk) = tokio::time::timeout(BODY_TIMEOUT, chunks.next()).await.map_err(stalled)?
    {
        let chunk = chunk.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body was cut off"))?;
        length += chunk.len();
        if length <= limit {
            if length > MAX_BODY_BYTES && place.is_none() {
                place = Some(place_for_a_large_body().await?);
            }
            bytes.extend_from_slice(&chunk);
        }
    }
    if length > limit {
        Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {} MiB", limit >> 20)))
    } else {
        Ok(match place {
            Some(_place) => Bytes::from_owner(LargeBody { bytes, _place }),
            None => bytes.into(),
        })
    }
}

pub fn bearer(headers: &HeaderMap) -> Result<&str, Problem> {
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token),
        _ => Err(Problem::unauthorised()),
    }
}
