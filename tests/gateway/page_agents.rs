//! Agents at work, as the invite page and a remote screen show them.

use serde_json::{Value, json};
use substrate_test_support::mock_model::{self, Reply};
use substrate_test_support::{Running, eventually, http, project, text};
use substrate_turns::{Act, Need, Seat};

use crate::clients::browser::Browser;
use crate::clients::chromium::Chromium;
use crate::page::{behind_nginx, one_browser_at_a_time};
use crate::page_routes::{page, update};
use crate::{Room, assert_has};

const STEP: &str = "Edit pelican.py +1 −1";

/// Drives builder, which edits a file and then gives the `last` reply.
fn drive(room: &Room, last: fn() -> Reply) -> Running {
    room.write("pelican.py", "x = 1\n");
    let edit = json!({"path": "pelican.py", "oldString": "x = 1", "newString": "x = <b>2"});
    let model = mock_model::Server::start(move |request| match request.tool_results() {
        0 => Reply::Step("First the fix.", "Edit", edit.clone()),
        _ => last(),
    });
    let model = ["--model", "anthropic/mock", "--base-url", &model.url, "--tools", "write"];
    room.json(&[&["agent", "add", "builder"], &model[..]].concat());
    Running::quiet(room.command(&["attend", "api"]))
}

fn invite(room: &Room, options: &[&str]) -> String {
    text(&room.json(&[&["invite", "api"], options].concat())["url"]).into()
}

/// Follows the room as the page's script does, until its present has `words`.
fn present_with(url: &str, words: &str) -> String {
    let mut last = Value::Null;
    eventually(words, || {
        last = update(url, &last);
        Some(text(&last["present"]).to_owned()).filter(|present| present.contains(words))
    })
}

#[test]
fn everyone_sees_the_words_so_far_and_only_the_moderator_the_steps() {
    let (room, away) = (Room::new(), project!());
    let _server = room.serve();
    let _driver = drive(&room, || Reply::Stall("Half an **answer** so far "));
    let onlooker = away.terminal(&["tui", &invite(&room, &["--watch"])], (80, 24));
    assert!(!onlooker.wait_for("This link only lets you read.").contains("watching as"));
    let screens = ["chair", "critic"].map(|it| away.terminal(&["tui", &room.invite(it)], (80, 24)));
    room.speak("Mend it.");

    let shown = present_with(&room.invite("chair"), "Half an <strong>answer</strong> so");
    ["is working", "First the fix.", "Edit pelican.py"]
        .iter()
        .for_each(|it| assert_has(&shown, it));
    for url in [room.invite("critic"), invite(&room, &["--watch"])] {
        let shown = present_with(&url, "Half an <strong>answer</strong> so");
        assert!(shown.contains("is working") && !shown.contains("pelican"), "{shown}");
    }
    let [chair, critic] = screens.each_ref().map(|it| it.wait_for("Half an answer so"));
    assert_has(&chair, STEP);
    assert!(!critic.contains("pelican"), "{critic}");

    room.act("chair", Act::Skip);
    screens.iter().for_each(|screen| drop(screen.wait_gone("Half an answer")));
}

#[test]
fn a_posted_turns_steps_and_diff_are_for_the_moderator() {
    let (room, away) = (Room::new(), project!());
    let _server = room.serve();
    let _driver = drive(&room, || mock_model::text("It is mended."));
    room.speak("Mend it.");
    eventually("it is posted", || (room.head() == 3).then_some(()));
    let chair = room.invite("chair");
    assert_has(&page(&format!("{chair}/steps?seq=3")), "Edit pelican.py");
    assert_has(&page(&format!("{chair}/diff?seq=3")), "+x = &lt;b&gt;2");
    for url in [room.invite("critic"), invite(&room, &["--watch"])] {
        assert!(!page(&url).contains("?seq=3"));
        let asked = br#"{"steps_of":{"seq":3}}"#;
        for answer in [
            http::get(&format!("{url}/steps?seq=3")),
            http::get(&format!("{url}/diff?seq=3")),
            http::send("POST", &format!("{url}/seat"), http::JSON, asked),
        ] {
            assert_eq!(answer.refusal(), (403, "not_moderator".into()));
        }
    }
    assert_eq!(http::get(&format!("{chair}/steps?seq=2")).refusal(), (400, "no_run".into()));

    let mut screen = away.terminal(&["tui", &chair], (80, 24));
    screen.wait_for("1 step");
    screen.submit("/unfold 3");
    screen.wait_for(STEP);
}

#[test]
fn a_blind_answer_does_not_stream() {
    let room = Room::new();
    let _server = room.serve();
    let script = "printf 'A pelican'; sleep 600";
    room.json(&["agent", "add", "builder", "--", "sh", "-c", script]);
    let _driver = Running::quiet(room.command(&["attend", "api"]));
    room.act("chair", Act::Blind);
    room.speak("Your estimate?");
    let withheld = room.path().join(".substrate/runs/.withheld");
    eventually("the answer has begun", || {
        let mut search = room.program("grep");
        search
            .args(["-rq", "\"text\":\"A"])
            .arg(&withheld)
            .output()
            .ok()?
            .status
            .success()
            .then_some(())
    });
    for url in [room.invite("chair"), room.invite("critic")] {
        assert!(!present_with(&url, "is writing").contains("pelican"));
        let told = http::send("POST", &format!("{url}/seat"), http::JSON, br#"{"steps":{}}"#);
        assert_eq!((told.status, told.json()["steps"].take()), (200, Value::Null));
    }
}

#[test]
#[ignore = "needs Chromium and nginx"]
fn the_moderator_watches_and_steers_an_agent_needs_browser_needs_nginx() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder"]);
    let (_server, _nginx, url) = behind_nginx(&room, "chair");
    let _driver = drive(&room, || Reply::Stall("Half an answer so far "));
    let mut phone = Chromium::start(&room);
    phone.visit(&url);
    room.speak("Mend it.");
    assert_has(&phone.wait_for("Half an answer so"), "Edit pelican.py");
    phone.type_in("draft", "Half a thought");
    phone.type_in("note", "Mind the tests.");
    phone.click("Send the note to builder");
    assert_has(&phone.wait_for("Your note was sent, as #3."), "chair sent a note");
    phone.type_in("note", "Too late");
    phone.click("Skip");
    phone.wait_for("Your note was not sent");
    // Once it is empty it goes, and not at the next tap, which would then miss.
    phone.evaluate("document.activeElement.select(), document.execCommand('delete')");
    phone.until("!document.getElementById('steering').checkVisibility()");
    phone.click("Show the diff");
    phone.wait_for("+x = <b>2");
    phone.click("Show the diff");
    phone.until("!document.querySelector('.opened')");
    assert_eq!(
        (phone.text_in("draft"), phone.text_in("note")),
        ("Half a thought".into(), "".into())
    );
    assert_eq!(room.story()[1], "chair note Mind the tests.");
}

#[test]
#[ignore = "needs Chromium"]
fn the_moderator_answers_requests_and_allows_with_control_needs_browser() {
    let _alone = one_browser_at_a_time();
    let room = Room::new();
    let _server = room.serve();
    let ask = |needs, text: &str| room.act("builder", Act::Request { needs, text: text.into() });
    room.speak("Go.");
    let mut phone = Chromium::start(&room);
    phone.visit(&room.invite("chair"));
    phone.wait_for("builder has the floor");
    assert!(room.seat("builder").are_requests_taken());

    ask(Need::Reply, "Which schema?");
    phone.wait_for("It is refused in");
    assert_eq!(phone.evaluate("document.title"), "builder asks a question · Drop XML?");
    phone.type_in("reply", "Staging.");
    phone.click("Reply");
    phone.wait_for("chair replied to #3");
    ask(Need::Command, "rm pelican");
    assert!(!phone.wait_for("needs an invite made with --control").contains("Allow once"));
    assert!(!page(&room.invite("critic")).contains("pelican"));
    let forced = http::post(&format!("{}/form?call=allow&seq=5", room.invite("chair")), "");
    assert_eq!(forced.refusal(), (403, "no_control".into()));
    phone.click("Refuse");
    phone.wait_for("chair refused #5");

    ask(Need::Command, "ls");
    phone.visit(&invite(&room, &["chair", "--control"]));
    phone.click("Allow once");
    phone.wait_for("chair allowed #7, once");
}

#[test]
#[ignore = "needs Chromium"]
fn a_model_is_answered_and_allowed_from_the_page_but_not_by_a_stray_tap_needs_browser() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    let model = mock_model::Server::start(|request| match request.number {
        0 => Reply::Call("Ask", json!({"question": "Which bird?"})),
        1 => Reply::Call("Write", json!({"path": "new.txt", "content": "pelican\n"})),
        _ => mock_model::text("Written."),
    });
    let agent = ["--model", "openai/mock", "--base-url", &model.url, "--tools", "read"];
    room.json(&[&["agent", "add", "builder"], &agent[..]].concat());
    let _driver = Running::quiet(room.command(&["attend", "api"]));
    let mut phone = Chromium::start(&room);
    phone.visit(&invite(&room, &["chair", "--control"]));
    phone.wait_for("It is your turn");
    phone.evaluate(
        "allow = () => document.getElementById('do-allow');
        takesTaps = () => getComputedStyle(allow()).pointerEvents != 'none';
        new MutationObserver(() => allow() && (window.atFirst ??= takesTaps()))
            .observe(document.body, {childList: true, subtree: true})",
    );
    room.speak("Go.");
    phone.wait_for("It is refused in");
    phone.type_in("reply", "The large one.");
    phone.click("Reply");
    phone.wait_for("+pelican");
    assert_eq!(phone.evaluate("atFirst"), false);
    phone.until("takesTaps()");
    phone.click("Allow once");
    phone.wait_for("Changed: new.txt");
    assert_eq!(room.read("new.txt"), "pelican\n");
    assert_has(&model.requests()[1].text(), "The large one.");
}

#[test]
#[ignore = "needs the sandbox"]
fn only_the_moderator_sees_the_calls_of_an_attempt_and_nobody_its_words_needs_sandbox() {
    let room = Room::new();
    let _server = room.serve();
    let _driver = drive(&room, || Reply::Stall("Half an answer so far "));
    let attempt = ["attempt", "Mend it", "--with", "builder", "--room", "api", "--as", "chair"];
    let _attempt = Running::quiet(room.command(&attempt));
    let shown = present_with(&room.invite("chair"), "Edit pelican.py");
    assert_has(&shown, "Send the note to all at work");
    assert!(!shown.contains("First the fix") && !shown.contains("Half an"), "{shown}");
    for url in [room.invite("critic"), invite(&room, &["--watch"])] {
        assert!(!present_with(&url, "is writing").contains("pelican"));
    }

    let away = project!();
    let [critic, mut chair] =
        ["critic", "chair"].map(|it| away.terminal(&["tui", &room.invite(it)], (80, 24)));
    chair.wait_for("Edit pelican.py");
    chair.submit("/answers");
    chair.wait_for("working… 1 step");
    assert_has(&chair.text(), "Edit pelican.py");
    assert!(!chair.output().contains("First the fix") && !chair.output().contains("Half an"));
    critic.wait_for("Mend it");
    assert!(!critic.output().contains("pelican"));
}

#[test]
#[ignore = "needs Chromium and the sandbox"]
fn the_moderator_adopts_a_patch_with_control_needs_browser_needs_sandbox() {
    let _alone = one_browser_at_a_time();
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    let _driver = drive(&room, || mock_model::text("It is mended."));
    room.json(&["attempt", "Mend it", "--with", "builder", "--room", "api", "--as", "chair"]);
    let mut phone = Chromium::start(&room);
    phone.visit(&room.invite("chair"));
    phone.wait_for("The best patch is #3.");
    phone.click("Show the diff");
    phone.wait_for("+x = <b>2");
    phone.click("Adopt");
    assert!(!phone.wait_for("needs an invite made with --control").contains("Yes, adopt"));

    phone.visit(&invite(&room, &["chair", "--control"]));
    phone.until("document.querySelector('[formaction*=adopt]')");
    room.write("pelican.py", "x = 3\n");
    phone.click("Adopt");
    phone.click("Yes, adopt #3");
    phone.until("document.getElementById('problem')?.innerText.includes('pelican.py')");
    room.write("pelican.py", "x = 1\n");
    phone.click("Yes, adopt #3");
    phone.wait_for("chair adopted the patch of #3");
    assert_eq!(room.read("pelican.py"), "x = <b>2\n");
}
