//! Answers the examiner's questions from the disk and the store.

use crate::channel::Channels;
use crate::context::TurnContext;
use crate::engagement::Engagement;
use crate::relays::{self, Directory};
use crate::rooms::AuthorCheck;
use crate::store::{self, Db};
use crate::{confined, lists, paths, recall};
use anyhow::{Context, Result, bail};
use circlet_core::allowance::Allowances;
use circlet_core::circle::Circle;
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{FoundList, Lookup, Recipient, ScopeFinding, Script};
use circlet_core::identity::Identity;
use circlet_core::ids::{EntryId, RecordId, RelayId};
use std::path::{Path, PathBuf};

pub(crate) struct LiveLookup<'a> {
    pub db: &'a Db<'a>,
    pub channels: &'a Channels,
    pub map: &'a PathMap,
    pub allowances: &'a Allowances,
    /// Infinite while the turn's ways out are not guarded.
    pub link_bits: f64,
    pub engagement: Option<&'a Engagement>,
    /// Without one, a call is examined as the terminal's, and can name no list and no fact.
    pub turn: Option<&'a TurnContext>,
    pub answered_relay: Option<RelayId>,
}

impl Lookup for LiveLookup<'_> {
    fn resolve(&self, path: &str) -> PathBuf {
        paths::resolve(&self.map.base, path)
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn version(&self, path: &Path) -> String {
        confined::version(path)
    }

    fn allowances(&self) -> (&Allowances, f64) {
        (self.allowances, self.link_bits)
    }

    fn recipients(&self, to: &str) -> Result<Vec<Recipient>> {
        let (sender, widest) = match self.turn {
            Some(turn) => {
                let reached = turn.policy.row(turn.labels.circle()).write_to.iter().copied();
                (turn.person.clone(), reached.fold(Circle::Owner, Circle::less_trusted))
            }
            None => (store::people::get(self.db, &Identity::Terminal)?, Circle::Others),
        };
        Directory { db: self.db, channels: self.channels, sender: &sender, widest }.find(to.trim())
    }

    fn may_send(&self, count: usize) -> Result<()> {
        self.turn.map_or(Ok(()), |turn| relays::ensure_within_rate(self.db, &turn.policy, &turn.person, count))
    }

    fn answered_relay(&self) -> Option<RelayId> {
        self.answered_relay
    }

    fn trust_in_fact(&self, id: RecordId) -> Result<Circle> {
        let turn = self.turn()?;
        let fact = recall::published_fact(self.db, &turn.viewer, id)?;
        Ok(AuthorCheck::new(self.db, &turn.room, &turn.person.identity)?.assess(&fact.authorship())?.influence)
    }

    fn list(&self, name: &str, entry: Option<EntryId>) -> Result<FoundList> {
        let turn = self.turn()?;
        let list = lists::find_to_change(self.db, &turn.viewer, &turn.person, name)?;
        if list.is_poll() {
            bail!(lists::ListError::IsAPoll);
        }
        let of_list = |id| {
            let entry = store::entries::get(self.db, id)?.filter(|entry| entry.list == list.id);
            entry.context(lists::ListError::NoSuchEntry(id))
        };
        // Owners may read every room.
        let stays_here = list.is_at_home_with(&turn.viewer) || list.circle() == Some(Circle::Owner);
        let readers = match list.homes.first().filter(|_| list.circle().is_none()) {
            Some(home) => format!("{}, {}", store::rooms::get(self.db, home.place)?.label(), home.privacy),
            None => list.privacy().and_above(),
        };
        Ok(FoundList {
            id: list.id,
            wider_readers: (!stays_here).then(|| (readers, list.privacy())),
            is_open_to_a_circle: list.circle().is_some(),
            length: store::entries::count(self.db, list.id)?,
            entry: entry.map(of_list).transpose()?,
        })
    }

    fn scope(&self, script: &Script) -> Option<ScopeFinding> {
        self.engagement.map(|engagement| engagement.judge(script, self.db.now))
    }
}

impl LiveLookup<'_> {
    fn turn(&self) -> Result<&TurnContext> {
        self.turn.context("this can be looked up only for a turn")
    }
}
