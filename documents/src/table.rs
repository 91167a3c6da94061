//! Writes tables as rows between bars, in which an empty cell keeps its place.

/// How many columns one cell may claim. Files repeat an empty cell to the edge of the sheet.
pub const MAX_SPAN: usize = 64;

pub fn row<T: AsRef<str>>(cells: &[T]) -> String {
    let mut line = String::from("|");
    for cell in cells {
        for word in cell.as_ref().split_whitespace() {
            line.push(' ');
            line += &word.replace('|', "\\|");
        }
        line += " |";
    }
    line + "\n"
}

/// Gathers cells that may cover several columns and rows.
#[derive(Default)]
pub struct Table {
    rows: Vec<Vec<String>>,
    /// By column: a cell from above, and the first row that it no longer covers.
    above: Vec<(String, usize)>,
}

impl Table {
    pub fn begin_row(&mut self) {
        self.rows.push(Vec::new());
    }

    /// A cell is repeated in the rows that it covers, so that each row can be read alone.
    pub fn add(&mut self, text: String, columns: usize, rows: usize) {
        let number = self.rows.len();
        let Some(row) = self.rows.last_mut() else { return };
        while let Some((text, _)) = self.above.get(row.len()).filter(|(_, end)| number < *end) {
            row.push(text.clone());
        }
        for text in [text].into_iter().chain(std::iter::repeat_n(String::new(), columns.clamp(1, MAX_SPAN) - 1)) {
            if rows > 1 {
                self.above.resize(self.above.len().max(row.len() + 1), Default::default());
                self.above[row.len()] = (text.clone(), number.saturating_add(rows));
            }
            row.push(text);
        }
    }

    pub fn finish(self) -> String {
        let is_filled = |cells: &&Vec<String>| cells.iter().any(|cell| !cell.trim().is_empty());
        format!("\n{}\n", self.rows.iter().filter(is_filled).map(|cells| row(cells)).collect::<String>())
    }
}

/// Without spaces at the ends of lines, and with one empty line at most between any two.
pub fn tidy(text: &str) -> String {
    let mut tidied = String::with_capacity(text.len());
    for line in text.lines().map(str::trim_end) {
        if !line.is_empty() || !(tidied.is_empty() || tidied.ends_with("\n\n")) {
            tidied += line;
            tidied.push('\n');
        }
    }
    tidied.truncate(tidied.trim_end().len());
    tidied
}
