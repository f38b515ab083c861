//! Snapshots of whole screens. After a deliberate change, look at the screen and then run the
//! tests with `INSTA_UPDATE=always`.

use std::fmt::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use substrate_kernel::Usage;
use substrate_turns::{Request, Work};
use vt100::Color;

use crate::*;

const ANSWER: &str = "Two clients still send XML:\n\n| Client | Share |\n|---|--:|\n\
    | `billing-sync` | 2.1% |\n| the mobile app | 0.9% |\n\n```\nPOST /v1/orders\n```";

fn story() -> Project {
    let project = meeting();
    project.json(&["new", "retro", "--topic", "May", "--seats", "a", "--moderator", "chair"]);
    project.json(&["end", "retro", "--as", "chair"]);
    speak(&project, "Can v2 ship with **JSON alone**?");
    let usage = Some(Usage { cost_usd: "0.0054".parse().ok(), ..Usage::new(1100, 0, 140, 0) });
    let work = Work {
        run: Some("7f3a".into()),
        usage,
        duration_ms: Some(2100),
        changed: vec!["docs/v2.md".into()],
        ..Work::default()
    };
    seat(&project, "builder").act(Request { work, ..Act::say(ANSWER).into() }).unwrap();
    speak(&project, "- [x] count the traffic\n- [ ] ask finance for a date");
    act(
        &project,
        "chair",
        Act::Poll { question: "Drop it?".into(), options: vec!["yes".into(), "no".into()] },
    );
    act(&project, "builder", Act::Vote { option: "yes".into(), text: None });
    act(&project, "critic", Act::PASS);
    act(&project, "chair", Act::Decide { text: "v2 is JSON only.".into(), cites: vec![3] });
    project
}

fn open(project: &Project, theme: &str, size: (u16, u16)) -> Terminal {
    let mut command = project.terminal_command(&["--as", "chair"]);
    command.env("SUBSTRATE_THEME", theme);
    // A zone in which it is about noon, since an entry from before midnight shows its date.
    let hour = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() / 3600 % 24;
    command.env("TZ", format!("AAA{}", hour as i64 - 12));
    Terminal::start(command, size)
}

fn timeless(text: &str) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for at in 0..letters.len().saturating_sub(5) {
        if matches!(letters[at..at + 5], ['0'..='9', '0'..='9', ':', '0'..='9', '0'..='9']) {
            letters.splice(at..at + 5, "hh:mm".chars());
        }
    }
    letters.into_iter().collect()
}

/// The text, then a letter for each cell's style, then what the letters stand for.
fn picture(terminal: &Terminal) -> String {
    let screen = terminal.screen();
    let (rows, columns) = screen.size();
    let name = |colour| match colour {
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        other => format!("{other:?}"),
    };
    let (mut picture, mut styles) = (timeless(&terminal.text()), Vec::new());
    for row in 0..rows.get() {
        let letters = (0..columns.get()).map(|column| {
            let cell = screen.cell(row, column).unwrap();
            if cell.contents().trim().is_empty() {
                return ' ';
            }
            let style = format!(
                "{} on {}{}",
                name(cell.fgcolor()),
                name(cell.bgcolor()),
                if cell.bold() { " bold" } else { "" }
            );
            let index = styles.iter().position(|known| *known == style).unwrap_or_else(|| {
                styles.push(style);
                styles.len() - 1
            });
            char::from(b'a' + index as u8)
        });
        picture += &(letters.collect::<String>().trim_end().to_owned() + "\n");
    }
    for (letter, style) in ('a'..).zip(styles) {
        writeln!(picture, "{letter}: {style}").unwrap();
    }
    picture
}

#[test]
fn the_room_at_three_sizes_dark_and_light() {
    let project = story();
    for theme in ["dark", "light"] {
        for size in [SMALL, MEDIUM, (200, 50)] {
            let terminal = open(&project, theme, size);
            terminal.wait_for(if size == SMALL { "Your turn" } else { "retro" });
            insta::assert_snapshot!(
                format!("room_{theme}_{}x{}", size.0, size.1),
                picture(&terminal)
            );
        }
    }
}

#[test]
fn the_palette_and_help() {
    let project = story();
    let mut terminal = open(&project, "dark", SMALL);
    terminal.press("ctrl+k");
    insta::assert_snapshot!("palette", timeless(&terminal.wait_for("Commands")));
    terminal.press("esc f1");
    insta::assert_snapshot!("help", timeless(&terminal.wait_for("Help")));
}

#[test]
fn the_welcome_screen() {
    let project = project!();
    insta::assert_snapshot!("welcome", open(&project, "dark", SMALL).wait_for("New room"));
}
