//! The keys of a row that a form can change, and how people type their values.

use circlet_core::policy::PolicyRow;
use circlet_core::words;
use toml::Value;

words! {
    pub enum RowKey {
        Tools = "tools",
        Except = "except",
        Commands = "commands",
        Read = "read",
        Write = "write",
        Drafts = "drafts",
        TokensPerDay = "tokens_per_day",
        CircleTokensPerDay = "circle_tokens_per_day",
        MessagesPerMinute = "messages_per_minute",
        MessagesPerDay = "messages_per_day",
        BytesPerDay = "bytes_per_day",
        SendsPerHour = "sends_per_hour",
        MaxTasks = "max_tasks",
    }
}

impl RowKey {
    pub fn is_list(self) -> bool {
        matches!(self, Self::Tools | Self::Except | Self::Commands | Self::Read | Self::Write | Self::Drafts)
    }

    /// `None` for a limit that the row does not state.
    pub(super) fn value_in(self, row: &PolicyRow) -> Option<Value> {
        Value::try_from(row).ok()?.get(self.word()).cloned()
    }

    /// As a form shows it: a list has an entry on each line.
    pub fn text_in(self, row: &PolicyRow) -> String {
        match self.value_in(row) {
            Some(Value::Array(entries)) => entries.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"),
            Some(Value::String(text)) => text,
            other => other.map(|value| value.to_string()).unwrap_or_default(),
        }
    }

    /// `None` for a limit that was left empty. What is no number stays text, for the policy's own check to name.
    pub(super) fn read(self, typed: &str) -> Option<Value> {
        if self.is_list() {
            // A path or a command may hold a comma or a space. A tool's name cannot.
            let separators: &[char] =
                if matches!(self, Self::Tools | Self::Except) { &['\n', ',', ' '] } else { &['\n'] };
            let entries = typed.split(separators).map(str::trim).filter(|entry| !entry.is_empty());
            return Some(entries.collect::<Vec<_>>().into());
        }
        let typed = Some(typed.trim()).filter(|typed| !typed.is_empty())?;
        let mut groups = typed.split([',', '.', '_', ' ', '\u{a0}', '\u{202f}']);
        let is_in_thousands = groups.clone().skip(1).all(|group| group.len() == 3);
        let number = groups.by_ref().collect::<String>().parse().ok().filter(|_| is_in_thousands);
        Some(number.map_or_else(|| typed.into(), Value::Integer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_as_people_type_it() {
        for typed in ["2000000", " 2,000,000 ", "2 000 000", "2.000.000", "2_000_000"] {
            assert_eq!(RowKey::TokensPerDay.read(typed), Some(2_000_000.into()), "{typed}");
        }
        assert_eq!([RowKey::MaxTasks.read("2.5"), RowKey::MaxTasks.read(" ")], [Some("2.5".into()), None]);
        assert_eq!(RowKey::Tools.read("read, grep\r\n\r\nglob"), Some(vec!["read", "grep", "glob"].into()));
        assert_eq!(RowKey::Read.read("old, new\r\n docs "), Some(vec!["old, new", "docs"].into()));
    }
}
