//! Skills: `SKILL.md` folders, each open to a circle. A skill grants no tool: its scripts run only as commands would.

use super::error::ExtensionError;
use super::package::{self, Package};
use super::scan::{self, SkillFinding};
use crate::audit::{self, AuditEvent};
use crate::installation::Installation;
use crate::posts;
use crate::store::{self, Db};
use anyhow::{Context, Result, ensure};
use circlet_core::circle::Circle;
use circlet_core::extension::Skill;
use circlet_core::guard::paths::PathMap;
use circlet_core::identity::Identity;
use circlet_core::person::Person;
use circlet_core::phrases::Phrase;
use circlet_core::policy::Policy;
use circlet_core::text;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const MAIN_FILE: &str = "SKILL.md";
const MAX_QUARANTINED: usize = 20;
const MAX_NAME_BYTES: usize = 64;
/// A prompt lists only the beginning of a long one.
const MAX_DESCRIPTION_CHARS: usize = 8192;
/// How skills that were written for other programs name their own folder.
const FOLDER_NAMES: [&str; 4] = ["{baseDir}", "${CLAUDE_SKILL_DIR}", "$CLAUDE_SKILL_DIR", "${SKILL_DIR}"];

/// The name and description. Real files are often not strict YAML, so only top-level `key: value` lines are read.
/// `folder` stands in for a name that is missing, or has no Latin letter.
fn front_matter(text: &str, folder: &str) -> Result<(String, String)> {
    let mut lines = text.trim_start().lines();
    ensure!(lines.next().is_some_and(|line| line.trim() == "---"), "{MAIN_FILE} must begin with a line of ---");
    let lines: Vec<_> = lines.take_while(|line| line.trim_end() != "---").collect();
    let title = front_matter_value(&lines, "name").unwrap_or_default();
    ensure!(!title.contains(".."), "{title:?} is not a name");
    let name = name_from(title.split(" #").next().unwrap_or_default()).or_else(|| name_from(folder));
    let name = name.with_context(|| format!("{MAIN_FILE} has no name with Latin letters or digits"))?;
    let description = front_matter_value(&lines, "description")?;
    package::check_name(&name, MAX_NAME_BYTES)?;
    let fits = (1..=MAX_DESCRIPTION_CHARS).contains(&description.chars().count());
    ensure!(fits, "the description is 1 to {MAX_DESCRIPTION_CHARS} characters");
    Ok((name, description))
}

/// "Tide Tables" becomes `tide-tables`.
fn name_from(title: &str) -> Option<String> {
    if package::check_name(title, MAX_NAME_BYTES).is_ok() {
        return Some(title.into());
    }
    let words = title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_lowercase();
    name.truncate(MAX_NAME_BYTES);
    Some(name.trim_end_matches('-').to_owned()).filter(|name| !name.is_empty())
}

/// Lets a turn's calls read, and never change, the skills that are open to its circle.
pub(crate) fn open_skills(
    installation: &Installation,
    policy: &Policy,
    circle: Circle,
    map: &mut PathMap,
) -> Result<()> {
    let root = installation.home.root().join("skills");
    if policy.row(circle).has_tool("skill") && root.exists() {
        let open = installation.store.read(|db| store::extensions::skills_open_to(db, circle))?;
        map.skills = open.iter().map(|skill| root.join(&skill.name)).collect();
        map.read.iter_mut().chain([&mut map.protected]).for_each(|paths| paths.extend(map.skills.iter().cloned()));
    }
    Ok(())
}

/// The value of a top-level key, joined with the indented lines below it and without its quotes.
fn front_matter_value(lines: &[&str], key: &str) -> Result<String> {
    let has_key = |line: &&str| line.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with(':'));
    let at = lines.iter().position(has_key).with_context(|| format!("{MAIN_FILE} has no {key}"))?;
    let first = lines[at].split_once(':').map_or("", |(_, value)| value.trim());
    let opens_block = matches!(first, ">" | "|" | ">-" | "|-" | ">+" | "|+");
    let mut parts = if opens_block { Vec::new() } else { vec![first] };
    let indented = lines[at + 1..].iter().take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    parts.extend(indented.map(|line| line.trim()));
    parts.retain(|part| !part.is_empty());
    let value = parts.join(" ");
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Ok(unquoted.unwrap_or(&value).to_owned())
}

fn save(db: &Db, skill: &Skill, by: &Identity) -> Result<()> {
    let Skill { name, circle, approved, .. } = skill;
    store::extensions::save_skill(db, skill)?;
    audit::record(db, AuditEvent::SkillChanged, by, json!({"skill": name, "circle": circle, "approved": approved}))
}

/// The use cases on skills.
pub struct Skills {
    pub(crate) installation: Arc<Installation>,
}

impl Skills {
    pub fn list(&self) -> Result<Vec<Skill>> {
        self.installation.store.read(store::extensions::skills)
    }

    /// One of a skill's files, or its `SKILL.md` when `file` is empty. A skill that is quarantined, or closed to
    /// `circle`, gives the same error as one that does not exist.
    pub(crate) fn load(&self, circle: Circle, name: &str, file: &str) -> Result<String> {
        let is_open = self
            .installation
            .store
            .read(|db| store::extensions::skills_open_to(db, circle))?
            .iter()
            .any(|skill| skill.name == name);
        ensure!(is_open, "there is no skill {name:?}");
        let package = Package::read(&self.folder(name), MAIN_FILE)?;
        if !file.is_empty() {
            return package.text(file.trim_start_matches("./"));
        }
        let others: Vec<_> = package.0.keys().filter(|name| *name != MAIN_FILE).map(String::as_str).take(50).collect();
        let folder = self.folder(name).display().to_string();
        let mut text = FOLDER_NAMES.iter().fold(package.text(MAIN_FILE)?, |text, mark| text.replace(mark, &folder));
        text += &format!("\n[Its paths start at {folder} where its files can be read and run, and not changed.]");
        if !others.is_empty() {
            text += &format!("\n[Its other files: {}]", others.join(", "));
        }
        Ok(text)
    }

    /// Puts a skill that the model wrote into quarantine. It starts in the owner's circle, since it may hold private
    /// facts from the room where it was written.
    pub(crate) fn propose(&self, by: &Person, proposal: SkillProposal) -> Result<String> {
        let name = text::excerpt(&proposal.name, 80);
        let description = text::excerpt(&proposal.description, MAX_DESCRIPTION_CHARS + 1);
        let main = format!("---\nname: {name}\ndescription: {description}\n---\n{}", proposal.instructions);
        let (name, description) = front_matter(&main, "")?;
        let skills = self.installation.store.read(store::extensions::skills)?;
        // A quarantined skill is not replaced either: the owner may have read it and be about to approve it.
        ensure!(skills.iter().all(|skill| skill.name != name), "the name {name} is taken");
        ensure!(
            skills.iter().filter(|skill| !skill.approved).count() < MAX_QUARANTINED,
            "{MAX_QUARANTINED} proposals are waiting already"
        );
        let mut package = Package::default();
        package.add(MAIN_FILE, main.as_bytes())?;
        for (path, content) in &proposal.files {
            package.add(
                path,
                content.as_str().with_context(|| format!("the content of {path} is not a string"))?.as_bytes(),
            )?;
        }
        package.install(&self.installation.home.folder("skills")?.join(&name), &[])?;
        let skill =
            Skill { name, description, circle: Circle::Owner, approved: false, proposed_by: Some(by.identity.clone()) };
        self.installation.store.write(|db| {
            save(db, &skill, &by.identity)?;
            posts::tell_owners(db, Phrase::SkillProposed, &[&skill.name, &by.label()])
        })?;
        let findings: String =
            scan::package(&package).iter().map(|finding| format!("\nThis blocks its approval: {finding}")).collect();
        Ok(format!("{} waits in quarantine for the owner.{findings}", skill.name))
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.installation.home.root().join("skills").join(name)
    }

    fn skill(&self, name: &str) -> Result<Skill, ExtensionError> {
        self.installation
            .store
            .read(store::extensions::skills)?
            .into_iter()
            .find(|skill| skill.name == name)
            .ok_or_else(|| ExtensionError::NoSuchSkill(name.into()))
    }

    pub fn findings(&self, name: &str) -> Result<Vec<SkillFinding>> {
        Ok(scan::package(&Package::read(&self.folder(name), MAIN_FILE)?))
    }

    /// Installs a skill that the owner chose. It is approved at once, and the scan's findings are only reported.
    pub fn install(&self, path: &Path, circle: Circle) -> Result<(Skill, Vec<SkillFinding>), ExtensionError> {
        let path = if path.ends_with(MAIN_FILE) {
            path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
        } else {
            path
        };
        let package = Package::read(path, MAIN_FILE)?;
        let folder =
            std::path::absolute(path).ok().and_then(|path| Some(path.file_stem()?.to_string_lossy().into_owned()));
        let (name, description) = front_matter(&package.text(MAIN_FILE)?, &folder.unwrap_or_default())?;
        package.install(&self.installation.home.folder("skills")?.join(&name), &[])?;
        let skill = Skill { name, description, circle, approved: true, proposed_by: None };
        self.installation.store.write(|db| save(db, &skill, &Identity::Terminal))?;
        Ok((skill, scan::package(&package)))
    }

    pub fn approve(&self, name: &str, circle: Option<Circle>) -> Result<Skill, ExtensionError> {
        let skill = self.skill(name)?;
        let findings: String = self.findings(name)?.iter().map(|finding| format!("\n{finding}")).collect();
        if !skill.approved && !findings.is_empty() {
            return Err(ExtensionError::Unsafe(name.into(), findings));
        }
        let skill = Skill { approved: true, circle: circle.unwrap_or(skill.circle), ..skill };
        self.installation.store.write(|db| save(db, &skill, &Identity::Terminal))?;
        Ok(skill)
    }

    pub fn remove(&self, name: &str) -> Result<(), ExtensionError> {
        self.skill(name)?;
        self.installation.store.write(|db| {
            store::extensions::remove_skill(db, name)?;
            audit::record(db, AuditEvent::SkillChanged, &Identity::Terminal, json!({"skill": name, "removed": true}))
        })?;
        Ok(package::remove_folder(&self.folder(name))?)
    }
}

pub(crate) struct SkillProposal {
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// Text by path.
    pub files: serde_json::Map<String, Value>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for text in [
            "---\r\nname: tea\r\ndescription: Use when: thirsty\r\nmetadata:\r\n  name: other\r\n---\r\nBody",
            "---\nname: \"tea\"\ndescription: >-\n  Use when:\n  thirsty\n---\n",
        ] {
            assert_eq!(front_matter(text, "").unwrap(), ("tea".into(), "Use when: thirsty".into()));
        }
        let named = |name: &str| front_matter(&format!("---\nname: {name}\ndescription: x\n---"), "folder").ok();
        for (title, name) in
            [("CI/CD: Tide Tables!", "ci-cd-tide-tables"), ("tide_tables", "tide_tables"), ("Чай", "folder")]
        {
            assert_eq!(named(title).unwrap().0, name);
        }
        assert!(named("../tea").is_none());
    }
}
