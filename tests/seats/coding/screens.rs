//! An attempt on the moderator's screen.

use serde_json::json;
use substrate_test_support::mock_model::{Reply, Server, text};
use substrate_test_support::{assert_has, eventually, project};

use super::{MEND, NUMBERS, add_writer, failing_project};

#[test]
fn the_steps_and_then_the_patches_show_side_by_side_and_one_is_adopted() {
    for size in [(80, 24), (140, 36)] {
        let room = failing_project("a,b");
        let go = room.home().join("go");
        let server = Server::start(move |request| match request.tool_results() {
            0 => {
                Reply::Call("Edit", json!({"path": "n.txt", "oldString": "1", "newString": "one"}))
            }
            _ => eventually("it may answer", || go.exists().then(|| text("Spelled out."))),
        });
        room.add_model("a", "openai", &server, &["--tools", "write", "--price", "1000,1000"]);
        add_writer(&room, "b", "echo x >> n.txt");
        let mut chair = room.terminal(&["tui", "r", "--as", "chair"], size);
        chair.wait_for("Your turn");
        chair.submit("/attempt Mend it --check tests");
        chair.wait_for("working… 1 step");
        chair.wait_for("✓ Edit n.txt +1 −1");
        chair.press("esc");
        chair.wait_for("/answers shows them");
        chair.wait_for("✓ Edit n.txt +1 −1");
        chair.press("f2");

        room.write("../home/go", "");
        let shown = chair.wait_for("The best patch is");
        for part in
            ["a (best)", "✓ passed · +1 −1", "44 tokens · $0.035", "+ one", "✗ failed · +2 −0"]
        {
            assert!(shown.contains(part), "no {part} in\n{shown}");
        }
        chair.press("A");
        chair.wait_for("This is what will be done");
        assert_eq!(room.read("n.txt"), NUMBERS);
        chair.press("y");
        chair.wait_for("The patch is in your files.");
        assert!(room.read("n.txt").starts_with("one\n"));
    }
}

#[test]
fn comments_on_a_patch_bring_it_to_the_seats_and_a_failed_attempt_is_given_back() {
    let room = failing_project("a");
    add_writer(&room, "a", &format!("grep -q Comments ~/a && seq 40 || {MEND}"));
    room.add("lost", &["--check", "--unconfined", "--", "sh", "-c", "exit 127"]);
    let mut chair = room.terminal(&["tui", "r", "--as", "chair"], (80, 24));
    chair.wait_for("Your turn");
    chair.submit("/attempt Mend it --check lost");
    assert!(chair.wait_for("can't start").contains("/attempt Mend it --check lost"));
    chair.press("backspace backspace backspace backspace");
    chair.submit("tests");
    chair.wait_for("The best patch is #3");
    chair.press("d");
    chair.wait_for("Patch of #3");
    chair.press("down down down enter");
    chair.wait_for("Your comment");
    chair.submit("In capitals.");
    chair.wait_for("1 comment");
    chair.press("s");
    chair.wait_for("▎ 39");
    assert_has(&room.entry(4)["body"], "Comments on the patch of #3");
    let briefed = room.read("../home/a");
    let patch = briefed.split_once("The patch of entry 3, in the files only if adopted").unwrap().1;
    assert!(patch.contains("-1\n+one"), "{briefed}");

    chair.wait_for("Your turn");
    chair.submit("/adopt");
    chair.wait_for("Adopt #3?");
}

#[test]
fn in_a_shell_each_seats_line_has_its_latest_step() {
    let room = failing_project("a");
    let server = Server::start(|request| match request.tool_results() {
        0 => Reply::Call("Edit", json!({"path": "n.txt", "oldString": "1", "newString": "one"})),
        _ => Reply::Stall(""),
    });
    room.add_model("a", "openai", &server, &["--tools", "write"]);
    room.terminal(&super::attempt_words(&[]), (80, 24)).wait_for(": Edit n.txt +1 −1");
}

#[test]
fn the_demo_has_a_small_attempt() {
    let project = project!();
    let mut user = project.terminal(&["demo"], (120, 36));
    let typed = "/attempt Mend stuck.sh --with ann,bob,cy --check tests";
    user.wait_for(typed);
    user.wait_for("Your turn");
    user.submit(typed);
    let shown = user.wait_for("The best patch is");
    for part in ["ann (best)", "second try", "changes tests"] {
        assert!(shown.contains(part), "no {part} in\n{shown}");
    }
    assert_eq!(shown.matches("✓ passed").count(), 3, "{shown}");
}
