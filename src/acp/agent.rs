//! Answers an editor's requests. Each of its sessions is a terminal session.

use super::requests::{EditorsPrompt, SessionPlace};
use super::rpc::{Editor, Incoming, RpcError};
use super::updates::SessionView;
use crate::terminal::{SERVER_PATIENCE, parse_mode};
use anyhow::Result;
use circlet_core::address::Address;
use circlet_core::identity::Identity;
use circlet_core::input::Said;
use circlet_core::record::Role;
use circlet_core::rule::Mode;
use circlet_harness::context::TerminalSession;
use circlet_harness::engine::Engine;
use circlet_harness::progress::{Ending, Watcher};
use circlet_harness::random;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::io::BufReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How many of a session's latest messages are shown again when it is loaded.
const REPLAYED: u32 = 500;

const MODES: [(Mode, &str, &str); 3] = [
    (Mode::Ask, "Ask", "Asks before each write and command"),
    (Mode::AutoEdit, "Auto-edit", "Asks only before commands"),
    (Mode::Plan, "Plan", "Reads, then shows the steps to confirm"),
];

struct EditorAgent {
    engine: Arc<Engine>,
    editor: Arc<Editor>,
    sessions: HashMap<String, EditorSession>,
    turns: TaskTracker,
}

struct EditorSession {
    folder: PathBuf,
    mode: Mode,
    latest_turn: Option<RunningTurn>,
}

#[derive(Clone, Default)]
struct RunningTurn {
    stop: CancellationToken,
    has_ended: CancellationToken,
}

pub async fn run(engine: &Arc<Engine>) -> Result<()> {
    let editor = Arc::new(Editor::default());
    let mut agent = EditorAgent {
        engine: engine.clone(),
        editor: editor.clone(),
        sessions: HashMap::new(),
        turns: TaskTracker::new(),
    };
    let mut input = BufReader::new(tokio::io::stdin());
    while let Some(incoming) = editor.next(&mut input).await? {
        if let (Some(outcome), Some(id)) = (agent.take(&incoming).transpose(), &incoming.id) {
            editor.answer(id, outcome);
        }
    }
    agent.sessions.values().for_each(EditorSession::cancel);
    agent.turns.close();
    agent.turns.wait().await;
    Ok(())
}

fn decode<T: DeserializeOwned>(params: &Value) -> Result<T, RpcError> {
    T::deserialize(params).map_err(RpcError::bad_params)
}

impl EditorSession {
    fn cancel(&self) {
        self.latest_turn.iter().for_each(|turn| turn.stop.cancel());
    }

    fn ensure_idle(&self) -> Result<(), RpcError> {
        match &self.latest_turn {
            Some(turn) if !turn.has_ended.is_cancelled() => {
                Err(RpcError::bad_params("this session is still answering"))
            }
            _ => Ok(()),
        }
    }
}

impl EditorAgent {
    /// `None` for a prompt, which is answered when its turn ends.
    fn take(&mut self, Incoming { id, method, params }: &Incoming) -> Result<Option<Value>, RpcError> {
        Ok(Some(match (method.as_str(), id) {
            ("initialize", _) => json!({
                "protocolVersion": 1,
                "agentInfo": {"name": "circlet", "version": env!("CARGO_PKG_VERSION")},
                "agentCapabilities": {"loadSession": true, "promptCapabilities": {"image": true}},
                "authMethods": [],
            }),
            ("authenticate", _) => json!({}),
            ("session/new", _) => {
                let session = random::hex(6);
                json!({"modes": self.open(&session, decode(params)?)?, "sessionId": session})
            }
            ("session/load", _) => json!({"modes": self.load(params)?}),
            ("session/set_mode", _) => {
                let mode = parse_mode(params["modeId"].as_str().unwrap_or_default()).map_err(RpcError::bad_params)?;
                self.session(params)?.1.mode = mode;
                json!({})
            }
            ("session/cancel", _) => {
                self.session(params)?.1.cancel();
                json!({})
            }
            ("session/prompt", Some(id)) => return self.begin_turn(id.clone(), params).map(|()| None),
            _ => return Err(RpcError::unknown_method(method)),
        }))
    }

    fn session(&mut self, params: &Value) -> Result<(String, &mut EditorSession), RpcError> {
        let id = params["sessionId"].as_str().unwrap_or_default();
        let session = self.sessions.get_mut(id).ok_or_else(|| RpcError::bad_params("there is no such session"))?;
        Ok((id.into(), session))
    }

    /// Returns its modes.
    fn open(&mut self, id: &str, place: SessionPlace) -> Result<Value, RpcError> {
        let folder = place.folder().map_err(RpcError::bad_params)?;
        let servers = place.mcp_servers.into_iter().map(|server| server.into_config()).collect::<Result<Vec<_>>>();
        for (name, config) in servers.map_err(RpcError::bad_params)? {
            self.engine.mcp.add_from_editor(name, config)?;
        }
        self.engine.tools.connect()?;
        self.engine.rooms.at(&Address::Terminal(id.into()))?;
        self.sessions.insert(id.into(), EditorSession { folder, mode: Mode::Ask, latest_turn: None });
        let modes =
            MODES.map(|(mode, name, description)| json!({"id": mode, "name": name, "description": description}));
        Ok(json!({"currentModeId": Mode::Ask, "availableModes": modes}))
    }

    fn load(&mut self, params: &Value) -> Result<Value, RpcError> {
        let id = params["sessionId"].as_str().unwrap_or_default();
        let (address, engine) = (Address::Terminal(id.into()), self.engine.clone());
        if !engine.rooms.exists(&address)? {
            return Err(RpcError::bad_params("there is no such session"));
        }
        self.sessions.get(id).map_or(Ok(()), EditorSession::ensure_idle)?;
        let modes = self.open(id, decode(params)?)?;
        let (room, view) = (engine.rooms.at(&address)?, SessionView::new(self.editor.clone(), id.into()));
        let viewer = engine.rooms.viewer_of(&Identity::Terminal)?.also_in(room.place);
        for record in engine.rooms.conversation(&room, &viewer, None, REPLAYED)?.records {
            match record.role {
                Role::Message => view.chunk("user_message_chunk", &record.text),
                Role::Reply | Role::TaskResult | Role::Reminder => view.chunk("agent_message_chunk", &record.text),
                _ => {}
            }
        }
        Ok(modes)
    }

    /// The turn runs apart, since it may ask the editor something, and the answer comes through the same input.
    fn begin_turn(&mut self, request: Value, params: &Value) -> Result<(), RpcError> {
        let said = decode::<EditorsPrompt>(params)?.into_said().map_err(RpcError::bad_params)?;
        let (engine, editor, turn) = (self.engine.clone(), self.editor.clone(), RunningTurn::default());
        let (id, session) = self.session(params)?;
        session.ensure_idle()?;
        session.latest_turn = Some(turn.clone());
        let view = Arc::new(SessionView::new(editor.clone(), id));
        let (folder, mode, confirmer) = (session.folder.clone(), session.mode, view.clone());
        let settings = TerminalSession { folder, mode, model: None, effort: None, auto_compact: true, confirmer };
        self.turns.spawn(async move {
            let outcome = converse(&engine, view, settings, said, &turn.stop).await;
            turn.has_ended.cancel();
            editor.answer(&request, outcome.map(|reason| json!({"stopReason": reason})).map_err(RpcError::from));
        });
        Ok(())
    }
}

/// Returns why it stopped.
async fn converse(
    engine: &Engine,
    view: Arc<SessionView>,
    settings: TerminalSession,
    said: Said,
    stop: &CancellationToken,
) -> Result<&'static str> {
    stop.run_until_cancelled(engine.mcp.settle(SERVER_PATIENCE)).await;
    let (room, shown) = (Address::Terminal(view.session.clone()), view.clone());
    let watcher = Watcher::new(move |progress| shown.show(progress));
    let outcome = Box::pin(engine.terminal.converse(&room, settings, said, watcher, stop)).await;
    view.close_call(true, Vec::new());
    if stop.is_cancelled() {
        return Ok("cancelled");
    }
    let outcome = outcome?;
    view.extend(outcome.text);
    Ok(if outcome.ending == Ending::Overflowed { "max_tokens" } else { "end_turn" })
}
