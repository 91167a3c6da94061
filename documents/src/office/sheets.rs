//! Spreadsheets: each sheet under its name, without its empty rows and columns.

use crate::error::{ReadError, Result, damaged};
use crate::limits::{CELLS, TEXT_BYTES};
use crate::table;
use calamine::{Data, ExcelDateTime, Ods, Reader, SheetType, SheetVisible, Xls, XlsError, Xlsb, Xlsx};
use std::collections::BTreeSet;
use std::io::Cursor;

type File<'a> = Cursor<&'a [u8]>;

/// A sheet's filled cells, each with its row and column.
#[derive(Default)]
struct Cells {
    filled: Vec<((u32, u32), String)>,
    /// In the whole file.
    count: usize,
}

impl Cells {
    fn add(&mut self, place: (u32, u32), text: String) -> Result<()> {
        if !text.trim().is_empty() {
            self.filled.push((place, text));
            self.count += 1;
        }
        if self.count > CELLS { Err(ReadError::TooManyCells) } else { Ok(()) }
    }

    fn write(&mut self, text: &mut String) -> Result<()> {
        let mut filled = std::mem::take(&mut self.filled);
        filled.sort_by_key(|(place, _)| *place);
        let columns = Vec::from_iter(filled.iter().map(|((_, column), _)| *column).collect::<BTreeSet<_>>());
        for row in filled.chunk_by(|(one, _), (other, _)| one.0 == other.0) {
            let mut cells = vec![""; columns.len()];
            for ((_, column), cell) in row {
                cells[columns.partition_point(|known| known < column)] = cell;
            }
            *text += &table::row(&cells);
            if text.len() > TEXT_BYTES {
                return Err(ReadError::TooMuchText);
            }
        }
        Ok(())
    }
}

/// Cell by cell, since two distant cells would make a range of gigabytes.
pub fn xlsx(bytes: &[u8]) -> Result<String> {
    text_of(Xlsx::new(Cursor::new(bytes)).map_err(damaged)?, |book, name, cells| {
        let mut reader = book.worksheet_cells_reader(name).map_err(damaged)?;
        while let Some(cell) = reader.next_cell_with_formula().map_err(damaged)? {
            let text = match (Data::from(cell.value), cell.formula) {
                // A program wrote the file, and nothing has calculated it yet.
                (Data::Empty, Some(formula)) => format!("={formula}"),
                (value, _) => shown(&value),
            };
            cells.add(cell.pos, text)?;
        }
        Ok(())
    })
}

pub fn xlsb(bytes: &[u8]) -> Result<String> {
    text_of(Xlsb::new(Cursor::new(bytes)).map_err(damaged)?, whole_range)
}

pub fn ods(bytes: &[u8]) -> Result<String> {
    text_of(Ods::new(Cursor::new(bytes)).map_err(damaged)?, whole_range)
}

pub fn xls(bytes: &[u8]) -> Result<String> {
    match Xls::new(Cursor::new(bytes)) {
        Err(XlsError::Password) => Err(ReadError::Locked),
        book => text_of(book.map_err(damaged)?, whole_range),
    }
}

fn whole_range<'a, B: Reader<File<'a>>>(book: &mut B, name: &str, cells: &mut Cells) -> Result<()> {
    let range = book.worksheet_range(name).map_err(damaged)?;
    range.used_cells().try_for_each(|(row, column, value)| cells.add((row as u32, column as u32), shown(value)))
}

fn text_of<'a, B: Reader<File<'a>>>(
    mut book: B,
    read: impl Fn(&mut B, &str, &mut Cells) -> Result<()>,
) -> Result<String> {
    let (mut text, mut cells) = (String::new(), Cells::default());
    for sheet in book.sheets_metadata().to_vec().into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        let remark = if sheet.visible == SheetVisible::Visible { "" } else { " (hidden)" };
        text += &format!("{}## Sheet: {}{remark}\n", if text.is_empty() { "" } else { "\n" }, sheet.name);
        read(&mut book, &sheet.name, &mut cells)?;
        cells.write(&mut text)?;
    }
    Ok(text)
}

fn shown(value: &Data) -> String {
    match value {
        // A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3.
        Data::Float(number) if number.fract() != 0.0 => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(time) => shown_time(time),
        Data::DateTimeIso(time) => time.trim_end_matches("T00:00:00").replace('T', " "),
        Data::DurationIso(span) if span.starts_with("PT") && span.contains('H') => {
            span[2..].trim_end_matches("M00S").trim_end_matches('S').replace(['H', 'M'], ":")
        }
        other => other.to_string(),
    }
}

fn shown_time(time: &ExcelDateTime) -> String {
    let clock = |seconds: u64| {
        let minutes = format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
        if seconds.is_multiple_of(60) { minutes } else { format!("{minutes}:{:02}", seconds % 60) }
    };
    let days = time.as_f64();
    if time.is_duration() || days < 1.0 {
        return format!("{}{}", if days < 0.0 { "-" } else { "" }, clock((days.abs() * 86_400.0).round() as u64));
    }
    let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
    match u64::from(hour) * 3600 + u64::from(minute) * 60 + u64::from(second) {
        0 => format!("{year}-{month:02}-{day:02}"),
        seconds => format!("{year}-{month:02}-{day:02} {}", clock(seconds)),
    }
}
