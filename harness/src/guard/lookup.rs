//! Answers the examiner's questions from the disk and the store.

use crate::channel::Channels;
use crate::engagement::Engagement;
use crate::paths;
use crate::store::{self, Db};
use anyhow::{Context, Result, ensure};
use circlet_core::address::Address;
use circlet_core::allowance::Allowances;
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{Lookup, Recipient, ScopeFinding, Script};
use circlet_core::identity::Identity;
use std::path::{Path, PathBuf};

pub(crate) struct LiveLookup<'a> {
    pub db: &'a Db<'a>,
    pub channels: &'a Channels,
    pub map: &'a PathMap,
    pub allowances: &'a Allowances,
    /// Infinite while the turn's ways out are not guarded.
    pub link_bits: f64,
    pub engagement: Option<&'a Engagement>,
}

impl Lookup for LiveLookup<'_> {
    fn resolve(&self, path: &str) -> PathBuf {
        paths::resolve(&self.map.base, path)
    }

    fn exists(&self, path: &Path) -> bool {
        path.exists()
    }

    fn allowances(&self) -> (&Allowances, f64) {
        (self.allowances, self.link_bits)
    }

    fn recipient(&self, to: &str) -> Result<Recipient> {
        let address = match self.channels.read_address(to) {
            Some(address) => address,
            None => self.named(to)?,
        };
        let Some(identity) = address.person() else {
            let group =
                store::rooms::find(self.db, &address)?.with_context(|| format!("circlet is in no group {to}"))?;
            let audience = group.assumed_audience();
            return Ok(Recipient {
                address,
                readers: format!("{}, {audience}", group.label()),
                audience: Some(audience),
            });
        };
        let person = store::people::get(self.db, &identity)?;
        let is_reachable = match identity {
            Identity::Chat { .. } => self.channels.is_individual(&identity),
            Identity::Agent(_) | Identity::Portal(_) => person.placed.is_some(),
            Identity::Terminal => false,
        };
        ensure!(is_reachable, "{to} cannot be written to");
        Ok(Recipient { address, readers: format!("{}, {}", person.label(), person.circle), audience: None })
    }

    fn scope(&self, script: &Script) -> Option<ScopeFinding> {
        self.engagement.map(|engagement| engagement.judge(script, self.db.now))
    }
}

impl LiveLookup<'_> {
    /// Only the names of people in the trust list count, since a stranger can take any name.
    fn named(&self, name: &str) -> Result<Address> {
        let is_it =
            |known: &Option<String>| known.as_ref().is_some_and(|known| known.to_lowercase() == name.to_lowercase());
        let mut found = Vec::new();
        for person in store::people::listed(self.db)? {
            if !person.blocked && (is_it(&person.given_name) || is_it(&person.own_name)) {
                found.push(Address::direct(&person.identity));
            }
        }
        found.extend(
            store::rooms::groups(self.db)?.into_iter().filter(|group| is_it(&group.title)).map(|group| group.address),
        );
        ensure!(found.len() < 2, "several people or groups are called {name:?}: use an identity, as /whoami shows it");
        found.pop().with_context(|| format!("nobody is known as {name:?}: use an identity, as /whoami shows it"))
    }
}
