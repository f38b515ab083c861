//! Wrong topologies, runaway ones, and damaged records.

use substrate_test_support::{project, text};

use crate::TALLY;

#[test]
fn a_wrong_topology_is_refused_with_its_place_and_the_nearest_name() {
    let project = project!();
    let cases = [
        (
            "start: report",
            "start: reprot",
            "line 17: triggers[0].start: there is no producer `reprot`",
            "`report`",
        ),
        (
            "after: squared",
            "after: sqared",
            "line 15: triggers[0].after: no producer emits `sqared`",
            "`squared`",
        ),
        (
            "when: views.squares",
            "when: views.square",
            "line 16: triggers[0].when: there is no view",
            "`squares`",
        ),
        (
            "when: views.squares",
            "when: squares",
            "line 16: triggers[0].when: there is no variable",
            "`views.squares`",
        ),
        ("| length", "| lenght", "line 16: triggers[0].when: there is no filter", "`length`"),
        ("== run.input.width", "==", "line 16: triggers[0].when: syntax error", "minijinja"),
        (
            "range(run.input.width)",
            "range(run.input.widht)",
            "start[0]: there is no input `widht`",
            "`width`",
        ),
        (
            "collect: squared",
            "collect: sqaured",
            "line 9: views.squares: no producer emits",
            "`squared`",
        ),
        ("triggers:", "trigers:", "line 14: trigers: there is no key", "`triggers`"),
        ("    when:", "    wen:", "line 16: triggers[0].wen: there is no key", "`when`"),
        (
            "    command:",
            "    comand:",
            "line 7: producers.report.comand: there is no kind of producer",
            "`command`",
        ),
        (
            "[cat]",
            "[cat]\n    timeuot: 1s",
            "line 8: producers.report.timeuot: there is no key",
            "`timeout`",
        ),
        (
            "[cat]",
            "[cat]\n    timeout: soon",
            "line 8: producers.report.timeout: \"soon\" is not a time",
            "",
        ),
        ("[cat]", "cat -n", "line 7: producers.report.command: a command is a list", "[sh, -c"),
        ("[cat]", "[cat, '{{ input.file }}']", "a command takes no templates", "standard input"),
        (
            "{collect:",
            "{colect:",
            "line 9: views.squares.colect: there is no kind of view",
            "`collect`",
        ),
        (
            "kind: squared",
            "kind: finished",
            "line 4: producers.square: only the scheduler writes",
            "another kind",
        ),
        (
            "input.n * input.n",
            "event.data",
            "line 5: producers.square.emit.data.value: there is no variable",
            "input",
        ),
        ("\"{{ item }}\"", "{{ item }}", "line 13", "quotes"),
        (
            "  report:",
            "  square:",
            "line 6: producers.square: this key already stands at line 4",
            "rename",
        ),
        (
            "width: 3",
            "width: 9007199254740993",
            "line 2: input.width: JSON can't hold the number",
            "quotes",
        ),
        ("width: 3", "width: &w 3, again: *w", "aliases are not allowed", ""),
        (
            "triggers:",
            "events: {squared: {type: string, value: integer}}\ntriggers:",
            "events.squared: `type` makes this a JSON Schema",
            "properties",
        ),
        (TALLY, "", "nothing starts", "start"),
    ];
    for (right, wrong, message, hint) in cases {
        project.write("tally.yaml", TALLY.replace(right, wrong));
        let error = project.error(&["run", "tally.yaml"], 2);
        assert!(
            text(&error["message"]).contains(message) && text(&error["hint"]).contains(hint),
            "{wrong}: {error}"
        );
        assert_eq!(project.error(&["topology", "check", "tally.yaml"], 2), error);
    }
    project.write("tally.yaml", TALLY);
    assert!(
        text(&project.error(&["run", "tally.yaml", "--input", "widht=1"], 2)["hint"])
            .contains("`width`")
    );
    assert!(text(&project.error(&["run", "debat"], 2)["hint"]).contains("`debate`"));
    assert_eq!(project.error(&["run", "debate"], 2)["code"], "no_model");
    assert!(!project.path().join(".substrate").exists());
}

#[test]
fn a_topology_runs_however_it_was_saved() {
    let project = project!();
    let utf16 = format!("\u{feff}{TALLY}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}---\n\n{TALLY}\n\n").replace('\n', "\r\n").into_bytes();
    for saved in [utf16, windows, TALLY.trim_end().into()] {
        project.write("tally.yaml", saved);
        assert_eq!(project.json(&["run", "tally.yaml"])["result"]["sum"], 5);
    }
    project.write("tally.yaml", [TALLY.as_bytes(), b"# caf\xe9"].concat());
    assert!(text(&project.error(&["run", "tally.yaml"], 2)["message"]).contains("Latin-1"));
}

#[test]
fn a_file_of_json_is_the_same_input_however_it_was_saved() {
    let project = project!();
    project.write(
        "t.yaml",
        "{producers: {p: {emit: {kind: k}}}, start: p, stop: {result: '{{ run.input.x }}'}}",
    );
    for saved in [
        r#"{"a": ["é😀", "\\ud83d\n"]}"#,
        r#"{"a": ["\u00e9\ud83d\ude00", "\\ud83d\n"]}"#,
        "\u{feff}{\r\n\t\"a\": [\"é😀\", \"\\\\ud83d\\n\"]\r\n}\r",
    ] {
        let ran = project.json(&["run", "t.yaml", "--input", &format!("x={saved}")]);
        assert_eq!(ran["result"], serde_json::json!({"a": ["é😀", "\\ud83d\n"]}));
    }
}

#[test]
fn damage_is_reported_by_line_and_never_mended_by_reading() {
    let project = project!();
    project.write("tally.yaml", TALLY);
    let ran = project.json(&["run", "tally.yaml"]);
    let (id, path) = (text(&ran["run"]), text(&ran["record"]));
    let whole = project.read(path);
    let without_line_7: String =
        whole.split_inclusive('\n').filter(|line| !line.contains("\"seq\":7}")).collect();
    for damaged in [whole.replacen("{\"value\":1}", "{\"value\":2}", 1), without_line_7] {
        project.write(path, &damaged);
        let commands: [&[&str]; 7] = [
            &["replay", id, "--level", "1"],
            &["replay", id, "--level", "2"],
            &["replay", id, "--level", "3b"],
            &["inspect", id, "--usage"],
            &["inspect", id, "--why", "9"],
            &["diff", id, id],
            &["run", "--resume", id],
        ];
        for command in commands {
            assert!(
                text(&project.error(command, 5)["message"]).contains("at line 7"),
                "{command:?}"
            );
        }
        let told = project.run(&["replay", id]);
        assert_eq!((told.status, told.stdout.lines().count()), (Some(5), 6));
        assert_eq!(project.read(path), damaged);
    }
}

#[test]
fn a_record_cut_in_its_last_line_is_resumed() {
    let project = project!();
    project.write("tally.yaml", TALLY);
    let ran = project.json(&["run", "tally.yaml"]);
    let (id, path) = (text(&ran["run"]), text(&ran["record"]));
    let whole = project.read(path);
    let kept: String = whole.split_inclusive('\n').take(6).collect();
    project.write(path, &whole[..kept.len() + 40]);
    assert_eq!(project.json(&["runs"])["status"], "crashed");
    assert_eq!(project.json(&["run", "--resume", id])["result"]["sum"], 5);
    assert!(project.read(path).starts_with(&kept));
    assert_eq!(crate::events(path)[6]["kind"], "resumed");
}

#[test]
fn no_api_key_reaches_a_record() {
    let (project, key) = (project!(), "sk-test-0123456789abcdef");
    project.write("t.yaml", "{producers: {p: {command: [sh, -c, 'echo $SOME_API_KEY; echo $SOME_API_KEY >&2; exit 1']}}, start: p}");
    let with_key = |arguments: &[&str]| {
        project.command(arguments).env("SOME_API_KEY", key).output().unwrap().status.code()
    };
    assert_eq!(with_key(&["run", "t.yaml", "--input", &format!("token={key}")]), Some(2));
    assert_eq!(
        with_key(&["run", "t.yaml", "--base-url", "http://me:hunter2@127.0.0.1:9"]),
        Some(2)
    );
    assert_eq!(with_key(&["run", "t.yaml"]), Some(1));
    let record = std::fs::read_to_string(crate::only_record(&project).unwrap()).unwrap();
    assert!(record.contains("[API key]") && !record.contains(key));
    assert_eq!(project.json_lines(&["runs"]).len(), 1);
}

#[test]
fn a_capital_m_in_a_time_limit_means_minutes() {
    let project = project!();
    project.write("t.yaml", "{producers: {p: {emit: {kind: k}}}, start: p, stop: {max_time: 5M}}");
    let run = project.json(&["run", "t.yaml"]);
    let opening = &crate::events(run["record"].as_str().unwrap())[0];
    assert_eq!(opening["data"]["topology"]["stop"]["max_time"], "5m");
}

#[test]
fn a_command_gets_its_words_as_written_or_is_refused() {
    let project = project!();
    let with = |words| format!("{{producers: {{p: {{command: [echo, {words}]}}}}, start: p}}");
    for word in ["3.10", "1e3", "0x1F", "+1", "True"] {
        project.write("t.yaml", with(word));
        assert_eq!(project.error(&["run", "t"], 2)["hint"], "Put quotes around it.", "{word}");
    }
    project.write("t.yaml", with("'3.10', 0.5, 0755, -1, true"));
    assert_eq!(project.json(&["run", "t"])["result"]["text"], "3.10 0.5 0755 -1 true");
}
