//! Looks at a store of any format, and migrates nothing.

use crate::home::Home;
use anyhow::{Context, Result};
use circlet_core::time::Moment;
use rusqlite::{Connection, OpenFlags};

fn connect(home: &Home) -> Result<Connection> {
    Connection::open_with_flags(home.store(), OpenFlags::SQLITE_OPEN_READ_WRITE).context("cannot open the store")
}

pub(crate) fn format_of(home: &Home) -> Result<u32> {
    connect(home)?.pragma_query_value(None, "user_version", |row| row.get(0)).context("cannot read the store's format")
}

pub(crate) fn records_since(home: &Home, time: Moment) -> Result<i64> {
    Ok(connect(home)?.query_row("SELECT count(*) FROM records WHERE time >= ?", [time.0], |row| row.get(0))?)
}
