//! Holds the gateway's socket: resumes the stored session where it can, and else begins a new one.

use super::api::bad_token;
use super::bot::Bot;
use super::config::{PROFILE, SWITCHES};
use super::dispatches::{Dispatches, SESSIONS, Session};
use super::identifies;
use crate::channels::shared::faults::Faults;
use crate::channels::shared::http::{CALL_TIMEOUT, Failure, words};
use crate::channels::shared::owner;
use crate::channels::shared::socket::{Frame, Socket};
use anyhow::{Context, Result, anyhow, bail};
use circlet_harness::background;
use serde_json::{Value, json};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, sleep, timeout};

// Opcodes.
const DISPATCH: u64 = 0;
const HEARTBEAT: u64 = 1;
const IDENTIFY: u64 = 2;
const RESUME: u64 = 6;
const RECONNECT: u64 = 7;
const INVALID_SESSION: u64 = 9;
const HELLO: u64 = 10;
const HEARTBEAT_ANSWER: u64 = 11;

/// Guilds, their members and messages, direct messages, and the content of messages.
const INTENTS: u32 = 1 | 1 << 1 | 1 << 9 | 1 << 12 | 1 << 15;
const MAX_WAITING: usize = 4096;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// Once a session's own address has failed this often, the gateway's usual one is tried.
const TRIES_TO_RESUME: u32 = 5;

/// Why a socket has ended.
enum End {
    Resumable,
    SessionOver,
    /// Only the owner can mend it.
    ForGood(anyhow::Error),
}

struct Gateway<'a> {
    dispatches: Dispatches<'a>,
    faults: &'a Faults,
    session: Option<Session>,
}

pub async fn receive(bot: Arc<Bot>, faults: Arc<Faults>) {
    let connect = || async {
        let me = bot.me().await?;
        owner::announce(&bot.engine, PROFILE, &me.name).await?;
        Ok((me.id, bot.state().item(&SESSIONS, &me.id.to_string())?))
    };
    let (me, session) = faults.retry(connect).await;
    let mut gateway = Gateway { dispatches: Dispatches { bot: &bot, me }, faults: &faults, session };
    let (mut waits, mut failures) = (background::doubling_waits(FIRST_BACKOFF, LONGEST_BACKOFF), 0);
    loop {
        let (began, outcome) = (Instant::now(), Box::pin(gateway.serve(failures)).await);
        let was_heard = bot.is_heard.swap(false, Ordering::Relaxed);
        failures = if was_heard { 0 } else { failures + 1 };
        if was_heard && (outcome.is_ok() || began.elapsed() > LONGEST_BACKOFF) {
            waits = background::doubling_waits(FIRST_BACKOFF, LONGEST_BACKOFF);
        }
        let mut wait = waits.next().unwrap_or(LONGEST_BACKOFF);
        match outcome {
            Ok(End::ForGood(error)) => return faults.note(Some(&error)),
            Ok(End::SessionOver) => gateway.session = None,
            Ok(End::Resumable) if was_heard => {}
            Ok(End::Resumable) => faults.note(Some(&anyhow!("the gateway closes each connection"))),
            Err(error) => {
                faults.note(Some(&error));
                wait = Failure::wait_asked(&error).unwrap_or(wait);
            }
        }
        sleep(wait).await;
    }
}

impl Gateway<'_> {
    async fn serve(&mut self, failures: u32) -> Result<End> {
        let (mut socket, beat) = self.open(failures).await?;
        let (queue, mut waiting) = mpsc::channel::<Value>(MAX_WAITING);
        let Self { dispatches, faults, session } = self;
        let sequence = session.as_ref().map(|session| session.sequence);
        let storing = async {
            while let Some(dispatch) = waiting.recv().await {
                if matches!(words(&dispatch["t"]), "READY" | "RESUMED") {
                    faults.note(None);
                }
                *session = dispatches.take(&dispatch, session.as_ref()).await?;
            }
            anyhow::Ok(())
        };
        // What has come is stored even if the socket breaks.
        let listening = async { Ok(listen(&mut socket, dispatches, queue, beat, sequence).await) };
        tokio::try_join!(listening, storing)?.0
    }

    /// Returns the socket, and how often it wants a heartbeat.
    async fn open(&self, failures: u32) -> Result<(Socket, Duration)> {
        let bot = self.dispatches.bot;
        let mut address = bot.api.own_address(&match &self.session {
            Some(session) if failures < TRIES_TO_RESUME => session.address.clone(),
            Some(_) => words(&bot.api.get("gateway/bot", &[]).await?["url"]).into(),
            None => self.await_turn_to_identify().await?,
        })?;
        address.query_pairs_mut().clear().append_pair("v", "10").append_pair("encoding", "json");
        let mut socket = Socket::open(&address).await?;
        let beat = match timeout(CALL_TIMEOUT, socket.next()).await {
            Ok(Frame::Json(hello)) if hello["op"] == HELLO => hello["d"]["heartbeat_interval"].as_f64(),
            _ => None,
        };
        let beat = Duration::from_millis(beat.context("the gateway says no hello")?.clamp(100.0, 600_000.0) as u64);
        let token = bot.api.token();
        if let Some(Session { id, sequence, .. }) = &self.session {
            socket.send(json!({"op": RESUME, "d": {"token": token, "session_id": id, "seq": sequence}})).await?;
        } else {
            identifies::spend(bot).await?;
            let properties = json!({"os": "linux", "browser": "circlet", "device": "circlet"});
            socket
                .send(json!({"op": IDENTIFY, "d": {"token": token, "intents": INTENTS, "properties": properties}}))
                .await?;
        }
        Ok((socket, beat))
    }

    /// Returns the gateway's address.
    async fn await_turn_to_identify(&self) -> Result<String> {
        let bot = self.dispatches.bot;
        let gateway = bot.api.get("gateway/bot", &[]).await?;
        let wait = identifies::wait(bot, &gateway["session_start_limit"])?;
        if wait > CALL_TIMEOUT {
            self.faults.note(Some(&anyhow!(
                "too many sessions were begun today: the next begins in {} min",
                wait.as_secs() / 60 + 1
            )));
        }
        sleep(wait).await;
        Ok(words(&gateway["url"]).into())
    }
}

/// The socket is dropped and never closed, since a close would end the session.
async fn listen(
    socket: &mut Socket,
    dispatches: &Dispatches<'_>,
    queue: mpsc::Sender<Value>,
    beat: Duration,
    mut sequence: Option<u64>,
) -> Result<End> {
    let (mut beats, mut is_answered) = (interval_at(Instant::now() + beat / 2, beat), true);
    beats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let frame = tokio::select! {
            biased;
            frame = socket.next() => frame,
            _ = beats.tick() => {
                if !std::mem::take(&mut is_answered) {
                    bail!("the gateway has gone silent");
                }
                socket.send(json!({"op": HEARTBEAT, "d": sequence})).await?;
                continue;
            }
        };
        let news = match frame {
            Frame::Json(news) => news,
            Frame::Other => continue,
            Frame::Closed(code) => return Ok(end_of(code)),
        };
        match news["op"].as_u64() {
            Some(DISPATCH) => {
                sequence = news["s"].as_u64().or(sequence);
                dispatches.note_readers(&news);
                queue.send(news).await.ok().context("nothing stores the events")?;
            }
            Some(HEARTBEAT) => socket.send(json!({"op": HEARTBEAT, "d": sequence})).await?,
            Some(HEARTBEAT_ANSWER) => is_answered = true,
            Some(INVALID_SESSION) if news["d"] != true => return Ok(End::SessionOver),
            Some(RECONNECT | INVALID_SESSION) => return Ok(End::Resumable),
            _ => {}
        }
    }
}

fn end_of(close_code: Option<u16>) -> End {
    match close_code {
        Some(4004) => End::ForGood(bad_token().into()),
        Some(4014) => End::ForGood(anyhow!("an intent is missing: switch on {SWITCHES}, and restart circlet")),
        Some(code @ 4010..=4013) => {
            End::ForGood(anyhow!("the gateway refuses this bot for good, with the code {code}"))
        }
        Some(4007 | 4009) => End::SessionOver,
        _ => End::Resumable,
    }
}
