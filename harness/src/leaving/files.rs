//! Finds a person's files.

use crate::store::departures::Belongings;
use crate::store::{self, Db};
use anyhow::Result;
use circlet_core::file_label::FileLabel;
use circlet_core::room::inbox_folder;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The labels of what is private to their direct rooms, of their drafts, and of what they alone have handed in to a
/// group. What they wrote into a shared folder is the team's.
pub(super) fn labels(db: &Db, workspace: &Path, theirs: &Belongings) -> Result<Vec<(String, FileLabel)>> {
    let (mut labels, drafts) = (store::file_labels::all(db)?, theirs.drafts(db)?);
    labels.retain(|(path, FileLabel { authorship, private_to })| {
        let people = &authorship.authors.people;
        let is_theirs_alone = !people.is_empty() && people.iter().all(|author| theirs.identities.contains(author));
        let is_their_draft = drafts.iter().any(|draft| workspace.join(path) == Path::new(draft));
        private_to.is_some_and(|said| theirs.places.contains(&said.place) || is_their_draft)
            || is_theirs_alone && Path::new(path).starts_with("inbox")
    });
    Ok(labels)
}

/// All that lies at those labels and in their own inboxes, a folder before what it holds. A link is not followed.
pub(super) fn paths(workspace: &Path, theirs: &Belongings, labels: &[(String, FileLabel)]) -> BTreeSet<PathBuf> {
    let roots = labels.iter().map(|(path, _)| path.clone()).chain(theirs.places.iter().copied().map(inbox_folder));
    let roots =
        roots.map(|root| workspace.join(root)).filter(|root| root.canonicalize().is_ok_and(|real| real == *root));
    let entries = roots.flat_map(|root| ignore::WalkBuilder::new(root).standard_filters(false).build().flatten());
    entries.map(ignore::DirEntry::into_path).collect()
}
