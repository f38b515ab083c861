//! The page for a phone, in a real browser.

use substrate_test_support::text;
use substrate_turns::Act;

use crate::clients::browser::Browser;
use crate::{Room, assert_has};

const DRAFT: &str = "document.querySelector('#answer textarea').value";

#[test]
#[ignore = "needs Chromium"]
fn a_seat_waits_answers_and_votes_on_a_phone_needs_browser() {
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    let url = room.invite("builder");
    let mut phone = Browser::open(&room, &url);
    phone.wait_for("chair has the floor");
    phone.click("Wait for my turn");
    phone.wait_for("reloads by itself");
    room.speak(&format!(
        "**Views?** </textarea><script>document.title = 1</script> {}",
        "x".repeat(300)
    ));
    assert_has(&phone.wait_for("It is your turn"), "Views? </textarea><script>");
    assert_eq!(phone.evaluate("document.scripts.length"), 0);
    assert_eq!(phone.evaluate("document.documentElement.scrollWidth"), 390);
    let for_chat = phone.evaluate("document.querySelector('[readonly]').value");
    assert_has(text(&for_chat), "<entry seq=\"2\" author=\"chair\">\n**Views?** </textarea>");
    assert!(!text(&for_chat).contains(&url[url.len() - 32..]));

    let answer = "\nA & B + \"C\" = 100%\n</textarea> 日本";
    phone.type_in("#answer textarea", answer);
    phone.click("Pass");
    phone.wait_for("To pass, first clear your text.");
    room.act("chair", Act::Pause);
    phone.click("Send");
    phone.wait_for("Not sent. api is paused.");
    assert_eq!(phone.evaluate(DRAFT), answer);
    room.act("chair", Act::Resume);
    phone.click("Send");
    phone.wait_for("chair has the floor");
    assert_eq!(room.last().body, answer);

    room.act(
        "chair",
        Act::Poll { question: "Drop?".into(), options: vec!["\"yes\" <b>".into(), "no".into()] },
    );
    phone.wait_for("Abstain");
    phone.click("\"yes\" <b>");
    phone.click("Vote");
    phone.wait_for("builder voted for \"yes\" <b>");
    room.speak("Anything else?");
    phone.wait_for("It is your turn");
    phone.click("Pass");
    phone.wait_for("chair has the floor");
    assert_eq!(room.story().last().unwrap(), "builder pass");
}

#[test]
#[ignore = "needs Chromium"]
fn the_moderator_steers_from_a_phone_needs_browser() {
    let room = Room::new();
    let _server = room.serve();
    (0..40).for_each(|number| drop(room.speak(&format!("Message {number}."))));
    let mut phone = Browser::open(&room, &room.invite("chair"));
    assert!(!phone.wait_for("Message 39.").contains("Message 0."));
    phone.click("Earlier entries");
    phone.wait_for("Message 0.");
    for (button, shown) in [
        ("Back to the present", "builder has the floor"),
        ("Pause", "The room is paused"),
        ("Resume", "chair resumed"),
        ("Skip", "chair skipped builder"),
        ("Take the floor", "It is your turn"),
    ] {
        phone.click(button);
        phone.wait_for(shown);
    }
    phone.type_in("#answer textarea", "Half a thought");
    phone.click("Pause");
    phone.wait_for("The room is paused");
    assert_eq!(phone.evaluate(DRAFT), "Half a thought");
    phone.click("Record a decision");
    phone.type_in("#decide textarea", "It goes.");
    phone.click("Record it");
    phone.wait_for("chair recorded a decision");
    phone.click("End the room");
    phone.click("End it for good");
    phone.wait_for("The room has ended.");
    assert_eq!(room.story()[45..], ["chair decision It goes.", "chair end"]);
}
