//! What a running tool is handed.

use super::output::ToolOutput;
use super::toolbox::Toolbox;
use crate::context::TurnContext;
use crate::extensions::Skills;
use crate::file_labels::FileView;
use crate::installation::Installation;
use crate::recall::{Library, Recall};
use crate::store::Db;
use crate::{background, posts, quotas, rooms};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::authorship::Authorship;
use circlet_core::guard::{Facts, Reach, Subject};
use circlet_core::ids::TurnId;
use circlet_core::input::MAX_UPLOAD_BYTES;
use circlet_core::post::Content;
use circlet_core::release::Release;
use circlet_sandbox::helper::Stop;
use std::path::Path;
use std::sync::Arc;

/// A spent permit, with the files around its turn.
pub(crate) struct PermittedCall {
    pub facts: Facts,
    pub reach: Reach,
    pub files: FileView,
    /// Whose words the arguments are: the turn's, or a person's who has typed them or confirmed them whole.
    pub authorship: Authorship,
}

impl PermittedCall {
    /// The path that the guard judged. A tool opens this one, never the one in its arguments.
    pub fn path(&self) -> Result<&Path> {
        match self.facts.subject() {
            Subject::Read(path) | Subject::Write(path) => Ok(path),
            _ => bail!("the guard was told of no file"),
        }
    }

    /// The words and the readers that the guard judged.
    pub fn release(&self) -> Result<&Release> {
        self.facts.release().context("the readers were not worked out")
    }
}

/// Where a call runs. It holds no way to change trust or to decide a request.
pub struct CallContext<'a> {
    pub(crate) installation: &'a Arc<Installation>,
    pub(crate) recall: &'a Arc<Recall>,
    pub(crate) skills: &'a Skills,
    pub(crate) library: &'a Arc<Library>,
    pub(super) tools: &'a Toolbox,
    pub(crate) turn: &'a TurnContext,
    pub(crate) turn_id: TurnId,
    pub(crate) permitted: Arc<PermittedCall>,
}

impl CallContext<'_> {
    /// Runs work on files without holding up other turns.
    pub(crate) async fn on_disk(
        &self,
        work: impl FnOnce(&PermittedCall) -> Result<ToolOutput> + Send + 'static,
    ) -> Result<ToolOutput> {
        background::blocking(&self.permitted, work).await
    }

    /// As [`Self::on_disk`], for work that reads documents.
    pub(crate) async fn with_readers(
        &self,
        work: impl FnOnce(&PermittedCall, &Stop) -> Result<ToolOutput> + Send + 'static,
    ) -> Result<ToolOutput> {
        let permitted = self.permitted.clone();
        background::stoppable(move |stop| work(&permitted, stop)).await?
    }

    /// Saves a file that came from outside in the room's inbox, against the speaker's quota. Returns its path.
    pub(super) fn keep_outside_file(&self, name: &str, bytes: &[u8]) -> Result<String> {
        let (installation, turn) = (self.installation, self.turn);
        ensure!(bytes.len() <= MAX_UPLOAD_BYTES, "it is larger than 20 MiB");
        quotas::take_file(installation, &turn.person, bytes.len())??;
        let authorship = turn.labels.authorship().and(&Authorship::outsiders());
        background::aside(|| {
            rooms::save_in_inbox(installation, &turn.room, turn.provenance(), &authorship, name, bytes)
        })
    }

    /// Posts in the turn's own room.
    pub(crate) fn post(&self, db: &Db, content: Content) -> Result<()> {
        posts::send(db, &self.turn.room, self.turn.post(content))
    }
}
