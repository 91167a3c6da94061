//! Runs statements in transactions.

use super::column::{FromColumn, FromRow, Layouts, Parameters};
use super::opening::{BUSY_TIMEOUT, MIGRATIONS, connect, copy};
use super::wake::Wake;
use crate::clock::Clock;
use crate::home::Home;
use anyhow::{Context, Result, ensure};
use circlet_core::time::Moment;
use parking_lot::Mutex;
use rusqlite::Connection;
use std::cell::RefCell;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

pub(super) const DAMAGE_ADVICE: &str = "the store is damaged: restore a backup into an empty home";

pub struct Store {
    connection: Mutex<Connection>,
    layouts: Layouts,
    /// The write-ahead log, which stays the same file while any connection is open.
    log: std::fs::File,
    home: Home,
    clock: Clock,
    listener: OnceLock<UnboundedSender<Wake>>,
}

/// The store within one transaction, at one moment.
pub struct Db<'a> {
    connection: &'a Connection,
    layouts: &'a Layouts,
    pub now: Moment,
    wakes: RefCell<Vec<Wake>>,
    undoing: RefCell<Vec<Box<dyn FnOnce()>>>,
}

/// After an error or a panic.
impl Drop for Db<'_> {
    fn drop(&mut self) {
        self.undoing.take().into_iter().rev().for_each(|undo| undo());
        if !self.connection.is_autocommit() {
            self.connection
                .execute_batch("ROLLBACK")
                .unwrap_or_else(|error| tracing::error!("cannot roll back: {error}"));
        }
    }
}

impl Store {
    pub fn open(home: &Home, clock: Clock) -> Result<Self> {
        let path = home.store();
        let open = || anyhow::Ok((connect(home, MIGRATIONS)?, std::fs::File::open(path.with_extension("db-wal"))?));
        let (connection, log) = open().with_context(|| format!("cannot open {}", path.display()))?;
        let (connection, layouts) = (Mutex::new(connection), Layouts::default());
        Ok(Self { connection, layouts, log, home: home.clone(), clock, listener: OnceLock::new() })
    }

    /// From now on wakes arrive here, and no longer ring the doorbell.
    pub(crate) fn listen(&self) -> UnboundedReceiver<Wake> {
        let (sender, receiver) = unbounded_channel();
        self.listener.get_or_init(|| sender);
        receiver
    }

    pub fn wake(&self, wake: Wake) {
        match self.listener.get() {
            Some(listener) => drop(listener.send(wake)),
            None => drop(self.home.ring()),
        }
    }

    pub fn read<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.transact("BEGIN", work)
    }

    /// Commits all of `work` or none of it.
    pub fn write<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.transact("BEGIN IMMEDIATE", work)
    }

    /// As [`Self::write`], for work that may end in a typed refusal. A refusal changes nothing.
    pub(crate) fn try_write<T, E: From<anyhow::Error>>(&self, work: impl FnOnce(&Db) -> Result<T, E>) -> Result<T, E> {
        self.transact("BEGIN IMMEDIATE", work)
    }

    /// As [`Self::write`], for one of many commits in a row. Nobody is woken: the caller does that after the last.
    pub(crate) fn write_quietly<T>(&self, work: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        self.write(|db| work(db).inspect(|_| db.wakes.borrow_mut().clear()))
    }

    /// As [`Self::write`], but it waits for a full disk or a locked store. It is for what has been paid for or done
    /// already, which would be paid for or done again if it were dropped.
    pub(crate) async fn write_patiently<T>(&self, work: impl Fn(&Db) -> Result<T>) -> Result<T> {
        let mut wait = Duration::from_millis(250);
        loop {
            match self.write(&work) {
                Err(error) if is_passing(&error) => tracing::warn!("waiting for the store: {error:#}"),
                outcome => return outcome,
            }
            tokio::time::sleep(wait).await;
            wait = BUSY_TIMEOUT.min(wait * 2);
        }
    }

    fn transact<T, E: From<anyhow::Error>>(&self, begin: &str, work: impl FnOnce(&Db) -> Result<T, E>) -> Result<T, E> {
        let connection = self.connection.lock();
        let (wakes, undoing) = Default::default();
        let db = Db { connection: &connection, layouts: &self.layouts, now: self.clock.now(), wakes, undoing };
        db.run(begin, [])?;
        let value = work(&db)?;
        db.run("COMMIT", [])?;
        db.undoing.take();
        let wakes = db.wakes.take();
        drop(db);
        drop(connection);
        for wake in wakes {
            self.wake(wake);
        }
        Ok(value)
    }

    /// Blocks until every commit so far is on the disk. What has left the write-ahead log was synced on leaving it.
    pub fn sync(&self) -> Result<()> {
        self.log.sync_data().context("cannot sync the store to the disk")
    }

    /// Empties the write-ahead log, which still holds text that was erased.
    pub fn scrub(&self) -> Result<()> {
        let busy: bool = self.connection.lock().query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if busy {
            tracing::warn!("another program is reading the store; erased text stays in its log until that ends");
        }
        Ok(())
    }

    /// Goes on without the disk, for a test that makes millions of commits.
    #[cfg(test)]
    pub(crate) fn move_into_memory(&self) -> Result<()> {
        let mut in_memory = Connection::open_in_memory()?;
        let mut connection = self.connection.lock();
        rusqlite::backup::Backup::new(&connection, &mut in_memory)?.step(-1)?;
        in_memory.set_prepared_statement_cache_capacity(256);
        in_memory.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        *connection = in_memory;
        Ok(())
    }

    /// Writes a consistent copy to a new file.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        copy(&self.connection.lock(), path)
    }

    pub fn check_integrity(&self) -> Result<()> {
        let verdict: String =
            self.connection.lock().query_row("PRAGMA quick_check(1)", [], |row| row.get(0)).map_err(explain)?;
        ensure!(verdict == "ok", "the store is damaged ({verdict}): restore a backup into an empty home");
        Ok(())
    }
}

/// Whether the store itself failed, so that the same work may succeed later.
pub fn is_fault(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<rusqlite::Error>())
}

/// Whether the machine is to blame, and not the work that was tried.
pub(crate) fn is_passing(error: &anyhow::Error) -> bool {
    use rusqlite::ErrorCode::*;
    let mut codes = error.chain().filter_map(|cause| cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    codes.any(|code| {
        matches!(code, DiskFull | SystemIoFailure | DatabaseBusy | DatabaseLocked | CannotOpen | OutOfMemory | ReadOnly)
    })
}

/// Says what an operator can do about the faults that are not circlet's own.
pub(super) fn explain(error: rusqlite::Error) -> anyhow::Error {
    use rusqlite::ErrorCode::*;
    let advice = match error.sqlite_error_code() {
        Some(DiskFull | SystemIoFailure) => "the store cannot be written: the disk may be full",
        Some(DatabaseBusy | DatabaseLocked) => "the store is locked by another program",
        Some(DatabaseCorrupt | NotADatabase) => DAMAGE_ADVICE,
        _ => "the store refused a request",
    };
    anyhow::Error::from(error).context(advice)
}

impl Db<'_> {
    pub(crate) fn wake(&self, wake: Wake) {
        let mut wakes = self.wakes.borrow_mut();
        if !wakes.contains(&wake) {
            wakes.push(wake);
        }
    }

    /// Takes back a change in memory if this transaction is not committed. That happens before any other begins, which
    /// may be handed the same row ids.
    pub(crate) fn unless_committed(&self, undo: impl FnOnce() + 'static) {
        self.undoing.borrow_mut().push(Box::new(undo));
    }

    /// Returns how many rows changed.
    pub(super) fn run(&self, sql: &str, params: impl Parameters) -> Result<usize> {
        self.prepare(sql, params).and_then(|mut statement| statement.raw_execute()).map_err(explain)
    }

    fn prepare(&self, sql: &str, params: impl Parameters) -> rusqlite::Result<rusqlite::CachedStatement<'_>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        params.bind(&mut statement)?;
        Ok(statement)
    }

    pub(super) fn insert(&self, sql: &str, params: impl Parameters) -> Result<i64> {
        self.run(sql, params).map(|_| self.connection.last_insert_rowid())
    }

    pub(super) fn all<T: FromRow>(&self, sql: &str, params: impl Parameters) -> Result<Vec<T>> {
        self.rows(sql, params, |rows| rows.collect())
    }

    pub(super) fn one<T: FromRow>(&self, sql: &str, params: impl Parameters) -> Result<Option<T>> {
        self.rows(sql, params, |rows| rows.next().transpose())
    }

    /// Hands a query's rows to `take`.
    fn rows<T: FromRow, R>(
        &self,
        sql: &str,
        params: impl Parameters,
        take: impl FnOnce(&mut dyn Iterator<Item = rusqlite::Result<T>>) -> rusqlite::Result<R>,
    ) -> Result<R> {
        let mut statement = self.prepare(sql, params).map_err(explain)?;
        let indexes = self.layouts.of(T::NAMES, sql, &statement).map_err(explain)?;
        take(&mut statement.raw_query().mapped(|row| T::from_row(row, &indexes))).map_err(explain)
    }

    pub(super) fn values<T: FromColumn>(&self, sql: &str, params: impl Parameters) -> Result<Vec<T>> {
        Ok(self.all::<(T,)>(sql, params)?.into_iter().map(|(value,)| value).collect())
    }

    /// `None` for no row, and for NULL.
    pub(super) fn value<T: FromColumn>(&self, sql: &str, params: impl Parameters) -> Result<Option<T>> {
        Ok(self.one::<(Option<T>,)>(sql, params)?.and_then(|(value,)| value))
    }

    pub(super) fn count(&self, sql: &str, params: impl Parameters) -> Result<i64> {
        self.value(sql, params).map(Option::unwrap_or_default)
    }
}
