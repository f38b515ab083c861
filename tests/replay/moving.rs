//! The ways to move the one cursor.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::*;

fn tally(flags: &[&str], size: (u16, u16)) -> (Project, Terminal) {
    let project = project!();
    let (run, _) = record(&project, TALLY, flags);
    let terminal = replay(&project, &run, size);
    (project, terminal)
}

#[test]
fn keys_step_and_jump_and_every_pane_follows() {
    let (_project, mut terminal) = tally(&[], LARGE);
    terminal.wait_for("○ report");
    terminal.press("right");
    wait_on_row(&terminal, &["square/1", "started"]);
    terminal.wait_for("● square/1");
    terminal.press("]");
    wait_on_row(&terminal, &["trigger", "all_in"]);
    terminal.wait_for("views.squares held 3 items");
    terminal.press("v");
    terminal.wait_for("#9 value=4");
    terminal.press("home");
    terminal.wait_gone("#9 value=4");
    terminal.press("end");
    wait_on_row(&terminal, &["run_ended"]);
    terminal.wait_for("✓ report");
    terminal.press("backspace");
    wait_on_row(&terminal, &["run_started"]);
}

#[test]
fn why_walks_back_along_the_causes() {
    let (_project, mut terminal) = tally(&[], SMALL);
    command(&mut terminal, "search report started");
    wait_on_row(&terminal, &["report/1", "started"]);
    terminal.press("w");
    terminal.wait_for("report/1 started because all_in");
    for cause in [
        ["trigger", "all_in"],
        ["square/3", "squared"],
        ["square/3", "started"],
        ["run_started", "tally"],
    ] {
        terminal.press("w");
        wait_on_row(&terminal, &cause);
    }
}

#[test]
fn playing_reaches_the_end_and_stops() {
    let (_project, mut terminal) = tally(&[], SMALL);
    command(&mut terminal, "speed 3");
    terminal.press("+");
    terminal.wait_for("‖ 6×");
    terminal.press("space");
    assert!(wait_on_row(&terminal, &["run_ended"]).contains("‖ 6×"));
    command(&mut terminal, "speed fast");
    terminal.wait_for("`fast` is not a speed");
}

#[test]
fn a_filter_narrows_the_list_and_a_search_goes_round() {
    let (_project, mut terminal) = tally(&["--input", "width=2000"], SMALL);
    terminal.press("/");
    terminal.submit("SQUARED square/199 -square/1999");
    terminal.wait_for("(10)");
    terminal.press("right");
    wait_on_row(&terminal, &["square/199 ", "value=39204"]);
    terminal.press("right");
    wait_on_row(&terminal, &["square/1990"]);
    terminal.press("esc s");
    terminal.submit("squared square/177");
    wait_on_row(&terminal, &["square/177 "]);
    terminal.press("n");
    wait_on_row(&terminal, &["square/1770"]);
    terminal.press("N N");
    wait_on_row(&terminal, &["square/1779"]);
    command(&mut terminal, "search nowhere");
    terminal.wait_for("Nothing matches.");
}

#[test]
fn many_instances_are_one_node_that_opens() {
    let (_project, mut terminal) = tally(&["--input", "width=500"], SMALL);
    terminal.press("end");
    terminal.wait_for("×500");
    let has_counts = |text: &str| text.contains(|sign| ('▁'..='▇').contains(&sign));
    terminal.wait_until("how many ran at once", has_counts);
    terminal.press("> > > > > > > > > > > >");
    terminal.wait_until("the last moment alone", |text| !has_counts(text));
    terminal.press("home tab tab enter");
    terminal.wait_for("Lanes: square ×500");
    terminal.press("down down");
    wait_on_row(&terminal, &["square/2 ", "started"]);
    terminal.press("esc");
    terminal.wait_gone("Lanes: square");
}

#[test]
fn the_mouse_scrubs_picks_and_opens() {
    let (_project, mut terminal) = tally(&[], LARGE);
    terminal.click(158, 46);
    wait_on_row(&terminal, &["run_ended"]);
    terminal.send_and_settle("\x1b[<0;150;47M\x1b[<32;1;40M\x1b[<0;1;40m");
    wait_on_row(&terminal, &["run_started"]);
    terminal.click_on("all_in");
    wait_on_row(&terminal, &["all_in"]);
    terminal.wheel(20, 30, -1);
    wait_on_row(&terminal, &["squared"]);
    terminal.click_on("views ╮");
    terminal.wait_for("squares (collect of 3");
    terminal.click_on("○ report ");
    terminal.wait_for("Lanes: report ×1");
}

#[test]
fn any_keys_and_clicks_at_any_size_leave_the_screen_standing() {
    let keys = "right right left ] [ end home up down down pageup pagedown tab tab shift+tab z w v i > < + - space f";
    let keys: Vec<&str> = keys.split(' ').collect();
    let sizes = [(20, 5), (1, 1), (3, 2), (50, 16), (130, 16), (7, 40), (36, 9), (200, 50), SMALL];
    let project = project!();
    let mut random = StdRng::seed_from_u64(4);
    let mut terminal = project.terminal(&["demo", "replay", "planner_solver"], SMALL);
    terminal.wait_for("Topology");
    for (columns, rows) in sizes {
        terminal.resize(columns, rows);
        for _ in 0..8 {
            terminal.press(keys[random.random_range(0..keys.len())]);
            terminal.press(keys[random.random_range(0..keys.len())]);
            terminal
                .click(random.random_range(0..columns), random.random_range(0..rows.max(2) - 1));
        }
    }
    terminal.wait_for("planner_solver");
    terminal.send("\x11");
    assert_eq!(terminal.finish(), 0);
}
