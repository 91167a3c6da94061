//! Declarations that many types share: how they are spelled for people, in JSON and in the store.

/// Reads and writes a type, in serde and in SQL, as the text of its `Display` and `FromStr`.
macro_rules! spelled {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign) -> rusqlite::Result<()> {
                self.to_string().to_sql(column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef) -> rusqlite::types::FromSqlResult<Self> {
                let parsed: Result<Self, $crate::text::BadValue> = value.as_str()?.parse();
                parsed.map_err(rusqlite::types::FromSqlError::other)
            }
        }
    };
}

/// An enum of plain words, read in any case. A wrong word's error lists the right ones.
macro_rules! words {
    ($(#[$meta:meta])* $visible:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $(#[$meta])*
        $visible enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::text::BadValue;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|known| known.word().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| Self::Err::new(text, format!("one of {}", [$($word),*].join(", "))))
            }
        }

        spelled!($name);
    };
}

/// A number with a meaning of its own.
macro_rules! number {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::text::BadValue;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let digits = text.trim().trim_start_matches('#');
                digits.parse().map(Self).map_err(|_| Self::Err::new(text, "an id, such as 12"))
            }
        }

        integer_column!($name);
    };
}

macro_rules! integer_column {
    ($name:ident) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign) -> rusqlite::Result<()> {
                self.0.to_sql(column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef) -> rusqlite::types::FromSqlResult<Self> {
                rusqlite::types::FromSql::column_result(value).map(Self)
            }
        }
    };
}

/// Stores a type as JSON text. Its serde shape is then part of the store's format.
macro_rules! json_column {
    ($name:ident) => {
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign) -> rusqlite::Result<()> {
                serde_json::to_string(self)?.to_sql(column)
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef) -> rusqlite::types::FromSqlResult<Self> {
                serde_json::from_str(value.as_str()?).map_err(rusqlite::types::FromSqlError::other)
            }
        }
    };
}

/// A struct whose fields are read from the columns of the same names.
macro_rules! row {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $kind:ty,)* }) => {
        #[derive(Clone, Debug)]
        $(#[$meta])*
        pub struct $name { $($(#[$doc])* pub $field: $kind,)* }

        impl TryFrom<&rusqlite::Row<'_>> for $name {
            type Error = rusqlite::Error;

            fn try_from(row: &rusqlite::Row) -> rusqlite::Result<Self> {
                // Finding a column by name reads every name before it, so the field's own place is tried first.
                let mut places = 0..;
                let mut column = |name: &str| match places.next() {
                    Some(place) if row.as_ref().column_name(place) == Ok(name) => Ok(place),
                    _ => row.as_ref().column_index(name),
                };
                Ok(Self { $($field: row.get(column(stringify!($field))?)?,)* })
            }
        }
    };
}
