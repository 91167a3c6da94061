//! Secrets that stand for an identity or a right. Only their hashes are stored.

use super::Db;
use crate::time::Moment;
use crate::{Circle, Identity, text};
use anyhow::Result;

number!(PassId);

words! {
    pub enum Purpose {
        Bearer = "bearer",
        Metrics = "metrics",
        Invitation = "invitation",
        SignIn = "sign-in",
        Session = "session",
    }
}

row! {
    #[derive(serde::Serialize)]
    pub struct Pass {
        pub id: PassId,
        pub purpose: Purpose,
        pub identity: Option<Identity>,
        /// What an invitation grants.
        pub circle: Option<Circle>,
        pub created: Moment,
        pub expires: Option<Moment>,
        pub last_used: Option<Moment>,
    }
}

impl Db<'_> {
    /// Returns the secret, which cannot be had again.
    pub(crate) fn issue(
        &self,
        purpose: Purpose,
        identity: Option<&Identity>,
        circle: Option<Circle>,
        expires: Option<Moment>,
    ) -> Result<String> {
        // A token has a shape that masking knows. Links must get through to their reader, so they do not.
        let prefix = if matches!(purpose, Purpose::Bearer | Purpose::Metrics) { "circlet_" } else { "" };
        let secret = format!("{prefix}{}", text::random_hex(24));
        let sql = "INSERT INTO passes (hash, purpose, identity, circle, created, expires) VALUES (?, ?, ?, ?, ?, ?)";
        self.run(sql, (text::sha256(&secret), purpose, identity, circle, self.now, expires))?;
        Ok(secret)
    }

    pub fn valid_pass(&self, purpose: Purpose, secret: &str) -> Result<Option<Pass>> {
        let sql = "SELECT * FROM passes WHERE hash = ? AND purpose = ? AND (expires IS NULL OR expires > ?)";
        self.one(sql, (text::sha256(secret.trim()), purpose, self.now))
    }

    pub(crate) fn note_use(&self, id: PassId) -> Result<()> {
        self.run("UPDATE passes SET last_used = ? WHERE id = ?", (self.now, id)).map(drop)
    }

    pub fn passes(&self, purposes: &[Purpose]) -> Result<Vec<Pass>> {
        let mut passes: Vec<Pass> = self.all("SELECT * FROM passes ORDER BY id", [])?;
        passes.retain(|pass| purposes.contains(&pass.purpose));
        Ok(passes)
    }

    /// Whether an agent still holds a token.
    pub(crate) fn has_token(&self, identity: &Identity) -> Result<bool> {
        let sql = "SELECT count(*) FROM passes WHERE identity = ? AND purpose = 'bearer' AND (expires IS NULL OR expires > ?)";
        Ok(self.count(sql, (identity, self.now))? > 0)
    }

    pub(crate) fn drop_pass(&self, id: PassId) -> Result<()> {
        self.run("DELETE FROM passes WHERE id = ?", [id]).map(drop)
    }
}
