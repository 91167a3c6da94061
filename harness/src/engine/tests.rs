//! Time passes here by setting the clock.

use super::state::Engine;
use super::timer;
use crate::background::Next;
use crate::channel::Channels;
use crate::config::Config;
use crate::home::Home;
use crate::later::NewTask;
use crate::people::TrustChange;
use crate::tools::builtin;
use crate::{policy_file, store};
use chrono_tz::Tz;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RecordId;
use circlet_core::record::Role;
use circlet_core::schedule::When;
use circlet_core::task::{Restraints, TaskKind};
use circlet_core::time::{DAY, HOUR, MINUTE, Moment};
use std::sync::Arc;

const BERLIN: Tz = Tz::Europe__Berlin;

/// Its model is a listener that counts as called once anything connects to it.
struct World {
    engine: Arc<Engine>,
    model: std::net::TcpListener,
    _folder: tempfile::TempDir,
}

impl World {
    fn at(time: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let model = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        model.set_nonblocking(true).unwrap();
        let config = format!(
            "model = {{ base_url = 'http://{}', name = 'm', timeout = '10ms', context_length = 9000 }}",
            model.local_addr().unwrap()
        );
        std::fs::write(folder.path().join("config.toml"), config).unwrap();
        let engine = Engine::new(Home::open(folder.path()).unwrap(), Channels::default()).unwrap();
        engine.clock.set(Moment::parse(time, BERLIN).unwrap());
        Self { engine, model, _folder: folder }
    }

    fn schedule(&self, kind: TaskKind, when: When) {
        let member = Identity::Portal("member".into());
        let person =
            self.engine.people.change_trust(&Identity::Terminal, &member, TrustChange::place(Circle::Board)).unwrap();
        self.engine
            .later
            .schedule(
                &person,
                NewTask {
                    kind,
                    text: "tea".into(),
                    when,
                    zone: BERLIN,
                    origin: None,
                    restraints: Restraints::default(),
                },
            )
            .unwrap();
    }

    fn pass(&self, span: std::time::Duration) {
        self.engine.clock.set(self.engine.clock.now() + span);
        while let Next::Again = timer::fire_due(&self.engine).unwrap() {}
    }

    /// Each delivered reminder's time, and whether it said that it was late.
    fn reminders(&self) -> Vec<(String, bool)> {
        let records =
            self.engine.installation.store.read(|db| store::records::searchable_after(db, RecordId(0), 100)).unwrap();
        let time = |moment: Moment| moment.in_zone(BERLIN).format("%d %H:%M%:z").to_string();
        records
            .iter()
            .filter(|record| record.role == Role::Reminder)
            .map(|record| (time(record.time), record.text.contains("late")))
            .collect()
    }
}

fn cron(text: &str) -> When {
    When { cron: Some(text.into()), ..When::default() }
}

#[test]
fn a_daily_reminder_comes_once_a_day_through_both_clock_changes() {
    for (start, expected) in [
        ("2027-03-27 12:00", ["28 03:00+02:00", "29 02:30+02:00"]),
        ("2027-10-30 12:00", ["31 02:30+02:00", "01 02:30+01:00"]),
    ] {
        let world = World::at(start);
        world.schedule(TaskKind::Reminder, cron("30 2 * * *"));
        for _ in 0..96 {
            world.pass(MINUTE * 30);
        }
        assert_eq!(world.reminders(), expected.map(|time| (time.into(), false)));
    }
}

#[test]
fn after_downtime_everything_missed_runs_once_and_says_so() {
    let world = World::at("2027-01-01 12:00");
    world.schedule(TaskKind::Reminder, cron("0 * * * *"));
    world.schedule(TaskKind::Reminder, When { in_seconds: Some(60), ..When::default() });
    world.schedule(TaskKind::Task, cron("0 * * * *"));
    world.pass(DAY * 3 + MINUTE * 5);
    assert_eq!(world.reminders(), vec![("04 12:05+01:00".into(), true); 2]);
    // The task's first run is still waiting, so the next hour adds no second one.
    world.pass(HOUR);
    assert_eq!(
        world
            .engine
            .installation
            .store
            .read(|db| Ok((store::inbox::size(db)?, store::tasks::list(db)?.len())))
            .unwrap(),
        (1, 2)
    );
}

#[test]
fn a_clock_set_back_repeats_nothing() {
    let world = World::at("2027-01-01 08:59");
    world.schedule(TaskKind::Reminder, cron("0 9 * * *"));
    world.pass(MINUTE);
    world.engine.clock.set(world.engine.clock.now() - HOUR);
    for _ in 0..4 {
        world.pass(MINUTE * 30);
    }
    assert_eq!(world.reminders().len(), 1);
}

#[tokio::test]
async fn an_idle_day_calls_no_model_and_an_hour_after_a_word_it_is_called() {
    let world = World::at("2027-01-01 12:00");
    for _ in 0..25 {
        world.pass(HOUR);
        world.engine.digests.tend_digests().await.unwrap();
    }
    world.schedule(TaskKind::Reminder, When { in_seconds: Some(1), ..When::default() });
    for (span, is_called) in [(MINUTE, false), (MINUTE * 59, false), (MINUTE, true)] {
        world.pass(span);
        world.engine.digests.tend_digests().await.unwrap();
        assert_eq!(world.model.accept().is_ok(), is_called);
    }
}

#[test]
fn the_shipped_variants_are_valid() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../policies")).unwrap() {
        policy_file::load(&file.unwrap().path(), &Config::default(), builtin::could_exist).unwrap();
    }
}
