//! The replay screen, tried through the real binary in a pseudo-terminal.

mod bad_input;
mod bundled;
mod live;
mod moving;
mod rooms;
mod several;

use std::path::PathBuf;

use substrate_test_support::{Project, Terminal, project};

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (160, 48);

/// `width` squares, and then their sum.
const TALLY: &str = r#"
name: tally
input: {width: 3, power: 2}
producers:
  square: {emit: {kind: squared, data: {value: "{{ input.n ** run.input.power }}"}}}
  report: {emit: {kind: total, data: {sum: "{{ input.sum }}"}}}
views:
  squares: {collect: squared}
start:
  - {producer: square, each: "{{ range(run.input.width) }}", input: {n: "{{ item }}"}}
triggers:
  - name: all_in
    after: squared
    when: views.squares | length == run.input.width
    start: report
    input: {sum: "{{ views.squares | map(attribute='value') | sum }}"}
stop: {after: total}
"#;

/// Runs a topology until it ends or waits. Gives its id and the path of its record.
fn record(project: &Project, topology: &str, flags: &[&str]) -> (String, PathBuf) {
    project.write("it.yaml", topology);
    let ran = project.json(&[&["run", "it.yaml"], flags].concat());
    (ran["run"].as_str().unwrap().into(), ran["record"].as_str().unwrap().into())
}

/// Opens a run, and waits until all of it is indexed.
fn replay(project: &Project, run: &str, size: (u16, u16)) -> Terminal {
    let terminal = project.terminal(&["replay", run], size);
    terminal.wait_until("the index", |text| place(text).is_some());
    terminal
}

/// The cursor and the last event, from the top row. `None` while there is more to index.
fn place(text: &str) -> Option<(u32, u32)> {
    let (before, after) = text.lines().next()?.rsplit_once(" of ")?;
    let number = |word: &str| word.replace(',', "").parse().ok();
    Some((number(before.rsplit(' ').next()?)?, number(after.split(' ').next()?)?))
}

/// The row of the event list that the cursor is on.
fn current_row(text: &str) -> &str {
    text.split_once('▸').map_or("", |(_, rest)| rest.lines().next().unwrap())
}

/// Runs a typed command, such as `go 12`, through the palette.
fn command(terminal: &mut Terminal, typed: &str) {
    terminal.press("ctrl+k");
    terminal.submit(typed);
}

#[track_caller]
fn wait_on_row(terminal: &Terminal, words: &[&str]) -> String {
    terminal.wait_until(&format!("the cursor on {words:?}"), |text| {
        words.iter().all(|word| current_row(text).contains(word))
    })
}
