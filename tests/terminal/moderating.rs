//! Every act, from keys, the palette and typed commands.

use serde_json::json;
use substrate_test_support::eventually;

use crate::*;

#[test]
fn each_typed_command_writes_its_entry() {
    let project = meeting_with(&["--order", "nominated"]);
    let mut chair = join(&project, "chair", MEDIUM);
    for (typed, shown, fields) in [
        ("/pause", "paused the room", json!({"kind": "pause"})),
        ("/resume", "resumed the room", json!({"kind": "resume"})),
        ("/seat add scout", "gave scout a seat", json!({"add": "scout"})),
        ("/budget 20 turns, 50k tokens", "set a budget", json!({"turns": 20, "tokens": 50_000})),
        (
            "/next critic You first",
            "critic has the floor",
            json!({"next": "critic", "body": "You first"}),
        ),
        ("/skip", "skipped critic", json!({"kind": "skip"})),
        ("/topic When, then?", "changed the topic", json!({"topic": "When, then?"})),
        ("/redirect scout Any data?", "Any data?", json!({"to": "scout", "body": "Any data?"})),
        ("/summarize critic", "asked critic for a summary", json!({"kind": "summarize"})),
        ("/seat remove scout", "removed the seat", json!({"remove": "scout"})),
        ("/decide June, as #6 says", "Decisions · 1", json!({"kind": "decision", "cites": [6]})),
        ("/blind", "blind next", json!({"kind": "blind"})),
        ("/redirect", "Your turn", json!({"to": "chair"})),
        ("/rounds 3", "builder has the floor", json!({"kind": "pass", "rounds": 3})),
    ] {
        chair.submit(typed);
        chair.wait_for(shown);
        let entry = last_entry(&project);
        for (field, value) in fields.as_object().unwrap() {
            assert_eq!(&entry[field], value, "{typed}");
        }
    }
}

#[test]
fn ending_asks_first_and_enter_is_no_answer() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("/end");
    chair.wait_for("End api?");
    chair.press("enter esc");
    chair.wait_gone("End api?");
    assert_eq!(last_entry(&project)["seq"], 1);
    chair.submit("/end");
    chair.press("y");
    chair.wait_for("This room has ended");
}

#[test]
fn off_turn_the_moderator_is_offered_the_floor_even_while_paused() {
    let project = meeting();
    speak(&project, "Go.");
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("Wait, first this");
    chair.wait_for("Take the floor and send?");
    chair.press("enter");
    chair.wait_for("#4");
    chair.press("ctrl+p");
    chair.wait_for("Paused · builder has the floor");
    chair.submit("And this");
    chair.wait_for("Resume and send?");
    chair.press("enter");
    chair.wait_for("#8");
    assert_eq!(last_entry(&project)["body"], "And this");
    assert_eq!(project.json(&["status", "api"])["floor"], "builder");
}

#[test]
fn only_what_you_may_do_is_offered() {
    let project = meeting();
    let mut critic = join(&project, "critic", (120, 50));
    assert!(!critic.text().contains("pause"));
    critic.press("ctrl+k");
    let palette = critic.wait_for("Raise your hand");
    assert!(!palette.contains("Pause the room") && !palette.contains("Give up your turn"));
    critic.press("esc");
    critic.submit("/pause");
    critic.wait_for("raise your hand with `/hand`");
}

#[test]
fn the_palette_asks_for_what_a_command_needs_and_leaves_the_draft_alone() {
    let project = meeting();
    let mut chair = join(&project, "chair", MEDIUM);
    chair.paste("My draft");
    chair.press("ctrl+k");
    chair.submit("seat");
    chair.submit("add");
    chair.submit("scout");
    chair.wait_for("gave scout a seat");
    chair.press("ctrl+k");
    chair.submit("topic From the palette");
    chair.wait_for("changed the topic to “From the palette”");
    assert_eq!(draft(&chair), "My draft");
    chair.click_on("^P pause");
    chair.wait_for("paused the room");
}

#[test]
fn your_turn_rings_once_and_names_the_window() {
    let project = meeting();
    let builder = join(&project, "builder", SMALL);
    assert_eq!(builder.bells(), 0);
    speak(&project, "Over to you.");
    builder.wait_until("the title", |_| builder.title() == "Your turn · api · Substrate");
    act(&project, "chair", Act::Blind);
    builder.wait_for("called for a blind round");
    assert_eq!(builder.bells(), 1);
}

#[test]
fn the_moderator_sees_who_is_here_who_writes_and_whose_hand_is_up() {
    let project = meeting();
    speak(&project, "Go.");
    let chair = join(&project, "chair", MEDIUM);
    chair.wait_for("substrate tui api --as builder");
    let (mut builder, mut critic) =
        (join(&project, "builder", SMALL), join(&project, "critic", SMALL));
    chair.wait_gone("away");
    builder.paste("Thinking");
    critic.submit("/hand");
    assert!(
        !chair
            .wait_until("both", |text| text.contains("writing…") && text.contains("hand up"))
            .contains("Thinking")
    );
}

#[test]
fn a_poll_hides_votes_until_all_are_in_and_then_shows_the_tally() {
    let project = meeting();
    let (mut chair, mut critic) =
        (join(&project, "chair", MEDIUM), join(&project, "critic", MEDIUM));
    chair.submit("/poll");
    chair.submit("Drop it?");
    chair.press("enter enter");
    critic.wait_for("○ yes");
    act(
        &project,
        "builder",
        Act::Vote { option: "yes".into(), text: Some("A secret reason".into()) },
    );
    chair.wait_for("A secret reason");
    critic.wait_for("#3 is sealed");
    critic.press("ctrl+f");
    critic.paste("secret");
    critic.wait_for("Nothing matches.");
    critic.press("esc");
    assert!(!critic.output().contains("secret reason") && !critic.output().contains("voted for"));

    critic.submit("Too soon");
    critic.submit("no");
    let screen = critic.wait_for("Tally: Drop it?");
    assert!(screen.contains("A secret reason") && screen.contains("1  critic"), "{screen}");
    assert_eq!(last_entry(&project)["body"], "Too soon");
}

#[test]
fn an_open_screen_records_a_missed_deadline() {
    let project = meeting_with(&["--deadline", "1s"]);
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("Quickly, please.");
    chair.wait_for("system skipped builder: No answer within the deadline");
}

#[test]
fn seats_that_only_thank_each_other_are_stopped_with_the_reason_on_screen() {
    let project = meeting_with(&["--rounds", "50"]);
    let chair = join(&project, "chair", MEDIUM);
    speak(&project, "Go.");
    eventually("the floor returns", || {
        speak(&project, "Thank you!");
        seat(&project, "chair").status().unwrap().your_turn.then_some(())
    });
    chair.wait_for("The seats only repeated themselves");
}

#[test]
fn an_offer_to_interrupt_does_not_lift_a_pause_that_came_after_it() {
    let project = meeting();
    act(&project, "chair", Act::Budget { turns: Some(2), tokens: None, usd: None, time_ms: None });
    speak(&project, "Go.");
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("One moment");
    chair.wait_for("Whoever has the floor is interrupted");
    while seat(&project, "chair").status().unwrap().paused_at.is_none() {
        speak(&project, "Spending the budget.");
    }
    chair.press("enter");
    chair.wait_for("api is paused.");
    assert_eq!(draft(&chair), "One moment");
    assert_eq!(last_entry(&project)["body"], "Spending the budget.");
}

#[test]
fn a_hand_shows_even_when_its_seat_is_out_of_view() {
    let (project, seats) = (project!(), Vec::from_iter((0..200).map(|n| format!("seat{n}"))));
    project.json(&["new", "api", "--topic", "T", "--seats", &seats.join(","), "--as", "chair"]);
    let screens = [SMALL, MEDIUM].map(|size| join(&project, "chair", size));
    screens[1].wait_for("187 more");
    project.json(&["hand", "api", "--as", "seat150"]);
    for screen in screens {
        screen.wait_for("hand up: seat150");
    }
}

#[test]
fn of_choices_that_begin_alike_the_typed_one_is_taken() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("/seat");
    chair.submit("remove critic");
    chair.wait_for("removed the seat");
    assert_eq!(last_entry(&project)["remove"], "critic");

    chair.submit("/poll XML? | keep for now, keep forever");
    let mut builder = join(&project, "builder", SMALL);
    builder.wait_for("Your turn to vote");
    builder.press("enter");
    builder.submit("keep forever it works");
    builder.wait_for("Tally");
    let vote = last_entry(&project);
    assert_eq!([&vote["option"], &vote["body"]], ["keep forever", "it works"]);
}

#[test]
fn what_was_written_in_a_dialog_outlives_a_refusal_and_leaves_the_draft_alone() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.paste("My draft");
    chair.press("ctrl+k");
    chair.submit("decide");
    chair.submit("June, as in #19");
    chair.wait_until("the refusal", |text| text.contains("entry 19") && text.contains("June, as"));
    chair.press("backspace");
    chair.press("enter");
    chair.wait_for("recorded a decision");
    assert_eq!(last_entry(&project)["body"], "June, as in #1");
    assert_eq!(draft(&chair), "My draft");
}
