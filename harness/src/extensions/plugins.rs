//! Plugins: programs that see a turn's events from inside the sandbox. A hook can veto, and never grant.

use super::error::ExtensionError;
use super::manifest::{DeclaredServer, Hook, MANIFEST, Manifest};
use super::package::{self, Package};
use crate::audit::{self, AuditEvent};
use crate::background::aside;
use crate::config::McpConfig;
use crate::installation::Installation;
use crate::store::{self, Db};
use crate::{disk, paths};
use anyhow::{Context, Result, anyhow, bail, ensure};
use circlet_core::extension::InstalledPlugin;
use circlet_core::identity::Identity;
use circlet_core::ids::TurnId;
use circlet_core::size::Size;
use circlet_core::turn_log::HookRun;
use circlet_core::{mask, text};
use circlet_sandbox::process::{self, MAX_OUTPUT_BYTES, RunOptions};
use circlet_sandbox::{Confined, Limits, TURN_VARIABLE};
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

const HOOK_LIMITS: Limits =
    Limits { memory: Some(Size(2 << 30)), processes: Some(256), file_size: Some(Size(1 << 30)) };
const HOOK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Plugin {
    pub manifest: Manifest,
    folder: PathBuf,
}

/// An active plugin, or why it cannot be trusted to be what was activated.
pub(crate) type CheckedPlugin = Result<Plugin, Broken>;

pub(crate) struct Broken {
    name: String,
    why: String,
    /// Those that its manifest now claims.
    hooks: Vec<Hook>,
}

impl Plugin {
    pub fn name(&self) -> &str {
        &self.manifest.name
    }

    pub(crate) fn server(&self) -> Option<McpConfig> {
        let DeclaredServer { command, args, read_only } = self.manifest.mcp.clone()?;
        Some(McpConfig {
            command: Some(self.folder.join(command).to_string_lossy().into()),
            args,
            read_only,
            ..McpConfig::default()
        })
    }

    /// The paths of its permissions that begin with `kind`.
    pub(crate) fn declared(&self, kind: &str, workspace: &Path) -> Vec<PathBuf> {
        let entries = self.manifest.permissions.iter().filter_map(|permission| permission.strip_prefix(kind));
        entries.map(|path| paths::resolve(workspace, path.trim())).collect()
    }

    /// It may read its own folder and write its state folder, besides what it declares.
    pub(crate) fn confine(&self, installation: &Installation, arguments: &[String]) -> Result<Confined> {
        let workspace = installation.home.workspace();
        let state = installation.home.folder(&state_folder(self.name()))?;
        let declared = |kind: &str| self.declared(kind, &workspace);
        let network = self.manifest.permissions.iter().any(|permission| permission == "network");
        let map = paths::map(&installation.home, &workspace, "inbox", &installation.policy());
        let mut rights = paths::sandbox_rights(&map, declared("read:"), declared("write:"), network);
        rights.variables.insert("CIRCLET_PLUGIN_STATE".into(), state.to_string_lossy().into());
        rights.variables.insert(TURN_VARIABLE.into(), "plugin".into());
        rights.read.push(self.folder.clone());
        rights.write.push(state);
        circlet_sandbox::confine(arguments, &self.folder, &rights)
    }

    /// Hands the entry one event, and returns what it prints.
    pub(crate) async fn run(
        &self,
        installation: &Installation,
        event: &Value,
        timeout: Duration,
    ) -> Result<Map<String, Value>> {
        let Confined { command, scratch: _scratch } =
            self.confine(installation, &[self.folder.join(&self.manifest.entry).to_string_lossy().into()])?;
        let input = format!("{event}\n");
        let options = RunOptions { timeout, input: Some(input.as_bytes()), may_leave_children: false };
        let finished = process::run_within(HOOK_LIMITS, command, options).await?;
        let code = finished.exit_code.with_context(|| format!("it took more than {} s", timeout.as_secs()))?;
        ensure!(code == 0, "it exited with {code}");
        ensure!(finished.output.len() <= MAX_OUTPUT_BYTES, "it printed more than {MAX_OUTPUT_BYTES} bytes");
        serde_json::from_str(&finished.output).context("it did not print a JSON object")
    }

    /// The reason, if the hook objects. An error is a hook that did not work.
    pub async fn ask(&self, installation: &Installation, event: &Value) -> Result<Option<String>> {
        let answer = self.run(installation, event, HOOK_TIMEOUT).await?;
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

/// The use cases on plugins, and the running of their hooks.
pub struct Plugins {
    pub(crate) installation: Arc<Installation>,
}

impl Plugins {
    pub fn list(&self) -> Result<Vec<InstalledPlugin>> {
        self.installation.store.read(store::extensions::plugins)
    }

    fn installed_plugin(&self, name: &str) -> Result<InstalledPlugin, ExtensionError> {
        self.list()?
            .into_iter()
            .find(|plugin| plugin.name == name)
            .ok_or_else(|| ExtensionError::NoSuchPlugin(name.into()))
    }

    /// Checks every file against the manifest, and the manifest against the one that was installed.
    pub fn load(&self, name: &str) -> Result<Plugin> {
        let installed = self.installed_plugin(name)?;
        let folder = self.installation.home.root().join("plugins").join(name);
        let package = Package::read(&folder, MANIFEST)?;
        ensure!(
            text::sha256(&package.0[MANIFEST]) == installed.manifest_sha256,
            "{MANIFEST} has changed since it was installed"
        );
        Ok(Plugin { manifest: Manifest::of(&package)?, folder })
    }

    pub(crate) fn active(&self) -> Result<Vec<CheckedPlugin>> {
        let load = |InstalledPlugin { name, .. }| {
            aside(|| self.load(&name)).map_err(|error| {
                let manifest =
                    disk::read_file(&self.installation.home.root().join("plugins").join(&name).join(MANIFEST)).ok();
                let manifest = manifest.and_then(|text| serde_json::from_str::<Manifest>(&text).ok());
                Broken {
                    hooks: manifest.map_or(Hook::ALL.into(), |manifest| manifest.hooks),
                    name,
                    why: format!("{error:#}"),
                }
            })
        };
        Ok(self.list()?.into_iter().filter(|plugin| plugin.active).map(load).collect())
    }

    fn change_plugin(
        &self,
        name: &str,
        change: &str,
        write: impl FnOnce(&Db) -> Result<()>,
    ) -> Result<(), ExtensionError> {
        self.installation.store.try_write(|db| {
            write(db)?;
            audit::record(
                db,
                AuditEvent::PluginChanged,
                &Identity::Terminal,
                json!({"plugin": name, "change": change}),
            )?;
            Ok(())
        })
    }

    /// A new version is inactive too, since its permissions may differ.
    pub fn install(&self, path: &Path) -> Result<Manifest, ExtensionError> {
        let package = Package::read(path, MANIFEST)?;
        let manifest = Manifest::of(&package)?;
        let name = &manifest.name;
        let checksum = text::sha256(&package.0[MANIFEST]);
        if self.list()?.iter().any(|plugin| plugin.name == *name && plugin.active) {
            return Err(ExtensionError::StillActive(name.clone()));
        }
        if manifest.has_tools() && self.installation.config.mcp.contains_key(name) {
            return Err(ExtensionError::ServerNameTaken(name.clone()));
        }
        if self.installation.store.read(|db| store::nodes::get(db, name))?.is_some() {
            return Err(ExtensionError::NodeNameTaken(name.clone()));
        }
        package
            .install(&self.installation.home.folder("plugins")?.join(name), &manifest.programs().collect::<Vec<_>>())?;
        self.change_plugin(name, "installed", |db| store::extensions::add_plugin(db, name, &checksum))?;
        Ok(manifest)
    }

    pub fn activate(&self, name: &str) -> Result<Manifest, ExtensionError> {
        let plugin = self.load(name)?;
        self.change_plugin(name, "activated", |db| {
            // The owner has chosen this version, tools and all.
            store::tool_pins::remove(db, name)?;
            store::extensions::switch_plugin(db, name, true)
        })
        .map(|()| plugin.manifest)
    }

    pub fn deactivate(&self, name: &str) -> Result<(), ExtensionError> {
        self.installed_plugin(name)?;
        self.change_plugin(name, "deactivated", |db| store::extensions::switch_plugin(db, name, false))?;
        Ok(package::remove_folder(&self.installation.home.root().join(state_folder(name)))?)
    }

    pub fn uninstall(&self, name: &str) -> Result<(), ExtensionError> {
        self.deactivate(name)?;
        package::remove_folder(&self.installation.home.root().join("plugins").join(name))?;
        self.change_plugin(name, "uninstalled", |db| store::extensions::remove_plugin(db, name))
    }

    /// Returns the first veto. A hook that fails vetoes. So does each hook of a plugin that does not verify, which also
    /// vetoes every tool.
    pub(crate) async fn run_hooks(
        &self,
        plugins: &[CheckedPlugin],
        hook: Hook,
        event: &Value,
        turn: TurnId,
    ) -> Result<Option<String>> {
        let event: Value = serde_json::from_str(&mask::secrets(&event.to_string())).unwrap_or_else(|_| event.clone());
        for plugin in plugins {
            let began = Instant::now();
            let (name, outcome) = match plugin {
                Ok(plugin) if plugin.manifest.hooks.contains(&hook) => {
                    (plugin.name(), plugin.ask(&self.installation, &event).await)
                }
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
            self.installation.store.write(|db| store::turns::add_hook_run(db, turn, &run))?;
            if veto.is_some() && hook != Hook::AfterResponse {
                return Ok(veto);
            }
        }
        Ok(None)
    }
}
