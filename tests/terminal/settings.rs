//! Themes and key bindings as the user sets them.

use vt100::Color;

use crate::*;

const DARK_ACCENT: Color = Color::Rgb(0x6c, 0xb6, 0xf5);
const LIGHT_ACCENT: Color = Color::Rgb(0x0b, 0x62, 0xc4);

fn wait_for_badge(terminal: &Terminal, colour: Color) {
    terminal.wait_until("the badge's colour", |_| {
        terminal.screen().cell(0, 1).unwrap().bgcolor() == colour
    });
}

fn with_variable(project: &Project, name: &str, value: &str) -> Terminal {
    let mut command = project.terminal_command(&["tui", "api", "--as", "chair"]);
    command.env(name, value);
    let terminal = Terminal::start(command, SMALL);
    terminal.wait_for("Transcript");
    terminal
}

#[test]
fn the_first_frame_does_not_wait_for_the_background_and_no_key_is_lost_to_it() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    assert!(chair.output().contains("\x1b]11;?"));
    wait_for_badge(&chair, DARK_ACCENT);
    chair.send("a\x1b]11;rgb:fdfd/f6f6/e3e3\x1b\\b");
    wait_for_badge(&chair, LIGHT_ACCENT);
    chair.wait_for("│ ab ");
}

#[test]
fn colours_are_reduced_to_what_the_terminal_has() {
    let project = meeting();
    speak(&project, "Some `code` and a [link](x).");
    let indexed = with_variable(&project, "COLORTERM", "").output();
    assert!(indexed.contains("38;5;") && !indexed.contains("38;2;"));
    let none = with_variable(&project, "NO_COLOR", "any");
    assert!(!none.output().contains("38;") && !none.output().contains("48;"));
    assert!(none.text().contains("▶ builder") && none.screen().cell(0, 1).unwrap().inverse());
}

#[test]
fn a_theme_is_tried_in_the_picker_and_kept_once_chosen() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("/theme");
    chair.press("down down");
    wait_for_badge(&chair, LIGHT_ACCENT);
    chair.press("esc");
    wait_for_badge(&chair, DARK_ACCENT);
    chair.submit("/theme light");
    wait_for_badge(&chair, LIGHT_ACCENT);
    wait_for_badge(&join(&project, "chair", SMALL), LIGHT_ACCENT);
}

#[test]
fn the_users_own_theme_and_keys_are_used() {
    let project = meeting();
    configure(&project, "themes/mine.yaml", "inherits: dark\npalette: {accent: \"#ff8800\"}");
    configure(&project, "theme", "mine\r\n");
    configure(&project, "keys.yaml", "\u{feff}room:\r\n  pause: F2\r\n");
    let mut chair = join(&project, "chair", SMALL);
    wait_for_badge(&chair, Color::Rgb(255, 136, 0));
    chair.wait_for("F2 pause");
    chair.press("f2");
    chair.wait_for("paused the room");
}

#[test]
fn a_mistake_in_them_is_named_and_the_room_still_opens() {
    let project = meeting();
    with_variable(&project, "SUBSTRATE_THEME", "drak").wait_for("Did you mean `dark`?");
    configure(&project, "keys.yaml", "room: {puase: f2}");
    assert!(
        join(&project, "chair", (200, 24)).wait_for("Did you mean `pause`?").contains("Your turn")
    );
}
