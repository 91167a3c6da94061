//! Opens and migrates the store, and runs statements in transactions.

use super::column::{FromColumn, FromRow, Layouts, Parameters};
use super::wake::Wake;
use crate::clock::Clock;
use crate::home::{self, Home};
use anyhow::{Context, Result, bail, ensure};
use circlet_core::time::Moment;
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use std::cell::RefCell;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// The format version is the number of these that have been applied. A released one never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_first.sql"),
    include_str!("migrations/002_people_and_channels.sql"),
    include_str!("migrations/003_authors.sql"),
    include_str!("migrations/004_asking.sql"),
    include_str!("migrations/005_one_person.sql"),
    include_str!("migrations/006_together.sql"),
    include_str!("migrations/007_services.sql"),
    include_str!("migrations/008_limits.sql"),
    include_str!("migrations/009_portal.sql"),
    include_str!("migrations/010_nodes.sql"),
    include_str!("migrations/011_channels.sql"),
];

const DAMAGE_ADVICE: &str = "the store is damaged: restore a backup into an empty home";

/// How long to wait for another process's write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// SQLite's own waits grow to 100 ms, and would miss the short pauses of an import.
const BUSY_GLANCE: Duration = Duration::from_micros(500);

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

/// Returns whether to try again.
fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(BUSY_GLANCE);
    BUSY_GLANCE * tries.unsigned_abs() < BUSY_TIMEOUT
}

fn connect(home: &Home, migrations: &[&str]) -> Result<Connection> {
    // SQLite gives its side files the mode of this one. Closing a descriptor would drop the process's locks on a file
    // that it has open already, so only a new one is touched.
    let size = |path| std::fs::metadata(path).map(|file| file.len()).ok();
    match size(home.store()) {
        None => drop(home::private_file(&home.store())?),
        Some(0) if size(home.audit()) > Some(0) => bail!("it is empty, yet the audit log is not: {DAMAGE_ADVICE}"),
        Some(_) => {}
    }
    let mut connection = Connection::open(home.store())?;
    connection.busy_handler(Some(wait_for_lock))?;
    connection.set_prepared_statement_cache_capacity(128);
    // Or SQLite would plan a statement anew whenever its LIMIT is bound.
    connection.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    let version = |connection: &Connection| -> Result<usize> {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(explain)?;
        let known = migrations.len();
        ensure!(
            version as usize <= known,
            "its format {version} is newer than this circlet's {known}: upgrade circlet"
        );
        Ok(version as usize)
    };
    let found = version(&connection)?;
    // Changing the journal mode does not wait for other processes, so those that find work to do take turns.
    let lock = (found < migrations.len()).then(|| home::private_file(&home.root().join("migrate.lock"))).transpose()?;
    lock.as_ref().map(std::fs::File::lock).transpose()?;
    // A message changes a few rows in each of a dozen tables, and whole pages are written and synced.
    connection
        .execute_batch("PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        .map_err(explain)?;
    // This read also opens the write-ahead log of a store that had none.
    let found = version(&connection)?;
    if lock.is_some() {
        if (1..migrations.len()).contains(&found) {
            let backup = home.folder("backups")?.join(format!("format-{found}-{}.db", chrono::Utc::now().timestamp()));
            copy(&connection, &backup).context("cannot back the store up before migrating it")?;
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for migration in migrations[found..].iter() {
            transaction.execute_batch(migration)?;
        }
        transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
        transaction.commit()?;
    }
    Ok(connection)
}

pub(super) fn copy(connection: &Connection, path: &Path) -> Result<()> {
    home::private_file(path)?;
    connection.execute("VACUUM INTO ?", [path.to_string_lossy()]).map_err(explain)?;
    Ok(())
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
fn explain(error: rusqlite::Error) -> anyhow::Error {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migration_is_preceded_by_a_backup_and_its_result_refused_by_an_older_binary() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(folder.path()).unwrap();
        connect(&home, MIGRATIONS).unwrap().execute("INSERT INTO meta VALUES ('kept', 7)", []).unwrap();
        let later = [MIGRATIONS, &["UPDATE meta SET value = 8 WHERE key = 'kept'"]].concat();
        let kept =
            |store: Connection| store.query_row("SELECT value FROM meta WHERE key = 'kept'", [], |row| row.get(0));
        assert_eq!(kept(connect(&home, &later).unwrap()), Ok(8));

        let backup = std::fs::read_dir(folder.path().join("backups")).unwrap().next().unwrap().unwrap().path();
        assert_eq!(kept(Connection::open(backup).unwrap()), Ok(7));

        let before = std::fs::read(home.store()).unwrap();
        assert!(connect(&home, MIGRATIONS).unwrap_err().to_string().contains("newer"));
        assert_eq!(std::fs::read(home.store()).unwrap(), before);
    }
}
