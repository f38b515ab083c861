//! More than one run: the browser, two side by side, and one inside another.

use crate::*;

#[test]
fn two_runs_open_where_they_part() {
    let project = project!();
    let (left, _) = record(&project, TALLY, &[]);
    let (right, _) = record(&project, TALLY, &["--input", "power=3"]);
    let mut terminal = project.terminal(&["diff", &left, &right], SMALL);
    let text = terminal.wait_for("Parting 1 of 3: square/3 differs");
    assert!(text.contains("input `power`"), "{text}");
    terminal.wait_until("both values", |text| text.contains("value 4") && text.contains("value 8"));
    terminal.press("]");
    terminal.wait_until("both sums", |text| text.contains("sum 5") && text.contains("sum 9"));
    terminal.press("tab tab enter");
    assert!(wait_on_row(&terminal, &["report/1", "sum=9"]).contains("Lanes"));
    terminal.press("esc");
    terminal.wait_for("Parting 2 of 3");
}

#[test]
fn a_run_is_compared_from_its_own_screen() {
    let project = project!();
    let (first, _) = record(&project, TALLY, &[]);
    let (second, _) = record(&project, TALLY, &[]);
    let mut terminal = replay(&project, &first, LARGE);
    terminal.press("d");
    terminal.wait_for(&second);
    terminal.press("enter");
    terminal.wait_for("The runs do the same");
}

#[test]
fn enter_goes_into_a_composed_run_and_esc_comes_out() {
    let project = project!();
    project.write("tally.yaml", TALLY);
    let outer = "{name: outer, producers: {inner: {topology: tally.yaml}}, start: [{producer: inner, input: {}}]}";
    let (run, _) = record(&project, outer, &[]);
    let mut terminal = replay(&project, &run, SMALL);
    terminal.press("right");
    terminal.wait_for("Enter its run");
    terminal.press("enter");
    terminal.wait_until("the inner run", |text| {
        text.starts_with(" tally ") && text.contains("○ square")
    });
    terminal.press("esc");
    assert!(wait_on_row(&terminal, &["inner/1", "started"]).starts_with(" outer "));
}

#[test]
fn the_browser_lists_own_and_bundled_runs_and_opens_them() {
    let project = project!();
    let (run, _) = record(&project, TALLY, &[]);
    let mut terminal = project.terminal(&["replay"], SMALL);
    wait_on_row(&terminal, &["tally", &run[..8], "completed"]);
    terminal.wait_for("✓ square");
    terminal.press("/");
    terminal.submit("bundled debate");
    terminal.wait_for("✓ referee");
    terminal.press("enter");
    wait_on_row(&terminal, &["run_started", "debate"]);
    terminal.press("esc");
    terminal.wait_for("Runs (1)");
    terminal.press("esc esc");
    assert_eq!(terminal.finish(), 0);
}
