//! Requests that wait for a person's word.

use super::{Db, RoomId, TurnId, Wake};
use crate::Identity;
use crate::guard::Question;
use crate::time::Moment;
use anyhow::Result;

number!(ApprovalId);

words! {
    pub enum Ruling {
        Once = "once",
        Task = "task",
        Deny = "deny",
        Expired = "expired",
        /// Its turn was stopped.
        Withdrawn = "withdrawn",
    }
}

row! {
    pub struct Approval {
        pub id: ApprovalId,
        pub turn: TurnId,
        pub identity: Identity,
        pub room: RoomId,
        pub question: Question,
        pub created: Moment,
        pub expires: Moment,
        pub ruling: Option<Ruling>,
        pub decided_by: Option<Identity>,
    }
}

impl Db<'_> {
    pub(crate) fn add_approval(
        &self,
        turn: TurnId,
        identity: &Identity,
        room: RoomId,
        question: &Question,
        expires: Moment,
    ) -> Result<Approval> {
        self.wake(Wake::Timer);
        self.wake(Wake::Screen(None));
        let sql = "INSERT INTO approvals (turn, identity, room, question, created, expires) VALUES (?, ?, ?, ?, ?, ?) RETURNING *";
        Ok(self.one(sql, (turn, identity, room, question, self.now, expires))?.expect("an insert returns its row"))
    }

    pub fn approval(&self, id: ApprovalId) -> Result<Option<Approval>> {
        self.one("SELECT * FROM approvals WHERE id = ?", [id])
    }

    /// Oldest first, including any whose expiry the server has yet to act on.
    pub(crate) fn undecided(&self) -> Result<Vec<Approval>> {
        self.all("SELECT * FROM approvals INDEXED BY approvals_pending WHERE ruling IS NULL ORDER BY id", [])
    }

    pub fn pending_approvals(&self) -> Result<Vec<Approval>> {
        Ok(self.undecided()?.into_iter().filter(|approval| self.now < approval.expires).collect())
    }

    pub(crate) fn set_ruling(&self, id: ApprovalId, ruling: Ruling, by: Option<&Identity>) -> Result<()> {
        self.wake(Wake::Screen(None));
        self.run("UPDATE approvals SET ruling = ?, decided_by = ? WHERE id = ?", (ruling, by, id)).map(drop)
    }
}
