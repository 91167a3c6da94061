//! Turns, their steps, and the route that each took.

use super::{Db, Lane, RoomId, Wake};
use crate::guard::{Decision, Rule};
use crate::model::{Message, Usage};
use crate::policy::{Depth, Tick};
use crate::time::Moment;
use crate::turn::Frame;
use crate::{Address, Circle, Identity, Labels};
use anyhow::{Context, Result};
use serde::Serialize;

number!(TurnId);

impl TurnId {
    /// For work in a room that is no turn: fetching attachments, or compacting on request.
    pub const NONE: Self = Self(0);
}

words! {
    pub enum TurnState {
        Running = "running",
        Parked = "parked",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

row! {
    #[derive(Serialize)]
    pub struct Turn {
        pub id: TurnId,
        pub identity: Identity,
        pub room: Address,
        pub tick: Tick,
        pub circle: Circle,
        pub influence: Circle,
        pub labels: Labels,
        pub depth: Depth,
        pub recalled: u32,
        pub state: TurnState,
        pub started: Moment,
        pub finished: Option<Moment>,
        pub model: Option<String>,
        pub model_calls: u32,
        pub model_millis: i64,
        pub input_tokens: i64,
        pub output_tokens: i64,
        pub cost: f64,
    }
}

row! {
    #[derive(Serialize)]
    pub struct CallEntry {
        pub time: Moment,
        pub tool: String,
        pub summary: String,
        pub decision: Decision,
        pub rule: Rule,
        pub exit_code: Option<i32>,
        pub millis: Option<i64>,
    }
}

row! {
    #[derive(Serialize)]
    pub struct HookRun {
        pub plugin: String,
        pub hook: String,
        pub vetoed: bool,
        pub millis: i64,
    }
}

#[derive(Clone, Default)]
pub struct TurnFilter {
    pub identity: Option<Identity>,
    pub room: Option<RoomId>,
    pub circle: Option<Circle>,
    pub before: Option<TurnId>,
}

const SELECT: &str = "SELECT t.id, identity, address AS room, tick, circle, influence, labels, depth, recalled, state, started,
    finished, model, model_calls, model_millis, input_tokens, output_tokens, cost FROM turns t CROSS JOIN rooms ON rooms.id = t.room";

impl Db<'_> {
    pub(crate) fn add_turn(
        &self,
        room: RoomId,
        identity: &Identity,
        tick: Tick,
        depth: Depth,
        recalled: usize,
        labels: &Labels,
    ) -> Result<TurnId> {
        let sql = "INSERT INTO turns (room, identity, tick, labels, circle, influence, depth, recalled, state, started)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running', ?)";
        let values =
            (room, identity, tick, labels, labels.circle(), labels.influence(), depth, recalled as i64, self.now);
        self.insert(sql, values).map(TurnId)
    }

    pub(crate) fn save_turn(&self, id: TurnId, labels: &Labels, frame: &Frame) -> Result<()> {
        let sql = "UPDATE turns SET labels = ?, influence = ?, frame = ? WHERE id = ? AND finished IS NULL";
        self.run(sql, (labels, labels.influence(), frame, id)).map(drop)
    }

    pub(crate) fn note_model_call(&self, id: TurnId, model: &str, millis: i64, usage: Usage, cost: f64) -> Result<()> {
        let sql = "UPDATE turns SET model = ?, model_calls = model_calls + 1, model_millis = model_millis + ?,
                   input_tokens = input_tokens + ?, output_tokens = output_tokens + ?, cost = cost + ? WHERE id = ?";
        self.run(sql, (model, millis, usage.input, usage.output, cost, id)).map(drop)
    }

    pub(crate) fn park(&self, id: TurnId) -> Result<()> {
        self.run("UPDATE turns SET state = 'parked' WHERE id = ?", [id]).map(drop)
    }

    pub(crate) fn unpark(&self, id: TurnId, room: RoomId) -> Result<()> {
        self.wake(Wake::Inbox(room, Lane::Turns));
        self.run("UPDATE turns SET state = 'running' WHERE id = ? AND state = 'parked'", [id]).map(drop)
    }

    pub(crate) fn finish_turn(&self, id: TurnId, state: TurnState, needed_recall: Option<bool>) -> Result<()> {
        let sql = "UPDATE turns SET state = ?, finished = ?, frame = NULL, needed_recall = ? WHERE id = ?";
        self.run(sql, (state, self.now, needed_recall, id))?;
        self.set_steps(id, &[])
    }

    /// A turn that was interrupted, or whose question has been answered.
    pub(crate) fn resumable_turn(&self, room: RoomId) -> Result<Option<(TurnId, Frame)>> {
        self.one(
            "SELECT id, frame FROM turns WHERE room = ? AND finished IS NULL AND state = 'running' ORDER BY id",
            [room],
        )
    }

    pub fn turn(&self, id: TurnId) -> Result<Turn> {
        self.one(&format!("{SELECT} WHERE t.id = ?"), [id])?.with_context(|| format!("there is no turn {id}"))
    }

    /// Newest first.
    pub fn turns(&self, filter: &TurnFilter, limit: u32) -> Result<Vec<Turn>> {
        // Spelled out, so that the indexes by person and by circle can serve.
        let whose = if filter.identity.is_some() { "identity = ?1" } else { "?1 IS NULL" };
        let circle = if filter.circle.is_some() { "circle = ?3" } else { "?3 IS NULL" };
        let sql = format!(
            "{SELECT} WHERE {whose} AND (?2 IS NULL OR t.room = ?2) AND {circle} AND t.id < ?4
             ORDER BY t.id DESC LIMIT ?5"
        );
        self.all(&sql, (&filter.identity, filter.room, filter.circle, filter.before.unwrap_or(TurnId(i64::MAX)), limit))
    }

    /// What people wrote, and whether the answer needed recall; oldest first.
    pub(crate) fn depth_log(&self, limit: u32) -> Result<Vec<(String, bool)>> {
        let sql = "SELECT text, needed FROM (SELECT t.id, group_concat(r.text, ' ') AS text, needed_recall AS needed FROM turns t
                   JOIN records r ON r.turn = t.id AND r.role = 'message' WHERE needed_recall IS NOT NULL
                   GROUP BY t.id ORDER BY t.id DESC LIMIT ?) ORDER BY id";
        self.all(sql, [limit])
    }

    pub fn steps(&self, turn: TurnId) -> Result<Vec<Message>> {
        self.values("SELECT message FROM steps WHERE turn = ? ORDER BY id", [turn])
    }

    pub(crate) fn add_step(&self, turn: TurnId, message: &Message) -> Result<()> {
        self.run("INSERT INTO steps (turn, message) VALUES (?, ?)", (turn, message)).map(drop)
    }

    pub(crate) fn set_steps(&self, turn: TurnId, messages: &[Message]) -> Result<()> {
        self.run("DELETE FROM steps WHERE turn = ?", [turn])?;
        messages.iter().try_for_each(|message| self.add_step(turn, message))
    }

    pub(crate) fn add_call(
        &self,
        turn: TurnId,
        tool: &str,
        summary: &str,
        decision: Decision,
        rule: Rule,
    ) -> Result<i64> {
        let sql = "INSERT INTO calls (turn, time, tool, summary, decision, rule) VALUES (?, ?, ?, ?, ?, ?)";
        self.insert(sql, (turn, self.now, tool, summary, decision, rule))
    }

    pub(crate) fn note_call_ended(&self, call: i64, exit_code: i32, millis: i64) -> Result<()> {
        self.run("UPDATE calls SET exit_code = ?, millis = ? WHERE id = ?", (exit_code, millis, call)).map(drop)
    }

    /// The tools of the calls that were started and have no outcome.
    pub(crate) fn interrupted_calls(&self, turn: TurnId) -> Result<Vec<String>> {
        self.values("SELECT tool FROM calls WHERE turn = ? AND decision = 'allow' AND exit_code IS NULL", [turn])
    }

    pub fn calls(&self, turn: TurnId) -> Result<Vec<CallEntry>> {
        self.all("SELECT * FROM calls WHERE turn = ? ORDER BY id", [turn])
    }

    pub(crate) fn add_hook_run(&self, turn: TurnId, run: &HookRun) -> Result<()> {
        self.run("INSERT INTO hook_runs VALUES (?, ?, ?, ?, ?)", (turn, &run.plugin, &run.hook, run.vetoed, run.millis))
            .map(drop)
    }

    pub fn hook_runs(&self, turn: TurnId) -> Result<Vec<HookRun>> {
        self.all("SELECT * FROM hook_runs WHERE turn = ? ORDER BY rowid", [turn])
    }

    pub(crate) fn add_change(&self, turn: TurnId, path: &str, replaced: Option<&str>) -> Result<()> {
        self.run("INSERT INTO changes (turn, path, replaced) VALUES (?, ?, ?)", (turn, path, replaced)).map(drop)
    }

    /// Newest first: the change's id, the path, and where what it replaced is kept.
    pub(crate) fn changes(&self, turn: TurnId) -> Result<Vec<(i64, String, Option<String>)>> {
        self.all("SELECT id, path, replaced FROM changes WHERE turn = ? ORDER BY id DESC", [turn])
    }

    pub(crate) fn drop_change(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM changes WHERE id = ?", [id]).map(drop)
    }
}
