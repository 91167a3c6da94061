//! The store's half of a hash-chained log: entries not yet in its file, and where the file must end.

use super::Db;
use anyhow::Result;
use serde_json::Value;

row! {
    #[derive(Default, PartialEq)]
    pub struct Head {
        pub seq: i64,
        pub hash: String,
        /// The file's length up to and including that entry.
        pub length: i64,
    }
}

impl Db<'_> {
    pub(crate) fn add_to_chain(&self, chain: &str, entry: &Value) -> Result<()> {
        self.run("INSERT INTO chain_pending (chain, entry) VALUES (?, ?)", (chain, entry)).map(drop)
    }

    pub(crate) fn chains_with_pending(&self) -> Result<Vec<String>> {
        self.values("SELECT DISTINCT chain FROM chain_pending", [])
    }

    pub(crate) fn chain_pending(&self, chain: &str, limit: u32) -> Result<Vec<(i64, Value)>> {
        self.all("SELECT id, entry FROM chain_pending WHERE chain = ? ORDER BY id LIMIT ?", (chain, limit))
    }

    pub fn chain_head(&self, chain: &str) -> Result<Head> {
        Ok(self.one("SELECT * FROM chain_heads WHERE chain = ?", [chain])?.unwrap_or_default())
    }

    pub(crate) fn advance_chain(&self, chain: &str, head: &Head, last_pending: i64) -> Result<()> {
        self.run("INSERT OR REPLACE INTO chain_heads VALUES (?, ?, ?, ?)", (chain, head.seq, &head.hash, head.length))?;
        self.run("DELETE FROM chain_pending WHERE chain = ? AND id <= ?", (chain, last_pending)).map(drop)
    }
}
