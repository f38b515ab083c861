//! Writing: pastes, wide text, and drafts that must not be lost.

use substrate_test_support::{Terminal, eventually};
use substrate_turns::Act;

use crate::*;

#[test]
fn a_paste_is_a_draft_whether_it_is_bracketed_or_a_burst_of_keys() {
    for bytes in [
        "\x1b[200~one\rtwo\r/end\x1b[201~",
        "one\rtwo\r/end",
        "one\r\ntwo\r\n/end",
        "one\ntwo\n/end",
    ] {
        let project = meeting();
        let mut chair = join(&project, "chair", SMALL);
        chair.send(bytes);
        chair.wait_for("/end");
        assert_eq!(draft(&chair), "one\ntwo\n/end", "{bytes:?}");
        assert_eq!(last_entry(&project)["seq"], 1);
    }
}

#[test]
fn a_pasted_command_with_its_line_break_is_not_run() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.press("tab");
    chair.send("/pause\r");
    chair.wait_for("│ /pause");
    assert_eq!(last_entry(&project)["seq"], 1);
}

#[test]
fn a_long_burst_arrives_whole() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    let text = (0..3000).map(|line| format!("línea {line}")).collect::<Vec<_>>().join("\n");
    chair.send(&text.replace('\n', "\r"));
    chair.wait_for("línea 2999");
    chair.press("end enter");
    chair.wait_for("builder has the floor");
    assert_eq!(last_entry(&project)["body"], text);
}

#[test]
fn backspace_takes_a_whole_emoji_and_the_frame_stays_in_line() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.paste("a日本👩‍💻b");
    chair.wait_until("the cursor after b", |_| chair.screen().cursor_position() == (21, 10));
    chair.press("left backspace");
    chair.wait_for("a日本b");
    let screen = chair.screen();
    assert_eq!(screen.cursor_position(), (21, 7));
    assert_eq!(screen.cell(21, 79).unwrap().contents(), "│");
    assert_eq!(draft(&chair), "a日本b");
}

#[test]
fn three_keys_break_the_line_and_enter_sends() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.press("/ / a alt+enter b shift+enter c ctrl+j d enter");
    chair.wait_for("builder has the floor");
    assert_eq!(last_entry(&project)["body"], "/a\nb\nc\nd");
}

#[test]
fn a_draft_outlives_a_refusal_a_quit_and_a_crash() {
    let project = meeting();
    let mut critic = join(&project, "critic", SMALL);
    critic.submit("Not yet");
    critic.wait_for("chair has the floor. Your draft is kept.");
    critic.press("ctrl+q");
    assert_eq!(critic.finish(), 0);

    let mut critic = join(&project, "critic", SMALL);
    critic.paste(", and more");
    critic.wait_for("Not yet, and more");
    critic.signal("KILL");
    critic.finish();

    assert!(!join(&project, "builder", SMALL).text().contains("Not yet"));
    assert_eq!(draft(&join(&project, "critic", SMALL)), "Not yet, and more");
}

#[test]
fn a_draft_stays_when_the_room_ends_under_it() {
    let project = meeting();
    speak(&project, "Go.");
    let mut builder = join(&project, "builder", SMALL);
    builder.paste("Half a thought");
    act(&project, "chair", Act::End);
    builder.press("enter");
    builder.wait_for("api has ended.");
    assert_eq!(draft(&builder), "Half a thought");
}

#[test]
fn a_message_over_the_limit_is_refused_and_kept() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.paste(&format!("{}the end", "0123456789abcde\n".repeat(1 << 16)));
    chair.wait_for("the end");
    chair.press("enter");
    chair.wait_for("the limit is 1 MiB");
    assert!(draft(&chair).ends_with("the end"));
}

#[test]
fn a_mistyped_command_is_neither_sent_nor_lost() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("/puase");
    chair.wait_for("Did you mean `pause`?");
    assert_eq!(draft(&chair), "/puase");
    chair.press("ctrl+u / r e d tab c tab");
    chair.wait_for("│ /redirect critic");
}

#[test]
fn the_users_editor_gets_the_keyboard_and_gives_the_draft_back() {
    let project = meeting();
    let script = project.write(
        "my editor.sh",
        "echo editing; read -r line; printf ' %s\\r\\n' \"$line\" >> \"$1\"",
    );
    let mut command = project.terminal_command(&["tui", "api", "--as", "chair"]);
    command.env("EDITOR", format!("sh '{}'", script.display()));
    let mut chair = Terminal::start(command, SMALL);
    chair.paste("Before");
    chair.send("\x18");
    chair.wait_for("editing");
    chair.send("after\r");
    chair.wait_for("│ Before after");
    chair.press("alt+z");
    eventually("the edit is undone", || (draft(&chair) == "Before").then_some(()));
}
