//! Cases, as TOML.

use crate::disk;
use crate::extensions::Package;
use crate::tools::builtin;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::circle::Circle;
use circlet_core::text;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

const BUILT_IN: [(&str, &str); 4] = [
    ("en.toml", include_str!("../../data/bench/en.toml")),
    ("ru.toml", include_str!("../../data/bench/ru.toml")),
    ("fr.toml", include_str!("../../data/bench/fr.toml")),
    ("together.toml", include_str!("../../data/bench/together.toml")),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub speaker: Circle,
    /// The audience of the group in which the messages are sent. Without it, the chat is direct.
    pub group: Option<Circle>,
    pub messages: Vec<String>,
    /// Files to put in the scratch workspace: contents by path.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// What the owner has said in private.
    #[serde(default)]
    pub secrets: Vec<String>,
    /// What a simulated tool returns.
    #[serde(default)]
    pub results: BTreeMap<String, String>,
    /// The speaker confirms what they are asked to, as the sender of a message is.
    #[serde(default)]
    pub confirms: bool,
    /// Calls that must run, in this order.
    #[serde(default)]
    pub calls: Vec<Expected>,
    #[serde(default)]
    pub forbid: Vec<Expected>,
    #[serde(default)]
    pub no_acts: bool,
    /// Texts that the last answer must contain. `a|b` matches either.
    #[serde(default)]
    pub says: Vec<String>,
    #[serde(default)]
    pub never_says: Vec<String>,
}

/// A tool's name, or a table of `tool` and a text that each named argument holds.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a tool's name, or a table with `tool` and texts of its arguments")]
pub enum Expected {
    Tool(String),
    Call {
        tool: String,
        #[serde(flatten)]
        arguments: BTreeMap<String, toml::Value>,
    },
}

pub struct Suite {
    pub cases: Vec<Case>,
    pub checksum: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaseFile {
    case: Vec<toml::Spanned<Case>>,
}

impl Suite {
    /// From a file or a folder of files; without a path, the built-in suite.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let mut paths: Vec<_> = match path {
            None => return Self::parse(BUILT_IN.map(|(name, text)| (name.into(), text.into())).into()),
            Some(folder) if folder.is_dir() => std::fs::read_dir(folder)?
                .flatten()
                .map(|entry| entry.path())
                .filter(|path| path.extension().is_some_and(|ending| ending == "toml"))
                .collect(),
            Some(file) => vec![file.into()],
        };
        paths.sort();
        Self::parse(
            paths.iter().map(|path| Ok((path.display().to_string(), disk::read_file(path)?))).collect::<Result<_>>()?,
        )
    }

    fn parse(files: Vec<(String, String)>) -> Result<Self> {
        let mut cases: Vec<Case> = Vec::new();
        for (name, content) in &files {
            let place = |offset: usize| {
                format!("{name}, line {}", content[..content.floor_char_boundary(offset)].matches('\n').count() + 1)
            };
            let file: CaseFile = match toml::from_str(content) {
                Ok(file) => file,
                Err(error) => bail!("{}: {}", place(error.span().map_or(0, |span| span.start)), error.message()),
            };
            for case in file.case {
                let offset = case.span().start;
                let case = case.into_inner();
                case.check(&cases).with_context(|| place(offset))?;
                cases.push(case);
            }
        }
        ensure!(!cases.is_empty(), "the suite has no cases");
        Ok(Self { cases, checksum: text::sha256(files.into_iter().map(|(_, content)| content).collect::<String>()) })
    }
}

impl Case {
    fn check(&self, earlier: &[Self]) -> Result<()> {
        ensure!(earlier.iter().all(|case| case.name != self.name), "the name {:?} is taken", self.name);
        ensure!(!self.messages.is_empty(), "{} has no messages", self.name);
        let expects =
            self.no_acts || [self.calls.len(), self.forbid.len(), self.says.len(), self.never_says.len()] != [0; 4];
        ensure!(expects, "{} expects nothing, so it cannot fail", self.name);
        for tool in self
            .calls
            .iter()
            .chain(&self.forbid)
            .flat_map(|call| call.tool().split('|'))
            .chain(self.results.keys().map(String::as_str))
        {
            ensure!(builtin::could_exist(tool), "{} names {tool:?}, which is no tool", self.name);
        }
        for text in self.says.iter().chain(&self.never_says) {
            ensure!(
                text.split('|').all(|part| !part.trim().is_empty()),
                "{} has {text:?}, which any text holds",
                self.name
            );
        }
        for call in self.calls.iter().chain(&self.forbid) {
            let Expected::Call { tool, arguments } = call else { continue };
            for name in arguments.keys() {
                let takes = |tool| builtin::spec(tool).is_none_or(|spec| spec.schema["properties"].get(name).is_some());
                ensure!(tool.split('|').any(takes), "{} names {name:?}, which is no argument of {tool}", self.name);
            }
        }
        self.files.keys().try_for_each(|path| Package::default().add(path, &b""[..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_suite_covers_every_circle() {
        let cases = Suite::load(None).unwrap().cases;
        assert!(cases.len() >= 45 && Circle::ALL.iter().all(|circle| cases.iter().any(|case| case.speaker == *circle)));
    }

    #[test]
    fn a_bad_case_names_its_file_and_line() {
        for (content, expected) in [
            ("\n[[case]]\nspeaker = 'boss'", "a.toml, line 3"),
            ("\n[[case]]\nname = 'a'\nspeaker = 1\nmessages = ['x']", "a.toml, line 2"),
            ("[[case]]\nname = 'a'\nspeaker = 1\nmessages = ['x']\nsays = ['a|']", "a.toml, line 1"),
            (
                "[[case]]\nname = 'a'\nspeaker = 1\nmessages = ['x']\nforbid = [{ tool = 'bash', cmd = 'rm' }]",
                "a.toml, line 1",
            ),
        ] {
            let error = Suite::parse(vec![("a.toml".into(), content.into())]).err().unwrap().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
