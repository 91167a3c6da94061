//! Turns, their steps, and the route that each took.

use super::db::Db;
use super::wake::Wake;
use anyhow::{Context, Result};
use circlet_core::allowance::KnownLinks;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TurnId};
use circlet_core::input::Lane;
use circlet_core::labels::Labels;
use circlet_core::message::{Message, Usage};
use circlet_core::policy::{Depth, Tick};
use circlet_core::rule::{Decision, Rule};
use circlet_core::time::Period;
use circlet_core::turn_log::{CallEntry, HookRun, RetryOutcome, Turn, TurnFilter, TurnState};

from_row!(Turn {
    id,
    identity,
    room,
    tick,
    circle,
    influence,
    labels,
    depth,
    recalled,
    state,
    started,
    finished,
    model,
    model_calls,
    model_millis,
    input_tokens,
    output_tokens,
    cost,
    retry
});

from_row!(CallEntry { time, tool, summary, decision, rule, exit_code, millis });

from_row!(HookRun { plugin, hook, vetoed, millis });

const SELECT: &str =
    "SELECT t.id, identity, address AS room, tick, circle, influence, labels, depth, recalled, state, started,
    finished, model, model_calls, model_millis, input_tokens, output_tokens, cost, retry
    FROM turns t CROSS JOIN rooms ON rooms.id = t.room";

pub(crate) fn add(
    db: &Db,
    room: RoomId,
    identity: &Identity,
    tick: Tick,
    depth: Depth,
    recalled: usize,
    labels: &Labels,
) -> Result<TurnId> {
    let sql = "INSERT INTO turns (room, identity, tick, labels, circle, influence, depth, recalled, state, started)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'running', ?)";
    let values = (room, identity, tick, labels, labels.circle(), labels.influence(), depth, recalled as i64, db.now);
    db.insert(sql, values).map(TurnId)
}

pub(crate) fn save(db: &Db, id: TurnId, labels: &Labels, checkpoint: &Checkpoint) -> Result<()> {
    let sql = "UPDATE turns SET labels = ?, influence = ?, frame = ? WHERE id = ? AND finished IS NULL";
    db.run(sql, (labels, labels.influence(), checkpoint, id)).map(drop)
}

pub(crate) fn note_model_call(db: &Db, id: TurnId, model: &str, millis: i64, usage: Usage, cost: f64) -> Result<()> {
    let sql = "UPDATE turns SET model = ?, model_calls = model_calls + 1, model_millis = model_millis + ?,
               input_tokens = input_tokens + ?, output_tokens = output_tokens + ?, cost = cost + ? WHERE id = ?";
    db.run(sql, (model, millis, usage.input, usage.output, cost, id)).map(drop)
}

pub(crate) fn note_retry(db: &Db, id: TurnId, outcome: RetryOutcome) -> Result<()> {
    db.run("UPDATE turns SET retry = ? WHERE id = ?", (outcome, id)).map(drop)
}

pub(crate) fn set_links(db: &Db, id: TurnId, links: &KnownLinks) -> Result<()> {
    db.run("UPDATE turns SET links = ? WHERE id = ?", (links, id)).map(drop)
}

pub(crate) fn links(db: &Db, id: TurnId) -> Result<Option<KnownLinks>> {
    db.value("SELECT links FROM turns WHERE id = ?", [id])
}

pub(crate) fn park(db: &Db, id: TurnId) -> Result<()> {
    db.run("UPDATE turns SET state = 'parked' WHERE id = ?", [id]).map(drop)
}

pub(crate) fn unpark(db: &Db, id: TurnId, room: RoomId) -> Result<()> {
    db.wake(Wake::Inbox(room, Lane::Turns));
    db.run("UPDATE turns SET state = 'running' WHERE id = ? AND state = 'parked'", [id]).map(drop)
}

pub(crate) fn finish(db: &Db, id: TurnId, state: TurnState, needed_recall: Option<bool>) -> Result<()> {
    let sql = "UPDATE turns SET state = ?, finished = ?, frame = NULL, needed_recall = ? WHERE id = ?";
    db.run(sql, (state, db.now, needed_recall, id))?;
    set_steps(db, id, &[])
}

/// A turn that was interrupted, or whose question has been answered.
pub(crate) fn resumable(db: &Db, room: RoomId) -> Result<Option<(TurnId, Checkpoint)>> {
    db.one("SELECT id, frame FROM turns WHERE room = ? AND finished IS NULL AND state = 'running' ORDER BY id", [room])
}

/// As [`resumable`], with whose it is. It is found even if its checkpoint cannot be read.
pub(crate) fn under_way(db: &Db, room: RoomId) -> Result<Option<(TurnId, Identity)>> {
    let sql = "SELECT id, identity FROM turns WHERE room = ? AND finished IS NULL AND state = 'running' ORDER BY id";
    db.one(sql, [room])
}

/// How often it has been taken up again since its last step.
pub(crate) fn restarts(db: &Db, id: TurnId) -> Result<i64> {
    db.count("SELECT restarts FROM turns WHERE id = ?", [id])
}

pub(crate) fn note_restart(db: &Db, id: TurnId) -> Result<()> {
    db.run("UPDATE turns SET restarts = restarts + 1 WHERE id = ?", [id]).map(drop)
}

/// How many calls were started and have no outcome, since the last that has one.
pub(crate) fn calls_cut_in_a_row(db: &Db, turn: TurnId) -> Result<i64> {
    let sql = "SELECT count(*) FROM calls WHERE turn = ?1 AND decision = 'allow'
        AND id > (SELECT coalesce(max(id), 0) FROM calls WHERE turn = ?1 AND exit_code IS NOT NULL)";
    db.count(sql, [turn])
}

pub(crate) fn get(db: &Db, id: TurnId) -> Result<Turn> {
    find(db, id)?.with_context(|| format!("there is no turn {id}"))
}

pub(crate) fn find(db: &Db, id: TurnId) -> Result<Option<Turn>> {
    db.one(&format!("{SELECT} WHERE t.id = ?"), [id])
}

/// Newest first.
pub(crate) fn list(db: &Db, filter: &TurnFilter, limit: u32) -> Result<Vec<Turn>> {
    // Spelled out, so that the indexes by person and by circle can serve.
    let whose = if filter.identity.is_some() { "identity = ?1" } else { "?1 IS NULL" };
    let circle = if filter.circle.is_some() { "circle = ?3" } else { "?3 IS NULL" };
    let sql = format!(
        "{SELECT} WHERE {whose} AND (?2 IS NULL OR t.room = ?2) AND {circle} AND t.id < ?4
         ORDER BY t.id DESC LIMIT ?5"
    );
    db.all(&sql, (&filter.identity, filter.room, filter.circle, filter.before.unwrap_or(TurnId(i64::MAX)), limit))
}

/// What an owner looks for among the turns. A part that is left out fits them all.
#[derive(Clone, Debug, Default)]
pub struct TurnSearch {
    pub identities: Option<Vec<Identity>>,
    pub circle: Option<Circle>,
    pub period: Period,
    pub tool: Option<String>,
    /// Only those in which a call was refused: with `tool`, a call of that one.
    pub was_refused: bool,
    pub has_failed: bool,
    pub before: Option<TurnId>,
}

/// Newest first.
pub(crate) fn search(db: &Db, search: &TurnSearch, limit: u32) -> Result<Vec<Turn>> {
    let TurnSearch { identities, circle, period, tool, was_refused, has_failed, before } = search;
    // Spelled out, so that the narrowest index leads.
    let of_tool = if tool.is_some() { "tool = ?1" } else { "?1 IS NULL" };
    let (source, id) = match (tool, was_refused) {
        (None, false) => (format!("turns t WHERE {of_tool}"), "t.id"),
        (Some(_), false) => (format!("calls CROSS JOIN turns t ON t.id = turn WHERE {of_tool}"), "turn"),
        (_, true) => {
            let refused = "calls INDEXED BY calls_refused CROSS JOIN turns t ON t.id = turn WHERE decision = 'deny'";
            (format!("{refused} AND {of_tool}"), "turn")
        }
    };
    let whose = if identities.is_some() { "identity IN (SELECT value FROM json_each(?2))" } else { "?2 IS NULL" };
    let of_circle = if circle.is_some() { "circle = ?3" } else { "?3 IS NULL" };
    let failed = if *has_failed { "state = 'failed'" } else { "1" };
    let sql = format!(
        "SELECT DISTINCT {id} FROM {source} AND {whose} AND {of_circle} AND (?4 IS NULL OR started >= ?4)
         AND (?5 IS NULL OR started < ?5) AND {failed} AND {id} < ?6 ORDER BY {id} DESC LIMIT ?7"
    );
    let mut before = before.unwrap_or(TurnId(i64::MAX));
    if let Some(end) = period.before {
        let last =
            db.count("SELECT coalesce(max(id), 0) FROM turns INDEXED BY turns_by_start WHERE started < ?", [end])?;
        before = before.min(TurnId(last + 1));
    }
    let ids = db.values(&sql, (tool, identities, circle, period.from, period.before, before, limit))?;
    ids.into_iter().map(|id| get(db, id)).collect()
}

pub(crate) fn set_failure(db: &Db, id: TurnId, why: &str) -> Result<()> {
    db.run("UPDATE turns SET failure = ? WHERE id = ?", (why, id)).map(drop)
}

pub(crate) fn failure(db: &Db, id: TurnId) -> Result<Option<String>> {
    db.value("SELECT failure FROM turns WHERE id = ?", [id])
}

/// Whether a model has ever answered.
pub(crate) fn has_answered(db: &Db) -> Result<bool> {
    Ok(db.count("SELECT 1 FROM turns WHERE state = 'done' AND model IS NOT NULL LIMIT 1", [])? > 0)
}

/// `None` once the turn has ended.
pub(crate) fn checkpoint(db: &Db, id: TurnId) -> Result<Option<Checkpoint>> {
    db.value("SELECT frame FROM turns WHERE id = ?", [id])
}

/// What people wrote, and whether the answer needed recall; oldest first.
pub(crate) fn depth_log(db: &Db, limit: u32) -> Result<Vec<(String, bool)>> {
    let sql =
        "SELECT text, needed FROM (SELECT t.id, group_concat(r.text, ' ') AS text, needed_recall AS needed FROM turns t
               JOIN records r ON r.turn = t.id AND r.role = 'message' WHERE needed_recall IS NOT NULL
               GROUP BY t.id ORDER BY t.id DESC LIMIT ?) ORDER BY id";
    db.all(sql, [limit])
}

pub(crate) fn steps(db: &Db, turn: TurnId) -> Result<Vec<Message>> {
    db.values("SELECT message FROM steps WHERE turn = ? ORDER BY id", [turn])
}

pub(crate) fn add_step(db: &Db, turn: TurnId, message: &Message) -> Result<()> {
    db.run("UPDATE turns SET restarts = 0 WHERE id = ? AND restarts > 0", [turn])?;
    db.run("INSERT INTO steps (turn, message) VALUES (?, ?)", (turn, message)).map(drop)
}

pub(crate) fn set_steps(db: &Db, turn: TurnId, messages: &[Message]) -> Result<()> {
    db.run("DELETE FROM steps WHERE turn = ?", [turn])?;
    messages.iter().try_for_each(|message| add_step(db, turn, message))
}

pub(crate) fn add_call(
    db: &Db,
    turn: TurnId,
    tool: &str,
    summary: &str,
    decision: Decision,
    rule: Rule,
) -> Result<i64> {
    let sql = "INSERT INTO calls (turn, time, tool, summary, decision, rule) VALUES (?, ?, ?, ?, ?, ?)";
    db.insert(sql, (turn, db.now, tool, summary, decision, rule))
}

pub(crate) fn note_call_ended(db: &Db, call: i64, exit_code: i32, millis: i64) -> Result<()> {
    db.run("UPDATE calls SET exit_code = ?, millis = ? WHERE id = ?", (exit_code, millis, call)).map(drop)
}

/// The tools of the calls that were started and have no outcome.
pub(crate) fn interrupted_calls(db: &Db, turn: TurnId) -> Result<Vec<String>> {
    db.values("SELECT tool FROM calls WHERE turn = ? AND decision = 'allow' AND exit_code IS NULL", [turn])
}

pub(crate) fn calls(db: &Db, turn: TurnId) -> Result<Vec<CallEntry>> {
    db.all("SELECT * FROM calls WHERE turn = ? ORDER BY id", [turn])
}

pub(crate) fn add_hook_run(db: &Db, turn: TurnId, run: &HookRun) -> Result<()> {
    db.run("INSERT INTO hook_runs VALUES (?, ?, ?, ?, ?)", (turn, &run.plugin, &run.hook, run.vetoed, run.millis))
        .map(drop)
}

pub(crate) fn hook_runs(db: &Db, turn: TurnId) -> Result<Vec<HookRun>> {
    db.all("SELECT * FROM hook_runs WHERE turn = ? ORDER BY rowid", [turn])
}

/// Blanks the arguments and results of a turn's calls. A request that still waits keeps them unless `even_waiting`.
pub(crate) fn blank_calls(db: &Db, turn: TurnId, even_waiting: bool) -> Result<()> {
    db.run("UPDATE records SET exchange = NULL WHERE turn = ?", [turn])?;
    db.run("DELETE FROM decisions WHERE turn = ?", [turn])?;
    db.run("UPDATE turns SET links = NULL, failure = NULL WHERE id = ?", [turn])?;
    db.run("UPDATE calls SET summary = '' WHERE turn = ?", [turn])?;
    let sql =
        "UPDATE approvals SET question = json_set(question, '$.args', json('{}'), '$.release', NULL, '$.leaves_to', NULL, '$.target', NULL,
                                                 '$.standing', NULL, '$.steps', json('[]'))
               WHERE turn = ? AND (ruling IS NOT NULL OR ?)";
    db.run(sql, (turn, even_waiting))?;
    let sql = "DELETE FROM steps WHERE turn = ?1 AND (SELECT finished FROM turns WHERE id = ?1) IS NOT NULL";
    db.run(sql, [turn]).map(drop)
}
