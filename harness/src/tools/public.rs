//! Finds the passages of the public folder that match a message.

use super::walk;
use crate::background;
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::public_folder;
use crate::recall::Documents;
use anyhow::Result;
use circlet_core::checkpoint::Passage;
use circlet_core::guard::paths::PUBLIC_FOLDER;
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Every message looks at each file's date, so there must not be many.
const MAX_FILES: usize = 200;

/// It has an index of its own, so that no member's file can hold up a stranger's answer.
#[derive(Default)]
pub(crate) struct PublicFiles(Arc<Mutex<Documents>>);

impl PublicFiles {
    /// Best first.
    pub async fn matching(&self, installation: &Installation, turn: &TurnContext, text: &str) -> Result<Vec<Passage>> {
        let workspace = installation.home.workspace();
        if !public_folder::exists(&workspace) || installation.withholds_public_folder()? {
            return Ok(Vec::new());
        }
        let (view, text) = (turn.files(installation)?, text.to_owned());
        let documents = self.0.clone();
        background::stoppable(move |stop| {
            let folder = workspace.join(PUBLIC_FOLDER);
            let files = walk::files(&view, &folder, std::slice::from_ref(&folder)).take(MAX_FILES);
            let read = |path: &Path| walk::extract(path, |bytes| circlet_documents::read_as_prose(bytes, stop));
            let found = documents.lock().matching(files, &text, &read)?;
            let passage = |(path, text): (PathBuf, String)| Passage {
                authorship: view.authorship(&path),
                path: path.strip_prefix(&workspace).unwrap_or(&path).to_string_lossy().into_owned(),
                text,
            };
            Ok(found.into_iter().map(passage).collect())
        })
        .await?
    }
}
