//! Holds a page of the manual to the table that its reference is made from.

use std::path::Path;

const MARK: &str = "<!-- Generated from here on.";

/// What follows the line with the mark must be `generated`. UPDATE_DOCS=1 makes it so.
#[track_caller]
pub fn hold_page(path: impl AsRef<Path>, generated: &str) {
    let path = path.as_ref();
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let mark = page.find(MARK).expect("the page marks where its reference begins");
    let (written, found) = page.split_at(mark + page[mark..].find('\n').unwrap() + 1);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, [written, generated].concat()).unwrap();
    }
    assert_eq!(
        found,
        generated,
        "{} is out of date; run this test with UPDATE_DOCS=1",
        path.display()
    );
}
