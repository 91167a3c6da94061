//! Released names in `store`, and the methods of `Db` that are plain queries.

use super::column::{FromColumn, ToColumn};
use super::{
    Db, chains, extensions, inbox, jobs, meta, outbox, passes, people, records, requests, rooms, shown, tasks, turns,
    usage,
};
use anyhow::Result;
use chrono::NaiveDate;
use circlet_core::address::Address;
use circlet_core::chat_id::MessageId;
use circlet_core::circle::Circle;
use circlet_core::extension::Skill;
use circlet_core::identity::Identity;
use circlet_core::message::Message;
use circlet_core::phrases::Language;
use circlet_core::request::Request;
use circlet_core::time::Moment;
use circlet_core::visibility::{PlaceKind, Provenance};

pub use circlet_core::chain_head::Head;
pub use circlet_core::ids::{InputId, JobId, PassId, RecordId, RequestId as ApprovalId, RoomId, TaskId, TurnId};
pub use circlet_core::input::Lane;
pub use circlet_core::job::{Job, JobState};
pub use circlet_core::pass::{Pass, PassPurpose as Purpose};
pub use circlet_core::person::Person;
pub use circlet_core::post::{Button, Content as Parcel, MadeFor, Post};
pub use circlet_core::record::{Exchange, Record, Role};
pub use circlet_core::request::Ruling;
pub use circlet_core::room::{AudienceReason as Reason, Room};
pub use circlet_core::task::{Task, TaskKind as Errand};
pub use circlet_core::turn_log::{CallEntry, HookRun, Turn, TurnFilter, TurnState};
pub use circlet_core::usage::{Spend, Tally};

deprecated! {
    "`circlet_core::request::Request`" => pub type Approval = Request;
    "`circlet_core::record::NewRecord`" => pub type Draft = circlet_core::record::NewRecord;
    "`QueuedInput`" => pub type Waiting = super::QueuedInput;
}

#[deprecated = "every file in the workspace has a label: use `circlet_core::file_label`"]
#[derive(Clone, Debug)]
pub struct InboxFile {
    pub path: String,
    pub place: RoomId,
    pub kind: PlaceKind,
    pub privacy: Circle,
    pub influence: Circle,
}

#[allow(deprecated, reason = "released items name each other")]
impl InboxFile {
    pub fn provenance(&self) -> Provenance {
        Provenance { place: self.place, kind: self.kind, privacy: self.privacy }
    }
}

/// Makes deprecated methods of functions whose first argument is the `Db`.
macro_rules! queries {
    ($($successor:literal { $(fn $name:ident($($argument:ident: $kind:ty),*) -> $output:ty = $query:path;)* })*) => {
        impl Db<'_> {
            deprecated! {
                $($($successor => pub fn $name(&self, $($argument: $kind),*) -> Result<$output> {
                    $query(self, $($argument),*)
                })*)*
            }
        }
    };
}

queries! {
    "`engine.people`" {
        fn person(identity: &Identity) -> Person = people::get;
        fn listed_people() -> Vec<Person> = people::listed;
        fn recent_strangers(limit: u32) -> Vec<Person> = people::recent_strangers;
        fn people_from(circle: Circle) -> Vec<Person> = people::placed_from;
        fn owners() -> Vec<Person> = people::owners;
        fn has_telegram_owner() -> bool = people::has_chat_owner;
        fn valid_pass(purpose: Purpose, secret: &str) -> Option<Pass> = passes::valid;
        fn passes(purposes: &[Purpose]) -> Vec<Pass> = passes::list;
    }
    "`engine.rooms`" {
        fn room(id: RoomId) -> Room = rooms::get;
        fn known_room(address: &Address) -> Option<Room> = rooms::find;
        fn room_at(address: &Address) -> Room = rooms::find_or_add;
        fn direct_room(person: &Identity) -> Room = rooms::direct;
        fn groups() -> Vec<Room> = rooms::groups;
        fn terminal_sessions(limit: u32) -> Vec<Room> = rooms::terminal_sessions;
        fn members(place: RoomId) -> Vec<Identity> = rooms::members;
        fn clean(room: RoomId) -> () = rooms::clean;
        fn records_in(room: RoomId, after: RecordId, before: Option<RecordId>, limit: u32) -> Vec<Record>
            = records::in_room;
        fn last_word_of(turn: TurnId) -> Option<Record> = records::last_word_of;
    }
    "`engine.intake.take_updates`" {
        fn seen(identity: &Identity, name: Option<&str>, language: Option<Language>) -> () = people::note_seen;
        fn set_title(place: RoomId, title: &str) -> () = rooms::set_title;
        fn first_time(key: &str, until: Moment) -> bool = meta::first_time;
    }
    "`engine.recall`" {
        fn record(id: RecordId) -> Option<Record> = records::get;
        fn records_after(id: RecordId, limit: u32) -> Vec<Record> = records::searchable_after;
    }
    "`engine.requests`" {
        fn approval(id: ApprovalId) -> Option<Request> = requests::get;
        fn pending_approvals() -> Vec<Request> = requests::pending;
    }
    "`engine.later`" {
        fn task(id: TaskId) -> Option<Task> = tasks::get;
        fn tasks() -> Vec<Task> = tasks::list;
        fn job(id: JobId) -> Option<Job> = jobs::get;
        fn open_jobs() -> Vec<Job> = jobs::open;
    }
    "`engine.reports`" {
        fn turn(id: TurnId) -> Turn = turns::get;
        fn turns(filter: &TurnFilter, limit: u32) -> Vec<Turn> = turns::list;
        fn steps(turn: TurnId) -> Vec<Message> = turns::steps;
        fn calls(turn: TurnId) -> Vec<CallEntry> = turns::calls;
        fn hook_runs(turn: TurnId) -> Vec<HookRun> = turns::hook_runs;
        fn spending_since(day: NaiveDate) -> Vec<Spend> = usage::spending_since;
        fn tallies_since(day: NaiveDate) -> Vec<Tally> = usage::tallies_since;
        fn chain_head(chain: &str) -> Head = chains::head;
        fn inbox_size() -> i64 = inbox::size;
        fn outbox_size() -> i64 = outbox::size;
    }
    "`engine.skills.list`" {
        fn skills() -> Vec<Skill> = extensions::skills;
    }
}

impl Db<'_> {
    deprecated! {
        "`engine.channel_state`" =>
        pub fn meta<T: FromColumn>(&self, key: &str) -> Result<Option<T>> { meta::get(self, key) }
        "`engine.channel_state`" =>
        pub fn set_meta(&self, key: &str, value: impl ToColumn) -> Result<()> { meta::set(self, key, value) }
        "`engine.channel_state`" => pub fn clear_meta(&self, key: &str) -> Result<()> { meta::clear(self, key) }
        "`engine.intake.take_updates`" =>
        pub fn record_shown_by(&self, place: RoomId, message: i64) -> Result<Option<RecordId>> {
            shown::record(self, place, &MessageId::new(message))
        }
    }
}
