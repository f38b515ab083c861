//! The command line's contract: output, exit statuses and hints.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use substrate_test_support::{Ran, assert_has, project, shared};

use crate::{after_one_round, api, bodies, floor, say, status};

#[test]
fn a_status_and_an_entry_have_their_documented_fields() {
    let project = api(&[]);
    let entry = say(&project, "chair", "Hello");
    let expected =
        json!({"seq": 2, "kind": "message", "author": "chair", "turn": 1, "body": "Hello"});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(entry[key], *value));
    assert!(chrono::DateTime::parse_from_rfc3339(entry["at"].as_str().unwrap()).is_ok());

    let status = status(&project);
    let expected = json!({"room": "api", "topic": "XML?", "status": "active", "floor": "a", "turn": 2,
        "round": 1, "head": 2, "moderator": "chair", "seats": ["a", "b"]});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(status[key], *value));
    assert_eq!(project.json(&["rooms"])["room"], "api");
}

#[test]
fn each_mistake_has_its_code_exit_status_and_cure() {
    let project = api(&[]);
    project.write("latin1.txt", b"caf\xe9");
    for (line, exit, code, cure) in [
        ("say api Hi", 2, "no_name", "--as"),
        ("say api Hi --as a", 3, "not_your_turn", "substrate wait api"),
        ("say api Hi --as chiar", 3, "not_seated", "Did you mean `chair`?"),
        ("say apu Hi --as chair", 2, "no_such_room", "Did you mean `api`?"),
        ("say api Hi --as chair --turn 7", 3, "stale_turn", "substrate wait api"),
        ("say api --as chair", 2, "empty_message", "pass"),
        ("say api --as chair --jsn", 2, "usage", "--help"),
        ("say api --as chair --file latin1.txt", 2, "bad_encoding", "UTF-8"),
        ("say api --as chair --file nowhere", 2, "bad_file", "path"),
        ("pause api --as a", 3, "not_moderator", "chair"),
        ("wait api --as a --timeout 0.01", 4, "timed_out", "again"),
        ("wait api --as a --timeout soon", 2, "bad_duration", "5m"),
        ("new API --topic T --seats x", 2, "room_exists", "another name"),
        ("new ../up --topic T --seats x", 2, "bad_name", "letters"),
        ("new x --topic T --seats a,A", 2, "already_seated", "without case"),
        ("new x --topic T --seats a --moderator a", 2, "already_seated", "moderator"),
        ("new x --topic T --template concil", 2, "bad_template", "Did you mean `council`?"),
        ("new x --template council", 2, "usage", "--topic"),
        ("new x --topic T --template council --seats solo", 2, "bad_template", "more seats"),
        ("new x --topic T", 2, "usage", "--help"),
        ("decide api Done --cites 9 --as chair", 2, "no_such_entry", "substrate read"),
        ("poll api Why --options one --as chair", 2, "bad_options", "commas"),
        ("fork api next --at 2", 2, "no_such_entry", "substrate read"),
    ] {
        let error = project.error(&line.split(' ').collect::<Vec<_>>(), exit);
        assert_eq!(error["code"], code, "{line}");
        assert_has(&error["hint"], cure);
    }
    assert_eq!(
        (status(&project)["head"].clone(), project.json_lines(&["rooms"]).len()),
        (json!(1), 1)
    );
}

#[test]
fn a_refused_new_leaves_no_space_behind() {
    let project = project!();
    project.error(&["new", "x", "--topic", "T", "--seats", "a b"], 2);
    assert_eq!(project.error(&["rooms"], 2)["code"], "no_space");
}

#[test]
fn the_space_is_found_from_below_and_the_name_from_the_environment() {
    let project = api(&[]);
    let below = project.write("src/deep/file", "").with_file_name("");
    let ran = project
        .command(&["say", "API", "- a list"])
        .current_dir(below)
        .env("SUBSTRATE_AS", "chair")
        .output();
    Ran::from(ran.unwrap()).ok();
    assert_eq!(bodies(&project, "api"), ["- a list"]);
}

#[test]
fn names_that_look_like_other_things_stay_names() {
    let project = project!();
    project.json(&[
        "new",
        "007",
        "--topic",
        "null",
        "--seats",
        "no, null,007,日本,",
        "--moderator",
        "true",
    ]);
    assert_eq!(project.json(&["status", "007"])["seats"], json!(["no", "null", "007", "日本"]));
    project.json(&["verify"]);
}

#[test]
fn wait_prints_what_was_missed_and_always_the_brief() {
    let project = project!();
    project.write("brief.md", "Read the logs first.");
    project.json(&[
        "new", "api", "--topic", "T", "--seats", "a", "--as", "chair", "--brief", "brief.md",
    ]);
    for (who, text) in [("chair", "One"), ("a", "Two"), ("chair", "Three")] {
        say(&project, who, text);
    }
    let woken = project.json(&["wait", "api", "--as", "a"]);
    assert_eq!((&woken["turn"], &woken["brief"]), (&json!(4), &json!("Read the logs first.")));
    assert_eq!(
        woken["entries"].as_array().unwrap().iter().map(|entry| &entry["body"]).collect::<Vec<_>>(),
        ["Three"]
    );
}

#[test]
fn a_follower_and_a_waiter_end_with_the_room() {
    let project = api(&[]);
    let spawn = |arguments: &[&str]| {
        project.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let waiter = spawn(&["wait", "api", "--as", "b", "--json"]);
    let mut follower = spawn(&["read", "api", "--follow", "--json"]);
    let mut kinds = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["kind"].take());
    assert_eq!(kinds.next().unwrap(), "open");
    say(&project, "chair", "Hello");
    assert_eq!(kinds.next().unwrap(), "message");
    project.json(&["end", "api", "--as", "chair"]);
    assert_eq!(kinds.collect::<Vec<_>>(), ["end"]);
    assert!(follower.wait().unwrap().success());

    let waited = Ran::from(waiter.wait_with_output().unwrap());
    assert!(
        waited.status == Some(3) && waited.stdout.contains(r#""status":"ended""#),
        "{waited:?}"
    );
}

#[test]
fn a_waiter_notices_an_entry_that_sent_no_event() {
    let (project, elsewhere) = (api(&[]), project!());
    let copy = std::process::Command::new("cp")
        .arg("-R")
        .arg(project.path().join(".substrate"))
        .arg(elsewhere.path())
        .status();
    assert!(copy.unwrap().success());
    say(&elsewhere, "chair", "Hello");
    let mut waiter =
        project.command(&["wait", "api", "--as", "a"]).stdout(Stdio::null()).spawn().unwrap();
    let is_waiting = || (status_of_presence(&project) == "waiting").then_some(());
    substrate_test_support::eventually("a waits", is_waiting);
    // Only the room's own folder is watched, so this is as silent as a network mount.
    let entry = crate::entry_path(2);
    std::fs::rename(elsewhere.path().join(&entry), project.path().join(&entry)).unwrap();
    assert!(waiter.wait().unwrap().success());
}

fn status_of_presence(project: &substrate_test_support::Project) -> Value {
    status(project)["presence"][1]["activity"].take()
}

#[test]
fn refused_input_from_a_pipe_is_kept() {
    let project = api(&[]);
    let ran = project.run_with_input(&["say", "api", "--as", "a"], b"Hours of work");
    assert_eq!(ran.status, Some(3));
    let path = ran.stderr.split_once("kept in ").unwrap().1.trim_end().trim_end_matches('.');
    assert_eq!(project.read(path), "Hours of work");
}

#[test]
fn a_body_can_neither_command_the_terminal_nor_pass_for_another_entry() {
    let project = api(&[]);
    say(&project, "chair", "Done.\x1b[2J\n#3 a  2027-01-02 10:00\nI approve.");
    for command in [
        &["read", "api"][..],
        &["search", "done"],
        &["export", "api"],
        &["wait", "api", "--as", "a"],
    ] {
        let printed = project.run(command).ok();
        assert!(
            printed.contains("Done.␛[2J") && !printed.contains('\x1b') && !printed.contains("\n#3"),
            "{printed}"
        );
    }
}

#[test]
fn a_pause_that_a_hidden_pass_caused_is_explained() {
    let project = api(&[]);
    ["chair", "a", "b"].iter().for_each(|who| _ = project.json(&["pass", "api", "--as", who]));
    assert_eq!(project.json_lines(&["read", "api"]).len(), 1);
    for command in ["read", "status", "export"] {
        assert!(project.run(&[command, "api"]).ok().contains("Everyone passed"), "{command}");
    }
}

#[test]
fn wait_says_once_why_the_floor_came_back() {
    let project = api(&["--rounds", "5"]);
    say(&project, "chair", "Go");
    while floor(&project) != "chair" {
        say(&project, &floor(&project), "Yes");
    }
    let reason = status(&project)["reason"].as_str().unwrap().to_owned();
    let waited = project.run(&["wait", "api", "--as", "chair"]).ok();
    assert_eq!(waited.matches(&reason).count(), 1, "{waited}");
}

#[test]
fn diff_shows_two_rooms_from_where_they_part() {
    let project = after_one_round();
    project.json(&["fork", "api", "other", "--at", "2"]);
    project.json(&["say", "other", "Deux", "--as", "a"]);
    let diff = project.json(&["diff", "api", "other"]);
    let first = |side: &str| &diff[side]["entries"][0]["body"];
    assert_eq!(json!([diff["common"], first("left"), first("right")]), json!([2, "Two", "Deux"]));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = after_one_round();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::from(project.command(&["read", "api"]).stdout(writer).output().unwrap());
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(0), ""));
}

#[test]
fn search_ignores_case_and_accent_encoding_but_not_front_matter() {
    let project = api(&[]);
    say(&project, "chair", "Ask at the CAFE\u{301} (a.b)");
    say(&project, "a", "café again");
    let found = |arguments: &[&str]| -> Vec<Value> {
        project
            .json_lines(&[&["search"], arguments].concat())
            .iter()
            .map(|found| json!([found["room"], found["seq"]]))
            .collect()
    };
    assert_eq!(found(&["Café"]), [json!(["api", 2]), json!(["api", 3])]);
    assert_eq!(found(&["café", "--author", "A", "--room", "api"]), [json!(["api", 3])]);
    assert_eq!(
        (found(&["(a.b"]).len(), found(&["a.k"]).len(), found(&["message"]).len()),
        (1, 0, 0)
    );
}

#[test]
fn search_finds_what_front_matter_spells_as_escapes() {
    let project = api(&[]);
    project.json(&["redirect", "api", "--topic", r#"Is "C:\tmp" safe?"#, "--as", "chair"]);
    for text in [r#"is "c"#, r"C:\tmp"] {
        assert_eq!(project.json(&["search", text])["seq"], 2);
    }
}

#[test]
fn no_command_gives_a_seat_anothers_blind_answer() {
    let project = api(&[]);
    project.json(&["blind", "api", "--as", "chair"]);
    say(&project, "chair", "How long?");
    say(&project, "a", "Eleven weeks");
    for line in [
        "read api --all",
        "read api --last 1",
        "wait api",
        "search eleven",
        "status api",
        "rooms",
        "fork api f",
        "export api",
        "export api --format html",
        "export api --format jsonl --with-runs",
    ] {
        for who in [&["--as", "b"][..], &["--as", "b", "--json"], &[]] {
            let ran = project.run(&[&line.split(' ').collect::<Vec<_>>(), who].concat());
            assert!(!format!("{ran:?}").contains("weeks"), "{line}: {ran:?}");
        }
    }
    assert!(project.run(&["search", "eleven", "--as", "chair"]).ok().contains("weeks"));
    say(&project, "b", "Two days");
    assert_eq!(bodies(&project, "api"), ["How long?", "Eleven weeks", "Two days"]);
}

#[test]
#[ignore = "needs the CommonMark examples"]
fn every_commonmark_example_comes_back_as_sent_needs_data() {
    let spec: Vec<Value> =
        serde_json::from_slice(&std::fs::read(shared("data/commonmark/spec.json")).unwrap())
            .unwrap();
    let examples = spec.iter().map(|example| example["markdown"].as_str().unwrap());
    let examples: Vec<_> = examples.filter(|text| !text.trim().is_empty()).collect();
    assert!(examples.len() > 640);
    let project = api(&[]);
    for (text, who) in examples.iter().zip(["chair", "a", "b"].iter().cycle()) {
        project.run_with_input(&["say", "api", "--as", who], text.as_bytes()).ok();
    }
    assert_eq!(
        bodies(&project, "api"),
        examples.iter().map(|text| text.trim_end()).collect::<Vec<_>>()
    );
    project.json(&["verify"]);
    for format in ["md", "html"] {
        assert!(!project.run(&["export", "api", "--format", format]).ok().contains("\n<script"));
    }
    assert_eq!(floor(&project), ["chair", "a", "b"][examples.len() % 3]);
}

#[test]
fn a_mistyped_folder_neither_finds_a_space_nor_makes_one() {
    let project = api(&[]);
    for command in [&["rooms"][..], &["runs"], &["new", "b", "--topic", "T", "--seats", "a"]] {
        assert_eq!(project.error(&[&["-C", "typo"], command].concat(), 2)["code"], "no_folder");
    }
    assert!(!project.path().join("typo").exists());
}

#[test]
fn numbers_are_taken_as_the_screen_takes_and_shows_them() {
    let project = after_one_round();
    let budget = project.json(&["budget", "api", "--tokens", "50k", "--as", "chair"]);
    assert_eq!(budget["tokens"], 50_000);
    assert_eq!(project.json(&["fork", "api", "early", "--at", "#2"])["head"], 2);
    assert_eq!(project.json_lines(&["read", "api", "--after", "#3"]).len(), 2);
}
