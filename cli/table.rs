//! Rows of text in columns, lined up by display width.

use substrate_text::escape_line;
use substrate_tui::fit;

use crate::output::{self, Outcome};

pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> Outcome {
    output::line(columns(headings, rows))
}

/// Columns of numbers are set to the right. With no headings, there is no row for them.
pub fn columns(headings: &[&str], mut rows: Vec<Vec<String>>) -> String {
    let count = rows.first().map_or(headings.len(), Vec::len);
    let is_numeric =
        |column: usize| column > 0 && rows.iter().all(|row| row[column].parse::<u64>().is_ok());
    let numeric: Vec<_> = (0..count).map(is_numeric).collect();
    if !headings.is_empty() {
        rows.insert(0, headings.iter().map(|heading| heading.to_string()).collect());
    }
    rows.iter_mut().flatten().for_each(|cell| *cell = escape_line(cell).into_owned());

    let widest = |column: usize| rows.iter().map(|row| fit::width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = (0..count).map(widest).collect();
    let set = |(column, cell): (usize, &String)| {
        let gap = " ".repeat(widths[column] - fit::width(cell));
        if numeric[column] { gap + cell } else { format!("{cell}{gap}") }
    };
    let line = |row: &Vec<String>| {
        row.iter().enumerate().map(set).collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
