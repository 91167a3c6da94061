//! What each person and each circle has handed in on a day.

use super::db::Db;
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::quota::Amount;

pub(crate) fn used(db: &Db, day: NaiveDate, whose: &str) -> Result<Amount> {
    let sql = "SELECT messages, bytes FROM quotas WHERE day = ? AND whose = ?";
    let (messages, bytes): (u32, i64) = db.one(sql, (day.to_string(), whose))?.unwrap_or_default();
    Ok(Amount { messages, bytes: bytes.unsigned_abs() })
}

pub(crate) fn add(db: &Db, day: NaiveDate, whose: &str, amount: Amount) -> Result<()> {
    let sql = "INSERT INTO quotas VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET messages = messages + ?3, bytes = bytes + ?4";
    db.run(sql, (day.to_string(), whose, amount.messages, amount.bytes.cast_signed())).map(drop)
}
