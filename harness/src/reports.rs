//! What the command line, the chat commands and the portal tell people about the system.

use crate::channel::{self, ChannelStatus};
use crate::installation::Installation;
pub use crate::store::turns::TurnSearch;
use crate::store::{self, Db};
use crate::{audit, pages};
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::chain_head::Head;
use circlet_core::ids::TurnId;
use circlet_core::phrases::{self, Language, Phrase};
use circlet_core::plan;
use circlet_core::rule::Decision;
use circlet_core::turn_log::{CallEntry, HookRun, RetryOutcome, Turn, TurnFilter};
use circlet_core::usage::{Spend, Tally};
use serde::Serialize;
use std::sync::Arc;

/// One turn from its labels to its cost.
#[derive(Serialize)]
pub struct Route {
    #[serde(flatten)]
    pub turn: Turn,
    pub calls: Vec<CallEntry>,
    pub hooks: Vec<HookRun>,
    /// What was asked for, if the turn made a plan of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

impl Route {
    pub fn why(&self, language: Language, with_details: bool) -> Vec<String> {
        let turn = &self.turn;
        let mut lines = vec![
            Phrase::WhyLabels.with(language, &[&turn.id, &turn.circle, &turn.influence, &turn.depth, &turn.recalled]),
        ];
        lines.extend(
            turn.labels
                .lowered_by()
                .map(|what| Phrase::CardInfluence.with(language, &[&turn.influence, &phrases::retell(what, language)])),
        );
        lines.extend(turn.retry.map(|outcome| match outcome {
            RetryOutcome::Kept => Phrase::RetryKept.text(language),
            RetryOutcome::Discarded => Phrase::RetryDiscarded.text(language),
        }));
        lines.extend(self.calls.iter().map(|call| {
            let verdict =
                [Phrase::WasAllowed, Phrase::WasAsked, Phrase::WasRefused][call.decision as usize].text(language);
            let about =
                if with_details && !call.summary.is_empty() { format!(" {}", call.summary) } else { String::new() };
            let line = format!("{verdict}: {}{about} · {}", call.tool, phrases::explain(call.rule, language));
            match phrases::remedy(call.rule, language) {
                remedy if call.decision == Decision::Deny && !remedy.is_empty() => format!("{line}. {remedy}"),
                _ => line,
            }
        }));
        lines.extend(self.calls.is_empty().then(|| Phrase::NoCalls.text(language)));
        lines
    }
}

pub(crate) fn route(db: &Db, id: TurnId) -> Result<Route> {
    let (turn, calls) = (store::turns::get(db, id)?, store::turns::calls(db, id)?);
    let has_plan = calls.iter().any(|call| call.tool == plan::NAME && call.decision == Decision::Ask);
    let asked =
        if has_plan { store::records::existing(db, &store::records::requests_of(db, id)?)? } else { Vec::new() };
    let request = asked.into_iter().map(|record| record.text).reduce(|all, next| all + "\n" + &next);
    Ok(Route { turn, calls, hooks: store::turns::hook_runs(db, id)?, request })
}

#[derive(Serialize)]
pub struct Status {
    pub version: &'static str,
    pub serving: bool,
    pub portal: String,
    pub model: Option<String>,
    pub channels: Vec<ChannelStatus>,
    pub people: usize,
    pub turns_today: i64,
    pub tokens_today: i64,
    pub waiting_inputs: i64,
    pub waiting_messages: i64,
    pub approvals: usize,
    pub tasks: usize,
    pub jobs: usize,
}

impl Status {
    pub fn lines(&self, language: Language) -> Vec<String> {
        let or_none = |value: Option<String>| value.unwrap_or_else(|| Phrase::NotSetUp.text(language));
        let line = |channel: &ChannelStatus| {
            let account = channel.account.as_ref().map(|account| format!("@{account}"));
            format!("{}: {}", channel.title, or_none(channel.fault.clone().or(account)))
        };
        let channels = self.channels.iter().map(line).collect::<Vec<_>>().join("\n");
        vec![
            if self.serving { Phrase::StatusServing } else { Phrase::StatusStopped }.with(language, &[&self.version]),
            Phrase::StatusSetUp.with(language, &[&self.portal, &or_none(self.model.clone()), &channels, &self.people]),
            Phrase::StatusToday.with(language, &[&self.turns_today, &self.tokens_today]),
            Phrase::StatusWaiting.with(
                language,
                &[&self.waiting_inputs, &self.waiting_messages, &self.approvals, &self.tasks, &self.jobs],
            ),
        ]
    }
}

pub(crate) fn status(installation: &Installation, db: &Db) -> Result<Status> {
    let today = store::usage::tallies_since(db, installation.today())?;
    Ok(Status {
        version: env!("CARGO_PKG_VERSION"),
        serving: installation.home.ring(),
        portal: installation.portal_url(),
        model: installation.config.model.as_ref().map(|model| format!("{} ({})", model.name, model.provider)),
        channels: installation
            .channels
            .all()
            .map(|channel| channel::status(db, channel.profile()))
            .collect::<Result<_>>()?,
        people: store::people::listed(db)?.len(),
        turns_today: today.iter().map(|tally| tally.turns).sum(),
        tokens_today: today.iter().map(|tally| tally.tokens).sum(),
        waiting_inputs: store::inbox::size(db)?,
        waiting_messages: store::outbox::size(db)?,
        approvals: store::requests::pending(db)?.len(),
        tasks: store::tasks::list(db)?.len(),
        jobs: store::jobs::open(db)?.len(),
    })
}

/// Reads what has happened. It filters nothing, so callers show it to owners, or only a person's own part.
pub struct Reports {
    pub(crate) installation: Arc<Installation>,
}

impl Reports {
    pub fn status(&self) -> Result<Status> {
        self.installation.store.read(|db| status(&self.installation, db))
    }

    pub fn route(&self, id: TurnId) -> Result<Route> {
        self.installation.store.read(|db| route(db, id))
    }

    pub fn turn(&self, id: TurnId) -> Result<Turn> {
        self.installation.store.read(|db| store::turns::get(db, id))
    }

    /// Newest first.
    pub fn turns(&self, filter: &TurnFilter, limit: u32) -> Result<Vec<Turn>> {
        self.installation.store.read(|db| store::turns::list(db, filter, limit))
    }

    /// Newest first.
    pub fn find_turns(&self, search: &TurnSearch, limit: u32) -> Result<Vec<Turn>> {
        self.installation.store.read(|db| store::turns::search(db, search, limit))
    }

    /// Why a turn failed. It may quote the model's service, so it is for owners.
    pub fn failure_of(&self, id: TurnId) -> Result<Option<String>> {
        self.installation.store.read(|db| store::turns::failure(db, id))
    }

    /// Newest first, however many there are.
    pub fn all_turns(&self) -> impl Iterator<Item = Result<Turn>> {
        pages::rows(|last: Option<&Turn>| {
            self.turns(&TurnFilter { before: last.map(|turn| turn.id), ..TurnFilter::default() }, pages::ROWS)
        })
    }

    /// As [`Self::spending_since`], a day at a time.
    pub fn spending_by_day(&self, first: NaiveDate) -> impl Iterator<Item = Result<Spend>> {
        pages::rows(move |last: Option<&Spend>| {
            let before = last.map(|spend| spend.day.as_str());
            self.installation.store.read(|db| store::usage::spending_of_last_day(db, first, before))
        })
    }

    pub fn spending_since(&self, day: NaiveDate) -> Result<Vec<Spend>> {
        self.installation.store.read(|db| store::usage::spending_since(db, day))
    }

    pub fn tallies_since(&self, day: NaiveDate) -> Result<Vec<Tally>> {
        self.installation.store.read(|db| store::usage::tallies_since(db, day))
    }

    /// Where the audit log must end.
    pub fn audit_head(&self) -> Result<Head> {
        self.installation.store.read(|db| store::chains::head(db, audit::CHAIN))
    }

    /// Fails if SQLite finds the store damaged.
    pub fn check_store(&self) -> Result<()> {
        self.installation.store.check_integrity()
    }
}
