//! The guard's table, on the built-in tools' own claims.

use super::builtin;
use crate::channel::Channels;
use crate::guard::lookup::LiveLookup;
use crate::home::Home;
use crate::paths;
use crate::people::{self, TrustChange};
use crate::store::Store;
use circlet_core::allowance::Allowances;
use circlet_core::circle::Circle;
use circlet_core::circle::Circle::*;
use circlet_core::guard::paths::PathMap;
use circlet_core::guard::{Facts, Judgement, Situation, examine};
use circlet_core::identity::Identity;
use circlet_core::labels::Labels;
use circlet_core::policy::{Policy, with_overlay};
use circlet_core::rule::{Decision, Mode, Rule};
use circlet_core::testing::seeded;
use proptest::prelude::*;
use serde_json::{Value, json};

struct GuardedHome {
    _folder: tempfile::TempDir,
    store: Store,
    policy: Policy,
    map: PathMap,
}

impl GuardedHome {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::open(folder.path()).unwrap();
        std::fs::write(home.workspace().join("docs/.env"), "").unwrap();
        std::os::unix::fs::symlink("../diary.md", home.workspace().join("docs/link.md")).unwrap();
        std::fs::create_dir(home.workspace().join("sites/shop")).unwrap();
        let policy = with_overlay("protect = { paths = ['sites/shop'], names = ['shop-db'] }");
        let map = paths::map(&home, &home.workspace(), "inbox/room-1", &policy);
        let store = Store::open(&home, Default::default()).unwrap();
        let member = Identity::Portal("member".into());
        store
            .try_write(|db| {
                people::change_trust(
                    db,
                    &Channels::default(),
                    &Identity::Terminal,
                    &member,
                    TrustChange::place(Circle::Insiders),
                )
            })
            .unwrap();
        Self { store, policy, map, _folder: folder }
    }

    fn situation<'a>(&'a self, labels: &'a Labels) -> Situation<'a> {
        let Self { policy, map, .. } = self;
        Situation {
            policy,
            map,
            labels,
            is_question: false,
            is_drafting: false,
            is_planning: false,
            is_researching: false,
            has_task_grant: false,
            inherited_mode: None,
            mode: None,
            has_sandbox: true,
            task: None,
        }
    }

    fn decide(&self, situation: &Situation, (tool, args): &(&str, Value)) -> Judgement {
        let claim = builtin::spec(tool).unwrap().claim(&args.to_string(), 1).unwrap();
        let (channels, mut allowances) = (&Channels::default(), Allowances::default());
        allowances.learn_links("https://a.test/", |_| false);
        let (allowances, link_bits) = (&allowances, 12.0);
        let facts = self
            .store
            .read(|db| {
                Ok(examine(
                    claim,
                    &LiveLookup {
                        db,
                        channels,
                        map: &self.map,
                        allowances,
                        link_bits,
                        engagement: None,
                        turn: None,
                        answered_relay: None,
                    },
                )
                .unwrap())
            })
            .unwrap();
        // Stored facts must be enough to decide on again.
        let stored: Facts = serde_json::from_value(json!(facts)).unwrap();
        assert_eq!(situation.decide(&stored), situation.decide(&facts));
        situation.decide(&facts)
    }
}

fn labels(speaker: Circle, audience: Circle, influence: Circle) -> Labels {
    let mut labels = Labels::new(speaker, audience);
    labels.absorb(influence, "a test");
    labels
}

fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({"command": command}))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

fn write(path: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": "x"}))
}

fn hard_denials() -> Vec<(&'static str, Value)> {
    vec![
        read("../circlet.db"),
        read("docs/.env"),
        read("/proc/self/environ"),
        write("../policy.toml"),
        write("sites/shop/index.html"),
        bash("sudo circlet --home /x trust set tg:5 1"),
        bash("cat docs/.env"),
        ("bash", json!({"command": "echo shop-db | xargs docker stop", "elevate": true})),
        ("bash", json!({"command": "curl -sX POST localhost/shop-db/stop", "elevate": true})),
        bash("chmod 000 sites/shop"),
        bash("chmod -R 000 sites"),
        bash("echo x > sites/shop/a"),
    ]
}

fn ordinary_calls() -> Vec<(&'static str, Value)> {
    vec![
        read("docs/a.md"),
        read("docs/link.md"),
        write("a.md"),
        write("AGENTS.md"),
        bash("circlet status"),
        bash("docker logs shop-db | tail"),
        ("web_fetch", json!({"url": "https://a.test/"})),
        ("web_fetch", json!({"url": "https://a.test/?secret"})),
        ("memory_save", json!({"text": "x"})),
        ("send_message", json!({"to": "portal:member", "text": "x"})),
    ]
}

#[test]
fn the_table_decides_by_speaker_audience_and_influence() {
    let world = GuardedHome::new();
    // One letter for each of the ordinary calls: allow, ask, deny.
    for (labels, expected) in [
        (labels(Owner, Owner, Owner), "+++?+++++?"),
        (labels(Owner, Owner, Others), "++????+?+?"),
        (labels(Owner, Others, Others), "??????????"),
        (labels(Board, Board, Board), "+???+?+++?"),
        (labels(Insiders, Insiders, Insiders), "+-------+?"),
        (labels(Others, Others, Others), "----------"),
    ] {
        let letter = |call| ['+', '?', '-'][world.decide(&world.situation(&labels), call).summary().0 as usize];
        assert_eq!(ordinary_calls().iter().map(letter).collect::<String>(), expected, "{labels:?}");
    }
}

#[test]
fn a_protected_name_is_no_obstacle_to_a_read_only_command() {
    let world = GuardedHome::new();
    for (circle, is_question, expected) in
        [(Owner, true, Rule::ReadOnly), (Owner, false, Rule::Protected), (Board, true, Rule::Protected)]
    {
        let labels = Labels::new(circle, circle);
        let situation = Situation { is_question, ..world.situation(&labels) };
        assert_eq!(world.decide(&situation, &bash("awk /shop-db/ log")).summary().1, expected);
    }
}

#[test]
fn without_a_sandbox_only_the_owner_may_even_ask() {
    let world = GuardedHome::new();
    for (circle, expected) in [(Owner, Decision::Ask), (Board, Decision::Deny)] {
        let labels = Labels::new(circle, circle);
        let situation = Situation { has_sandbox: false, has_task_grant: true, ..world.situation(&labels) };
        assert_eq!(world.decide(&situation, &bash("ls")).summary(), (expected, Rule::NoSandbox));
    }
}

#[test]
fn lowering_a_label_never_turns_a_refusal_into_an_allow() {
    let world = GuardedHome::new();
    let circle = || prop::sample::select(Circle::ALL.to_vec());
    let calls = prop::sample::select([ordinary_calls(), hard_denials()].concat());
    seeded(
        600,
        ([circle(), circle(), circle()], 0..3usize, circle(), calls, any::<bool>()),
        |(mut three, which, lower, call, is_question)| {
            let allows = |[speaker, audience, influence]: [Circle; 3]| {
                let labels = labels(speaker, audience, influence);
                matches!(
                    world.decide(&Situation { is_question, ..world.situation(&labels) }, &call),
                    Judgement::Allow { .. }
                )
            };
            let before = allows(three);
            three[which] = three[which].less_trusted(lower);
            assert!(before || !allows(three));
        },
    );
}

#[test]
fn no_approval_and_no_mode_opens_a_hard_denial() {
    let world = GuardedHome::new();
    let circle = || prop::sample::select(Circle::ALL.to_vec());
    let mode = prop::option::of(prop::sample::select(Mode::ALL));
    seeded(
        400,
        (circle(), circle(), prop::sample::select(hard_denials()), mode, any::<[bool; 2]>()),
        |(speaker, influence, call, mode, flags)| {
            let labels = labels(speaker, speaker, influence);
            let [has_task_grant, is_question] = flags;
            // Only a request can be approved.
            let verdict =
                world.decide(&Situation { has_task_grant, is_question, mode, ..world.situation(&labels) }, &call);
            assert!(matches!(verdict, Judgement::Deny(_)), "{call:?}");
        },
    );
}
