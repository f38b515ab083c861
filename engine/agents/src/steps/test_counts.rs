//! Finds how many tests passed and failed in what a test runner printed.

use std::sync::LazyLock;

use regex::Regex;

/// A runner's summary is among its last lines.
const LINES_SEARCHED: usize = 12;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// As pytest, Cargo, Jest, Vitest and Mocha count.
static NUMBER_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?<count>[0-9]+) (?<word>(passed|passing|failed|failing|errors?)\b)")
});
/// As `unittest` and `node --test` count.
static WORD_FIRST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(^[#ℹ] |^|[(] ?|, )(?<word>Ran |failures=|errors=|pass |fail )(?<count>[0-9]+)")
});
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern("\x1b\\[[0-9;]*m"));

/// Such as `2 failed`. `None` if there are no counts, or if they hide that the command failed.
pub(super) fn summary(output: &str, has_failed: bool) -> Option<String> {
    // Cargo prints one for each test program.
    let of_cargo: Vec<_> = output.lines().filter(|it| it.starts_with("test result: ")).collect();
    let (mut passed, mut failed, mut errors) = (None, None, None);
    let last = output.lines().rev().take(LINES_SEARCHED).collect();
    let is_summed = !of_cargo.is_empty();
    for line in if is_summed { of_cargo } else { last } {
        let line = COLOUR.replace_all(line, "");
        // Jest and Vitest count the files too.
        if line.contains("Test Suites:") || line.contains("Test Files") {
            continue;
        }
        for found in NUMBER_FIRST.captures_iter(&line).chain(WORD_FIRST.captures_iter(&line)) {
            let total: &mut Option<u64> = match &found["word"][..1] {
                "f" => &mut failed,
                "e" => &mut errors,
                _ => &mut passed,
            };
            if is_summed || total.is_none() {
                *total = Some(total.unwrap_or(0).saturating_add(found["count"].parse().ok()?));
            }
        }
    }
    let some = |count: Option<u64>| count.filter(|count| *count > 0);
    let errors = some(errors).filter(|_| has_failed || passed.or(failed).is_some());
    let errors = errors.map(|it| format!("{it} error{}", if it == 1 { "" } else { "s" }));
    let bad: Vec<_> =
        some(failed).map(|it| format!("{it} failed")).into_iter().chain(errors).collect();
    match bad.is_empty() {
        true => some(passed).filter(|_| !has_failed).map(|passed| format!("{passed} passed")),
        false => Some(bad.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_the_common_runners() {
        let cargo = "test result: ok. 3 passed; 0 failed\n\ntest result: ok. 4 passed; 0 failed";
        for (output, has_failed, expected) in [
            ("FAILED a.py::b - assert 1 == 3\n2 failed, 3 passed in 0.1s", true, Some("2 failed")),
            ("\x1b[32m5 passed\x1b[0m in 0.01s", false, Some("5 passed")),
            ("1 failed, 1 error in 0.1s", true, Some("1 failed, 1 error")),
            (cargo, false, Some("7 passed")),
            ("Test Suites: 1 failed\nTests: 4 failed, 1 passed\nTime: 1 s", true, Some("4 failed")),
            ("Ran 3 tests in 0.0s\n\nFAILED (failures=2)", true, Some("2 failed")),
            ("Ran 3 tests in 0.0s\n\nOK", false, Some("3 passed")),
            ("# tests 3\n# pass 2\n# fail 1", true, Some("1 failed")),
            ("5 passed\nmake: *** [lint] Error 1", true, None),
            ("app.log: 3 errors", false, None),
        ] {
            assert_eq!(summary(output, has_failed).as_deref(), expected, "{output}");
        }
    }
}
