//! A list as CSV, for a spreadsheet.

use crate::store::{self, Db};
use anyhow::Result;
use chrono_tz::Tz;
use circlet_core::list::List;

/// Without it, Excel reads UTF-8 as the machine's old encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(crate) fn csv(db: &Db, list: &List, zone: Tz) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::from(BYTE_ORDER_MARK));
    writer.write_record(["id", "text", "author", "identity", "time", "done"])?;
    for entry in store::entries::of_list(db, list.id)? {
        writer.write_record([
            entry.id.to_string(),
            as_text(&entry.text),
            as_text(&store::people::get(db, &entry.identity)?.name()),
            entry.identity.to_string(),
            entry.time.rfc3339(zone),
            entry.done.to_string(),
        ])?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet would run a cell that begins with one of these as a formula. Where it splits at semicolons, a cell
/// can also begin after one.
fn as_text(cell: &str) -> String {
    let guarded = |part: &str| match part
        .trim_start_matches([' ', '"'])
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    {
        true => format!("'{part}"),
        false => part.to_owned(),
    };
    cell.split(';').map(guarded).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        let cells = ["=1+1", "-2 eggs", "milk;=cmd()", "a; \"@b", "2 + 2; eggs"].map(as_text);
        assert_eq!(cells, ["'=1+1", "'-2 eggs", "milk;'=cmd()", "a;' \"@b", "2 + 2; eggs"]);
    }
}
