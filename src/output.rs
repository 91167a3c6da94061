//! Results on standard output, for people or as JSON.

use circlet_core::text;
use serde::Serialize;
use std::io::Write;

/// A table's columns are as wide as this many of its rows need.
const MEASURED_ROWS: usize = 1000;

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
        self.stream_as(items.iter().map(Ok), |item| json(item), heading, |item| row(item))
    }

    /// As [`Self::list`], for more items than fit in memory.
    pub fn stream<T: Serialize>(
        self,
        items: impl Iterator<Item = anyhow::Result<T>>,
        heading: &str,
        row: impl Fn(&T) -> Vec<String>,
    ) -> anyhow::Result<()> {
        self.stream_as(items, |item| serde_json::json!(item), heading, row)
    }

    fn stream_as<T>(
        self,
        items: impl Iterator<Item = anyhow::Result<T>>,
        json: impl Fn(&T) -> serde_json::Value,
        heading: &str,
        row: impl Fn(&T) -> Vec<String>,
    ) -> anyhow::Result<()> {
        let mut printer = Printer::default();
        if self.json {
            printer.add("[");
            for (at, item) in items.enumerate() {
                printer.add(&format!("{}{}", if at > 0 { "," } else { "" }, json(&item?)));
            }
            printer.add("]\n");
            return Ok(());
        }
        let cut = |cells: Vec<String>| cells.iter().map(|cell| text::excerpt(cell, 160)).collect::<Vec<_>>();
        let mut rows = items.map(|item| anyhow::Ok(cut(row(&item?))));
        let heading = Ok(heading.split('\t').map(String::from).collect());
        let first =
            [heading].into_iter().chain(rows.by_ref().take(MEASURED_ROWS)).collect::<anyhow::Result<Vec<_>>>()?;
        if first.len() == 1 {
            eprintln!("There are none.");
            return Ok(());
        }
        let widths = widths(&first);
        for row in first.into_iter().map(Ok).chain(rows) {
            printer.add(&format!("{}\n", text::reveal(&padded(&row?, &widths, "  "))));
        }
        Ok(())
    }
}

/// Prints in large pieces, and the rest when it is dropped.
#[derive(Default)]
struct Printer(String);

impl Printer {
    fn add(&mut self, text: &str) {
        self.0 += text;
        if self.0.len() > 64 << 10 {
            write(&std::mem::take(&mut self.0));
        }
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        write(&self.0);
    }
}

/// Pads each column to its widest cell, but to no more than 40 characters.
pub fn align(rows: &[Vec<String>], gap: &str) -> Vec<String> {
    let widths = widths(rows);
    rows.iter().map(|row| padded(row, &widths, gap)).collect()
}

fn widths(rows: &[Vec<String>]) -> Vec<usize> {
    const WIDEST: usize = 40;
    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| console::measure_text_width(cell)).max().unwrap_or(0).min(WIDEST)
    };
    (0..rows.first().map_or(0, Vec::len)).map(width).collect()
}

fn padded(row: &[String], widths: &[usize], gap: &str) -> String {
    let cells =
        row.iter().zip(widths).map(|(cell, width)| console::pad_str(cell, *width, console::Alignment::Left, None));
    cells.collect::<Vec<_>>().join(gap).trim_end().to_owned()
}

/// A row's cells, from anything that can be displayed.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
