//! Records that are damaged, huge or hostile, or that change while they are open.

use std::fs;

use crate::*;

/// The first `count` lines.
fn head(bytes: &[u8], count: usize) -> Vec<u8> {
    bytes.split_inclusive(|byte| *byte == b'\n').take(count).flatten().copied().collect()
}

#[test]
fn damage_is_named_all_before_it_is_shown_and_nothing_is_changed() {
    let project = project!();
    let (run, path) = record(&project, TALLY, &[]);
    let mut bytes = fs::read(&path).unwrap();
    let in_line_seven = head(&bytes, 6).len() + 40;
    bytes[in_line_seven] ^= 1;
    fs::write(&path, &bytes).unwrap();
    let modified = || fs::metadata(&path).unwrap().modified().unwrap();
    let before = modified();

    let mut terminal = replay(&project, &run, SMALL);
    terminal.wait_for("damaged at line 7: its checksum does not match");
    terminal.press("end w v i x");
    assert_eq!(place(&terminal.text()), Some((6, 6)));
    terminal.press("esc");
    assert_eq!(terminal.finish(), 5);
    let mut beside = project.terminal(&["diff", "debate", &run], LARGE);
    beside.wait_until("the damage", |text| {
        text.contains("at line 7") && text.contains("tally  damaged")
    });
    beside.press("esc");
    assert_eq!(beside.finish(), 5);
    assert_eq!((fs::read(&path).unwrap(), modified()), (bytes, before));
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_file_that_is_no_record_is_refused_before_the_screen_opens() {
    let project = project!();
    for (text, cause) in [("", "holds no whole event"), ("hello\n", "damaged at line 1")] {
        project.write("odd.jsonl", text);
        let mut terminal = project.terminal(&["replay", "odd.jsonl"], LARGE);
        assert_eq!(terminal.finish(), 5);
        assert!(terminal.text().contains(cause) && terminal.is_restored(), "{}", terminal.text());
    }
}

#[test]
fn a_record_may_be_cut_replaced_overwritten_and_deleted_while_it_is_open() {
    let project = project!();
    let (_, other) =
        record(&project, &TALLY.replace("name: tally", "name: other"), &["--input", "width=900"]);
    let (run, path) = record(&project, TALLY, &["--input", "width=400"]);
    let whole = fs::read(&path).unwrap();
    let mut terminal = replay(&project, &run, LARGE);
    terminal.press("end shift+tab shift+tab enter");
    let browse = |terminal: &mut Terminal| terminal.press("left home ] end v i w");

    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(head(&whole, 20).len() as u64 + 9)
        .unwrap();
    browse(&mut terminal);
    terminal.wait_until("the cut", |text| {
        text.contains("cut or replaced") && place(text) == Some((20, 20))
    });

    fs::write(&path, fs::read(other).unwrap()).unwrap();
    browse(&mut terminal);
    terminal.wait_until("the other run", |text| text.starts_with(" other  completed"));

    fs::rename(project.write("new", &whole), &path).unwrap();
    terminal.wait_until("the first run", |text| text.starts_with(" tally  completed"));

    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    terminal.wait_for("has been deleted");
    browse(&mut terminal);
    wait_on_row(&terminal, &["run_ended"]);
}

#[test]
fn an_event_of_six_megabytes_is_read_only_when_it_is_opened() {
    let project = project!();
    let text = "0123456789 ".repeat(550_000) + "the end";
    project.write(
        "large.json",
        serde_json::json!({"kind": "large", "data": {"text": text}}).to_string(),
    );
    let topology = "{name: large, producers: {source: {command: [cat, large.json]}}, start: source, \
        views: {latest: {last: large}, all: {collect: large}}, stop: {result: none}}";
    let (run, path) = record(&project, topology, &[]);
    let blobs = path.with_file_name("blobs");
    let hidden = project.path().join("hidden");

    fs::rename(&blobs, &hidden).unwrap();
    let mut terminal = replay(&project, &run, SMALL);
    terminal.press("right right");
    terminal.wait_for("It holds 6.1 MB.");
    terminal.press("v");
    terminal.wait_until("both views", |text| text.matches("6050018 bytes").count() == 2);
    terminal.press("enter");
    terminal.wait_for("The payload");

    fs::rename(&hidden, &blobs).unwrap();
    terminal.press("enter");
    terminal.wait_for("0123456789 0123456789");
    terminal.press("end");
    terminal.wait_for("the end");
}

#[test]
fn a_large_result_is_shown_only_when_it_is_opened() {
    let project = project!();
    let topology =
        "{producers: {p: {emit: {kind: k, data: [\"{{ 'word ' * 40000 }}last.\"]}}}, start: p}";
    let (run, _) = record(&project, topology, &[]);
    let state = project.json(&["replay", &run, "--level", "1"]);
    assert_eq!(state["result"][0], "word ".repeat(40_000) + "last.");
    let mut terminal = replay(&project, &run, LARGE);
    terminal.press("end");
    terminal.wait_for("It holds 200 kB.");
    terminal.press("enter");
    terminal.wait_for("word word");
    terminal.press("end");
    terminal.wait_for("last.");
}

#[test]
fn escapes_in_a_record_stay_text() {
    let project = project!();
    let topology = r#"
        name: "t\e]0;title\a"
        about: "\e[2Jabout"
        producers:
          source: {emit: {kind: said, data: {"k\e[2J": "\e[2Jv\u202e", text: "\e[2Jtext"}}}
          person: {human: "\e[2Jquestion"}
        views: {all: {collect: said}}
        start: [{producer: source, input: "\e[2J"}, {producer: person}]"#;
    let (run, _) = record(&project, topology, &[]);
    let mut terminal = replay(&project, &run, LARGE);
    terminal.wait_for("␛[2Jquestion");
    let cleared = terminal.output().matches("\x1b[2J").count();
    terminal.press("home");
    for _ in 0..6 {
        terminal.press("w v i o esc right");
    }
    let output = terminal.output();
    assert_eq!(output.matches("\x1b[2J").count(), cleared);
    assert!(!output.contains(['\u{202e}']) && terminal.title() != "title");
}

#[test]
fn a_long_stream_is_one_row_that_shows_its_end_and_opens_whole() {
    let project = project!();
    let delta = |n| format!("{{\"kind\": \"delta\", \"data\": {{\"text\": \"word{n} \"}}}}\n");
    project.write("deltas", (1..=6_000).map(delta).collect::<String>());
    let topology =
        "{name: long, producers: {source: {command: [cat, deltas]}}, start: [{producer: source}]}";
    let (run, _) = record(&project, topology, &[]);
    let mut terminal = replay(&project, &run, SMALL);
    command(&mut terminal, "go 5002");
    let text = wait_on_row(&terminal, &["3 ", "stream", "word5000▌"]);
    assert!(text.contains("run_started") && text.contains("finished"), "{text}");
    terminal.press("o");
    terminal.wait_for("word1 word2 ");
    terminal.press("end");
    terminal.wait_for("word6000");
}
