//! Opens lists for writing, for the tools that change them.

use super::call::CallContext;
use super::output::ToolOutput;
use crate::lists::{self, ListError, Writer};
use crate::rooms;
use crate::store::{self, Db};
use anyhow::{Context, Result, ensure};
use circlet_core::list::List;

impl CallContext<'_> {
    pub(super) fn writer(&self) -> Writer<'_> {
        // What stays in the room keeps the turn's labels, as a note does, whoever allowed it.
        let is_release = self.permitted.facts.release().is_some();
        let authorship = if is_release { self.permitted.authorship.clone() } else { self.turn.labels.authorship() };
        Writer { person: &self.turn.person, authorship, turn: Some(self.turn_id) }
    }

    /// What is kept in a group's list is said to that group, so it gets the check that an answer would.
    pub(super) async fn ensure_same_readers(&self) -> Result<()> {
        let (turn, made_for) = (self.turn, self.turn.made_for());
        if turn.room.is_group() && made_for.is_restricted() {
            let room = rooms::check_audience(self.installation, turn.room.clone(), &turn.person.identity).await?;
            let has_widened = self.installation.store.read(|db| rooms::has_widened(db, &room, &made_for))?;
            ensure!(!has_widened, "this group's readers have changed; the person can ask again");
        }
        Ok(())
    }

    /// Changes the list that the guard judged. `change` returns what to tell the model.
    pub(super) async fn change_list(
        &self,
        change: impl FnOnce(&Db, &Writer, &List) -> Result<String, ListError>,
    ) -> Result<ToolOutput> {
        let (turn, store) = (self.turn, &self.installation.store);
        let id = self.permitted.facts.list().context("the guard was told of no list")?;
        let stored = |db: &Db| store::lists::get(db, id)?.ok_or_else(|| ListError::NoSuchList(format!("#{id}")));
        let list = store.read(|db| Ok(stored(db)?))?;
        let is_at_home = list.is_at_home_with(&turn.viewer);
        let is_of_another_room = !is_at_home && list.circle().is_none();
        if is_at_home {
            self.ensure_same_readers().await?;
        } else if is_of_another_room {
            let mut viewer = turn.viewer.clone();
            rooms::confirm_membership(self.installation, &mut viewer, list.homes.clone()).await?;
            let is_theirs =
                turn.person.is_owner() || lists::is_within_reach(self.installation, &turn.person, &list).await?;
            ensure!(list.is_seen_by(&viewer) && is_theirs, ListError::NotTheirs);
        }
        let told = store.try_write(|db| {
            let list = stored(db)?;
            if is_at_home {
                lists::keep_as_private_as(db, &list, turn.provenance())?;
            }
            change(db, &self.writer(), &list)
        })?;
        Ok(ToolOutput { is_recall: is_of_another_room, ..ToolOutput::of(told) })
    }
}
