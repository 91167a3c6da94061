//! Opens the store, and migrates it after a backup.

use super::db::{DAMAGE_ADVICE, explain};
use crate::home::{self, Home};
use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, TransactionBehavior};
use std::path::Path;
use std::time::Duration;

/// The format version is the number of these that have been applied. A released one never changes.
pub(super) const MIGRATIONS: &[&str] = &[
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
    include_str!("migrations/012_job_privacy.sql"),
];

/// How long to wait for another process's write.
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// SQLite's own waits grow to 100 ms, and would miss the short pauses of an import.
const BUSY_GLANCE: Duration = Duration::from_micros(500);

/// Returns whether to try again.
fn wait_for_lock(tries: i32) -> bool {
    std::thread::sleep(BUSY_GLANCE);
    BUSY_GLANCE * tries.unsigned_abs() < BUSY_TIMEOUT
}

pub(super) fn connect(home: &Home, migrations: &[&str]) -> Result<Connection> {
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
            back_up(&connection, home, found).context("cannot back the store up before migrating it")?;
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

/// The copy gets its name only once it is whole, so that a kill leaves nothing that looks like a backup.
fn back_up(connection: &Connection, home: &Home, format: usize) -> Result<()> {
    let folder = home.folder("backups")?;
    let partial = folder.join("partial.db");
    // They are there only after a kill.
    let _ = [&partial, &partial.with_extension("db-journal")].map(std::fs::remove_file);
    copy(connection, &partial)?;
    std::fs::File::open(&partial)?.sync_all()?;
    Ok(std::fs::rename(partial, folder.join(format!("format-{format}-{}.db", chrono::Utc::now().timestamp())))?)
}

pub(super) fn copy(connection: &Connection, path: &Path) -> Result<()> {
    home::private_file(path)?;
    connection.execute("VACUUM INTO ?", [path.to_string_lossy()]).map_err(explain)?;
    Ok(())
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
