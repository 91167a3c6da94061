//! Finds the passages of the public folder that match a message.

use super::walk;
use crate::background;
use crate::context::TurnContext;
use crate::installation::Installation;
use crate::public_folder;
use crate::recall::{Documents, Reading};
use anyhow::Result;
use circlet_core::checkpoint::Passage;
use circlet_core::guard::paths::PUBLIC_FOLDER;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Every message looks at each file's date, so there must not be many.
const MAX_FILES: usize = 200;
const MAX_PASSAGES: usize = 100_000;
const READING_TIME: Duration = Duration::from_secs(20);

/// It has an index of its own, so that no member's file can hold up a stranger's answer.
pub(crate) struct PublicFiles(Arc<Mutex<Documents>>);

impl Default for PublicFiles {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Documents::with_room_for(MAX_PASSAGES))))
    }
}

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
            let until = Instant::now() + READING_TIME;
            let reading = Reading { read: &walk::extract_prose, stop, until, patience_for_each: None };
            let found = documents.lock().matching(files, &text, reading)?;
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
