//! Skills: `SKILL.md` folders, each open to a circle. A skill is text; it grants no tool.

mod scan;

pub use scan::Finding;

use crate::audit::Event;
use crate::package::{self, Package};
use crate::phrases::Phrase;
use crate::store::{Db, Person};
use crate::{Circle, Engine, Identity};
use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const MAIN_FILE: &str = "SKILL.md";
const MAX_QUARANTINED: usize = 20;

row! {
    #[derive(serde::Serialize)]
    pub struct Skill {
        pub name: String,
        pub description: String,
        pub circle: Circle,
        pub approved: bool,
        pub proposed_by: Option<Identity>,
    }
}

/// The name and description. Real files are often not strict YAML, so only top-level `key: value` lines are read.
fn front_matter(text: &str) -> Result<(String, String)> {
    let mut lines = text.trim_start().lines();
    ensure!(lines.next().is_some_and(|line| line.trim() == "---"), "{MAIN_FILE} must begin with a line of ---");
    let lines: Vec<_> = lines.take_while(|line| line.trim_end() != "---").collect();
    let field = |key: &str| {
        let at =
            lines.iter().position(|line| line.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with(':')));
        let at = at.with_context(|| format!("{MAIN_FILE} has no {key}"))?;
        let first = lines[at].split_once(':').map_or("", |(_, value)| value.trim());
        let continued = lines[at + 1..]
            .iter()
            .take_while(|line| line.is_empty() || line.starts_with([' ', '\t']))
            .map(|line| line.trim());
        let parts = [first]
            .into_iter()
            .filter(|first| !matches!(*first, ">" | "|" | ">-" | "|-" | ">+" | "|+"))
            .chain(continued);
        let value = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
        let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
        anyhow::Ok(unquoted.map_or(value.clone(), String::from))
    };
    let name = field("name")?.split(" #").next().unwrap_or_default().trim().to_owned();
    let description = field("description")?;
    package::check_name(&name, 64)?;
    ensure!((1..=1024).contains(&description.chars().count()), "the description is 1 to 1024 characters");
    Ok((name, description))
}

impl Db<'_> {
    pub fn skills(&self) -> Result<Vec<Skill>> {
        self.all("SELECT * FROM skills ORDER BY name", [])
    }

    pub(crate) fn skills_open_to(&self, circle: Circle) -> Result<Vec<Skill>> {
        self.all("SELECT * FROM skills WHERE approved AND circle >= ? ORDER BY name", [circle])
    }

    fn save_skill(&self, skill: &Skill, by: &Identity) -> Result<()> {
        let Skill { name, description, circle, approved, proposed_by } = skill;
        self.run(
            "INSERT OR REPLACE INTO skills VALUES (?, ?, ?, ?, ?)",
            (name, description, circle, approved, proposed_by),
        )?;
        self.audit(Event::SkillChanged, by, json!({"skill": name, "circle": circle, "approved": approved}))
    }
}

impl Engine {
    pub fn skill_folder(&self, name: &str) -> PathBuf {
        self.home.root().join("skills").join(name)
    }

    fn skill(&self, name: &str) -> Result<Skill> {
        self.store
            .read(|db| db.skills())?
            .into_iter()
            .find(|skill| skill.name == name)
            .with_context(|| format!("there is no skill {name:?}"))
    }

    pub fn skill_findings(&self, name: &str) -> Result<Vec<Finding>> {
        Ok(scan::package(&Package::read(&self.skill_folder(name), MAIN_FILE)?))
    }

    /// The owner's own choice is approved at once, and the findings are for their information.
    pub fn install_skill(&self, path: &Path, circle: Circle) -> Result<(Skill, Vec<Finding>)> {
        let path = if path.ends_with(MAIN_FILE) {
            path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
        } else {
            path
        };
        let package = Package::read(path, MAIN_FILE)?;
        let (name, description) = front_matter(&package.text(MAIN_FILE)?)?;
        package.install(&self.home.folder("skills")?.join(&name), &[])?;
        let skill = Skill { name, description, circle, approved: true, proposed_by: None };
        self.store.write(|db| db.save_skill(&skill, &Identity::Terminal))?;
        Ok((skill, scan::package(&package)))
    }

    pub fn approve_skill(&self, name: &str, circle: Option<Circle>) -> Result<Skill> {
        let skill = self.skill(name)?;
        let findings: String = self.skill_findings(name)?.iter().map(|finding| format!("\n{finding}")).collect();
        ensure!(skill.approved || findings.is_empty(), "{name} cannot be approved:{findings}");
        let skill = Skill { approved: true, circle: circle.unwrap_or(skill.circle), ..skill };
        self.store.write(|db| db.save_skill(&skill, &Identity::Terminal)).map(|()| skill)
    }

    pub fn remove_skill(&self, name: &str) -> Result<()> {
        self.skill(name)?;
        self.store.write(|db| {
            db.run("DELETE FROM skills WHERE name = ?", [name])?;
            db.audit(Event::SkillChanged, &Identity::Terminal, json!({"skill": name, "removed": true}))
        })?;
        package::remove_folder(&self.skill_folder(name))
    }
}

/// A closed or quarantined skill is answered for as if it did not exist.
pub(crate) fn load(engine: &Engine, circle: Circle, name: &str, file: &str) -> Result<String> {
    let is_open = engine.store.read(|db| db.skills_open_to(circle))?.iter().any(|skill| skill.name == name);
    ensure!(is_open, "there is no skill {name:?}");
    let package = Package::read(&engine.skill_folder(name), MAIN_FILE)?;
    if !file.is_empty() {
        return package.text(file.trim_start_matches("./"));
    }
    let others: Vec<_> = package.0.keys().filter(|name| *name != MAIN_FILE).map(String::as_str).take(50).collect();
    Ok(package.text(MAIN_FILE)?
        + &if others.is_empty() { String::new() } else { format!("\n[Its other files: {}]", others.join(", ")) })
}

/// It is the owner's alone until they open it to a circle, since it may hold what this room knows.
pub(crate) fn propose(engine: &Engine, by: &Person, args: &Value) -> Result<String> {
    let field = |name: &str| args[name].as_str().unwrap_or_default();
    let name = crate::text::excerpt(field("name"), 80);
    let description = crate::text::excerpt(field("description"), 1025);
    let main = format!("---\nname: {name}\ndescription: {description}\n---\n{}", field("instructions"));
    let (name, description) = front_matter(&main)?;
    let skills = engine.store.read(|db| db.skills())?;
    // Not even one in quarantine is replaced: the owner may have read it and be about to approve.
    ensure!(skills.iter().all(|skill| skill.name != name), "the name {name} is taken");
    ensure!(
        skills.iter().filter(|skill| !skill.approved).count() < MAX_QUARANTINED,
        "{MAX_QUARANTINED} proposals are waiting already"
    );
    let mut package = Package::default();
    package.add(MAIN_FILE, main.as_bytes())?;
    for (path, content) in args["files"].as_object().into_iter().flatten() {
        package.add(
            path,
            content.as_str().with_context(|| format!("the content of {path} is not a string"))?.as_bytes(),
        )?;
    }
    package.install(&engine.home.folder("skills")?.join(&name), &[])?;
    let skill =
        Skill { name, description, circle: Circle::Owner, approved: false, proposed_by: Some(by.identity.clone()) };
    engine.store.write(|db| {
        db.save_skill(&skill, &by.identity)
            .and_then(|()| db.tell_owners(Phrase::SkillProposed, &[&skill.name, &by.label()]))
    })?;
    let findings: String =
        scan::package(&package).iter().map(|finding| format!("\nThis blocks its approval: {finding}")).collect();
    Ok(format!("{} waits in quarantine for the owner.{findings}", skill.name))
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
            assert_eq!(front_matter(text).unwrap(), ("tea".into(), "Use when: thirsty".into()));
        }
        assert!(front_matter("---\nname: ../tea\ndescription: x\n---").is_err());
    }
}
