//! Keeps a long list of outside tools out of the prompt. The model finds them by words, and is then offered those.

use super::builtin;
use super::spec::ToolSpec;
use circlet_core::message::Message;
use circlet_core::policy::TOOL_FINDER;
use circlet_core::text;
use circlet_models::ToolDefinition;
use std::collections::BTreeMap;
use std::sync::Arc;

/// How many outside tools are offered outright, and how many that were found. With circlet's own, that stays under the
/// 128 that some services allow.
const MAX_OUTRIGHT: usize = 56;
const MAX_FOUND: usize = 24;
/// Those offered outright take at most this many tokens, and a tenth of the context.
const MAX_TOKENS: usize = 10_000;
const RESULTS: usize = 8;

/// The tools of one turn.
#[derive(Default)]
pub(crate) struct Offer {
    outright: Vec<Arc<ToolDefinition>>,
    findable: Vec<Arc<ToolDefinition>>,
    /// The names of all that come from outside servers.
    outside: Vec<String>,
}

impl Offer {
    pub fn has_outside_tools(specs: &[Arc<ToolSpec>]) -> bool {
        specs.iter().any(|spec| spec.origin.provider().is_some())
    }

    /// The smallest servers are offered whole, for as long as they fit.
    pub fn new(specs: &[Arc<ToolSpec>], context: usize) -> Self {
        let mut sizes = BTreeMap::<&str, (usize, usize)>::new();
        for (server, spec) in specs.iter().filter_map(|spec| Some((spec.origin.provider()?, spec))) {
            let (tokens, count) = sizes.entry(server).or_default();
            (*tokens, *count) = (*tokens + spec.tokens, *count + 1);
        }
        let mut sizes = Vec::from_iter(sizes);
        sizes.sort_by_key(|(_, size)| *size);
        let (mut tokens, mut count) = (0, 0);
        sizes.retain(|(_, size)| {
            (tokens, count) = (tokens + size.0, count + size.1);
            // A few tools take less room than the finder and its results would.
            tokens > MAX_TOKENS.min(context / 10).max(1000) || count > MAX_OUTRIGHT
        });
        let mut offer = Self::default();
        for spec in specs {
            let is_findable = sizes.iter().any(|(server, _)| spec.origin.provider() == Some(server));
            if is_findable { &mut offer.findable } else { &mut offer.outright }.push(spec.definition.clone());
            offer.outside.extend(spec.origin.provider().map(|_| spec.name.clone()));
        }
        if let Some(finder) = builtin::spec(TOOL_FINDER).filter(|_| !sizes.is_empty()) {
            let servers: Vec<_> = sizes.iter().map(|(server, (_, count))| format!("{server} ({count})")).collect();
            let description = format!("{} {}.", finder.description, servers.join(", "));
            offer.outright.push(ToolDefinition::new(finder.name.clone(), description, finder.schema.clone()));
        }
        offer
    }

    /// Those that are offered outright, and the latest that this conversation has found or called.
    pub fn in_view_of<'a>(&self, conversation: impl Iterator<Item = &'a Message>) -> Vec<Arc<ToolDefinition>> {
        let mut named = Vec::new();
        for message in conversation.take_while(|_| !self.findable.is_empty()) {
            named.extend(message.calls().iter().map(|call| call.tool.as_str()));
            if matches!(message, Message::Tool { tool, .. } if tool == TOOL_FINDER) {
                named.extend(message.text().lines().filter_map(|line| Some(line.split_once(": ")?.0)));
            }
        }
        let mut found = BTreeMap::new();
        for tool in named.iter().rev().filter_map(|name| self.findable.iter().find(|tool| tool.name == *name)) {
            if found.len() < MAX_FOUND {
                found.insert(&tool.name, tool);
            }
        }
        self.outright.iter().chain(found.into_values()).cloned().collect()
    }

    /// Withdraws the outside tools that a service's complaint about schemas names, or else all. Returns whether any went.
    pub fn withdraw_after(&mut self, complaint: &str) -> bool {
        let is_named = |name: &String| complaint.contains(name.as_str());
        let names_one = self.outside.iter().any(is_named);
        let is_about_schemas =
            ["schema", "parameters", "tools"].iter().any(|word| complaint.to_lowercase().contains(word));
        let gone: Vec<_> =
            self.outside.extract_if(.., |name| is_named(name) || !names_one && is_about_schemas).collect();
        self.findable.retain(|tool| !gone.contains(&tool.name));
        self.outright
            .retain(|tool| !gone.contains(&tool.name) && (tool.name != TOOL_FINDER || !self.findable.is_empty()));
        !gone.is_empty()
    }
}

/// One line for each of the outside tools that fit the query best. A rare word counts more, and so does one in a name.
pub(super) fn search(specs: &[Arc<ToolSpec>], query: &str) -> Vec<String> {
    let specs: Vec<_> = specs.iter().filter(|spec| spec.origin.provider().is_some()).collect();
    let texts: Vec<_> = specs.iter().map(|spec| (spec.name.to_lowercase(), spec.description.to_lowercase())).collect();
    let mut scores: Vec<f64> =
        texts.iter().map(|(name, _)| if name.ends_with(&query.trim().to_lowercase()) { 9.0 } else { 0.0 }).collect();
    for word in
        query.to_lowercase().split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).take(20)
    {
        // Without its ending, so that "events" finds "event".
        let stem: String = word.chars().take(word.chars().count().saturating_sub(2).max(4)).collect();
        let hits = |text: &str| f64::from(text.contains(word)) + f64::from(text.contains(&stem));
        let weights: Vec<_> = texts.iter().map(|(name, description)| hits(name) * 2.0 + hits(description)).collect();
        let rarity =
            (1.0 + texts.len() as f64 / weights.iter().filter(|weight| **weight > 0.0).count().max(1) as f64).ln();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(specs).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
    ranked
        .iter()
        .take(RESULTS)
        .map(|(_, spec)| format!("{}: {}", spec.name, text::excerpt(&spec.description, 120)))
        .collect()
}
