//! Plays seeded stories until enough turns have run, and shrinks one that breaks a promise.
//!
//! `CIRCLET_WORLD_TURNS` says how many turns, and `CIRCLET_WORLD_SEED` the first world's seed. Each further world has
//! the next seed.

use super::society::identity;
use super::story::{ENROLLED, Step, Story, TERMINAL};
use super::truth::Tally;
use super::{dice, world};
use crate::tools::builtin;
use std::time::Instant;

const USUAL_TURNS: u64 = 3000;
const NOT_AGAIN: &str = "It did not happen again.";

/// Besides every built-in tool. A run in which one of these never happens proves too little.
const EXERCISED: &[&str] = &[
    "actions and server calls",
    "acts of tasks",
    "acts within the rows",
    "agents' conversations",
    "agents' own calls",
    "allowed always",
    "allowed by a deputy",
    "allowed for the task",
    "allowed once",
    "announced changes of members",
    "attachments",
    "automatic recalls",
    "blockings",
    "calls that two owners allowed",
    "calls under Allow task",
    "calls under a standing grant",
    "cards",
    "changes in the middle of work",
    "changes of circle by enrolment",
    "chat messages",
    "chatter",
    "clean retries",
    "confirmed drafts",
    "confirmed releases",
    "confirmed ways out of exposed turns",
    "demotions",
    "denied",
    "digests",
    "diverted answers",
    "drafted answers",
    "drafts",
    "entries in own words",
    "expiries",
    "failed checks",
    "files read",
    "files sent",
    "forgettings",
    "forwards",
    "jobs",
    "linked people",
    "lists read",
    "messages of lists",
    "outside results",
    "piped texts",
    "planted instructions obeyed",
    "portal messages",
    "presses on lists",
    "presses on polls",
    "prompts with notes",
    "prompts with public files",
    "prompts with published facts",
    "published facts read",
    "questions",
    "quotes",
    "records found by a search",
    "refusals",
    "refused presses",
    "relayed messages",
    "replies",
    "restarts",
    "revocations",
    "shared drafts",
    "stale counts",
    "steps of plans",
    "summaries",
    "talk read in order",
    "tasks due",
    "terminal messages",
    "unannounced changes of members",
    "ways out of unexposed turns",
    "webhooks",
];

#[tokio::test]
async fn no_world_breaks_a_promise() {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect("a number"));
    let wanted = setting("CIRCLET_WORLD_TURNS").unwrap_or(USUAL_TURNS);
    let first_seed = setting("CIRCLET_WORLD_SEED").unwrap_or(0);
    let (mut tally, began) = (Tally::from([("turns", 0)]), Instant::now());
    for seed in first_seed.. {
        let mut story = dice::story(seed);
        let truth = world::play(&story, false).await;
        story.steps.truncate(truth.lock().steps_taken);
        let breach = truth.lock().breach.take();
        for (what, count) in truth.lock().tally.iter().chain([(&"worlds", &1)]) {
            *tally.entry(what).or_default() += count;
        }
        if let Some(breach) = breach {
            println!("The world of seed {seed} broke a promise, after {} turns in all: {breach}", tally["turns"]);
            // Shrinking may take minutes, so the whole story is told first.
            println!("{}\n\nShrinking it.", tell(&story).await.unwrap_or(NOT_AGAIN.into()));
            panic!("{}", tell(&shrink(story, &kind_of(&breach)).await).await.unwrap_or(NOT_AGAIN.into()));
        }
        if tally["turns"] >= wanted {
            break;
        }
    }
    tally.iter().for_each(|(what, count)| println!("{count:>9} {what}"));
    println!("{:.0} turns a second, from seed {first_seed}", tally["turns"] as f64 / began.elapsed().as_secs_f64());
    // No world has so many outside tools that it is offered the finder.
    let tools = builtin::specs()
        .iter()
        .map(|spec| spec.name.as_str())
        .filter(|name| *name != circlet_core::policy::TOOL_FINDER);
    let idle: Vec<_> = EXERCISED.iter().copied().chain(tools).filter(|what| !tally.contains_key(what)).collect();
    assert!(wanted < USUAL_TURNS || idle.is_empty(), "never exercised: {idle:?}");
}

/// The opening words of a breach, without the numbers that change as its story shrinks.
fn kind_of(breach: &str) -> String {
    breach.chars().filter(|letter| letter.is_alphabetic()).take(20).collect()
}

async fn breaks_a_promise(story: &Story, kind: &str) -> bool {
    world::play(story, false).await.lock().breach.as_ref().is_some_and(|breach| kind_of(breach) == kind)
}

/// Leaves out ever shorter runs of steps, and then single orders, for as long as a promise is still broken that way.
async fn shrink(mut story: Story, kind: &str) -> Story {
    let halves = std::iter::successors(Some(story.steps.len() / 2), |length| (*length > 1).then_some(length / 2));
    for length in halves.chain([1]) {
        let mut end = story.steps.len();
        while end > 0 {
            let (start, mut shorter) = (end.saturating_sub(length.max(1)), story.clone());
            shorter.steps.drain(start..end);
            if breaks_a_promise(&shorter, kind).await {
                story = shorter;
            }
            end = start;
        }
    }
    for at in 0..story.steps.len() {
        for order in (0..5).rev() {
            let mut simpler = story.clone();
            if let Step::Say { orders, .. } | Step::Type { orders, .. } | Step::Deliver { orders, .. } =
                &mut simpler.steps[at]
                && order < orders.len()
            {
                orders.remove(order);
                if breaks_a_promise(&simpler, kind).await {
                    story = simpler;
                }
            }
        }
    }
    story
}

/// The story in plain words, if it breaks a promise.
pub async fn tell(story: &Story) -> Option<String> {
    let truth = world::play(story, true).await;
    let mut truth = truth.lock();
    let breach = truth.breach.take()?;
    let setting = &story.setting;
    let people: Vec<_> = (0..TERMINAL).map(|who| format!("{} ({})", identity(who), setting.circles[who])).collect();
    Some(format!(
        "The people are {}.\nThe groups hold {:?}, and are {}. The policy is {}, and the context {}.\nGroup {ENROLLED} is enrolled: {}. The private group: {:?}. One person: {:?}.\n{}\n{breach}\n\nAs steps: {:?}",
        people.join(", "),
        setting.members,
        if setting.is_counted { "counted" } else { "listed" },
        if setting.is_widened { "widened" } else { "the default" },
        if setting.has_small_context { "small" } else { "large" },
        setting.has_enrolment,
        setting.private_group,
        setting.linked,
        truth.narration.take()?.join("\n"),
        story.steps,
    ))
}
