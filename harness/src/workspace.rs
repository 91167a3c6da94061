//! The workspace's files as a person finds them outside a turn: those that their own turns could read.

use crate::context::TurnContext;
use crate::file_labels::FileView;
use crate::installation::Installation;
use crate::rooms::{self, Readership};
use crate::store::{self, Db};
use crate::tools::{Toolbox, walk};
use crate::{background, confined, paths};
use anyhow::Result;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::guard::paths::{PUBLIC_FOLDER, is_under};
use circlet_core::message::Call;
use circlet_core::person::Person;
use circlet_core::rule::Decision;
use circlet_core::size::Size;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Workspace {
    pub(crate) installation: Arc<Installation>,
    pub(crate) tools: Arc<Toolbox>,
}

pub struct ListedFile {
    /// From the workspace.
    pub path: String,
    pub size: Size,
    pub readership: Readership,
    /// It lies in the inbox of one of their direct chats, so they may delete it.
    pub is_own: bool,
}

impl Workspace {
    /// It sees a group's files only once the chat service has confirmed that the person belongs to the group.
    async fn context_of(&self, person: &Person) -> Result<TurnContext> {
        let mut context = TurnContext::imagined(&self.installation, person.clone())?;
        let labels = self.installation.store.read(store::file_labels::all)?;
        let rooms: Vec<_> = labels.into_iter().filter_map(|(_, label)| label.private_to).collect();
        rooms::confirm_membership(&self.installation, &mut context.viewer, rooms).await?;
        Ok(context)
    }

    /// Where a path from the workspace leads, if this person may read there.
    pub async fn readable_path(&self, person: &Person, path: &str) -> Result<Option<PathBuf>> {
        let (context, path) = (self.context_of(person).await?, path.to_owned());
        let tools = self.tools.clone();
        background::blocking(&self.installation, move |installation| {
            let map = context.files(installation)?.map;
            let call = Call { id: String::new(), tool: "read".into(), arguments: json!({"path": path}).to_string() };
            let (decision, _) = tools.judge(&context, &map, &Checkpoint::default(), &call).verdict.summary();
            let path = paths::resolve(&map.workspace, &path);
            Ok((decision == Decision::Allow && path.starts_with(&map.workspace)).then_some(path))
        })
        .await
    }

    /// The files with `words` in their paths, in the order of those.
    pub async fn find(&self, person: &Person, words: &str, skip: usize, limit: usize) -> Result<Vec<ListedFile>> {
        let context = self.context_of(person).await?;
        let words = words.trim().to_lowercase();
        background::blocking(&self.installation, move |installation| {
            let files = context.files(installation)?;
            let is_wanted = |path: &PathBuf| files.map.show(path).to_lowercase().contains(&words);
            let found: Vec<_> = walk::readable(&context, &files).filter(is_wanted).skip(skip).take(limit).collect();
            let is_public = !installation.withholds_public_folder()?;
            let list = |db: &Db, path: &PathBuf| {
                let mut readership = readership(db, &context, &files, path)?;
                if is_public && files.private_to(path).is_none() && is_in_public_folder(&files, path) {
                    readership.circles = Circle::ALL.into();
                }
                let size = Size(path.metadata().map_or(0, |about| about.len()));
                Ok(ListedFile { path: files.map.show(path), size, readership, is_own: is_own(&context, &files, path) })
            };
            installation.store.read(|db| found.iter().map(|path| list(db, path)).collect())
        })
        .await
    }

    /// Deletes a file in the inbox of one of a person's direct chats. Returns whether there was such a file.
    pub fn delete_own(&self, person: &Person, path: &str) -> Result<bool> {
        let context = TurnContext::imagined(&self.installation, person.clone())?;
        let files = context.files(&self.installation)?;
        let path = paths::resolve(&files.map.workspace, path);
        if !is_own(&context, &files, &path) || !path.is_file() {
            return Ok(false);
        }
        // The file goes before its label, which keeps it from others.
        confined::remove_file(&path)?;
        self.installation.store.write(|db| store::file_labels::remove(db, &files.map.show(&path)))?;
        Ok(true)
    }
}

fn is_in_public_folder(files: &FileView, path: &Path) -> bool {
    path.starts_with(files.map.workspace.join(PUBLIC_FOLDER))
}

fn is_own(context: &TurnContext, files: &FileView, path: &Path) -> bool {
    let mut inboxes = context.inboxes().into_iter().map(|inbox| files.map.workspace.join(inbox));
    inboxes.any(|inbox| path.starts_with(inbox)) && !files.map.is_hidden(path)
}

/// A circle reads a file if its row has the folder and, for a room's own file, recalls that room.
fn readership(db: &Db, context: &TurnContext, files: &FileView, path: &Path) -> Result<Readership> {
    let mut readership = match files.private_to(path) {
        Some(said) => rooms::readership(db, &context.policy, &context.person, said)?,
        None => Readership { place: None, circles: Circle::ALL.into() },
    };
    // In this map, `{inbox}` stands for the person's own inboxes, which is not what it means to others.
    let own: Vec<_> = context.inboxes().iter().map(|inbox| files.map.workspace.join(inbox)).collect();
    readership.circles.retain(|circle| {
        let mut folders = files.map.readable(*circle).iter().filter(|folder| !is_under(folder, &own));
        context.policy.row(*circle).has_tool("read") && folders.any(|folder| path.starts_with(folder))
    });
    Ok(readership)
}
