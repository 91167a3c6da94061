//! Crowds, full disks, endless streams and kills.

mod crowds;
mod disk;
mod kills;
mod money;
mod programs;

use crate::rig::*;
use rustix::process::{Pid, Resource, Rlimit, prlimit};

fn limit(club: &Club, resource: Resource, current: Option<u64>) {
    let maximum = rustix::process::getrlimit(resource).maximum;
    prlimit(Pid::from_raw(club.pid() as i32), resource, Rlimit { current, maximum }).unwrap();
}

fn store(club: &Club) -> rusqlite::Connection {
    rusqlite::Connection::open(club.home("circlet.db")).unwrap()
}

fn number(club: &Club, sql: &str) -> i64 {
    store(club).query_row(sql, [], |row| row.get(0)).unwrap()
}

/// Lets a stand-in go on, once a test has seen what it wanted to.
#[derive(Clone, Default)]
struct Gate(std::sync::Arc<std::sync::atomic::AtomicBool>);

impl Gate {
    fn open(&self) {
        self.0.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    fn is_open(&self) -> bool {
        self.0.load(std::sync::atomic::Ordering::Relaxed)
    }

    fn wait(&self) {
        wait_until("the gate", || self.is_open());
    }
}
