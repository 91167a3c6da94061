//! What a plugin declares, checked against its files.

use super::package::{self, Package};
use anyhow::{Context, Result, anyhow, ensure};
use circlet_core::{text, words};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

pub(super) const MANIFEST: &str = "plugin-manifest.json";
const MAX_TOOLS: usize = 32;

words! {
    pub enum Hook {
        BeforeModel = "before-model",
        BeforeTool = "before-tool",
        AfterTool = "after-tool",
        /// This hook cannot veto, since the answer is already being sent.
        AfterResponse = "after-response",
        /// Runs one of the plugin's own tools, once the guard has permitted the call.
        ToolExec = "tool.exec",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    pub author: Option<String>,
    pub license: Option<String>,
    pub homepage: Option<String>,
    pub entry: String,
    /// `network`, `read:PATH` and `write:PATH`.
    #[serde(default)]
    pub permissions: Vec<String>,
    #[serde(default)]
    pub hooks: Vec<Hook>,
    pub mcp: Option<DeclaredServer>,
    #[serde(default)]
    pub tools: Vec<DeclaredTool>,
    pub sha256: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredServer {
    /// A file of the package.
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub read_only: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredTool {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// A JSON Schema.
    #[serde(default)]
    pub parameters: Map<String, Value>,
}

impl DeclaredTool {
    pub(crate) fn schema(&self) -> Value {
        let mut schema = self.parameters.clone();
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(Map::new().into());
        schema.into()
    }

    fn check(&self) -> Result<()> {
        let is_plain = self.name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        ensure!(is_plain && (1..=30).contains(&self.name.len()), "a name is up to 30 Latin letters, digits, - and _");
        ensure!(self.description.chars().count() <= 1000, "its description is longer than 1000 characters");
        let schema = self.schema();
        ensure!(schema["type"] == "object", "its parameters must be of type \"object\"");
        let validator = jsonschema::validator_for(&schema);
        validator.map(drop).map_err(|error| anyhow!("its parameters are no JSON Schema: {error}"))
    }
}

impl Manifest {
    /// Reads a package's manifest, which must list a checksum for every file, so that no unlisted file is installed.
    pub(super) fn of(package: &Package) -> Result<Self> {
        let mut manifest: Self = serde_json::from_str(&package.text(MANIFEST)?).context(MANIFEST)?;
        let plain = |name: &str| name.trim_start_matches("./").to_owned();
        manifest.entry = plain(&manifest.entry);
        manifest.sha256 = manifest.sha256.iter().map(|(name, checksum)| (plain(name), checksum.clone())).collect();
        if let Some(server) = &mut manifest.mcp {
            server.command = plain(&server.command);
        }
        package::check_name(&manifest.name, 32)?;
        for name in manifest.sha256.keys().map(String::as_str).chain(manifest.programs()) {
            ensure!(package.0.contains_key(name), "{MANIFEST} names {name}, which is not in the package");
        }
        for (name, bytes) in package.0.iter().filter(|(name, _)| *name != MANIFEST) {
            let stated = manifest.sha256.get(name).with_context(|| format!("{name} has no checksum in {MANIFEST}"))?;
            ensure!(stated.trim().eq_ignore_ascii_case(&text::sha256(bytes)), "{name} does not match its checksum");
        }
        for name in manifest.programs() {
            let first_line = package.0[name].split(|byte| *byte == b'\n').next().unwrap_or_default();
            let is_runnable = !(first_line.starts_with(b"#!") && first_line.ends_with(b"\r"));
            ensure!(is_runnable, "{name} has Windows line ends, with which Linux cannot run it");
        }
        for permission in &manifest.permissions {
            let is_known = permission == "network"
                || matches!(permission.split_once(':'), Some(("read" | "write", path)) if !path.trim().is_empty());
            ensure!(is_known, "{permission:?} is not a permission: use network, read:PATH or write:PATH");
        }
        ensure!(manifest.tools.len() <= MAX_TOOLS, "a plugin has at most {MAX_TOOLS} tools");
        for (at, tool) in manifest.tools.iter().enumerate() {
            tool.check().with_context(|| format!("the tool {:?}", text::excerpt(&tool.name, 40)))?;
            ensure!(
                manifest.tools[..at].iter().all(|other| other.name != tool.name),
                "two tools are named {}",
                tool.name
            );
        }
        Ok(manifest)
    }

    /// Whether it brings tools, which are named `PLUGIN__TOOL`.
    pub fn has_tools(&self) -> bool {
        self.mcp.is_some() || !self.tools.is_empty()
    }

    pub(super) fn programs(&self) -> impl Iterator<Item = &str> {
        [self.entry.as_str()].into_iter().chain(self.mcp.iter().map(|server| server.command.as_str()))
    }
}
