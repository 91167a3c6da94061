//! The DevTools protocol: JSON messages, each ending in a NUL.

use crate::background;
use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};

pub(super) const PATIENCE: Duration = Duration::from_secs(20);
const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const LARGE_MESSAGE_BYTES: usize = 256 << 10;

/// The browser cannot be used any further.
#[derive(Debug, thiserror::Error)]
pub(super) enum Lost {
    #[error("the page did not load or answer within {} s", PATIENCE.as_secs())]
    Stuck,
    #[error("the browser has ended: it crashed, or the page took too much memory")]
    Ended,
}

pub(super) struct Pipe {
    outgoing: mpsc::UnboundedSender<Value>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    last_id: AtomicU64,
}

impl Pipe {
    /// The receiver is for [`Self::pump`].
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Value>) {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        (Self { outgoing, waiting: Mutex::default(), last_id: AtomicU64::default() }, to_send)
    }

    pub fn is_closed(&self) -> bool {
        self.outgoing.is_closed()
    }

    /// Without a session it goes to the browser itself.
    pub async fn call(&self, session: Option<&str>, method: &str, params: Value) -> Result<Value> {
        let (sender, answer) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, caller| !caller.is_closed());
            waiting.insert(self.send(session, method, params), sender);
        }
        let mut answer = tokio::select! {
            Ok(answer) = answer => answer,
            () = self.outgoing.closed() => bail!(Lost::Ended),
            () = tokio::time::sleep(PATIENCE) => bail!(Lost::Stuck),
        };
        match answer["error"]["message"].as_str() {
            Some(why) => bail!("{why}"),
            None => Ok(answer["result"].take()),
        }
    }

    /// Returns the message's id, and waits for no answer.
    pub fn send(&self, session: Option<&str>, method: &str, params: Value) -> u64 {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let mut message = json!({"id": id, "method": method, "params": params});
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        // A caller finds out by itself that the browser has gone.
        let _ = self.outgoing.send(message);
        id
    }

    /// Carries messages both ways until the pipe breaks.
    pub async fn pump(
        &self,
        (mut input, output): (ChildStdin, ChildStdout),
        mut to_send: mpsc::UnboundedReceiver<Value>,
        on_event: impl Fn(&Value),
    ) {
        let write = async {
            while let Some(message) = to_send.recv().await
                && input.write_all(format!("{message}\0").as_bytes()).await.is_ok()
            {}
        };
        let read = async {
            let mut output = BufReader::new(output);
            loop {
                let mut bytes = Vec::new();
                if (&mut output).take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes).await.is_err()
                    || bytes.pop() != Some(0)
                {
                    return;
                }
                let message =
                    if bytes.len() > LARGE_MESSAGE_BYTES { background::aside(|| parse(&bytes)) } else { parse(&bytes) };
                match message["id"].as_u64() {
                    Some(id) => drop(self.waiting.lock().remove(&id).map(|caller| caller.send(message))),
                    None => on_event(&message),
                }
            }
        };
        tokio::select! {
            () = write => {}
            () = read => {}
        }
    }
}

/// A script can put half of a surrogate pair into a page, which is no text to Rust.
fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| {
        let halves = regex::bytes::Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").expect("the pattern is valid");
        serde_json::from_slice(&halves.replace_all(bytes, &br"\ufffd"[..])).unwrap_or_default()
    })
}
