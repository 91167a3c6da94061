//! Makes an xlsx file from rows. No cell becomes a formula or a link.

use rust_xlsxwriter::{Workbook, XlsxError};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum WorkbookError {
    #[error(
        "a spreadsheet's content is CSV, or JSON: an array of rows, or an object with one such array for each sheet"
    )]
    NotRows,
    #[error("the JSON of its rows is not valid: {0}")]
    BadJson(serde_json::Error),
    #[error(transparent)]
    Refused(#[from] XlsxError),
}

type Rows = Vec<Vec<Value>>;

pub fn workbook(content: &str) -> Result<Vec<u8>, WorkbookError> {
    let mut book = Workbook::new();
    for (name, rows) in sheets(content.trim_start_matches('\u{feff}'))? {
        let sheet = book.add_worksheet().set_name(name)?;
        for (cells, row) in rows.iter().zip(0..) {
            for (cell, column) in cells.iter().zip(0..=u16::MAX) {
                match cell {
                    Value::Null => continue,
                    Value::String(text) => sheet.write_string(row, column, text),
                    Value::Bool(truth) => sheet.write_boolean(row, column, *truth),
                    other => match exact_number(&other.to_string()) {
                        Some(number) => sheet.write_number(row, column, number),
                        None => sheet.write_string(row, column, other.to_string()),
                    },
                }?;
            }
        }
        sheet.autofit();
    }
    Ok(book.save_to_buffer()?)
}

/// Not a telephone number with its plus or zero, nor a card's, of which a spreadsheet would keep only 15 digits.
fn exact_number(text: &str) -> Option<f64> {
    let digits = text.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    let is_short = digits <= 15 || text.contains('.');
    serde_json::from_str(text).ok().filter(|_| is_short && !text.contains(['e', 'E']))
}

fn sheets(content: &str) -> Result<Vec<(String, Rows)>, WorkbookError> {
    let only = |rows| vec![("Sheet1".into(), rows)];
    let opening: String = content.split_whitespace().take(2).collect();
    match serde_json::from_str(content) {
        Ok(Value::Object(sheets)) => sheets.into_iter().map(|(name, rows)| Ok((name, json_rows(rows)?))).collect(),
        Ok(rows @ Value::Array(_)) => Ok(only(json_rows(rows)?)),
        Err(error) if ["[[", "[{", "{\""].iter().any(|start| opening.starts_with(start)) => {
            Err(WorkbookError::BadJson(error))
        }
        _ => Ok(only(csv_rows(content)?)),
    }
}

/// Rows that are objects get their keys as a first row.
fn json_rows(rows: Value) -> Result<Rows, WorkbookError> {
    let Value::Array(rows) = rows else { return Err(WorkbookError::NotRows) };
    let mut keys: Vec<String> = Vec::new();
    for key in rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys()) {
        keys.extend((!keys.contains(key)).then(|| key.clone()));
    }
    let heading = (!keys.is_empty()).then(|| Ok(keys.iter().cloned().map(Value::String).collect()));
    let cells = rows.into_iter().map(|row| match row {
        Value::Array(cells) => Ok(cells),
        Value::Object(_) => Ok(keys.iter().map(|key| row[key].clone()).collect()),
        _ => Err(WorkbookError::NotRows),
    });
    heading.into_iter().chain(cells).collect()
}

fn csv_rows(content: &str) -> Result<Rows, WorkbookError> {
    let read = |separator: u8| {
        let mut reader = csv::ReaderBuilder::new();
        reader.has_headers(false).flexible(true).delimiter(separator).from_reader(content.as_bytes()).into_records()
    };
    // The true separator divides the most rows. Of equals the last is taken, since text holds commas more often.
    let divided = |separator: &u8| read(*separator).take(50).flatten().filter(|row| row.len() > 1).count();
    let separator = b",;\t".iter().copied().max_by_key(divided).unwrap_or(b',');
    let cell = |text: &str| exact_number(text).map_or_else(|| text.into(), Value::from);
    read(separator).map(|row| Ok(row.map_err(|_| WorkbookError::NotRows)?.iter().map(cell).collect())).collect()
}
