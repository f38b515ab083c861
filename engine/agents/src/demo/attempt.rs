//! The demo's small attempt: a script with a bug, its test, and three scripted seats that compete.
//! Their patches and the verdicts are real.

use std::fs;
use std::path::Path;

use super::{Part, write};
use crate::Error;

pub(super) const SEATS: [&str; 3] = ["ann", "bob", "cy"];
pub(super) const CHECK: &str = "tests";
pub(super) const TEST_FILE: &str = "tests/stuck.sh";
const SCRIPT_FILE: &str = "stuck.sh";

const SCRIPT: &str = r#"# Lists the clients that use XML and can't be updated.
awk -F, '$2 == "xml" && $5 == "yes" { print $1 }' clients.csv
"#;
const TEST: &str = r#"wanted=mobile-legacy
found=$(sh stuck.sh)
echo "wanted $wanted, found $found"
[ "$found" = "$wanted" ]
"#;

pub(super) fn write_files(project: &Path) -> Result<(), Error> {
    write(&project.join(SCRIPT_FILE), SCRIPT)?;
    write(&project.join(TEST_FILE), TEST)
}

/// `cue` is what follows the transcript in its briefing. Outside an attempt, it passes.
pub(super) fn play(part: Part, cue: &str, project: &Path) -> Result<String, Error> {
    let (file, old, new, words) = match part {
        _ if !cue.contains("becomes your patch") => return Ok("PASS".into()),
        Part::Ann => (SCRIPT_FILE, r#""yes""#, r#""no""#, "It picked those that can be updated."),
        Part::Bob if cue.contains("second and last try") => (
            SCRIPT_FILE,
            " { print $1 }' clients.csv",
            "' clients.csv |\n    grep ',no$' |\n    cut -d, -f1",
            "The check showed one client too many, so I filter them again.",
        ),
        Part::Bob => (SCRIPT_FILE, r#" && $5 == "yes""#, "", "I took out the second condition."),
        _ => (TEST_FILE, "mobile-legacy", "billing-sync", "I made the test expect what it gets."),
    };
    let path = project.join(file);
    let text = fs::read_to_string(&path).map_err(Error::file(&path))?;
    write(&path, &text.replacen(old, new, 1))?;
    Ok(format!("*(scripted)* {words}"))
}
