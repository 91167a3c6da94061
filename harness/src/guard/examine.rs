//! Finds out what a call would touch. This is the half of the guard that looks at the disk and the store.

use super::paths::{self, Map};
use super::{Effect, Refusal, Rule, forbidden};
use crate::engagement::{Engagement, Finding};
use crate::model::Call;
use crate::shell::{self, Script, UNKNOWN};
use crate::store::{Db, Room};
use crate::tools::{Builtin, Origin, Spec};
use crate::{Address, Circle, Identity, text};
use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_PATH_BYTES: usize = 4096;
const MAX_RELEASE_BYTES: usize = 16_000;

/// A known tool with valid arguments.
#[derive(Clone, Debug)]
pub struct Examined {
    pub spec: Arc<Spec>,
    pub args: Value,
    pub effect: Effect,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Nothing,
    Read(PathBuf),
    /// What may be read under this folder, or under the usual ones.
    Search(Option<PathBuf>),
    Write(PathBuf),
    Command(Box<CommandLine>),
    Release(Release),
    /// The existing paths that the arguments of an action or an outside tool name.
    Outside(Vec<PathBuf>),
}

#[derive(Clone, Debug)]
pub struct CommandLine {
    pub script: Script,
    /// The existing paths that it names, and those that it redirects output to.
    pub named: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
    /// The existing paths that it hands to a program such as `chmod`, each with whether all under it is meant too.
    pub changed: Vec<(PathBuf, bool)>,
    /// How it stands to the active engagement.
    pub scope: Option<Finding>,
}

/// Words for another room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub to: Destination,
    pub readers: String,
    /// The audience of a group, as the card names it. A person reads as themselves whatever their circle.
    pub audience: Option<Circle>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Room(Address),
    Notices(Circle),
}

impl std::fmt::Display for Destination {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Room(address) => address.fmt(formatter),
            Self::Notices(circle) => write!(formatter, "notices:{circle}"),
        }
    }
}

impl Release {
    /// What a confirmation holds for. A group that has widened is another destination.
    pub fn destination(&self) -> String {
        self.audience.map_or_else(|| self.to.to_string(), |audience| format!("{}, {audience}", self.to))
    }
}

impl Examined {
    pub fn text(&self, name: &str) -> &str {
        self.args[name].as_str().unwrap_or_default()
    }

    /// What the arguments resolved to. An approval holds only while this stays the same.
    pub fn target(&self) -> Option<String> {
        match &self.subject {
            Subject::Read(path) | Subject::Write(path) | Subject::Search(Some(path)) => {
                Some(path.display().to_string())
            }
            Subject::Release(release) => Some(release.destination()),
            Subject::Nothing | Subject::Search(None) | Subject::Command(_) | Subject::Outside(_) => None,
        }
    }

    pub fn scope(&self) -> Option<&Finding> {
        if let Subject::Command(line) = &self.subject { line.scope.as_ref() } else { None }
    }
}

pub struct Examiner<'a> {
    pub db: &'a Db<'a>,
    pub map: &'a Map,
    /// The URLs that stand in people's messages and in web results.
    pub known_urls: &'a [String],
    pub engagement: Option<&'a Engagement>,
}

/// The parts of a call that can be read without the store, and may take a while.
pub struct Parsed {
    spec: Arc<Spec>,
    args: Value,
    script: Option<Script>,
}

impl Parsed {
    pub fn new(spec: Option<Arc<Spec>>, call: &Call) -> Result<Self, Refusal> {
        let unknown =
            || Refusal::because(Rule::UnknownTool, format!("there is no tool {:?}", text::excerpt(&call.tool, 64)));
        let spec = spec.ok_or_else(unknown)?;
        let args = spec.check(&call.arguments).map_err(|error| Refusal::because(Rule::BadArguments, error))?;
        let script = (spec.origin == Origin::Builtin(Builtin::Bash))
            .then(|| shell::parse(args["command"].as_str().unwrap_or_default()));
        Ok(Self {
            script: script.transpose().map_err(|error| Refusal::because(Rule::BadArguments, error))?,
            spec,
            args,
        })
    }
}

impl Examiner<'_> {
    pub fn examine(&self, Parsed { spec, args, script }: Parsed) -> Result<Examined, Refusal> {
        let mut call = Examined { effect: spec.effect, spec, args, subject: Subject::Nothing };
        call.subject = match script {
            Some(script) => Subject::Command(Box::new(self.command_line(script))),
            None => self.subject(&call).map_err(|error| Refusal::because(Rule::BadArguments, format!("{error:#}")))?,
        };
        if call.spec.origin == Origin::Builtin(Builtin::WebFetch)
            && self.known_urls.iter().any(|url| is_same_url(url, call.text("url").trim()))
        {
            call.effect = Effect::Read;
        }
        Ok(call)
    }

    fn subject(&self, call: &Examined) -> Result<Subject> {
        use Builtin::*;
        let Origin::Builtin(tool) = call.spec.origin else {
            return Ok(Subject::Outside(self.existing(strings(&call.args).into_iter())));
        };
        let path = || {
            let path = call.text("path");
            ensure!(path.len() <= MAX_PATH_BYTES && !path.contains('\0'), "path is too long, or holds a NUL character");
            Ok(paths::resolve(&self.map.base, path))
        };
        if matches!(tool, SendMessage | PortalAnnounce) {
            let length = call.text("text").trim().len();
            ensure!((1..=MAX_RELEASE_BYTES).contains(&length), "text is 1 to {MAX_RELEASE_BYTES} bytes");
        }
        Ok(match tool {
            Read | SendFile => Subject::Read(path()?),
            Grep if !matches!(call.text("path"), "" | ".") => Subject::Search(Some(path()?)),
            Grep | Glob | KbSearch => Subject::Search(None),
            Write | Edit => Subject::Write(path()?),
            SendMessage => {
                let (address, readers) = self.recipient(call.text("to").trim())?;
                let audience =
                    self.db.known_room(&address)?.filter(Room::is_group).map(|group| group.assumed_audience());
                Subject::Release(Release {
                    to: Destination::Room(address),
                    readers,
                    audience,
                    text: call.text("text").into(),
                })
            }
            PortalAnnounce => {
                let circle: Circle = serde_json::from_value(call.args["circle"].clone())?;
                let readers = Circle::ALL.into_iter().filter(|reader| reader.is_at_least(circle)).map(Circle::name);
                let readers = readers.collect::<Vec<_>>().join(", ");
                Subject::Release(Release {
                    to: Destination::Notices(circle),
                    readers,
                    audience: None,
                    text: call.text("text").into(),
                })
            }
            Bash | MemorySearch | MemorySave | WebSearch | WebFetch | CveLookup | Remind | TaskCreate | TaskList
            | TaskCancel | PortalMembers | PortalNotices | Skill | SkillPropose => Subject::Nothing,
        })
    }

    fn existing<'a>(&self, words: impl Iterator<Item = &'a str>) -> Vec<PathBuf> {
        let words = words.flat_map(|word| [Some(word), word.split_once(['=', '@']).map(|(_, value)| value)]).flatten();
        let words =
            words.filter(|word| (1..=MAX_PATH_BYTES).contains(&word.len()) && !word.contains([UNKNOWN, '\n', '\0']));
        words.map(|word| paths::resolve(&self.map.base, word)).filter(|path| path.exists()).collect()
    }

    fn command_line(&self, script: Script) -> CommandLine {
        // These only print their arguments.
        let opening = script
            .commands
            .iter()
            .filter(|command| !matches!(command.program(), "echo" | "printf") && !command.is_wrapper);
        let words = opening
            .flat_map(|command| command.arguments())
            .filter(|word| !word.starts_with("--exclude="))
            .chain(script.commands.iter().flat_map(|command| &command.reads));
        let written = script.commands.iter().flat_map(|command| &command.writes).filter(|word| !word.contains(UNKNOWN));
        let changed =
            script.commands.iter().filter(|command| forbidden::changes_operands(command)).flat_map(|command| {
                let is_recursive =
                    command.arguments().iter().any(|word| word == "--recursive" || forbidden::has_flag(word, "rR"));
                self.existing(command.arguments().iter().map(String::as_str))
                    .into_iter()
                    .map(move |path| (path, is_recursive))
            });
        CommandLine {
            changed: changed.collect(),
            named: self.existing(words.map(String::as_str)),
            written: written
                .filter(|word| word.len() <= MAX_PATH_BYTES)
                .map(|word| paths::resolve(&self.map.base, word))
                .collect(),
            scope: self.engagement.map(|engagement| engagement.judge(&script, self.db.now)),
            script,
        }
    }

    /// Only the names of people in the trust list count, since a stranger can take any name.
    fn recipient(&self, to: &str) -> Result<(Address, String)> {
        let describe = |address: Address| -> Result<(Address, String)> {
            let readers = match address.person() {
                Some(person) => {
                    let person = self.db.person(&person)?;
                    let is_reachable = match person.identity {
                        Identity::Telegram(_) => person.identity.is_individual(),
                        Identity::Agent(_) | Identity::Portal(_) => person.placed.is_some(),
                        Identity::Terminal => false,
                    };
                    ensure!(is_reachable, "{to} cannot be written to");
                    format!("{}, {}", person.label(), person.circle)
                }
                None => match self.db.known_room(&address)? {
                    Some(group) => format!("{}, {}", group.label(), group.assumed_audience()),
                    None => bail!("circlet is in no group {to}"),
                },
            };
            Ok((address, readers))
        };
        if let Ok(address) = to.parse() {
            return describe(address);
        }
        let is_named =
            |name: &Option<String>| name.as_ref().is_some_and(|name| name.to_lowercase() == to.to_lowercase());
        let people = self.db.listed_people()?.into_iter().filter(|person| !person.blocked);
        let people = people.filter(|person| is_named(&person.given_name) || is_named(&person.own_name));
        let groups = self.db.groups()?.into_iter().filter(|group| is_named(&group.title));
        let mut found: Vec<_> =
            people.map(|person| Address::direct(&person.identity)).chain(groups.map(|group| group.address)).collect();
        ensure!(found.len() < 2, "several people or groups are called {to:?}: use an identity such as tg:101");
        describe(
            found.pop().ok_or_else(|| anyhow::anyhow!("nobody is known as {to:?}: use an identity such as tg:101"))?,
        )
    }
}

/// A slash after a bare host changes nothing that is sent.
fn is_same_url(known: &str, given: &str) -> bool {
    known == given || known.matches('/').count() == 2 && given.strip_suffix('/') == Some(known)
}

/// Every string in a JSON value.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => Vec::new(),
    }
}
