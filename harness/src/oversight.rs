//! Asks the guard what it would say, without running anything; and undoes a turn's changes to files.

use crate::context::TurnContext;
use crate::file_labels::{self, VouchError};
use crate::guard::Verdict;
use crate::installation::Installation;
use crate::tools::{self, Toolbox, walk};
use crate::{pages, paths, policy_file, store};
use anyhow::{Result, ensure};
use circlet_core::address::Address;
use circlet_core::authorship::Authors;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::guard::Grounds;
use circlet_core::identity::Identity;
use circlet_core::ids::{RoomId, TurnId};
use circlet_core::labels::Labels;
use circlet_core::message::Call;
use circlet_core::person::Person;
use circlet_core::phrases::{self, Language};
use circlet_core::policy::Policy;
use circlet_core::room::{AudienceReason, Room};
use circlet_core::rule::{Decision, Rule};
use serde::Serialize;
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Serialize)]
pub struct Explanation {
    pub decision: Decision,
    pub rule: Rule,
    pub reason: String,
}

/// A stored decision that another policy would have made otherwise.
#[derive(Serialize)]
pub struct ChangedDecision {
    pub turn: TurnId,
    pub tool: String,
    pub was: Decision,
    pub now: Decision,
    pub rule: Rule,
}

/// A replay works out the folders of each room once, and keeps this many.
const MAX_KEPT_MAPS: usize = 1000;

pub struct Oversight {
    pub(crate) installation: Arc<Installation>,
    pub(crate) tools: Arc<Toolbox>,
}

impl Oversight {
    /// A fresh turn of this person's in their direct chat, which need not exist yet.
    fn imagined_context(&self, identity: &Identity) -> Result<TurnContext> {
        self.installation.store.read(|db| {
            let person = store::people::get(db, identity)?;
            let address = Address::direct(identity);
            let none = Default::default();
            let never = Default::default();
            let circle = person.circle;
            let room = store::rooms::find(db, &address)?.unwrap_or(Room {
                id: RoomId(0),
                address,
                place: RoomId(0),
                title: None,
                audience: circle,
                reason: AudienceReason::Unchecked,
                checked: never,
                conversation_start: none,
                cleaned_to: none,
                floor: Circle::Owner,
                floor_authors: Authors::default(),
                unknown_readers: None,
                last_active: never,
            });
            TurnContext::new(&self.installation, db, room, person, Labels::new(circle, circle), None)
        })
    }

    /// What the guard says to this call from this person. Nothing runs, no hook is asked and nothing is logged.
    pub fn explain(&self, identity: &Identity, tool: &str, arguments: Option<&str>) -> Result<Explanation> {
        let context = self.imagined_context(identity)?;
        let first_channel = self.installation.channels.all().next();
        let recipient =
            first_channel.map_or("portal:example".into(), |channel| format!("{}:1", channel.profile().prefix));
        let sample = || self.tools.find(tool).map(|spec| spec.sample_arguments(&recipient).to_string());
        let call = Call {
            id: String::new(),
            tool: tool.into(),
            arguments: arguments.map(String::from).or_else(sample).unwrap_or_default(),
        };
        let is_unheard = context.person.blocked || context.policy.row(context.person.circle).ticks.is_empty();
        let verdict = if is_unheard {
            Verdict::Refuse(Rule::Blocked.into())
        } else {
            self.tools.judge(&context, &context.files(&self.installation)?.map, &Checkpoint::default(), &call).verdict
        };
        let (decision, rule) = verdict.summary();
        let detail = if let Verdict::Refuse(refusal) = verdict {
            refusal.detail.map(|detail| format!(": {detail}"))
        } else {
            None
        };
        Ok(Explanation {
            decision,
            rule,
            reason: phrases::explain(rule, Language::English).to_owned() + &detail.unwrap_or_default(),
        })
    }

    /// The stored decisions that would change if this file were the home's overlay, oldest first.
    pub fn replay(&self, overlay: &Path) -> Result<Vec<ChangedDecision>> {
        self.replay_each(overlay)?.collect()
    }

    /// As [`Self::replay`], one at a time.
    pub fn replay_each(&self, overlay: &Path) -> Result<impl Iterator<Item = Result<ChangedDecision>>> {
        // A home need not have an overlay, but one that is named must be there.
        ensure!(overlay.is_file(), "there is no file {}", overlay.display());
        Ok(self.changed_by(policy_file::load(overlay, &self.installation.config, tools::builtin::could_exist)?))
    }

    pub(crate) fn changed_by(&self, policy: Policy) -> impl Iterator<Item = Result<ChangedDecision>> {
        let installation = &self.installation;
        let stored = pages::rows(|last: Option<&(i64, TurnId, Grounds)>| {
            installation.store.read(|db| store::decisions::after(db, last.map_or(0, |(place, ..)| *place), pages::ROWS))
        });
        let mut maps = HashMap::new();
        let mut decide_again = move |turn, grounds: Grounds| {
            if maps.len() >= MAX_KEPT_MAPS {
                maps.clear();
            }
            let map = match maps.entry((grounds.base.clone(), grounds.inboxes.clone(), grounds.circle())) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    let mut map = paths::map_with_inboxes(&installation.home, &grounds.base, &grounds.inboxes, &policy);
                    crate::extensions::open_skills(installation, &policy, grounds.circle(), &mut map)?;
                    place.insert(map)
                }
            };
            let (now, rule) = grounds.decide_again(&policy, map);
            let change = ChangedDecision { turn, tool: grounds.tool().into(), was: grounds.was, now, rule };
            Ok((now != grounds.was).then_some(change))
        };
        stored.filter_map(move |stored| stored.and_then(|(_, turn, grounds)| decide_again(turn, grounds)).transpose())
    }

    /// Where a path from the workspace leads, if the guard would let this person read it.
    pub fn readable_path(&self, identity: &Identity, path: &str) -> Result<Option<PathBuf>> {
        let workspace = self.installation.home.workspace();
        let arguments = serde_json::json!({"path": path}).to_string();
        let is_allowed = self.explain(identity, "read", Some(&arguments))?.decision == Decision::Allow;
        Ok(Some(paths::resolve(&workspace, path)).filter(|path| is_allowed && path.starts_with(&workspace)))
    }

    /// The files in the workspace that this person may read, as paths from it.
    pub fn readable_files(&self, identity: &Identity, limit: usize) -> Result<Vec<PathBuf>> {
        let context = self.imagined_context(identity)?;
        let files = context.files(&self.installation)?;
        let circle = context.person.circle;
        let roots = if context.policy.row(circle).has_tool("read") { files.map.readable(circle) } else { &[] };
        Ok(walk::files(&files, &files.map.base, roots)
            .take(limit)
            .filter_map(|path| Some(path.strip_prefix(&files.map.base).ok()?.into()))
            .collect())
    }

    /// Has a file, or all in a folder, count as an owner's own words. A relative path starts in the workspace.
    pub fn vouch(&self, by: &Person, path: &str) -> Result<PathBuf, VouchError> {
        let workspace = self.installation.home.workspace();
        let path = paths::resolve(&workspace, path);
        // Files that are still to be labelled must be so first.
        self.imagined_context(&by.identity)?.files(&self.installation)?;
        self.installation.store.try_write(|db| file_labels::vouch(db, &workspace, by, &path))?;
        Ok(path)
    }

    /// Returns the paths that it restored or moved to the trash.
    pub fn undo(&self, turn: TurnId) -> Result<Vec<String>> {
        self.installation.store.read(|db| store::turns::get(db, turn))?;
        tools::undo(&self.installation, &Identity::Terminal, turn)
    }
}
