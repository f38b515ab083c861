//! Holds generated files, and pages of the manual, to the tables that they are made from.
//! `UPDATE_DOCS=1` rewrites them instead. A relative path counts from the top of the checkout.

use std::path::{Path, PathBuf};

const START: &str = "<!-- Generated from here on.";
const END: &str = "<!-- End of what is generated. -->";

/// A file or folder of the checkout.
pub fn source(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

#[track_caller]
pub fn read_source(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(source(path)).unwrap().replace("\r\n", "\n")
}

#[track_caller]
pub fn hold_file(path: impl AsRef<Path>, generated: &str) {
    let path = source(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, generated).unwrap();
    }
    let is_current = read_source(&path) == generated;
    assert!(is_current, "{} is out of date; run this test with UPDATE_DOCS=1", path.display());
}

/// Holds what lies between the line with the first mark and the second mark, or the page's end.
#[track_caller]
pub fn hold_page(path: impl AsRef<Path>, generated: &str) {
    let page = read_source(&path);
    let mark = page.find(START).expect("the page marks where its reference begins");
    let start = mark + page[mark..].find('\n').unwrap() + 1;
    let end = page.find(END).unwrap_or(page.len());
    hold_file(path, &[&page[..start], generated, &page[end..]].concat());
}
