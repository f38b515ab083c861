//! The room tools over MCP.

use serde_json::{Value, json};
use substrate_test_support::{http, project, text};
use substrate_turns::Act;

use crate::clients::mcp::Client;
use crate::{Room, assert_has};

#[test]
#[ignore = "needs Python"]
fn the_official_client_takes_turns_in_both_eras_over_both_transports_needs_python() {
    let room = Room::with(&["--seats", "builder"]);
    let _server = room.serve();
    for server in ["builder".into(), room.invite("builder")] {
        for (mode, version) in
            [("2026-07-28", "2026-07-28"), ("auto", "2026-07-28"), ("legacy", "2025-11-25")]
        {
            let mut client = Client::official(&room, &server, mode);
            assert_eq!(client.greeting["protocolVersion"], version);
            assert_eq!(
                client.ask("tools/list", json!({}))["result"]["tools"][3]["name"],
                "wait_for_turn"
            );
            client.refused("moderate", json!({"action": "end"}), "not_moderator");
            client.begin("wait_for_turn", json!({}));
            let asked = room.speak(mode);
            let missed = client.finish().data;
            assert_eq!(missed["entries"].as_array().unwrap().last().unwrap()["body"], mode);
            let posted = client.call("say", json!({"text": "Ja, größer.", "turn": asked.seq}));
            assert_eq!(posted.data["hash"], room.last().hash);
            assert_eq!(room.last().author.as_str(), "builder");
        }
    }
}

#[test]
fn the_server_teaches_the_loop_and_no_tool_takes_an_author() {
    let room = Room::new();
    let mut client = Client::bare(&room, "builder");
    assert_has(text(&client.greeting["instructions"]), "You are builder");
    let listed = client.ask("tools/list", json!({}))["result"]["tools"].take();
    let say = listed.as_array().unwrap().iter().find(|tool| tool["name"] == "say").unwrap();
    assert_eq!(say["inputSchema"]["required"], json!(["room", "text", "turn"]));

    room.speak("Go.");
    client.refused("say", json!({"text": "Hi", "turn": 2, "author": "critic"}), "unknown_argument");
    client.refused("say", json!({"text": "Hi"}), "bad_argument");
    assert_eq!(client.ask("tools/call", json!({"name": "shout"}))["error"]["code"], -32602);
    assert_eq!(room.head(), 2);
    assert_eq!(room.error(&["mcp"], 2)["code"], "no_name");
}

#[test]
fn results_carry_the_command_lines_json_and_both_forms_end_with_the_next_step() {
    let room = Room::new();
    let mut client = Client::bare(&room, "builder");
    room.speak("Go.");
    let mut answers = vec![client.call("room_status", json!({}))];
    let mut status = answers[0].data.clone();
    status.as_object_mut().unwrap().remove("next_step");
    assert_eq!(status, room.json(&["status", "api", "--as", "builder"]));

    answers.push(client.call("wait_for_turn", json!({})));
    assert!(answers[1].text.ends_with(
        "To answer, call say(room=\"api\", turn=2, text=…)\nTo pass, call pass(room=\"api\", turn=2)\n"
    ));
    answers.push(client.call("say", json!({"text": "Done.", "turn": "2"})));
    assert!(answers[2].text.ends_with("call wait_for_turn(room=\"api\")\n"));
    for tool in ["list_rooms", "read_room", "raise_hand", "export_room"] {
        answers.push(client.call(tool, json!({})));
    }
    answers.push(client.call("search", json!({"text": "done"})));
    for answer in answers {
        assert!(answer.text.trim_end().ends_with(text(&answer.data["next_step"])), "{answer:?}");
        assert!(answer.text.ends_with(")\n"), "{answer:?}");
    }
}

#[test]
fn refusals_name_tools() {
    let room = Room::new();
    let mut client = Client::bare(&room, "critic");
    room.speak("Go.");
    let told = [
        client.refused("say", json!({"text": "Me", "turn": 2}), "not_your_turn"),
        client.refused("pass", json!({"turn": 1}), "stale_turn"),
        client.refused("moderate", json!({"action": "pause"}), "not_moderator"),
    ];
    assert_has(&told[0], "Call wait_for_turn(room=\"api\").");
    assert_has(&told[2], "raise_hand(room=\"api\")");
    assert!(told.iter().all(|text| !text.contains("substrate")), "{told:?}");
    let lost = client.refused("room_status", json!({"room": "apii"}), "no_such_room");
    assert_has(&lost, "list_rooms()");
}

#[test]
fn a_repeated_say_posts_once_even_after_a_restart() {
    let room = Room::new();
    room.speak("Go.");
    let say =
        || Client::bare(&room, "builder").call("say", json!({"text": "Once.", "turn": 2})).data;
    let first = say();
    room.act("chair", Act::End);
    assert_eq!(say()["hash"], first["hash"]);
    assert_eq!(room.head(), 4);
}

#[test]
fn a_wait_times_out_can_be_cancelled_and_ends_with_its_client() {
    let room = Room::new();
    let mut client = Client::bare(&room, "critic");
    let early = client.call("wait_for_turn", json!({"timeout_seconds": 0.01})).data;
    assert_eq!((&early["your_turn"], &early["entries"]), (&json!(false), &json!([])));

    let id = client.begin("wait_for_turn", json!({"timeout_seconds": 3000}));
    client.write(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    client.call("room_status", json!({}));
    client.begin("wait_for_turn", json!({"timeout_seconds": 3000}));
    assert_eq!(client.hang_up(), Some(0));
}

#[test]
fn a_waiter_records_a_missed_deadline() {
    let room = Room::with(&["--seats", "builder,critic", "--deadline", "1s"]);
    let mut client = Client::bare(&room, "critic");
    room.speak("Go.");
    assert_has(&client.call("wait_for_turn", json!({})).text, "system skipped builder");
}

#[test]
fn the_server_starts_before_there_is_a_space() {
    let project = project!();
    let mut client = Client::bare(&project, "builder");
    client.refused("list_rooms", json!({}), "no_space");
    project.json(&["new", "api", "--topic", "T", "--seats", "builder", "--moderator", "chair"]);
    assert_eq!(client.call("list_rooms", json!({})).data["rooms"][0]["room"], "api");
}

/// Runs a meeting with every act there is. `call` takes a seat, a tool and its arguments.
fn use_every_act(room: &Room, mut call: impl FnMut(&str, &str, Value) -> Value) {
    let mut act = |seat: &str, tool: &str, mut arguments: Value| {
        arguments["turn"] = call(seat, "room_status", json!({}))["turn"].take();
        call(seat, tool, arguments)
    };
    for arguments in [
        json!({"action": "seat_add", "name": "scout"}),
        json!({"action": "seat_remove", "name": "scout"}),
        json!({"action": "budget", "turns": 50, "tokens": 9000, "time": "1h"}),
        json!({"action": "pause"}),
        json!({"action": "resume"}),
        json!({"action": "redirect", "topic": "Drop XML in July?"}),
        json!({"action": "blind"}),
    ] {
        act("chair", "moderate", arguments);
    }
    act("chair", "say", json!({"text": "Views?", "next": "critic"}));
    assert_eq!(act("critic", "say", json!({"text": "Keep it."}))["blind"], true);
    act("chair", "moderate", json!({"action": "skip"}));
    act(
        "chair",
        "moderate",
        json!({"action": "poll", "question": "Drop?", "options": ["drop", "keep"]}),
    );
    act("builder", "vote", json!({"option": "DROP", "text": "Few use it."}));
    assert_eq!(act("critic", "pass", json!({}))["tally"]["abstained"], json!(["critic"]));
    act("chair", "moderate", json!({"action": "decide", "text": "It goes.", "cites": [13]}));
    act("chair", "moderate", json!({"action": "summarize", "by": "critic"}));
    assert_eq!(act("critic", "say", json!({"text": "We drop XML."}))["summary"], true);

    call("builder", "raise_hand", json!({}));
    let status = call("chair", "room_status", json!({}));
    assert_eq!(status["presence"][1]["hand"], true);
    assert_eq!(
        (&status["topic"], &status["budget"]["tokens"]),
        (&json!("Drop XML in July?"), &json!(9000))
    );
    assert_eq!(call("critic", "search", json!({"text": "few USE"}))["entries"][0]["seq"], 13);
    assert_eq!(
        call("critic", "read_room", json!({"decisions": true}))["entries"][0]["cites"],
        json!([13])
    );
    assert_eq!(call("chair", "fork_room", json!({"new": "again", "at": 9}))["floor"], "critic");
    call("chair", "moderate", json!({"action": "end"}));
    assert_eq!(room.story().len(), 17);
}

fn nominating() -> Room {
    Room::with(&["--seats", "builder,critic", "--order", "nominated"])
}

#[test]
fn every_act_works_over_mcp() {
    let room = nominating();
    use_every_act(&room, |seat, tool, arguments| {
        Client::bare(&room, seat).call(tool, arguments).data
    });
    let exported =
        Client::bare(&room, "critic").call("export_room", json!({"format": "html"})).data;
    assert_eq!(
        room.read(text(&exported["path"])),
        room.run(&["export", "api", "--format", "html"]).ok()
    );
}

#[test]
fn every_act_works_over_http() {
    let room = nominating();
    let _server = room.serve();
    use_every_act(&room, |seat, tool, arguments| {
        let route = tool.replace("room_", "").replace("_room", "").replace("raise_", "");
        let headers = format!("{}Content-Type: application/json\r\n", http::JSON);
        let url = format!("{}/{route}", room.invite(seat));
        let answer = http::send("POST", &url, &headers, arguments.to_string().as_bytes());
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.json()
    });
    let url = room.invite("critic");
    for format in ["md", "html", "jsonl"] {
        let exported = http::fetch(&format!("{url}/export?format={format}"));
        assert_eq!(exported, room.run(&["export", "api", "--format", format]).ok());
    }
    assert_eq!(
        http::post(&format!("{url}/fork?new=mine"), "").refusal(),
        (403, "not_moderator".into())
    );
}

#[test]
fn a_misspelt_vote_is_told_the_options_as_they_are_written() {
    let room = Room::new();
    let options = ["Run tests", "--dry-run now", "Run `substrate wait`"].map(String::from);
    room.act("chair", Act::Poll { question: "Next?".into(), options: options.to_vec() });
    let mut client = Client::bare(&room, "builder");
    for option in &options {
        let vote = json!({"option": format!("{option}x"), "turn": 2});
        let hint = format!("Did you mean `{option}`? The options are {}.", options.join(", "));
        assert_has(&client.refused("vote", vote, "unknown_option"), &hint);
    }
}

#[test]
fn a_budget_in_dollars_needs_every_price_here_too() {
    let room = Room::new();
    let mut client = Client::bare(&room, "chair");
    let budget = json!({"action": "budget", "usd": 2.5, "turn": 1});
    assert_eq!(client.call("moderate", budget.clone()).data["usd"], 2.5);
    room.json(&["agent", "add", "critic", "--model", "openai/unlisted"]);
    client.refused("moderate", budget, "unknown_price");
}
