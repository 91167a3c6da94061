//! Plugins: programs that see a turn's events from inside the sandbox. A hook can veto, and never grant.

use crate::audit::Event;
use crate::config::McpConfig;
use crate::guard::{Map, paths};
use crate::package::{self, Package};
use crate::sandbox::process::{self, Options};
use crate::sandbox::{self, Confined};
use crate::store::{HookRun, TurnId};
use crate::{Engine, Identity, mask, text};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MANIFEST: &str = "plugin-manifest.json";
const HOOK_TIMEOUT: Duration = Duration::from_secs(5);

words! {
    pub enum Hook {
        BeforeModel = "before-model",
        BeforeTool = "before-tool",
        AfterTool = "after-tool",
        /// Only observes: the answer is on its way already.
        AfterResponse = "after-response",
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
    pub mcp: Option<Server>,
    pub sha256: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    /// A file of the package.
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub read_only: Vec<String>,
}

impl Manifest {
    /// Every file must have its checksum, so that nothing unlisted rides along.
    fn of(package: &Package) -> Result<Self> {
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
        Ok(manifest)
    }

    fn programs(&self) -> impl Iterator<Item = &str> {
        [self.entry.as_str()].into_iter().chain(self.mcp.iter().map(|server| server.command.as_str()))
    }
}

#[derive(Clone)]
pub struct Plugin {
    pub manifest: Manifest,
    folder: PathBuf,
}

/// An active plugin, or why it cannot be trusted to be what was activated.
pub(crate) type Loaded = Result<Plugin, Broken>;

pub(crate) struct Broken {
    name: String,
    why: String,
    /// Those that its manifest now claims.
    hooks: Vec<Hook>,
}

row! {
    #[derive(Serialize)]
    pub struct Installed {
        pub name: String,
        pub active: bool,
        pub manifest_sha256: String,
    }
}

impl Plugin {
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub(crate) fn server(&self) -> Option<McpConfig> {
        let Server { command, args, read_only } = self.manifest.mcp.clone()?;
        Some(McpConfig {
            command: Some(self.folder.join(command).to_string_lossy().into()),
            args,
            read_only,
            ..McpConfig::default()
        })
    }

    /// It may read its own folder and write its state folder, besides what it declares.
    pub(crate) fn confine(&self, engine: &Engine, arguments: &[String]) -> Result<Confined> {
        let workspace = engine.home.workspace();
        let state = engine.home.folder(&state_folder(self.name()))?;
        let declared = |kind: &str| {
            let entries = self.manifest.permissions.iter().filter_map(|permission| permission.strip_prefix(kind));
            entries.map(|path| paths::resolve(&workspace, path.trim())).collect()
        };
        let network = self.manifest.permissions.iter().any(|permission| permission == "network");
        let mut rights = Map::new(&engine.home, &workspace, "inbox", &engine.policy()).rights(
            declared("read:"),
            declared("write:"),
            network,
        );
        rights.variables.insert("CIRCLET_PLUGIN_STATE".into(), state.to_string_lossy().into());
        rights.variables.insert(sandbox::TURN_VARIABLE.into(), "plugin".into());
        rights.read.push(self.folder.clone());
        rights.write.push(state);
        sandbox::confine(arguments, &self.folder, &rights)
    }

    /// The reason, if the hook objects. An error is a hook that did not work.
    pub async fn ask(&self, engine: &Engine, event: &Value) -> Result<Option<String>> {
        let Confined { command, scratch: _scratch } =
            self.confine(engine, &[self.folder.join(&self.manifest.entry).to_string_lossy().into()])?;
        let input = format!("{event}\n");
        let finished = process::run(
            command,
            Options { timeout: HOOK_TIMEOUT, input: Some(input.as_bytes()), may_leave_children: false },
        )
        .await?;
        let code = finished.exit_code.context("it took more than 5 s")?;
        ensure!(code == 0, "it exited with {code}");
        let answer: serde_json::Map<_, _> =
            serde_json::from_str(&finished.output).context("it did not print a JSON object")?;
        match answer.get("decision").map(Value::as_str) {
            None | Some(Some("allow")) => Ok(None),
            Some(Some("deny")) => {
                Ok(Some(text::excerpt(answer.get("reason").and_then(Value::as_str).unwrap_or("no reason given"), 300)))
            }
            Some(_) => bail!("its decision is not \"deny\""),
        }
    }
}

fn state_folder(name: &str) -> String {
    format!("plugin-state/{name}")
}

impl Engine {
    pub fn plugins(&self) -> Result<Vec<Installed>> {
        self.store.read(|db| db.all("SELECT * FROM plugins ORDER BY name", []))
    }

    fn installed_plugin(&self, name: &str) -> Result<Installed> {
        self.plugins()?
            .into_iter()
            .find(|plugin| plugin.name == name)
            .with_context(|| format!("no plugin {name:?} is installed"))
    }

    /// Checks every file against the manifest, and the manifest against the one that was installed.
    pub fn load_plugin(&self, name: &str) -> Result<Plugin> {
        let installed = self.installed_plugin(name)?;
        let folder = self.home.root().join("plugins").join(name);
        let package = Package::read(&folder, MANIFEST)?;
        ensure!(
            text::sha256(&package.0[MANIFEST]) == installed.manifest_sha256,
            "{MANIFEST} has changed since it was installed"
        );
        Ok(Plugin { manifest: Manifest::of(&package)?, folder })
    }

    pub(crate) fn active_plugins(&self) -> Result<Vec<Loaded>> {
        let load = |Installed { name, .. }| {
            crate::aside(|| self.load_plugin(&name)).map_err(|error| {
                let manifest = text::read_file(&self.home.root().join("plugins").join(&name).join(MANIFEST)).ok();
                let manifest = manifest.and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
                Broken {
                    hooks: manifest.map_or(Hook::ALL.into(), |manifest| manifest.hooks),
                    name,
                    why: format!("{error:#}"),
                }
            })
        };
        Ok(self.plugins()?.into_iter().filter(|plugin| plugin.active).map(load).collect())
    }

    fn change_plugin(&self, name: &str, change: &str, sql: &str, params: impl rusqlite::Params) -> Result<()> {
        self.store.write(|db| {
            db.run(sql, params)?;
            db.audit(Event::PluginChanged, &Identity::Terminal, json!({"plugin": name, "change": change}))
        })
    }

    /// A new version is inactive too, since its permissions may differ.
    pub fn install_plugin(&self, path: &Path) -> Result<Manifest> {
        let package = Package::read(path, MANIFEST)?;
        let manifest = Manifest::of(&package)?;
        let name = &manifest.name;
        let checksum = text::sha256(&package.0[MANIFEST]);
        ensure!(
            !self.plugins()?.iter().any(|plugin| plugin.name == *name && plugin.active),
            "{name} is active: deactivate it before you replace it"
        );
        ensure!(
            manifest.mcp.is_none() || !self.config.mcp.contains_key(name),
            "the config has a server named {name} already"
        );
        package.install(&self.home.folder("plugins")?.join(name), &manifest.programs().collect::<Vec<_>>())?;
        self.change_plugin(name, "installed", "INSERT OR REPLACE INTO plugins VALUES (?, 0, ?)", (name, checksum))?;
        Ok(manifest)
    }

    pub fn activate_plugin(&self, name: &str) -> Result<Manifest> {
        let plugin = self.load_plugin(name)?;
        self.change_plugin(name, "activated", "UPDATE plugins SET active = 1 WHERE name = ?", [name])
            .map(|()| plugin.manifest)
    }

    pub fn deactivate_plugin(&self, name: &str) -> Result<()> {
        self.installed_plugin(name)?;
        self.change_plugin(name, "deactivated", "UPDATE plugins SET active = 0 WHERE name = ?", [name])?;
        package::remove_folder(&self.home.root().join(state_folder(name)))
    }

    pub fn uninstall_plugin(&self, name: &str) -> Result<()> {
        self.deactivate_plugin(name)?;
        package::remove_folder(&self.home.root().join("plugins").join(name))?;
        self.change_plugin(name, "uninstalled", "DELETE FROM plugins WHERE name = ?", [name])
    }

    /// Returns the first veto. A hook that fails vetoes. So does each hook of a plugin that does not verify, which also
    /// vetoes every tool.
    pub(crate) async fn run_hooks(
        &self,
        plugins: &[Loaded],
        hook: Hook,
        event: &Value,
        turn: TurnId,
    ) -> Result<Option<String>> {
        let event: Value = serde_json::from_str(&mask::secrets(&event.to_string())).unwrap_or_else(|_| event.clone());
        for plugin in plugins {
            let began = Instant::now();
            let (name, outcome) = match plugin {
                Ok(plugin) if plugin.manifest.hooks.contains(&hook) => (plugin.name(), plugin.ask(self, &event).await),
                Err(Broken { name, why, hooks }) if hook == Hook::BeforeTool || hooks.contains(&hook) => {
                    (name.as_str(), Err(anyhow!("{why}")))
                }
                _ => continue,
            };
            let veto = outcome
                .unwrap_or_else(|error| Some(format!("the hook failed: {error:#}")))
                .map(|reason| format!("{name}: {reason}"));
            let run = HookRun {
                plugin: name.into(),
                hook: hook.to_string(),
                vetoed: veto.is_some(),
                millis: began.elapsed().as_millis() as i64,
            };
            self.store.write(|db| db.add_hook_run(turn, &run))?;
            if veto.is_some() && hook != Hook::AfterResponse {
                return Ok(veto);
            }
        }
        Ok(None)
    }
}
