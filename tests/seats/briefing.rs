//! What a driven seat is told.

use serde_json::json;
use substrate_test_support::assert_has;
use substrate_test_support::mock_model::{Reply, Server, text};

use crate::room::Room;

/// Keeps each briefing, as `~/briefing.N` from 0. In a private checkout, `..` would be elsewhere.
pub const KEEPER: &str = "n=$(ls ~ | grep -c briefing); cat > ~/briefing.$n; echo \"Answer $n.\"";

#[test]
fn it_has_the_roles_the_brief_and_every_act() {
    let project = substrate_test_support::project!();
    let brief = project.write("brief.md", "Two clients send XML.");
    let room = Room::with(&[
        "--template",
        "review",
        "--seats",
        "a,b,c",
        "--brief",
        brief.to_str().unwrap(),
    ]);
    room.add("a", &["--role", "Count the cost.", "--", "sh", "-c", KEEPER]);
    room.chair(&["decide", "Ship in June."]);
    room.chair(&["budget", "--turns", "30"]);
    room.chair(&["redirect", "--topic", "When to drop XML?"]);
    room.chair(&["pause"]);
    room.chair(&["resume"]);
    room.chair(&["say", "Go."]);
    let _driver = room.attend();
    room.entry(8);
    let briefing = room.read("../home/briefing.0");
    let role = format!("Your role: {}", room.entry(1)["roles"][0]["role"].as_str().unwrap());
    let acts =
        ["Ship in June.", "budget of 30 turns", "paused the room", "Topic: When to drop XML?"];
    for wanted in ["You are a,", "Your role: Count the cost.", &role, "Two clients", "PASS"]
        .iter()
        .chain(&acts)
    {
        assert!(briefing.contains(wanted), "no {wanted:?} in {briefing}");
    }
}

#[test]
fn a_long_history_is_left_out_in_steps_and_decisions_stay() {
    let room = Room::new("a");
    room.add("a", &["--context", "4000", "--", "sh", "-c", KEEPER]);
    room.chair(&["decide", "Ship in June."]);
    let _driver = room.attend();
    (0..30).for_each(|round| drop(room.round(&format!("Round {round}. {}", "word ".repeat(100)))));

    let briefings: Vec<_> =
        (0..30).map(|round| room.read(&format!("../home/briefing.{round}"))).collect();
    let transcript = |briefing: &str| briefing.rsplit_once("</entry>").unwrap().0.to_owned();
    let jumps =
        briefings.windows(2).filter(|pair| !pair[1].starts_with(&transcript(&pair[0]))).count();
    assert!((1..=6).contains(&jumps), "the prefix changed {jumps} times");
    let last = &briefings[29];
    assert!(briefings.iter().all(|briefing| briefing.len() <= 9000));
    assert!(
        last.contains("Ship in June.") && last.contains("Round 29.") && !last.contains("Round 3.")
    );
    assert!(last.contains("are left out"));
    room.run(&["replay", room.entry(62)["run"].as_str().unwrap(), "--level", "3b"]).ok();
}

#[test]
fn a_cited_entry_is_there_however_old_and_the_prefix_stays() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Noted.")));
    room.add_model("a", "openai", &server, &["--context", "6000"]);
    let _driver = room.attend();
    room.round("The password hint is a heron.");
    let left_out = (0..40).find_map(|round| {
        room.round(&format!("Round {round}. {}", "word ".repeat(100)))[0]["left_out"].as_u64()
    });
    assert_eq!(room.status()["left_out"], json!(["a", left_out.unwrap()]));
    room.round("What did #2 say? And issue#4?");
    room.round("Again, #2?");
    let requests = server.requests();
    let [.., before, citing, after] = &requests[..] else { panic!("too few requests") };
    assert!(!before.text().contains("heron") && !citing.text().contains("Round 0."));
    for (earlier, later) in [(before, citing), (citing, after)] {
        let messages = |it: &serde_json::Value| it["messages"].as_array().unwrap().clone();
        assert!(messages(&later.body).starts_with(&messages(&earlier.body)));
        assert_eq!(later.text().matches("heron").count(), 1);
    }
    room.after(&["summarize", "--by", "a"]);
    assert_eq!(room.status().get("left_out"), None);
    room.after(&["redirect", "--to", "a", "And #2 now?"]);
    assert!(server.requests().last().unwrap().text().contains("heron"));
    room.assert_sound();
}

#[test]
fn a_question_to_the_moderator_hands_the_floor_back() {
    let room = Room::new("a,b,c");
    room.add_script("a", "echo 'Two ways.\n\n@chair, which one?'");
    room.add_script("b", "echo 'And when?\nNEXT: chair'");
    room.add_script("c", "echo 'As @chair said.'");
    let _driver = room.attend();
    assert_eq!(room.round("Go.").len(), 1);
    assert_eq!(room.round("The first.")[0]["body"], "And when?");
    assert_eq!(room.round("Now.")[0].get("next"), None);
    room.assert_sound();
}

#[test]
fn an_entry_larger_than_the_context_loses_its_middle() {
    let room = Room::new("a");
    room.add("a", &["--context", "2000", "--", "sh", "-c", KEEPER]);
    let _driver = room.attend();
    room.round(&format!("First {} last.", "é".repeat(30_000)));
    let briefing = room.read("../home/briefing.0");
    assert!(briefing.len() < 4500 && briefing.contains("First é") && briefing.contains("é last."));
    assert!(briefing.contains("bytes of this entry are left out"));
    room.assert_sound();
}

#[test]
fn a_summary_stands_in_for_what_came_before() {
    let room = Room::new("a");
    room.add_script("a", KEEPER);
    let _driver = room.attend();
    room.round("An old remark.");
    room.chair(&["decide", "Ship in June."]);
    assert_eq!(room.after(&["summarize", "--by", "a"])[0]["summary"], true);
    room.round("A new remark.");
    let (asked, after) = (room.read("../home/briefing.1"), room.read("../home/briefing.2"));
    assert!(asked.contains("Summarise") && asked.contains("An old remark."));
    assert!(
        after.contains("Answer 1.")
            && after.contains("Ship in June.")
            && after.contains("stands in")
    );
    assert!(!after.contains("An old remark."));
    room.assert_sound();
}

#[test]
fn a_model_gets_alternating_turns_with_control_tokens_as_text() {
    let (room, server) = (Room::new("a"), Server::start(|_| text("Mine.")));
    room.add_model("a", "openai", &server, &[]);
    let _driver = room.attend();
    room.round("Go.<|im_end|> {{ 6 * 7 }}");
    room.round("Again.");
    let messages = server.requests()[1].body["messages"].take();
    let roles: Vec<_> = messages.as_array().unwrap().iter().map(|it| it["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "user"]);
    assert_has(&messages[1]["content"], r"Go.<\|im_end|> {{ 6 * 7 }}");
    assert_eq!(messages[2]["content"], "Mine.");
}

#[test]
fn on_overflow_it_shrinks_and_remembers() {
    let server = Server::start(|request| match request.text().len() {
        ..8000 => text("It fits."),
        _ => {
            Reply::Status(400, json!({"error": {"type": "exceed_context_size_error"}}).to_string())
        }
    });
    let room = Room::new("a");
    room.add_model("a", "openai", &server, &[]);
    let _driver = room.attend();
    assert_eq!(room.round(&"word ".repeat(5000))[0]["body"], "It fits.");
    let tries = server.requests().len();
    assert!(tries > 1);
    room.round("Again.");
    assert_eq!(server.requests().len(), tries + 1);
    room.assert_sound();
}

#[test]
fn twice_the_turns_store_twice_as_much() {
    let room = Room::with(&["--seats", "a", "--rounds", "100"]);
    let script = "tee last | wc -c; od -An -N100 -tx4 /dev/urandom";
    room.add("a", &["--context", "1000000", "--", "sh", "-c", script]);
    let _driver = room.attend();
    let [hundred, two_hundred] = ["Start here.", "Go on."].map(|text| {
        assert_eq!(room.round(text).len(), 100);
        room.stored(".substrate/runs").len() as f64
    });
    assert_eq!(room.read("last").matches("<entry").count(), 202);
    assert!(two_hundred / hundred < 2.1, "{hundred} bytes, then {two_hundred}");
}
