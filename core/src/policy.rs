//! The table of circle × tick × depth: what a turn may do and recall.

use crate::circle::Circle;
use crate::labels::Labels;
use crate::quota::Quota;
use crate::size::Size;
use crate::time::Span;
use crate::{text, toml_file};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::path::Path;

const USUAL_LINK_BITS: u32 = 12;

/// A row has these only by their names or by `*`, so that `memory_*` opens nothing to other people.
const NOT_BY_PATTERN: &[&str] = &["memory_publish"];
/// They fetch pages too, so a row that excepts `web_fetch` has none of them.
const FETCHING_TOOLS: &[&str] = &["research", "browser"];
/// Every row has this tool, since it only lists others that the row is offered.
pub const TOOL_FINDER: &str = "find_tools";

const BUILT_IN: &str = include_str!("../../policies/default.toml");

words! {
    pub enum Tick {
        Sec = "sec",
        Min = "min",
        Hour = "hour",
        Day = "day",
    }
}

/// How far back a turn looks, from 0 to 3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "u8")]
pub struct Depth(u8);

impl Depth {
    pub const BARE: Self = Self(0);
    pub const CONVERSATION: Self = Self(1);
    pub const RECALL: Self = Self(2);
    pub const DEEP: Self = Self(3);
    pub const ALL: [Self; 4] = [Self::BARE, Self::CONVERSATION, Self::RECALL, Self::DEEP];

    pub fn number(self) -> u8 {
        self.0
    }
}

impl TryFrom<u8> for Depth {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        if number <= 3 { Ok(Self(number)) } else { Err("expected a depth from 0 to 3") }
    }
}

impl std::fmt::Display for Depth {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    tick: Ticks,
    depth: Depths,
    circle: Rows,
    pub approvals: ApprovalRules,
    pub protect: Protected,
    pub terminal: TerminalRules,
    pub research: ResearchBudget,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ticks {
    sec: TickRules,
    min: TickRules,
    hour: TickRules,
    day: TickRules,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TickRules {
    #[serde(default)]
    pub gather: Span,
    pub depth: Depth,
    pub steps: std::num::NonZeroU32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Depths {
    #[serde(rename = "0")]
    bare: DepthRules,
    #[serde(rename = "1")]
    conversation: DepthRules,
    #[serde(rename = "2")]
    recall: DepthRules,
    #[serde(rename = "3")]
    deep: DepthRules,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DepthRules {
    pub history: u32,
    pub recall: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rows {
    owner: PolicyRow,
    board: PolicyRow,
    insiders: PolicyRow,
    others: PolicyRow,
}

/// One circle's rights. What a row does not say, it does not grant; a limit that it does not state does not apply.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyRow {
    pub ticks: Vec<Tick>,
    pub max_depth: Depth,
    pub tools: Vec<String>,
    pub except: Vec<String>,
    pub commands: Vec<String>,
    pub read: Vec<String>,
    pub write: Vec<String>,
    /// Where a write that the rows would not allow makes a file private to its room.
    pub drafts: Vec<String>,
    pub network: bool,
    pub env: Vec<String>,
    pub escalate: bool,
    heed_influence: Option<bool>,
    /// Confirm every way out, also in a turn that holds only its own readers' words.
    pub confirm_ways_out: bool,
    /// Its acts run only as the steps of a confirmed plan.
    pub plan_first: bool,
    link_bits: Option<u32>,
    #[serde(serialize_with = "by_name")]
    pub recall_groups: Vec<Circle>,
    #[serde(serialize_with = "by_name")]
    pub recall_direct: Vec<Circle>,
    /// The circles whose people and groups it may write to.
    #[serde(serialize_with = "by_name")]
    pub write_to: Vec<Circle>,
    /// Each recipient of a message, reminder, file or poll counts once, and so does an announcement.
    pub sends_per_hour: Option<u32>,
    pub max_tasks: u32,
    pub messages_per_minute: Option<u32>,
    pub tokens_per_day: Option<i64>,
    pub circle_tokens_per_day: Option<i64>,
    /// Talk in groups counts too.
    pub messages_per_day: Option<u32>,
    pub circle_messages_per_day: Option<u32>,
    /// Of text and files.
    pub bytes_per_day: Option<Size>,
    pub circle_bytes_per_day: Option<Size>,
    /// Of all of one command's processes together.
    pub command_memory: Option<Size>,
    /// Threads count too.
    pub command_processes: Option<u32>,
    pub command_file_size: Option<Size>,
    pub model: Option<String>,
}

fn by_name<S: serde::Serializer>(circles: &[Circle], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(circles.iter().map(|circle| circle.name()))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRules {
    pub expire: Span,
    pub max_pending: u32,
    pub two_owners: TwoOwnerRules,
}

/// What runs only once two different owners have allowed it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TwoOwnerRules {
    pub tools: Vec<String>,
    pub paths: Vec<String>,
}

impl TwoOwnerRules {
    pub fn names_tool(&self, name: &str) -> bool {
        is_named(&self.tools, name)
    }
}

fn is_named(patterns: &[String], tool: &str) -> bool {
    let tool = in_lower_case(tool);
    patterns.iter().any(|pattern| pattern == "*" || text::fits(&in_lower_case(pattern.trim()), &tool))
}

/// Every turn holds each tool against each pattern, and nearly all are in lower case already.
fn in_lower_case(name: &str) -> Cow<'_, str> {
    let is_so = name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if is_so { name.into() } else { name.to_lowercase().into() }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Protected {
    pub paths: Vec<String>,
    pub names: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TerminalRules {
    pub steps: std::num::NonZeroU32,
    pub write: Vec<String>,
    pub env: Vec<String>,
}

/// What one call of `research` may spend.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResearchBudget {
    /// Model calls, the last of which answers.
    pub steps: std::num::NonZeroU32,
    pub tokens: usize,
}

impl PolicyRow {
    pub fn has_tool(&self, name: &str) -> bool {
        let is_listed = match NOT_BY_PATTERN.contains(&name) {
            true => self.tools.iter().any(|listed| listed.trim() == "*" || listed.trim().eq_ignore_ascii_case(name)),
            false => is_named(&self.tools, name),
        };
        is_listed && !self.excepts(name) || name == TOOL_FINDER
    }

    pub fn excepts(&self, tool: &str) -> bool {
        is_named(&self.except, tool) || FETCHING_TOOLS.contains(&tool) && is_named(&self.except, "web_fetch")
    }

    /// Whether it may write to other rooms, with any tool.
    pub fn sends_messages(&self) -> bool {
        self.has_tool("send_message")
    }

    pub fn has_shell(&self) -> bool {
        self.commands.iter().any(|command| command.trim() == "*")
    }

    /// Whether a plain command's leading words are on the list.
    pub fn lists(&self, words: &[String]) -> bool {
        self.commands.iter().any(|listed| {
            let listed: Vec<_> = listed.split_whitespace().collect();
            words.len() >= listed.len() && words.iter().zip(listed).all(|(word, listed)| word == listed)
        })
    }

    /// How many bits an exposed turn may give away by its choice among known links.
    pub fn link_bits(&self) -> u32 {
        self.link_bits.unwrap_or(USUAL_LINK_BITS)
    }

    pub fn quota_of_each(&self) -> Quota {
        Quota { messages: self.messages_per_day, bytes: self.bytes_per_day }
    }

    pub fn quota_of_all(&self) -> Quota {
        Quota { messages: self.circle_messages_per_day, bytes: self.circle_bytes_per_day }
    }

    pub fn heeds_influence(&self) -> bool {
        self.heed_influence.unwrap_or(true)
    }

    /// Whether every way out of a turn with these labels must be confirmed.
    pub fn guards_ways_out(&self, labels: &Labels) -> bool {
        self.confirm_ways_out || self.heeds_influence() && labels.exposed_by().is_some()
    }

    /// The tick that serves this circle's messages, if any does.
    pub fn message_tick(&self) -> Option<Tick> {
        [Tick::Sec, Tick::Min].into_iter().find(|tick| self.ticks.contains(tick))
    }
}

impl Policy {
    pub fn built_in() -> Self {
        toml::from_str(BUILT_IN).expect("the built-in policy is valid")
    }

    pub fn overlaid(mut overlay: toml::Table, path: &Path) -> Result<Self> {
        if let Some(toml::Value::Table(rows)) = overlay.get_mut("circle") {
            for (name, row) in std::mem::take(rows) {
                let name = name.parse::<Circle>().map_or(name, |circle| circle.name().into());
                toml_file::overlay(rows, toml::Table::from_iter([(name, row)]));
            }
        }
        let mut table = BUILT_IN.parse().expect("the built-in policy parses");
        toml_file::overlay(&mut table, overlay);
        toml_file::decode(table, path)
    }

    pub fn check(&self) -> Result<()> {
        for circle in Circle::ALL {
            let row = self.row(circle);
            check_literal(
                &format!("circle.{circle}.commands"),
                row.commands.iter().filter(|entry| entry.trim() != "*"),
            )?;
            check_literal(&format!("circle.{circle}.read"), &row.read)?;
            check_literal(&format!("circle.{circle}.write"), &row.write)?;
            check_literal(&format!("circle.{circle}.drafts"), &row.drafts)?;
            for (key, limit) in
                [("tokens_per_day", row.tokens_per_day), ("circle_tokens_per_day", row.circle_tokens_per_day)]
            {
                ensure!(limit.unwrap_or(0) >= 0, "circle.{circle}.{key} = {}: expected 0 or more", limit.unwrap_or(0));
            }
        }
        check_literal("approvals.two_owners.paths", &self.approvals.two_owners.paths)?;
        check_literal("protect.paths", &self.protect.paths)?;
        check_literal("protect.names", &self.protect.names)?;
        check_literal("terminal.write", &self.terminal.write)
    }

    pub fn row(&self, circle: Circle) -> &PolicyRow {
        match circle {
            Circle::Owner => &self.circle.owner,
            Circle::Board => &self.circle.board,
            Circle::Insiders => &self.circle.insiders,
            Circle::Others => &self.circle.others,
        }
    }

    pub fn tick(&self, tick: Tick) -> &TickRules {
        match tick {
            Tick::Sec => &self.tick.sec,
            Tick::Min => &self.tick.min,
            Tick::Hour => &self.tick.hour,
            Tick::Day => &self.tick.day,
        }
    }

    /// The depth that a circle's turns on this tick start from.
    pub fn starting_depth(&self, circle: Circle, tick: Tick) -> Depth {
        self.tick(tick).depth.min(self.row(circle).max_depth)
    }

    pub fn depth(&self, depth: Depth) -> &DepthRules {
        [&self.depth.bare, &self.depth.conversation, &self.depth.recall, &self.depth.deep][usize::from(depth.0)]
    }
}

/// An empty entry would match everything, and a pattern nothing.
fn check_literal<'a>(key: &str, entries: impl IntoIterator<Item = &'a String>) -> Result<()> {
    for entry in entries {
        ensure!(!entry.trim().is_empty(), "{key} has an empty entry \"\"");
        ensure!(
            !entry.contains('*'),
            "{key} has {entry:?}, but takes no patterns: an entry covers all that begins with it"
        );
    }
    Ok(())
}

#[cfg(any(test, feature = "testing"))]
pub fn with_overlay(overlay: &str) -> Policy {
    Policy::overlaid(overlay.parse().expect("a test's overlay parses"), Path::new("policy.toml"))
        .expect("a test's overlay is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlay_changes_only_its_keys() {
        let policy = with_overlay("[circle.Board]\ntools = ['club__*']\nexcept = ['club__treasury_*']");
        let board = policy.row(Circle::Board);
        assert_eq!(
            ["club__events", "club__treasury_pay", "read"].map(|tool| board.has_tool(tool)),
            [true, false, false]
        );
        assert_eq!(board.max_tasks, 50);
    }

    #[test]
    fn a_pattern_does_not_grant_publishing_but_can_take_it_away() {
        for (keys, expected) in [
            ("tools = ['memory_*']", false),
            ("tools = ['Memory_Publish']", true),
            ("tools = ['*']", true),
            ("except = ['memory_*']", false),
        ] {
            let policy = with_overlay(&format!("[circle.board]\n{keys}"));
            assert_eq!(policy.row(Circle::Board).has_tool("memory_publish"), expected, "{keys}");
        }
    }

    #[test]
    fn a_row_that_may_not_fetch_has_no_other_way_to() {
        for (except, expected) in [("['web_*']", false), ("['web_fetch']", false), ("['web_search']", true)] {
            let policy = with_overlay(&format!("circle.owner.except = {except}"));
            assert_eq!(["research", "browser"].map(|tool| policy.row(Circle::Owner).has_tool(tool)), [expected; 2]);
        }
    }

    #[test]
    fn an_error_names_file_key_and_value() {
        for (overlay, expected) in [
            ("[circle.board]\ntols = ['bash']", "p.toml: circle.board.tols = [\"bash\"]: unknown field `tols`"),
            ("[circle.board]\nmax_depth = 9", "p.toml: circle.board.max_depth = 9: expected a depth"),
            ("[tick.min]\ngather = 'soon'", "p.toml: tick.min.gather = \"soon\": expected a length of time"),
            ("[circle.bosses]", "p.toml: circle.bosses: unknown field `bosses`"),
        ] {
            let error = Policy::overlaid(overlay.parse().unwrap(), Path::new("p.toml")).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_pattern_is_refused_where_it_would_match_nothing() {
        for (overlay, is_valid) in [
            ("protect.paths = ['sites/*']", false),
            ("protect.paths = ['sites']", true),
            ("circle.board.commands = ['git *']", false),
            ("circle.board.commands = ['*']", true),
        ] {
            assert_eq!(with_overlay(overlay).check().is_ok(), is_valid, "{overlay}");
        }
    }
}
