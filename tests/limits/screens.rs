//! What is too much to show. The screen says so, and the record keeps all of it.

use serde_json::{Value, json};
use substrate_test_support::{Terminal, text};
use substrate_turns::{Act, Seat, Space};

use crate::case::{Case, MIB, has};

const TUI: [&str; 4] = ["tui", "r", "--as", "chair"];
const SIZE: (u16, u16) = (160, 48);

impl Case {
    fn replay(&self, topology: Value) -> Terminal {
        self.write("t.yaml", topology.to_string());
        self.terminal(&["replay", text(&self.json(&["run", "t.yaml"])["run"])], SIZE)
    }
}

#[test]
fn highlighting() {
    let case =
        Case::of("Highlighted code", "2,000 lines a block, 1,000 bytes a line, 4,096 blocks");
    let long_line = format!("```rust\nlet wide = 1; {}\n```\n", "/".repeat(1000));
    let long_block = format!("```rust\n{}let last = 1;\nlet past = 1;\n```", "\n".repeat(1999));
    case.chair(&["say", &format!("{long_block}\n{long_line}")]);
    let mut chair = case.terminal(&TUI, SIZE);
    chair.wait_for("/unfold 2");
    chair.submit("/unfold 2");
    chair.wait_until("it is unfolded", |text| !text.contains("/unfold 2"));
    chair.press("tab end esc");
    let is_coloured = |text: &str, name: &str| {
        let place =
            |(row, line): (usize, &str)| Some((row, line.split_once(name)?.0.chars().count()));
        let Some((row, column)) = text.lines().enumerate().find_map(place) else { return false };
        let screen = chair.screen();
        let colour = |column: usize| screen.cell(row as u16, column as u16).unwrap().fgcolor();
        colour(column) != colour(column - "let ".len())
    };
    let shown = chair.wait_until("the code is highlighted", |text| is_coloured(text, "last"));
    for name in ["past", "wide"] {
        assert!(shown.contains(name) && !is_coloured(&shown, name), "{name}");
    }
}

#[test]
fn streamed_answer() {
    let case = Case::of("A streamed answer", "The last 32 KiB");
    case.write("answer", format!("First {} last.\n", "word ".repeat(200_000)));
    let script = "cat answer; until [ -e go ]; do sleep 0.05; done";
    case.json(&["agent", "add", "a", "--", "sh", "-c", script]);
    let chair = case.terminal(&TUI, SIZE);
    case.chair(&["say", "Go."]);
    chair.wait_for("last.");
    case.write("go", "");
    let posted = case.json(&["wait", "r", "--as", "chair"])["entries"][0]["body"].take();
    assert_eq!(text(&posted), case.read("answer").trim_end());
}

#[test]
fn long_entry() {
    let case = Case::of("An entry that is laid out whole", "64 KiB");
    let rows: String = (1..=40_000).map(|number| format!("| row {number} | so |\n")).collect();
    case.write("table", format!("| Heading | More |\n|---|---|\n{rows}"));
    case.chair(&["say", "--file", "table"]);
    let shown = case.terminal(&TUI, SIZE).wait_for("row 40000");
    assert!(!shown.contains("| row"), "its last section is no table:\n{shown}");
}

#[test]
fn matches_and_pins() {
    let case = Case::of("Matches in a search; pinned decisions", "200; 12");
    let seat = Space::find(&case.path()).unwrap().seat("r", "chair".parse().ok()).unwrap();
    for number in 1..=201 {
        let decision = Act::Decide { text: format!("Choice {number}."), cites: Vec::new() };
        seat.act(decision.into()).unwrap();
    }
    let mut chair = case.terminal(&TUI, SIZE);
    chair.wait_for("Choice 201.");
    chair.submit("/search choice");
    chair.wait_for("the first 200");
    let listed = case.run_with_input(&[&TUI[..], &["--plain"]].concat(), b"/decisions\n").ok();
    has(&listed, "Choice 1.");
}

#[test]
fn editor() {
    let case = Case::of("Text from `$EDITOR`", "16 MiB");
    let mut command = case.terminal_command(&TUI);
    command.env("EDITOR", format!("truncate -s {}", 16 * MIB + 1));
    command.env("TMPDIR", case.home());
    let mut chair = Terminal::start(command, (300, 24));
    chair.wait_for("chair");
    chair.paste("Before");
    chair.send("\x18");
    let shown = chair.wait_for("16777216 bytes");
    let kept = shown.split("What you wrote is in ").nth(1).unwrap().split(',').next().unwrap();
    assert!(std::fs::read(kept).unwrap().starts_with(b"Before"));
}

#[test]
fn plain_line() {
    let case = Case::of("A typed line in `--plain`", "4,095 bytes, the terminal's own limit");
    let mut chair = case.terminal(&[&TUI[..], &["--plain"]].concat(), SIZE);
    chair.wait_for("You are");
    chair.send(&format!("{}\r", "x".repeat(5000)));
    chair.wait_for("in your draft");
    assert_eq!(case.json(&["status", "r"])["head"], 1);
}

#[test]
fn graph() {
    let case = Case::of("A graph that is drawn whole", "64 nodes, 96 edges, 12 crossings");
    let names = |prefix: &'static str| (0..33).map(move |number| format!("{prefix}{number}"));
    let producers =
        names("a").chain(names("b")).map(|name| (name.clone(), json!({"emit": {"kind": name}})));
    let all: Vec<_> = names("b").collect();
    let triggers: Vec<_> =
        names("a").map(|name| json!({"after": name, "when": "false", "start": all})).collect();
    let start: Vec<_> = names("a").collect();
    let topology =
        json!({"producers": producers.collect::<Value>(), "start": start, "triggers": triggers});
    case.replay(topology).wait_for("one of 66 with its neighbours");
}

#[test]
fn inspector() {
    let case = Case::of("The inspector", "About 400 rows, 16 KiB a text, 64 KiB a payload");
    let data = json!({"text": "{{ 'word ' * 200000 }}last."});
    let mut screen = case
        .replay(json!({"producers": {"p": {"emit": {"kind": "k", "data": data}}}, "start": "p"}));
    screen.wait_for(" of 5");
    screen.press("ctrl+k");
    screen.submit("go 3");
    screen.wait_for("It holds 1.0 MB");
    screen.press("o");
    screen.wait_for("word word");
    screen.press("end");
    screen.wait_for("last.");
}
