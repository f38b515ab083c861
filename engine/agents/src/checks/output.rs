//! What a check printed, cut down to what a reader needs.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use substrate_text::{cut, quantity};
use substrate_turns::markup::fenced;

/// So much is kept in the run.
pub(super) const MAX_OUTPUT_BYTES: u64 = 1 << 20;
/// About so much is posted.
const POSTED_BYTES: usize = 6000;
const LONGEST_LINE: usize = 400;
const FIRST_LINES: usize = 3;
/// Around a line that tells of a failure.
const LINES_BEFORE: usize = 2;
const LINES_AFTER: usize = 4;

static ESCAPES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*\x07"));
static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i-u:error|fail|assert|panic|exception|traceback|expected|not ok)|^E  |[✗✕✖●]")
});
/// A passing test can have `error` in its name.
static SUCCESS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u:\bPASS(ED)?\b| ok$|^ok\b|\b0 fail)|[✓✔]"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub(super) struct Finished {
    pub exit: i32,
    /// Both streams.
    pub output: String,
}

impl Finished {
    /// With the status that `timeout` gives.
    pub fn timed_out(output: String, limit: Duration) -> Self {
        let limit = quantity::spell(limit);
        Self {
            exit: 124,
            output: format!("{output}\n[It was stopped at its time limit of {limit}.]"),
        }
    }

    /// With the status that a shell gives.
    pub fn killed(output: String, reason: &str) -> Self {
        Self { exit: 137, output: format!("{output}\n[{reason}]") }
    }
}

/// In Markdown.
pub(super) fn report(line: &str, exit: i32, output: &str) -> String {
    let verdict = match exit {
        0 => "The check passed.".into(),
        exit => format!("The check failed, with exit status {exit}."),
    };
    let session = format!("$ {}\n{}", cut(line, LONGEST_LINE), trimmed(output, exit == 0));
    format!("{verdict}\n\n{}", fenced("console", &session))
}

/// For a message.
pub(super) fn end_of(output: &str) -> String {
    let lines: Vec<_> = plain_lines(output).into_iter().filter(|line| !line.is_empty()).collect();
    lines[lines.len().saturating_sub(3)..].join(" / ")
}

/// The last line, where most programs sum up, after the first if that is an error.
pub(super) fn summary(output: &str) -> String {
    let mut lines = plain_lines(output);
    let last = lines.pop().unwrap_or_default();
    let error = lines.first().filter(|line| line.to_lowercase().starts_with("error"));
    let parts = error.into_iter().chain([&last]).map(|line| line.trim_matches(['=', ' ']));
    parts.collect::<Vec<_>>().join(" / ")
}

/// What a shell or Python says when there is no such program.
pub(super) fn why_not_started(exit: i32, output: &str) -> Option<String> {
    let lacks_module = output.trim().lines().count() == 1 && output.contains(": No module named ");
    (matches!(exit, 126 | 127) || exit != 0 && lacks_module)
        .then(|| format!("{}.", end_of(output).trim_end_matches('.')))
}

fn plain_lines(output: &str) -> Vec<String> {
    let line = |line: &str| {
        // A progress bar draws over itself.
        let last = line.trim_end().rsplit('\r').next().unwrap_or_default();
        cut(&last.replace(|c: char| c.is_control() && c != '\t', ""), LONGEST_LINE)
    };
    ESCAPES.replace_all(output, "").trim_start_matches('\n').trim_end().lines().map(line).collect()
}

/// The start, the end, and then the first failures. The end is where most programs sum up.
fn trimmed(output: &str, has_passed: bool) -> String {
    let lines = plain_lines(output);
    let (all, budget) = (0..lines.len(), if has_passed { POSTED_BYTES / 4 } else { POSTED_BYTES });
    let (mut is_kept, mut bytes) = (vec![false; lines.len()], 0);
    let mut keep = |places: &mut dyn Iterator<Item = usize>, until: usize| {
        for place in places.filter(|place| *place < lines.len()) {
            if bytes >= until {
                break;
            }
            if !std::mem::replace(&mut is_kept[place], true) {
                bytes += lines[place].len() + 1;
            }
        }
    };
    keep(&mut (0..FIRST_LINES), budget / 6);
    keep(&mut all.clone().rev(), budget / 3);
    let fails =
        |place: &usize| FAILURE.is_match(&lines[*place]) && !SUCCESS.is_match(&lines[*place]);
    let around = |place: usize| place.saturating_sub(LINES_BEFORE)..=place + LINES_AFTER;
    keep(&mut all.clone().filter(fails).flat_map(around), budget);
    keep(&mut all.clone().rev(), budget);

    let places: Vec<_> = all.collect();
    let stretch = |places: &[usize]| match places.len() {
        count if count > 1 && !is_kept[places[0]] => format!("[{count} lines are left out]\n"),
        _ => places.iter().flat_map(|place| [&*lines[*place], "\n"]).collect(),
    };
    places.chunk_by(|a, b| is_kept[*a] == is_kept[*b]).map(stretch).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_the_middle_of_a_long_output_is_kept() {
        let passing = |range: std::ops::Range<u32>| -> String {
            range
                .map(|n| format!("tests/test_errors.py::test_{n} \x1b[32mPASSED\x1b[0m\r\n"))
                .collect()
        };
        let output =
            format!("{}E   assert 2 == 2.5\n{}1 failed\n", passing(0..5000), passing(5000..9000));
        let posted = trimmed(&output, false);
        assert!(posted.starts_with("tests/test_errors.py::test_0 PASSED\n"));
        assert!(posted.contains("test_4999 PASSED\nE   assert 2 == 2.5\n"));
        assert!(posted.ends_with("test_8999 PASSED\n1 failed\n"));
        assert!(posted.contains("[4995 lines are left out]") && posted.len() < POSTED_BYTES + 500);
    }

    #[test]
    fn a_summary_names_a_mistyped_path() {
        let pytest = "ERROR: file or directory not found: clac.py\n\n\nno tests ran in 0.00s\n";
        assert_eq!(
            summary(pytest),
            "ERROR: file or directory not found: clac.py / no tests ran in 0.00s"
        );
        assert_eq!(summary("F.\n=== 1 failed ===\n"), "1 failed");
    }

    #[test]
    fn a_short_output_is_whole_and_cannot_close_its_fence() {
        assert_eq!(
            report("make", 2, "10%\r100%\n```\n"),
            "The check failed, with exit status 2.\n\n````console\n$ make\n100%\n```\n````"
        );
    }
}
