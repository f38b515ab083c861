//! The habits of any chat: mentions, replies, retries and corrections, and what a guest is told.

use serde_json::json;
use substrate_test_support::Running;

use crate::*;

#[test]
fn a_mention_completes_and_goes_to_those_seats_alone() {
    let project = meeting();
    let mut chair = join(&project, "chair", SMALL);
    chair.paste("Why?");
    chair.wait_for("→ builder, critic answer");
    chair.press("ctrl+u");
    chair.submit("@critc why?");
    chair.wait_for("Did you mean `critic`?");
    chair.press("ctrl+u @ c tab");
    chair.wait_for("→ only critic answers");
    chair.submit("@builder why?");
    chair.wait_for("critic has the floor");
    let asked = last_entry(&project);
    assert_eq!(
        json!([asked["seq"], asked["to"], asked["also"], asked["body"]]),
        json!([2, "critic", ["builder"], "why?"])
    );
}

#[test]
fn a_reply_cites_its_entry_and_goes_to_its_author() {
    let project = meeting();
    ["Go.", "Keep XML.", "Drop it."].into_iter().for_each(|text| speak(&project, text));
    let mut chair = join(&project, "chair", SMALL);
    chair.press("tab k r");
    assert_eq!(draft(&chair), "@builder #3");
    chair.submit("For whom?");
    chair.wait_for("↱ builder: Keep XML.");
    assert_eq!(last_entry(&project)["body"], "#3 For whom?");
}

#[test]
fn a_retry_and_a_correction_fold_what_they_replace() {
    let project = meeting();
    ["Is it thre?", "Yes.", "A poor answer."].into_iter().for_each(|text| speak(&project, text));
    let mut chair = join(&project, "chair", MEDIUM);
    chair.submit("/amend");
    chair.wait_for("/amend #2 Is it thre?");
    chair.press("backspace e ? enter");
    assert!(!chair.wait_for("chair #2, replaced by #5").contains("thre?"));
    chair.submit("/amend 3 or four?");
    chair.wait_for("chair #5, replaced by #6");
    assert_eq!(last_entry(&project)["body"], "3 or four?");
    chair.submit("/retry");
    chair.wait_for("critic has the floor");
    speak(&project, "A good answer.");
    assert!(!chair.wait_for("critic #4, replaced by #8").contains("poor"));
    chair.submit("/unfold 4");
    chair.wait_for("A poor answer.");
}

#[test]
fn history_that_a_briefing_leaves_out_is_shown_until_it_is_summed_up() {
    let project = meeting();
    project.json(&["agent", "add", "builder", "--context", "1100", "--", "echo", "Fine."]);
    (0..18).for_each(|_| speak(&project, &"word ".repeat(60)));
    let mut chair = join(&project, "chair", SMALL);
    chair.submit("@builder well?");
    assert!(chair.wait_for("builder's briefing leaves out #2 to #").contains("/summarize"));
    chair.submit("/summarize builder");
    chair.wait_gone("leaves out");
}

#[test]
fn the_offer_to_take_the_floor_and_a_refusal_go_when_the_floor_moves() {
    let project = meeting();
    speak(&project, "Go.");
    let (mut chair, mut critic) = (join(&project, "chair", SMALL), join(&project, "critic", SMALL));
    chair.submit("Wait");
    chair.wait_for("Take the floor and send?");
    critic.submit("Too early");
    critic.wait_for("Your draft is kept.");
    speak(&project, "Done.");
    assert!(!critic.wait_for("Your turn").contains("builder has the floor"));
    speak(&project, "Done too.");
    chair.wait_gone("Take the floor and send?");
    assert_eq!((draft(&chair), &last_entry(&project)["seq"]), ("Wait".into(), &json!(4)));
}

#[test]
fn an_invite_adds_its_seat_and_the_guest_is_told_when_the_server_has_gone() {
    let project = meeting();
    let (mut server, _) =
        Running::ready(project.command(&["serve", "--listen", "127.0.0.1:0"])).unwrap();
    let mut chair = join(&project, "chair", (200, 30));
    chair.submit("/invite dana");
    chair.wait_for("Add a seat for dana?");
    chair.press("y");
    let page = chair.wait_for("Invite for dana");
    let url = page.split_whitespace().find(|word| word.starts_with("http://")).unwrap();
    let guest = project.terminal(&["tui", url], SMALL);
    guest.wait_for("chair has the floor");
    server.kill();
    let screen = guest.wait_for("The server has gone");
    assert!(!screen.contains("has the floor") && !screen.contains('▶'), "{screen}");
}

#[test]
fn the_form_of_a_new_room_lists_the_seats_that_are_ticked() {
    let project = meeting();
    project.json(&["agent", "add", "bot", "--", "echo"]);
    let mut chair = join(&project, "chair", MEDIUM);
    chair.press("ctrl+n");
    chair.wait_for("builder, critic; or type");
    chair.click_on("[ ] bot");
    assert!(!chair.wait_for("bot, and any that you add").contains("critic; or type"));
}

#[test]
fn a_long_paste_is_folded_in_the_composer_and_sent_whole() {
    let project = meeting();
    let log: Vec<_> = (1..=50).map(|line| format!("line {line}")).collect();
    let mut chair = join(&project, "chair", SMALL);
    chair.paste(&log.join("\n"));
    chair.wait_for("line 50");
    assert_eq!(draft(&chair), "line 1\n▸ 48 more pasted lines\nline 50");
    chair.press("enter");
    chair.wait_for("36 more lines");
    assert_eq!(last_entry(&project)["body"], log.join("\n"));
}
