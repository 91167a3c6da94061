//! Asks the guard what it would say, without running anything; and undoes a turn's changes to files.

use crate::context::TurnContext;
use crate::file_labels::{self, VouchError};
use crate::guard::Verdict;
use crate::installation::Installation;
use crate::tools::{self, ToolSpec, Toolbox, walk};
use crate::{pages, paths, policy_file, rulings, store};
use anyhow::{Result, ensure};
use circlet_core::checkpoint::Checkpoint;
use circlet_core::guard::Grounds;
use circlet_core::guard::paths::PathMap;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::labels::Labels;
use circlet_core::message::Call;
use circlet_core::person::Person;
use circlet_core::phrases::{self, Language};
use circlet_core::policy::Policy;
use circlet_core::request::Request;
use circlet_core::rule::{Decision, Rule};
use serde::Serialize;
use serde_json::{Map, Value};
use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Serialize)]
pub struct Explanation {
    pub decision: Decision,
    pub rule: Rule,
    pub reason: String,
}

/// A call that was put to the guard, and not run.
pub struct Trial {
    pub tool: String,
    /// In JSON.
    pub arguments: String,
    pub decision: Decision,
    pub rule: Rule,
    pub detail: Option<String>,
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

/// What a verdict turns on, the weightiest first.
const MAIN_ARGUMENTS: [&str; 6] = ["command", "path", "url", "to", "circle", "list"];

pub struct Oversight {
    pub(crate) installation: Arc<Installation>,
    pub(crate) tools: Arc<Toolbox>,
}

impl Oversight {
    fn imagined_context(&self, identity: &Identity) -> Result<TurnContext> {
        let person = self.installation.store.read(|db| store::people::get(db, identity))?;
        TurnContext::imagined(&self.installation, person)
    }

    fn sample_arguments(&self, spec: &ToolSpec) -> Value {
        let first_channel = self.installation.channels.all().next();
        let recipient =
            first_channel.map_or("portal:example".into(), |channel| format!("{}:1", channel.profile().prefix));
        spec.sample_arguments(&recipient)
    }

    fn weigh(&self, context: &TurnContext, map: &PathMap, tool: &str, arguments: String) -> Trial {
        let call = Call { id: String::new(), tool: tool.into(), arguments };
        let is_unheard = context.person.blocked || context.policy.row(context.person.circle).ticks.is_empty();
        let verdict = match is_unheard {
            true => Verdict::Refuse(Rule::Blocked.into()),
            false => self.tools.judge(context, map, &Checkpoint::default(), &call).verdict,
        };
        let (decision, rule) = verdict.summary();
        let detail = if let Verdict::Refuse(refusal) = verdict { refusal.detail } else { None };
        Trial { tool: call.tool, arguments: call.arguments, decision, rule, detail }
    }

    /// What the guard says to this call from this person. Nothing runs, no hook is asked and nothing is logged.
    pub fn explain(&self, identity: &Identity, tool: &str, arguments: Option<&str>) -> Result<Explanation> {
        let context = self.imagined_context(identity)?;
        let sample = || self.tools.find(tool).map(|spec| self.sample_arguments(&spec).to_string());
        let arguments = arguments.map(String::from).or_else(sample).unwrap_or_default();
        let Trial { decision, rule, detail, .. } =
            self.weigh(&context, &context.files(&self.installation)?.map, tool, arguments);
        let detail = detail.map(|detail| format!(": {detail}")).unwrap_or_default();
        Ok(Explanation { decision, rule, reason: phrases::explain(rule, Language::English).to_owned() + &detail })
    }

    /// As [`Self::explain`]. `typed` is all the arguments in JSON, or else the main one: a path, a command, an address.
    pub fn try_call(&self, identity: &Identity, tool: &str, typed: &str) -> Result<Trial> {
        let context = self.imagined_context(identity)?;
        let arguments = match self.tools.find(tool) {
            Some(spec) if serde_json::from_str::<Map<String, Value>>(typed).is_err() => {
                let mut sample = self.sample_arguments(&spec);
                let first = sample.as_object().and_then(|sample| sample.keys().next().cloned());
                let main = MAIN_ARGUMENTS.into_iter().find(|name| spec.schema["properties"].get(name).is_some());
                if let Some(name) = main.map(String::from).or(first).filter(|_| !typed.is_empty()) {
                    sample[name] = typed.into();
                }
                sample.to_string()
            }
            _ => typed.into(),
        };
        Ok(self.weigh(&context, &context.files(&self.installation)?.map, tool, arguments))
    }

    /// Whether each tool is in a person's row, or can be asked for. What a call touches may change its verdict.
    pub fn tools_of(&self, person: &Person) -> Vec<(String, Decision)> {
        let (policy, labels) = (self.installation.policy(), Labels::new(person.circle, person.circle));
        let (row, offered) = (policy.row(person.circle), self.tools.offered(&policy, &labels));
        let standing = |name: &str| match offered.iter().any(|spec| spec.name == name) {
            _ if person.blocked || row.ticks.is_empty() => Decision::Deny,
            true if row.has_tool(name) => Decision::Allow,
            true => Decision::Ask,
            false => Decision::Deny,
        };
        self.tools.all().iter().map(|spec| (spec.name.clone(), standing(&spec.name))).collect()
    }

    /// The rule by which a waiting call would be refused now, even if it were allowed.
    pub fn obstacle_to(&self, request: &Request) -> Result<Option<Rule>> {
        let (installation, question) = (&self.installation, &request.question);
        let waiting = installation.store.read(|db| {
            if !rulings::is_still_trusted(db, &request.identity, question.labels.speaker())? {
                return Ok(None);
            }
            let (room, person) = (store::rooms::get(db, request.room)?, store::people::get(db, &request.identity)?);
            let context = TurnContext::new(installation, db, room, person, question.labels.clone(), None)?;
            Ok(store::turns::checkpoint(db, request.turn)?.map(|checkpoint| (context, checkpoint)))
        })?;
        let Some((context, checkpoint)) = waiting else { return Ok(Some(Rule::Changed)) };
        let map = context.files(installation)?.map;
        let calls = if question.steps.is_empty() { std::slice::from_ref(question) } else { &question.steps };
        Ok(calls.iter().find_map(|asked| {
            let call = Call { id: String::new(), tool: asked.tool.clone(), arguments: asked.args.to_string() };
            let verdict = self.tools.judge(&context, &map, &checkpoint, &call).verdict;
            if let Verdict::Refuse(refusal) = verdict { Some(refusal.rule) } else { None }
        }))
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

    /// As [`Self::replay_each`], for a policy that is in no file yet.
    pub fn changed_by(&self, policy: Policy) -> impl Iterator<Item = Result<ChangedDecision>> {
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
        Ok(walk::readable(&context, &files)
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
