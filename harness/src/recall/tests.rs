use super::import::{self, Voice};
use super::notices::publish;
use super::search::Search;
use crate::channel::Channels;
use crate::engine::Engine;
use crate::home::Home;
use crate::{rooms, store};
use chrono_tz::Tz;
use circlet_core::circle::Circle;
use circlet_core::identity::Identity;
use circlet_core::ids::RecordId;
use circlet_core::person::Person;
use circlet_core::record::{NewRecord, Role};
use circlet_core::room::AudienceReason;
use circlet_core::testing::seeded;
use proptest::prelude::*;
use std::collections::BTreeSet;

const PEOPLE: i64 = 5;

#[derive(Clone, Debug)]
enum Event {
    Trust(i64, Circle),
    /// A group, and its members as bits.
    Members(i64, u8),
    /// In a direct chat, or with a negative id in a group.
    Say(i64),
    Publish(Circle),
    Commit,
}

/// The design's rule, written plainly and apart from the code under test.
#[derive(Default)]
struct Reference {
    circles: std::collections::HashMap<i64, u8>,
    groups: std::collections::HashMap<i64, BTreeSet<i64>>,
    /// Each record's id, room (0 when published) and privacy circle.
    said: Vec<(RecordId, i64, u8)>,
}

impl Reference {
    fn readers(&self, room: i64) -> BTreeSet<i64> {
        if room > 0 { [room].into() } else { self.groups.get(&room).cloned().unwrap_or_default() }
    }

    fn audience(&self, room: i64) -> u8 {
        self.readers(room).iter().map(|person| self.circles.get(person).copied().unwrap_or(4)).max().unwrap_or(4)
    }

    fn visible_in(&self, room: i64) -> BTreeSet<RecordId> {
        let circle = self.audience(room);
        let readers = self.readers(room);
        let sees = |&&(_, from, privacy): &&(RecordId, i64, u8)| {
            let all_belong = from < 0 && !readers.is_empty() && readers.is_subset(&self.readers(from));
            let by_row = circle == 1 || circle == 2 && from < 0 && privacy >= 3;
            privacy >= circle && (from == room || from == 0 || all_belong || by_row)
        };
        self.said.iter().filter(sees).map(|(id, ..)| *id).collect()
    }
}

#[test]
fn search_returns_exactly_what_the_plain_rule_allows() {
    let circle = || prop::sample::select(Circle::ALL.to_vec());
    let event = prop_oneof![
        4 => (1..=PEOPLE, circle()).prop_map(|(person, circle)| Event::Trust(person, circle)),
        4 => (-3..0i64, 1..32u8).prop_map(|(group, members)| Event::Members(group, members)),
        9 => prop_oneof![1..=PEOPLE, -3..0i64].prop_map(Event::Say),
        1 => circle().prop_map(Event::Publish),
        1 => Just(Event::Commit),
    ];
    let runtime = tokio::runtime::Runtime::new().unwrap();
    seeded(25, prop::collection::vec(event, 10..50), |events| {
        let folder = tempfile::tempdir().unwrap();
        let engine = Engine::new(Home::open(folder.path()).unwrap(), Channels::default()).unwrap();
        let mut reference = Reference::default();
        let room = |chat: i64| {
            engine.installation.store.write(|db| store::rooms::find_or_add(db, &format!("tg:{chat}").parse()?)).unwrap()
        };
        for event in events {
            match event {
                Event::Trust(person, circle) => {
                    engine
                        .installation
                        .store
                        .write(|db| {
                            let person = store::people::get(db, &Identity::chat("tg", person))?;
                            store::people::set_trust(db, &Person { placed: Some(circle), ..person })
                        })
                        .unwrap();
                    reference.circles.insert(person, circle.number());
                }
                Event::Members(group, bits) => drop(
                    reference
                        .groups
                        .insert(group, (1..=PEOPLE).filter(|person| bits >> (person - 1) & 1 == 1).collect()),
                ),
                Event::Say(chat) => {
                    let room = room(chat);
                    let id = engine.installation.store.write(|db| {
                        store::records::add(
                            db,
                            NewRecord::new(&room, Role::Message, Circle::Owner, "lighthouse".into(), db.now),
                        )
                    });
                    reference.said.push((id.unwrap(), chat, reference.audience(chat)));
                }
                Event::Publish(circle) => {
                    let id = engine.installation.store.write(|db| {
                        publish(
                            db,
                            &store::people::get(db, &Identity::Terminal)?,
                            circle,
                            circle.into(),
                            "lighthouse",
                            Vec::new(),
                        )
                        .map_err(Into::into)
                    });
                    reference.said.push((id.unwrap(), 0, circle.number()));
                }
                Event::Commit => engine.recall.update_index(&mut |_| ()).unwrap(),
            }
            for (&group, members) in &reference.groups {
                let (place, members): (_, Vec<_>) =
                    (room(group).place, members.iter().copied().map(|id| Identity::chat("tg", id)).collect());
                let audience = Circle::from_number(reference.audience(group).into()).unwrap();
                engine
                    .installation
                    .store
                    .write(|db| {
                        store::rooms::set_members(db, place, &members)?;
                        store::rooms::set_audience(db, place, audience, AudienceReason::Confirmed, None)
                    })
                    .unwrap();
            }
        }
        for chat in (-3..=PEOPLE).filter(|chat| *chat != 0) {
            let room = room(chat);
            let viewer = engine
                .installation
                .store
                .read(|db| rooms::viewer(db, &room, room.assumed_audience(), &engine.policy()))
                .unwrap();
            let found = runtime
                .block_on(engine.recall.search_by_stored_membership(Search::new("lighthouse", viewer, 100, Tz::UTC)))
                .unwrap();
            assert_eq!(
                found.iter().map(|record| record.id).collect::<BTreeSet<_>>(),
                reference.visible_in(chat),
                "in {chat}"
            );
        }
    });
}

const EXPORT: &str = r#"{"name": null, "id": 7, "messages": [
    {"id": -999, "type": "message", "date": "2026-03-01T10:00:00", "from": null, "from_id": "user5", "text": ["see ", {"type": "text_link", "text": "this", "href": "https://a.test"}]},
    {"id": 2, "type": "unsupported"}, {"id": 3, "type": "service", "text": ""},
    {"id": 4, "type": "message", "date_unixtime": "1772359200", "from": "A", "from_id": "user5", "forwarded_from": null, "text": "passed on"}]}"#;

#[test]
fn a_telegram_export_keeps_whose_words_they_are() {
    let items = import::parse(EXPORT, "result.json", Tz::UTC).unwrap();
    let read: Vec<_> = items.into_iter().map(|item| (item.text, item.time.unwrap().seconds(), item.voice)).collect();
    assert_eq!(
        read,
        [
            ("see this (https://a.test)".into(), 1772359200, Voice::Person(Identity::chat("tg", 5))),
            ("passed on".into(), 1772359200, Voice::Unknown)
        ]
    );
}

#[test]
fn a_damaged_import_is_read_or_refused_with_a_place() {
    let lines = "{\"id\": 1, \"time\": \"2026-03-01 10:00\", \"author\": \"Я\", \"text\": \"a\"}\r\n\r\n{\"time\": 1772359200, \"text\": \"b\"}\n";
    seeded(
        1000,
        (
            prop::sample::select(vec![lines, EXPORT]),
            any::<prop::sample::Index>(),
            0..9usize,
            "[-0-9e{}\\[\\]\":,я \n]{0,9}",
        ),
        |(whole, at, cut, junk)| {
            let at = whole.floor_char_boundary(at.index(whole.len()));
            if let Err(error) = import::parse(
                &format!("{}{junk}{}", &whole[..at], &whole[whole.ceil_char_boundary(at + cut)..]),
                "f",
                Tz::UTC,
            ) {
                assert!(
                    ["line ", "message ", "item "].iter().any(|place| error.to_string().contains(place)),
                    "{error}"
                );
            }
        },
    );
}
