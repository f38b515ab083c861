//! Attaching from the composer, and being asked about a secret.

use substrate_test_support::samples::{DIFF, PNG, key};

use crate::*;

#[test]
fn files_and_output_wait_through_a_quit_and_go_with_the_next_message() {
    let project = meeting();
    project.write("Shots/red one.png", PNG);
    project.write("fix.diff", DIFF);
    let mut chair = join(&project, "chair", SMALL);
    chair.paste("/attach sh");
    chair.wait_for("Shots/");
    chair.press("tab");
    chair.wait_for("red one.png");
    chair.press("tab");
    chair.submit("");
    chair.wait_for("1 attached: Shots/red one.png (PNG image, 69 bytes)");
    chair.submit("/attach !cat fix.diff; exit 3");
    chair.wait_for("It exited with 3.");
    chair.submit("/attach fix.diff");
    chair.wait_for("3 attached");
    chair.submit("/detach fix.diff");
    chair.wait_for("2 attached");
    chair.submit("/quit");
    chair.finish();

    let mut chair = join(&project, "chair", SMALL);
    chair.wait_for("2 attached");
    chair.submit("Safe?");
    assert!(!chair.wait_for("▸ $ cat fix.diff; exit 3  diff, 7 lines").contains("limit"));
    chair.wait_gone("2 attached");
    chair.submit("/unfold 2");
    chair.wait_for("+limit = 2");
    assert_eq!(project.run(&["attachment", "api", "2", "2"]).ok(), DIFF);
}

#[test]
fn a_secret_is_sent_only_after_a_yes_and_its_text_stays_after_a_no() {
    let (project, said) = (meeting(), format!("Try {}", key()));
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit(&said);
    chair.wait_for("The text holds an Anthropic API key.");
    chair.press("n");
    chair.wait_gone("Send a secret?");
    assert_eq!((draft(&chair), last_entry(&project)["seq"].take()), (said.clone(), 1.into()));
    chair.submit("");
    chair.wait_for("Send a secret?");
    chair.press("y");
    chair.wait_for("builder has the floor");
    assert_eq!(last_entry(&project)["body"], said);

    // Out of turn, the question comes before anyone is interrupted.
    project.write(".env", "password=plain");
    chair.submit("/attach .env");
    chair.submit("And this");
    chair.wait_for(".env is a secret file.");
    assert_eq!(last_entry(&project)["seq"], 2);
    assert_eq!(project.read(".substrate/local/drafts/api/chair+attached"), "");
}

#[test]
fn the_command_line_asks_a_person_at_a_terminal() {
    let project = meeting();
    let mut shell = project.terminal(&["say", "api", &key(), "--as", "chair"], MEDIUM);
    shell.wait_for("anyway? [y/N]");
    shell.send("y\r");
    assert_eq!(shell.finish(), 0);
    assert_eq!(last_entry(&project)["body"], key());
}
