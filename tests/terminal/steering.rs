//! Notes and responses, from the moderator's screen.

use substrate_test_support::eventually;
use substrate_turns::Need;

use crate::*;

#[test]
fn a_message_to_a_working_agent_is_a_note_and_esc_interrupts_it() {
    let project = meeting();
    project.json(&["agent", "add", "builder", "--", "sh", "-c", "echo Working; sleep 600"]);
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("Write a note");
    chair.submit("Mind the tests.");
    chair.wait_for("sent a note");
    assert_eq!(project.json(&["status", "api"])["floor"], "builder");
    chair.wait_for("interrupt");
    chair.press("esc");
    eventually("it is stopped", || (last_entry(&project)["kind"] == "redirect").then_some(()));
}

#[test]
fn a_note_that_was_begun_before_a_request_stays_a_note() {
    let project = meeting();
    project.json(&["agent", "add", "builder", "--", "sh", "-c", "sleep 600"]);
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("Write a note");
    chair.paste("Mind the tests.");
    chair.wait_for("→ a note to builder");
    act(&project, "builder", Act::Request { needs: Need::Reply, text: "Tabs?".into() });
    chair.wait_for("→ a note, while #3 still waits");
    chair.press("enter");
    chair.wait_for("sent a note");
    chair.paste("Yes.");
    chair.wait_for("→ your reply to #3");
}

#[test]
fn a_long_request_is_allowed_only_once_its_end_has_been_shown() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("builder has the floor");
    let text = format!("```sh\nls{}rm -r src\n```", "\n".repeat(30));
    act(&project, "builder", Act::Request { needs: Need::Command, text });
    chair.wait_for("to review and allow it once");
    chair.press("enter");
    chair.wait_for("y read on");
    chair.press("y");
    assert!(chair.wait_for("y allow once").contains("rm -r src"));
    assert_eq!(last_entry(&project)["kind"], "request");
    chair.press("y");
    chair.wait_for("allowed #3, once");
}

#[test]
fn a_room_that_the_moderator_has_looked_away_from_can_still_ask() {
    let project = meeting();
    project.json(&["new", "other", "--topic", "Herons", "--moderator", "chair", "--seats", "a"]);
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("builder has the floor");
    chair.submit("/open other");
    chair.wait_for("Herons");
    assert!(seat(&project, "builder").are_requests_taken());
    act(&project, "builder", Act::Request { needs: Need::Reply, text: "Tabs?".into() });
    chair.wait_for("builder asks a question in api.");
    eventually("it notifies", || {
        chair.output().contains("\x1b]9;Substrate: builder asks a question in api").then_some(())
    });
}

#[test]
fn a_request_notifies_and_is_allowed_refused_or_replied_to() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Go.");
    chair.wait_for("builder has the floor");
    let ask =
        || act(&project, "builder", Act::Request { needs: Need::Command, text: "make all".into() });
    let ruling = || last_entry(&project)["ruling"].take();

    ask();
    chair.wait_for("to review and allow it once");
    eventually("it notifies", || {
        chair.output().contains("\x1b]9;Substrate: builder asks to run a command").then_some(())
    });
    chair.press("enter");
    chair.wait_for("Allow it?");
    chair.press("y");
    chair.wait_for("allowed #3, once");

    ask();
    chair.wait_for("to review and allow it once");
    chair.press("ctrl+g");
    chair.wait_for("refused #5");

    ask();
    chair.wait_for("to review and allow it once");
    chair.submit("Use just.");
    chair.wait_for("replied to #7");
    assert_eq!(ruling(), "reply");
}
