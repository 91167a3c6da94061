//! Examines a call and decides on it, in one reading of the store.

use super::lookup::LiveLookup;
use super::permit::Verdict;
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::{engagement, grants, store};
use circlet_core::checkpoint::Checkpoint;
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{Claim, Grounds, Judgement, Situation, examine};
use circlet_core::rule::{Mode, Refusal, Rule};
use circlet_sandbox::Support;

pub(crate) struct Judged {
    pub verdict: Verdict,
    /// `None` when the call was refused before it could be weighed.
    pub grounds: Option<Grounds>,
    /// It may run only as a step of a plan.
    pub is_step: bool,
}

impl From<Refusal> for Judged {
    fn from(refusal: Refusal) -> Self {
        Self { verdict: Verdict::Refuse(refusal), grounds: None, is_step: false }
    }
}

/// A check that cannot be made is a refusal.
pub(crate) fn judge(
    installation: &Installation,
    turn: &TurnContext,
    map: &PathMap,
    checkpoint: &Checkpoint,
    claim: Claim,
) -> Judged {
    let verdict = installation.store.read(|db| {
        let engagement = engagement::active(db)?;
        let row = turn.policy.row(turn.labels.circle());
        let link_bits = if row.guards_ways_out(&turn.labels) { row.link_bits().into() } else { f64::INFINITY };
        let lookup = LiveLookup {
            db,
            channels: &installation.channels,
            map,
            allowances: &checkpoint.allowances,
            link_bits,
            engagement: engagement.as_ref(),
            turn: Some(turn),
            answered_relay: checkpoint.purpose.answered_relay(),
        };
        let facts = match examine(claim, &lookup) {
            Ok(facts) => facts,
            Err(refusal) => return Ok(refusal.into()),
        };

        let mode = match turn.session.as_ref().map(|session| session.mode) {
            // An engagement may have begun since the session did.
            Some(Mode::Yolo) if engagement.is_some() => Some(Mode::Ask),
            mode => mode,
        };
        let situation = Situation {
            policy: &turn.policy,
            map,
            labels: &turn.labels,
            is_question: checkpoint.restraints.is_question,
            is_drafting: checkpoint.purpose.is_draft(),
            is_planning: checkpoint.is_planning,
            is_researching: checkpoint.is_research,
            has_task_grant: checkpoint.granted_at == Some(turn.labels.influence()),
            inherited_mode: checkpoint.restraints.mode,
            mode,
            has_sandbox: circlet_sandbox::support() != Support::None,
            task: checkpoint.purpose.task(),
        };
        let (mut judgement, mut standing) = (situation.decide(&facts), None);
        if let Judgement::Ask { rule, reach, decider } = &judgement
            && let Some(scope) = situation.grant_scope(&facts, *rule, *decider)
        {
            // A task that runs once has left the list by now, and has no use for a grant.
            let comes_again = scope.task.map_or(Ok(true), |id| store::tasks::get(db, id).map(|task| task.is_some()))?;
            if grants::is_covered(db, &turn.person.identity, turn.room.id, &scope)? {
                let granted = Judgement::Allow { rule: Rule::StandingGrant, reach: reach.clone() };
                judgement = situation.held_if_a_step(&facts, granted);
            } else if comes_again && !situation.is_step(&facts) {
                standing = Some(scope);
            }
        }
        let grounds = Grounds::new(&facts, &situation, &judgement, turn.inboxes());
        let is_step = situation.is_step(&facts);
        Ok(Judged { verdict: Verdict::new(facts, judgement, standing, &situation), grounds: Some(grounds), is_step })
    });
    verdict.unwrap_or_else(|error| Refusal::because(Rule::CheckFailed, format!("{error:#}")).into())
}
