//! The files of a plugin or a skill, read whole into memory, so that a bad package installs nothing.

use crate::home;
use anyhow::{Context, Result, bail, ensure};
use circlet_core::text;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 2000;

/// Contents by path within the package.
#[derive(Default)]
pub struct Package(pub BTreeMap<String, Vec<u8>>);

impl Package {
    /// From a folder or a zip, which may wrap everything in one folder. `marker` is a file that it must have.
    pub fn read(path: &Path, marker: &str) -> Result<Self> {
        let mut package = Self::default();
        let outcome = if path.is_dir() { package.read_folder(path) } else { package.read_zip(path) };
        outcome.with_context(|| path.display().to_string())?;
        if let Some(prefix_length) = package.wrapping_folder(marker).map(str::len) {
            package.0 = package.0.into_iter().map(|(name, bytes)| (name[prefix_length..].into(), bytes)).collect();
        }
        ensure!(package.0.contains_key(marker), "{} has no {marker}", path.display());
        Ok(package)
    }

    /// The top folder, with its slash, that holds `marker` and every other file.
    fn wrapping_folder(&self, marker: &str) -> Option<&str> {
        let mut prefixes = self.0.keys().filter_map(|name| name.strip_suffix(marker));
        let folder = prefixes.find(|prefix| prefix.ends_with('/') && prefix.matches('/').count() == 1)?;
        self.0.keys().all(|name| name.starts_with(folder)).then_some(folder)
    }

    fn read_folder(&mut self, root: &Path) -> Result<()> {
        let walk = ignore::WalkBuilder::new(root)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build();
        for entry in walk.skip(1) {
            let entry = entry?;
            let name = entry.path().strip_prefix(root)?.to_str().context("a file's name is not UTF-8")?;
            match entry.file_type() {
                Some(kind) if kind.is_dir() => {}
                Some(kind) if kind.is_file() => self.add(name, File::open(entry.path())?)?,
                _ => bail!("{name} is a link or a special file"),
            }
        }
        Ok(())
    }

    fn read_zip(&mut self, path: &Path) -> Result<()> {
        let mut archive = zip::ZipArchive::new(File::open(path)?).context("it is neither a folder nor a zip")?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            ensure!(!entry.is_symlink(), "{name} is a link");
            if !entry.is_dir() {
                self.add(&name, entry)?;
            }
        }
        Ok(())
    }

    pub fn add(&mut self, name: &str, content: impl Read) -> Result<()> {
        let name = name.strip_prefix("./").unwrap_or(name);
        let is_inside = name.split('/').all(|part| !matches!(part, "" | "." | "..")) && !name.contains(['\\', '\0']);
        ensure!(is_inside, "{name:?} is a path outside the package");
        if name.starts_with("__MACOSX/") || name.ends_with(".DS_Store") {
            return Ok(());
        }
        let bytes_left = MAX_BYTES - self.0.values().map(|bytes| bytes.len() as u64).sum::<u64>();
        let mut bytes = Vec::new();
        content.take(bytes_left + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
        ensure!(bytes.len() as u64 <= bytes_left, "it unpacks to more than 64 MiB");
        ensure!(self.0.len() < MAX_FILES, "it has more than {MAX_FILES} files");
        ensure!(self.0.insert(name.into(), bytes).is_none(), "{name} is in it twice");
        Ok(())
    }

    pub fn text(&self, name: &str) -> Result<String> {
        text::decode(self.0.get(name).with_context(|| format!("there is no {name}"))?)
            .with_context(|| format!("{name} is not UTF-8 text"))
    }

    /// Puts the files at `target`, in place of what is there.
    pub fn install(&self, target: &Path, executables: &[&str]) -> Result<()> {
        let staging = tempfile::tempdir_in(target.parent().context("there is no folder to install into")?)?;
        home::private_folder(&staging.path().join("new"))?;
        for (name, bytes) in &self.0 {
            let path = staging.path().join("new").join(name);
            home::private_folder(path.parent().unwrap_or(&path))
                .with_context(|| format!("cannot make the folder of {name}"))?;
            home::write_private(&path, bytes)?;
            if executables.contains(&name.as_str()) || bytes.starts_with(b"#!") {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
            }
        }
        if target.exists() {
            fs::rename(target, staging.path().join("old"))?;
        }
        Ok(fs::rename(staging.path().join("new"), target)?)
    }
}

/// Lowercase letters and digits, with single hyphens or underscores between them.
pub fn check_name(name: &str, longest: usize) -> Result<()> {
    let is_word =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    ensure!(
        name.len() <= longest && name.split(['-', '_']).all(is_word),
        "{name:?} is not a name: use up to {longest} lowercase letters, digits and single hyphens"
    );
    Ok(())
}

pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}
