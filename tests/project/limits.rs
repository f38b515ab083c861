//! Input past a limit is refused, and the refusal itself fits within a cap on memory and CPU time.

use std::process::Command;

use substrate_test_support::{Project, Ran, project};

/// 256 MiB of heap, and 30 seconds of CPU, which leaves room for a debug build.
const CAPS: &str = "ulimit -d 262144; ulimit -t 30; exec \"$@\"";

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], words: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", CAPS, "sh"]).arg(&project.binary).args(arguments).current_dir(project.path());
    let ran = Ran::from(shell.env_clear().envs(project.environment()).output().unwrap());
    let is_refusal = matches!(ran.status, Some(1 | 2 | 5)) && ran.stderr.contains("hint: ");
    assert!(
        is_refusal && ran.stderr.contains(words),
        "{}: {:?} {:.400}",
        arguments[0],
        ran.status,
        ran.stderr
    );
}

fn with_room() -> Project {
    let project = project!();
    project.json(&["new", "r", "--topic", "T", "--seats", "a", "--as", "m"]);
    project
}

#[test]
fn what_is_typed() {
    let project = with_room();
    let numbers =
        |count: u32| (1..=count).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
    let (long, seats, options, cites) =
        ("x".repeat(4097), numbers(501), numbers(101), numbers(1001));
    for (arguments, words) in [
        (&["new", &long[..65], "--topic", "T", "--seats", "a"][..], "64 characters"),
        (&["new", "x", "--topic", &long, "--seats", "a"], "4096"),
        (&["new", "x", "--topic", "T", "--seats", &seats], "500 seats"),
        (&["new", "x", "--topic", "T", "--seats", "a", "--brief", "/dev/zero"], "1 MiB"),
        (&["new", "x", "--topic", "T", "--seats", "a", "--deadline", "11y"], "ten years"),
        (&["say", "r", "--file", "/dev/zero", "--as", "m"], "1 MiB"),
        (&["poll", "r", "Q", "--options", &options, "--as", "m"], "100"),
        (&["decide", "r", "D", "--cites", &cites, "--as", "m"], "1000"),
        (&["search", &long], "1024"),
    ] {
        assert_refused(&project, arguments, words);
    }
}

#[test]
fn every_kind_of_yaml_file() {
    let aliases = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, level| {
        format!("{text}a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)
    });
    for (text, words) in [
        (aliases, "aliases"),
        ("[".repeat(500_000), "64 levels"),
        ("#".repeat(2 << 20), "1048576 bytes"),
    ] {
        for (path, arguments) in [
            ("file.yaml", &["new", "x", "--topic", "T", "--template", "file.yaml"][..]),
            ("file.yaml", &["topology", "check", "file.yaml"]),
            (".substrate/agents.yaml", &["agent", "list"]),
            (".substrate/space.yaml", &["rooms"]),
            (".substrate/rooms/r/room.yaml", &["status", "r"]),
        ] {
            let project = with_room();
            project.write(path, &text);
            assert_refused(&project, arguments, words);
        }
    }
}

#[test]
fn stored_files_that_never_end() {
    let project = with_room();
    std::os::unix::fs::symlink(
        "/dev/zero",
        project.path().join(".substrate/rooms/r/entries/000002.md"),
    )
    .unwrap();
    for command in ["status", "verify", "repair"] {
        assert_refused(&project, &[command, "r"], "larger than the limit");
    }
    let record = std::fs::File::create(project.path().join("record.jsonl")).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&record, b"\n", 1 << 30).unwrap();
    assert_refused(&project, &["replay", "record.jsonl", "--level", "1"], "ine 1");
}
