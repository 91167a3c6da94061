//! Results on standard output, for people or as JSON.

use circlet_core::text;
use serde::Serialize;
use std::io::Write;

/// As `println!`, but exits quietly instead of panicking when the pipe is closed.
macro_rules! say {
    ($($argument:tt)*) => {
        $crate::output::write(&format!("{}\n", format_args!($($argument)*)))
    };
}

pub fn write(text: &str) {
    let mut stdout = std::io::stdout().lock();
    if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        if error.kind() == std::io::ErrorKind::BrokenPipe {
            std::process::exit(0);
        }
        eprintln!("circlet: cannot write the result: {error}");
        std::process::exit(1);
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else the lines with their control characters escaped, so that nobody's text can
    /// control the terminal.
    pub fn one(self, value: &impl Serialize, lines: impl FnOnce() -> Vec<String>) -> anyhow::Result<()> {
        if self.json {
            say!("{}", serde_json::to_string(value)?);
        } else {
            for line in lines().iter() {
                say!("{}", text::reveal(line));
            }
        }
        Ok(())
    }

    /// Prints one JSON array, or a table whose columns are separated by tabs in `heading`.
    pub fn list<T: Serialize>(self, items: &[T], heading: &str, row: impl Fn(&T) -> Vec<String>) -> anyhow::Result<()> {
        self.list_as(items, |item| serde_json::json!(item), heading, row)
    }

    /// As [`Self::list`], with a function that makes each item's JSON.
    pub fn list_as<T>(
        self,
        items: &[T],
        json: impl Fn(&T) -> serde_json::Value,
        heading: &str,
        row: impl Fn(&T) -> Vec<String>,
    ) -> anyhow::Result<()> {
        if self.json {
            say!("{}", serde_json::Value::Array(items.iter().map(json).collect()));
            return Ok(());
        }
        if items.is_empty() {
            eprintln!("There are none.");
            return Ok(());
        }
        let mut rows: Vec<Vec<String>> = vec![heading.split('\t').map(String::from).collect()];
        for item in items {
            rows.push(row(item).iter().map(|cell| text::excerpt(cell, 160)).collect());
        }
        for line in align(&rows, "  ") {
            say!("{}", text::reveal(&line));
        }
        Ok(())
    }
}

/// Pads each column to its widest cell, but to no more than 40 characters.
pub fn align(rows: &[Vec<String>], gap: &str) -> Vec<String> {
    const WIDEST: usize = 40;
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| console::measure_text_width(cell))
            .max()
            .unwrap_or(0)
            .min(WIDEST)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells =
            row.iter().zip(&widths).map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
        cells.collect::<Vec<_>>().join(gap).trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A row's cells, from anything that can be displayed.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
