//! Each command, on runs that go well.

use serde_json::json;
use substrate_test_support::{project, text};

use crate::{TALLY, events, of_kind};

#[test]
fn a_run_is_listed_found_by_prefix_and_questioned() {
    let project = project!();
    project.write("tally.yaml", TALLY);
    let ran = project.json(&["run", "tally.yaml"]);
    assert_eq!((&ran["status"], &ran["result"]), (&json!("completed"), &json!({"sum": 5})));
    let (id, recorded) = (text(&ran["run"]), events(text(&ran["record"])));
    assert_eq!(ran["events"], recorded.len());
    assert!(text(&ran["record"]).ends_with(&format!(".substrate/runs/{id}/record.jsonl")));
    assert_eq!(
        project.run(&["run", "tally", "--input", "width=1000"]).ok(),
        "{\"sum\":332833500}\n"
    );

    let listed = project.json_lines(&["runs"]);
    assert_eq!(
        (listed.len(), &listed[1]["run"], &listed[1]["topology"]),
        (2, &ran["run"], &json!("tally"))
    );
    assert!(project.run(&["runs"]).ok().lines().nth(2).unwrap().starts_with(id));

    let report = of_kind(&recorded, "started")[3]["seq"].to_string();
    let why = project.run(&["inspect", &id[..8], "--why", &report]).ok();
    assert!(
        why.contains("because `start_report` held at 9")
            && why.contains("views.squares held 3 items"),
        "{why}"
    );
    assert!(why.contains("input from 5 square/1, 7 square/2, 9 square/3"), "{why}");
    assert_eq!(
        project.run(&["replay", id]).ok(),
        project.run(&["inspect", text(&ran["record"]), "--narrate"]).ok()
    );
    assert!(
        project
            .run(&["inspect", id, "--graph", "mermaid"])
            .ok()
            .contains("n1 -->|\"start_report\"| n2")
    );
    assert!(
        project
            .run(&["inspect", id, "--graph", "dot"])
            .ok()
            .contains("n2 -> n3 [label=\"total\"];")
    );
    assert_eq!(project.json(&["inspect", id])["producers"]["square"]["finished"], 3);

    let diff = project.json(&["diff", id, text(&listed[0]["run"])]);
    assert_eq!(
        (&diff["same"], &diff["partings"][0]["subject"]),
        (&json!(false), &json!("square/4"))
    );
    assert!(project.run(&["diff", id, id]).ok().contains("do not part"));
    assert_eq!(project.error(&["replay", "zzz"], 2)["code"], "no_such_run");
    assert_eq!(project.error(&["inspect", id, "--why", "999"], 2)["code"], "no_such_event");
    assert_eq!(project.error(&["replay", id, "--at", "0"], 2)["code"], "no_such_event");
}

#[test]
fn levels_1_2_and_3b_run_nothing_and_3a_asks_first() {
    let project = project!();
    project.write("t.yaml", "{producers: {count: {command: [sh, -c, 'echo x >> ran; wc -l < ran']}}, views: {lines: {last: text}}, start: count}");
    let ran = project.json(&["run", "t.yaml"]);
    let (id, before) = (text(&ran["run"]), std::fs::read(text(&ran["record"])).unwrap());

    let midway = project.json(&["replay", id, "--level", "1", "--at", "2"]);
    assert_eq!(
        (&midway["running"], &midway["views"]),
        (&json!(["count/1"]), &json!({"lines": null}))
    );
    assert_eq!(project.json(&["replay", id, "--level", "2"])["decisions"], 2);
    project.run(&["replay", id, "--level", "3b", "--out", "again.jsonl"]).ok();
    assert_eq!(project.read("again.jsonl").as_bytes(), before);
    project.error(&["replay", id, "--level", "3b", "--out", text(&ran["record"])], 1);
    assert!(text(&project.error(&["replay", id, "--level", "3a"], 2)["message"]).contains("wc -l"));
    assert_eq!(project.read("ran"), "x\n");

    let live = project.json(&["replay", id, "--level", "3a", "--yes"]);
    assert_eq!(text(&live["partings"][0]["right"]["data"]["text"]).trim(), "2");
    let mut terminal = project.terminal(&["replay", id, "--level", "3a"], (100, 30));
    terminal.wait_for("Go on?");
    terminal.send("n\r");
    assert_eq!((terminal.finish(), project.read("ran").as_str()), (1, "x\nx\n"));
    assert_eq!(std::fs::read(text(&ran["record"])).unwrap(), before);
}

#[test]
fn a_run_waits_for_a_person_across_processes() {
    let project = project!();
    project.write("ask.yaml", "{producers: {owner: {human: Ship it?}}, start: owner}");
    let waiting = project.json(&["run", "ask.yaml"]);
    let id = text(&waiting["run"]);
    assert_eq!(
        (&waiting["status"], &waiting["questions"][0]["text"]),
        (&json!("waiting"), &json!("Ship it?"))
    );
    assert_eq!(project.json(&["runs"])["status"], "waiting");
    assert_eq!(project.run(&["run", "--resume", id]).ok(), "owner/1 asks: Ship it?\n");
    assert_eq!(
        project.run(&["run", "--resume", id, "--answer", "- yes {{ 1 }}"]).ok(),
        "- yes {{ 1 }}\n"
    );
    assert_eq!(project.error(&["run", "--resume", id, "--answer", "no"], 3)["code"], "not_waiting");
    assert_eq!(project.json(&["replay", id, "--level", "3b"])["identical"], true);
}

#[test]
fn views_carry_over_on_a_bus() {
    let project = project!();
    project.write("add.yaml", "{producers: {p: {emit: {kind: n, data: '{{ input.n }}'}}}, views: {total: {sum: n}}, start: p, stop: {result: '{{ views.total }}'}}");
    let add = |n| project.json(&["run", "add.yaml", "--bus", "till", "--input", n]);
    assert_eq!(add("n=2")["result"], 2);
    let second = add("n=0.5");
    assert_eq!(second["result"], 2.5);
    assert_eq!(project.json(&["replay", text(&second["run"])])["views"]["total"], 2.5);
    assert_eq!(project.json(&["runs"])["run"], "till@2");
    assert_eq!(project.error(&["run", "add.yaml", "--bus", "../out"], 2)["code"], "bad_name");
}

#[test]
fn an_input_is_yaml_but_a_sentence_stays_a_sentence() {
    let project = project!();
    project
        .write("echo.yaml", "{producers: {p: {emit: {kind: k, data: '{{ input.x }}'}}}, start: p}");
    let cases = [
        ("x=3", json!(3)),
        ("x=true", json!(true)),
        ("x=[a, 1]", json!(["a", 1])),
        ("x={a: 1}", json!({"a": 1})),
        ("x='3'", json!("3")),
        ("x=", json!("")),
        ("x=Note: a=b, see #3", json!("Note: a=b, see #3")),
        ("x=3 # of them", json!("3 # of them")),
        ("x=\"Less\" is more", json!("\"Less\" is more")),
    ];
    for (pair, value) in cases {
        assert_eq!(project.json(&["run", "echo.yaml", "--input", pair])["result"], value, "{pair}");
    }
    for inexact in ["x=9007199254740993", "x=123456789012345678901234567890", "x=.inf", "x=[1, 2"] {
        assert_eq!(
            project.error(&["run", "echo.yaml", "--input", inexact], 2)["code"],
            "bad_input"
        );
    }
}

#[test]
fn a_new_topology_runs_as_it_is_and_is_never_overwritten() {
    let project = project!();
    project.run(&["topology", "new", "mine"]).ok();
    assert_eq!(project.json(&["topology", "check", "mine.yaml"])["ok"], true);
    assert_eq!(project.run(&["run", "mine.yaml"]).ok(), "The longest word is replay.\n");
    assert_eq!(project.error(&["topology", "new", "mine.yaml"], 1)["code"], "not_written");
}

#[test]
fn a_terminal_shows_progress_and_no_output_commands_it() {
    let project = project!();
    project.write("t.yaml", r#"{producers: {slow: {command: [sh, -c, 'printf "a\033[2Jb\n"; until [ -e go ]; do sleep 0.05; done']}}, start: slow}"#);
    let mut terminal = project.terminal(&["run", "t.yaml"], (100, 30));
    terminal.wait_for("3 events · slow");
    terminal.wait_for("slow/1 printed \"a␛[2Jb\"");
    project.write("go", "");
    assert_eq!(terminal.finish(), 0);
    assert!(!terminal.output().contains("\x1b[2J"));
    assert!(!project.run(&["replay", text(&project.json(&["runs"])["run"])]).ok().contains('\x1b'));
}

#[test]
fn an_input_whose_default_is_text_stays_as_it_was_typed() {
    let project = project!();
    let echo = "producers: {p: {emit: {kind: k, data: '{{ input }}'}}}\nstart: p";
    project.write("t.yaml", format!("input: {{version: v1, rate: 1}}\n{echo}"));
    for (typed, taken) in
        [("1.10", "1.10"), ("{\"a\": 1}", "{\"a\": 1}"), ("[x", "[x"), ("'3'", "3")]
    {
        let ran = project.json(&[
            "run",
            "t",
            "--input",
            &format!("version={typed}"),
            "--input=rate=0.50",
        ]);
        assert_eq!(ran["result"], json!({"version": taken, "rate": 0.5}));
    }
}

#[test]
fn a_topology_that_the_space_keeps_runs_by_name_but_hides_no_bundled_one() {
    let project = project!();
    project.json(&["init"]);
    for name in ["kept", "debate"] {
        let plan = "{producers: {p: {emit: {kind: k, data: ours}}}, start: p}";
        project.write(&format!(".substrate/topologies/{name}.yaml"), plan);
    }
    assert_eq!(project.json(&["run", "kept"])["result"], "ours");
    project.write(".substrate/topologies/coded.py", "\"\"\"Sorts mail.\"\"\"\nopen('ran', 'w')");
    let listed = project.json_lines(&["topology", "list"]);
    let own: Vec<_> = listed.iter().filter(|it| it["path"].is_string()).collect();
    let names: Vec<_> = own.iter().map(|it| text(&it["name"])).collect();
    assert_eq!(names, ["coded", "debate.yaml", "kept"]);
    assert!(own[0]["about"] == "Sorts mail." && !project.path().join("ran").exists());
    assert_eq!(project.json(&["run", "debate.yaml"])["result"], "ours");
    assert_eq!(project.error(&["run", "debate"], 2)["code"], "no_model");
}
