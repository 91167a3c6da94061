//! How values go into and come out of SQLite. The traits are the store's own, so that stored types need no SQL library.

use circlet_core::address::Address;
use circlet_core::allowance::KnownLinks;
use circlet_core::authorship::{Authors, Authorship};
use circlet_core::chat_id::MessageId;
use circlet_core::checkpoint::Checkpoint;
use circlet_core::circle::Circle;
use circlet_core::file_label::FileScan;
use circlet_core::grant::GrantScope;
use circlet_core::guard::Grounds;
use circlet_core::identity::Identity;
use circlet_core::ids::{
    BatchId, ChangeId, EntryId, GrantId, InputId, JobId, LinkId, ListId, PassId, PersonId, RecordId, RelayId,
    RequestId, RoomId, TaskId, TurnId, WordingId,
};
use circlet_core::input::{Input, Lane};
use circlet_core::job::JobState;
use circlet_core::labels::Labels;
use circlet_core::message::Message;
use circlet_core::pass::PassPurpose;
use circlet_core::phrases::Language;
use circlet_core::policy::{Depth, Tick};
use circlet_core::post::{Button, Post};
use circlet_core::record::{Exchange, Role};
use circlet_core::relay::RelayState;
use circlet_core::request::{RequestedCall, Ruling};
use circlet_core::room::AudienceReason;
use circlet_core::rule::{Decision, Rule};
use circlet_core::task::{Inherited, TaskKind};
use circlet_core::time::Moment;
use circlet_core::turn_log::{RetryOutcome, TurnState};
use circlet_core::visibility::{PlaceKind, Provenance};
use parking_lot::Mutex;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Row, Statement, ToSql};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

pub trait ToColumn {
    fn write(&self, column: Assign) -> rusqlite::Result<()>;
}

pub trait FromColumn: Sized {
    fn read(value: ValueRef) -> FromSqlResult<Self>;
}

/// The values of a statement's placeholders: a tuple, or an array of one.
pub trait Parameters {
    fn bind(self, statement: &mut Statement) -> rusqlite::Result<()>;
}

pub trait FromRow: Sized {
    /// The columns that it reads by name. A tuple has none, and reads them in order.
    const NAMES: &[&str] = &[];

    /// `indexes` says where each of [`Self::NAMES`] is in the row.
    fn from_row(row: &Row, indexes: &[usize]) -> rusqlite::Result<Self>;
}

/// Lets rusqlite read and write anything that has the store's traits.
struct Column<T>(T);

impl<T: ToColumn> ToSql for Column<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.write(column)
    }
}

impl<T: FromColumn> FromSql for Column<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        T::read(value).map(Self)
    }
}

pub(super) fn value_at<T: FromColumn>(row: &Row, index: usize) -> rusqlite::Result<T> {
    row.get(index).map(|Column(value)| value)
}

/// Remembers where each query has its columns, since reading their names is slow. Only a migration moves them.
#[derive(Default)]
pub(super) struct Layouts(Mutex<HashMap<String, Layout>>);

struct Layout {
    names: &'static [&'static str],
    indexes: Arc<[usize]>,
}

impl Layouts {
    /// Where each of `names` is in the rows of `statement`, which was made from `sql`.
    pub fn of(&self, names: &'static [&str], sql: &str, statement: &Statement) -> rusqlite::Result<Arc<[usize]>> {
        if names.is_empty() {
            return Ok(Arc::default());
        }
        let mut layouts = self.0.lock();
        if let Some(known) = layouts.get(sql).filter(|known| known.names == names) {
            return Ok(known.indexes.clone());
        }
        let indexes: Arc<[usize]> = names.iter().map(|name| statement.column_index(name)).collect::<Result<_, _>>()?;
        layouts.insert(sql.into(), Layout { names, indexes: indexes.clone() });
        Ok(indexes)
    }
}

impl<T: ToColumn + ?Sized> ToColumn for &T {
    fn write(&self, column: Assign) -> rusqlite::Result<()> {
        (**self).write(column)
    }
}

impl<T: ToColumn> ToColumn for Option<T> {
    fn write(&self, column: Assign) -> rusqlite::Result<()> {
        self.as_ref().map(Column).to_sql(column)
    }
}

impl<T: FromColumn> FromColumn for Option<T> {
    fn read(value: ValueRef) -> FromSqlResult<Self> {
        if value == ValueRef::Null { Ok(None) } else { T::read(value).map(Some) }
    }
}

impl ToColumn for str {
    fn write(&self, column: Assign) -> rusqlite::Result<()> {
        self.to_sql(column)
    }
}

/// Gives each type its column by two functions: to a value that SQLite has, and back.
macro_rules! columns {
    ($($name:ty),* => |$this:ident| $write:expr, |$value:ident| $read:expr) => {$(
        impl ToColumn for $name {
            fn write(&self, column: Assign) -> rusqlite::Result<()> {
                let $this = self;
                $write.to_sql(column)
            }
        }

        impl FromColumn for $name {
            fn read($value: ValueRef) -> FromSqlResult<Self> {
                $read
            }
        }
    )*};
}

columns!(bool, i32, u32, i64, f64, String, Vec<u8>, Value => |this| this, |value| FromSql::column_result(value));

columns!(
    Moment, BatchId, ChangeId, EntryId, GrantId, InputId, JobId, LinkId, ListId, PassId, PersonId, RecordId, RelayId,
    RequestId, RoomId, TaskId, TurnId, WordingId
    => |this| this.0, |value| value.as_i64().map(Self)
);

columns!(MessageId => |this| this.0, |value| String::column_result(value).map(Self));

columns!(Circle => |this| this.number(), |value| {
    let number = value.as_i64()?;
    Self::from_number(number).ok_or(FromSqlError::OutOfRange(number))
});

columns!(Depth => |this| this.number(), |value| {
    let number = u8::column_result(value)?;
    Self::try_from(number).map_err(|_| FromSqlError::OutOfRange(number.into()))
});

// As the text of their `Display` and `FromStr`.
columns!(
    Address, AudienceReason, Decision, Identity, JobState, Lane, Language, PassPurpose, PlaceKind, RelayState, RetryOutcome,
    Role, Rule, Ruling, TaskKind, Tick, TurnState
    => |this| this.to_string(), |value| value.as_str()?.parse().map_err(FromSqlError::other)
);

// As JSON, so their serde shape is part of the store's format.
columns!(
    Authors, Authorship, Checkpoint, Exchange, FileScan, GrantScope, Grounds, Inherited, Input, KnownLinks, Labels, Message, Post, Provenance, RequestedCall,
    Vec<Address>, Vec<Button>, Vec<Identity>, Vec<Provenance>, Vec<RoomId>, Vec<String>
    => |this| serde_json::to_string(this)?, |value| serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)
);

impl Parameters for [(); 0] {
    fn bind(self, _: &mut Statement) -> rusqlite::Result<()> {
        Ok(())
    }
}

impl<T: ToColumn> Parameters for [T; 1] {
    fn bind(self, statement: &mut Statement) -> rusqlite::Result<()> {
        let [value] = self;
        (value,).bind(statement)
    }
}

/// For the tuple of all these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($name:ident)*) => {
        impl<$($name: ToColumn),*> Parameters for ($($name,)*) {
            #[allow(non_snake_case, reason = "each value is named after its type")]
            fn bind(self, statement: &mut Statement) -> rusqlite::Result<()> {
                let ($($name,)*) = self;
                let mut count = 0;
                $(
                    count += 1;
                    statement.raw_bind_parameter(count, Column(&$name as &dyn ToColumn))?;
                )*
                match statement.parameter_count() {
                    expected if expected == count => Ok(()),
                    expected => Err(rusqlite::Error::InvalidParameterCount(count, expected)),
                }
            }
        }

        impl<$($name: FromColumn),*> FromRow for ($($name,)*) {
            fn from_row(row: &Row, _: &[usize]) -> rusqlite::Result<Self> {
                let mut indexes = 0..;
                Ok(($(value_at::<$name>(row, indexes.next().unwrap_or_default())?,)*))
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P);

/// Reads a struct's fields from the columns of the same names, or of the name after `=`.
macro_rules! from_row {
    ($name:ident { $($field:ident $(= $column:literal)?),* $(,)? }) => {
        impl $crate::store::column::FromRow for $name {
            const NAMES: &[&str] = &[$([$($column,)? stringify!($field)][0]),*];

            fn from_row(row: &rusqlite::Row, indexes: &[usize]) -> rusqlite::Result<Self> {
                let mut indexes = indexes.iter().copied();
                Ok(Self { $($field: $crate::store::column::value_at(row, indexes.next().unwrap_or_default())?,)* })
            }
        }
    };
}

/// Declares a struct that only the store makes, with its `from_row!`.
macro_rules! row {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $kind:ty,)* }) => {
        #[derive(Clone, Debug)]
        $(#[$meta])*
        pub struct $name { $($(#[$doc])* pub $field: $kind,)* }

        from_row!($name { $($field),* });
    };
}
