//! Holds the socket. An envelope is acknowledged only once it is on the disk.

use super::catch_up::catch_up;
use super::config::PROFILE;
use super::envelopes::Envelopes;
use super::messages::MessageReader;
use super::workspace::Workspace;
use crate::channels::shared::faults::Faults;
use crate::channels::shared::owner;
use crate::channels::shared::socket::{Frame, Socket};
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

/// After this long without a frame Slack is pinged, and after as long again the socket counts as dead.
const SILENCE: Duration = Duration::from_secs(20);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);
const CATCH_UP_AGAIN_AFTER: Duration = Duration::from_secs(10);
const MAX_WAITING: usize = 1024;

pub async fn receive(workspace: Arc<Workspace>, faults: Arc<Faults>) {
    let connect = || async {
        let me = workspace.me().await?;
        owner::announce(&workspace.engine, PROFILE, &me.name).await.map(|()| me)
    };
    let (me, reader) = (faults.retry(connect).await, MessageReader::new(workspace.clone()));
    let envelopes = Envelopes { workspace: &workspace, reader: &reader, me, held_marks: Default::default() };
    let mut last = None;
    loop {
        // Slack wants the next socket open before the last is closed.
        let socket = last.insert(faults.retry(|| open(&workspace)).await);
        faults.note(me.lack.clone().map(anyhow::Error::msg).as_ref());
        workspace.set_heard(true);
        let outcome = Box::pin(serve(socket, &envelopes)).await;
        workspace.set_heard(false);
        if let Err(error) = outcome {
            faults.note(Some(&error));
            last = None;
            sleep(RECONNECT_AFTER).await;
        }
    }
}

async fn open(workspace: &Workspace) -> Result<Socket> {
    let mut socket = Socket::open(&workspace.api.socket_address().await?).await?;
    loop {
        match timeout(SILENCE, socket.next()).await.context("the socket says no hello")? {
            Frame::Json(hello) if hello["type"] == "hello" => return Ok(socket),
            Frame::Json(_) | Frame::Other => {}
            Frame::Closed(_) => bail!("the socket closes before its hello"),
        }
    }
}

/// Returns when Slack asks for a new socket. What is not acknowledged by then it sends again, and history has.
async fn serve(socket: &mut Socket, envelopes: &Envelopes<'_>) -> Result<()> {
    let ((queue, mut waiting), (acknowledge, stored)) =
        (mpsc::channel::<Value>(MAX_WAITING), mpsc::unbounded_channel());
    let is_caught_up = AtomicBool::new(false);
    let storing = async {
        while let Some(envelope) = waiting.recv().await {
            envelopes.take(&envelope, is_caught_up.load(Ordering::Relaxed)).await?;
            // The socket may have closed meanwhile.
            let _ = acknowledge.send(json!({"envelope_id": envelope["envelope_id"]}));
        }
        drop(acknowledge);
        anyhow::Ok(())
    };
    let catching_up = async {
        while let Err(error) = catch_up(envelopes).await {
            tracing::warn!("Slack's history cannot be read yet: {error:#}");
            sleep(CATCH_UP_AGAIN_AFTER).await;
        }
        is_caught_up.store(true, Ordering::Relaxed);
        // A mark that is behind costs only a second look at messages that are known.
        let _ = envelopes.move_held_marks();
        std::future::pending().await
    };
    // A press is not sent again, so what has come is stored even if the socket breaks.
    let listening = async { anyhow::Ok(listen(socket, envelopes, queue, stored).await) };
    tokio::select! {
        ended = async { tokio::try_join!(listening, storing) } => ended?.0,
        never = catching_up => never,
    }
}

async fn listen(
    socket: &mut Socket,
    envelopes: &Envelopes<'_>,
    queue: mpsc::Sender<Value>,
    mut stored: mpsc::UnboundedReceiver<Value>,
) -> Result<()> {
    let mut has_pinged = false;
    loop {
        let frame = tokio::select! {
            Some(acknowledgement) = stored.recv() => {
                socket.send(acknowledgement).await?;
                continue;
            }
            frame = timeout(SILENCE, socket.next()) => frame,
        };
        let was_pinged = std::mem::replace(&mut has_pinged, frame.is_err());
        match frame {
            Err(_) if was_pinged => bail!("the socket has gone silent"),
            Err(_) => socket.ping().await?,
            Ok(Frame::Closed(_)) => bail!("the socket has closed"),
            Ok(Frame::Json(news)) if news["reason"] == "link_disabled" => {
                bail!("Socket Mode is switched off in the app's settings")
            }
            Ok(Frame::Json(news)) if news["type"] == "disconnect" => break,
            Ok(Frame::Json(envelope)) if envelope["envelope_id"].is_string() => {
                envelopes.note_readers(&envelope);
                queue.send(envelope).await.ok().context("nothing stores the envelopes")?;
            }
            Ok(Frame::Json(_) | Frame::Other) => {}
        }
    }
    drop(queue);
    while let Some(acknowledgement) = stored.recv().await {
        socket.send(acknowledgement).await?;
    }
    Ok(())
}
