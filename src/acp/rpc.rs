//! JSON-RPC on standard input and output, one message a line.

use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio::sync::oneshot;

/// A prompt may hold pictures.
const MAX_LINE_BYTES: u64 = 32 << 20;

#[derive(Debug)]
pub struct RpcError {
    code: i32,
    message: String,
}

impl RpcError {
    fn new(code: i32, message: impl std::fmt::Display) -> Self {
        Self { code, message: circlet_core::mask::secrets(&format!("{message:#}")).into() }
    }

    pub fn bad_params(message: impl std::fmt::Display) -> Self {
        Self::new(-32602, message)
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(-32601, format!("there is no method {:?}", circlet_core::text::excerpt(method, 64)))
    }
}

impl From<anyhow::Error> for RpcError {
    fn from(error: anyhow::Error) -> Self {
        Self::new(-32603, error)
    }
}

pub struct Incoming {
    /// `None` for a notification, which gets no answer.
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

/// The far end.
#[derive(Default)]
pub struct Editor {
    last_id: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
}

impl Editor {
    /// The next request or notification. Answers go to whoever has asked. `None` when the editor has gone.
    pub async fn next(&self, input: &mut (impl AsyncBufRead + Unpin)) -> std::io::Result<Option<Incoming>> {
        loop {
            let Some(line) = read_line(input).await? else { return Ok(None) };
            match line.and_then(|line| self.sort(&line)) {
                Ok(Some(incoming)) => return Ok(Some(incoming)),
                Ok(None) => {}
                Err(error) => self.answer(&Value::Null, Err(error)),
            }
        }
    }

    fn sort(&self, line: &[u8]) -> Result<Option<Incoming>, RpcError> {
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        let message: Value = serde_json::from_slice(line).map_err(|error| RpcError::new(-32700, error))?;
        let id = message.get("id").cloned();
        if let Some(method) = message["method"].as_str() {
            return Ok(Some(Incoming { id, method: method.into(), params: message["params"].clone() }));
        }
        if message.get("result").or(message.get("error")).is_none() {
            return Err(RpcError::new(-32600, "this is neither a request nor an answer"));
        }
        if let Some(asker) = id.and_then(|id| self.waiting.lock().remove(&id.as_u64()?)) {
            // The turn that asked may have been cancelled.
            let _ = asker.send(message["result"].clone());
        }
        Ok(None)
    }

    pub fn answer(&self, id: &Value, outcome: Result<Value, RpcError>) {
        match outcome {
            Ok(result) => say!("{}", json!({"jsonrpc": "2.0", "id": id, "result": result})),
            Err(RpcError { code, message }) => {
                say!("{}", json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
            }
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        say!("{}", json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Null when the editor answers with an error.
    pub async fn ask(&self, method: &str, params: Value) -> Value {
        let (id, (asker, answer)) = (self.last_id.fetch_add(1, Relaxed) + 1, oneshot::channel());
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, asker| !asker.is_closed());
            waiting.insert(id, asker);
        }
        say!("{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        answer.await.unwrap_or_default()
    }
}

/// A line that is too long is read to its end, and dropped.
async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> std::io::Result<Option<Result<Vec<u8>, RpcError>>> {
    let mut is_too_long = false;
    loop {
        let mut line = Vec::new();
        let length = input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? as u64;
        match (length, line.ends_with(b"\n")) {
            (0, _) => return Ok(None),
            (MAX_LINE_BYTES, false) => is_too_long = true,
            _ if is_too_long => return Ok(Some(Err(RpcError::new(-32600, "a message is at most 32 MiB")))),
            _ => return Ok(Some(Ok(line))),
        }
    }
}
