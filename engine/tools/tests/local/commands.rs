//! Bash, in a real sandbox.

use std::os::unix::net::UnixListener;

use serde_json::json;
use substrate_tools::{Cancel, EffectKind, Outcome, check_sandbox};

use crate::{Bench, call};

fn changes(outcome: &Outcome) -> Vec<(EffectKind, &str)> {
    outcome
        .effects
        .iter()
        .filter_map(|effect| Some((effect.kind, effect.path.as_deref()?)))
        .collect()
}

/// A time for `sleep` by which a test knows its own processes.
fn marked_time() -> String {
    format!("600.{}", rand::random::<u32>())
}

fn is_running(mark: &str) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut lines =
        processes.filter_map(|it| std::fs::read_to_string(it.path().join("cmdline")).ok());
    lines.any(|line| line.contains(mark))
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_command_gives_its_status_and_both_outputs() {
    assert!(check_sandbox().unwrap().contains("Bash"));
    let bench = Bench::new();
    let ran =
        bench.bash("pwd; echo 日本 > /dev/stderr; cat; X=1; cd /tmp; echo kept > note; exit 3");
    assert_eq!(ran.stdout.as_deref(), Some("/workspace\n"));
    assert_eq!(
        (ran.stderr.as_deref(), ran.exit_code, ran.is_error),
        (Some("日本\n"), Some(3), true)
    );
    assert_eq!(bench.bash("echo \"[$X$c$n]\" $PWD; cat /tmp/note").output, "[] /workspace\nkept\n");
    assert_eq!(bench.bash("kill -9 $$").exit_code, Some(137));
    assert_eq!(bench.bash("if then").exit_code, Some(2));
    let long = format!("wc -c <<'END'\n{}\nEND", "é".repeat(200_000));
    assert_eq!(bench.bash(&long).output, "400001\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_the_files_that_a_command_changed_are_its_effects() {
    use EffectKind::{Created, Deleted, Modified};
    let bench = Bench::new();
    for path in ["same", "edited", "old/inner/moved", "gone"] {
        bench.put(path, "before");
    }
    let ran =
        bench.bash("touch same; echo x >> edited; rm gone; mv old new; mkdir -p a/b; : > a/b/c");
    let moved = [(Created, "new/inner/moved"), (Deleted, "old/inner/moved")];
    let expected =
        [(Created, "a/b/c"), (Modified, "edited"), (Deleted, "gone"), moved[0], moved[1]];
    assert_eq!(changes(&ran), expected);
    assert!(ran.effects[2].before.is_some() && ran.effects[2].before != ran.effects[2].after);

    bench.put("by-a-person", "");
    assert_eq!(changes(&bench.bash("echo x > new/inner/moved")), [(Modified, "new/inner/moved")]);
    assert_eq!(changes(&bench.bash("chmod 0 new")), [], "a closed folder keeps its files");
    // More notices than the system's queue holds.
    let flood = "for ((i = 0; i < 9000; i++)); do echo >> a/b/c; echo >> gone; done; rm same";
    assert_eq!(
        changes(&bench.bash(flood)),
        [(Modified, "a/b/c"), (Created, "gone"), (Deleted, "same")]
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_nothing_outlives_its_command() {
    let (bench, time) = (Bench::new(), marked_time());
    let detached = bench.bash(&format!("setsid sleep {time} & (sleep {time} &); echo done"));
    assert_eq!((detached.output.as_str(), is_running(&time)), ("done\n", false));

    let slow = json!({"command": format!("sleep {time} & sleep {time}"), "timeoutMs": 1000});
    assert_eq!((bench.refusal("Bash", slow).as_str(), is_running(&time)), ("timed_out", false));
    assert_eq!(bench.bash("echo next").output, "next\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_endless_output_is_cut_marked_and_stopped() {
    let bench = Bench::with(json!({"process": {"allowExec": true}, "maxOutputBytes": 1000}));
    let time = marked_time();
    let flood = bench.bash(&format!("yes {time}"));
    assert!(flood.truncated && flood.output.contains("[Output cut") && flood.output.len() < 1300);
    assert_eq!((&*flood.error.unwrap().code, is_running(&time)), ("output_flood", false));

    let long = bench.bash("seq 100000; echo short >&2");
    assert!(
        !long.is_error
            && long.output.starts_with("1\n2\n")
            && long.output.ends_with("100000\nshort\n")
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_cancel_stops_the_command() {
    let (bench, time, cancel) = (Bench::new(), marked_time(), Cancel::default());
    let slow = call("Bash", json!({"command": format!("sleep {time}")}));
    let outcome = std::thread::scope(|threads| {
        let running = threads.spawn(|| bench.tools.call(&slow, &cancel));
        while !is_running(&time) && !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        cancel.cancel();
        running.join().unwrap()
    });
    assert_eq!((&*outcome.error.unwrap().code, is_running(&time)), ("cancelled", false));
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_protected_files_hold_even_when_they_come_later() {
    let bench = Bench::new();
    bench.bash("true");
    let planted = [".git/hooks/x", "sub/.git/config", ".substrate/notes", ".env", "keys/a.pem"];
    planted.iter().for_each(|path| bench.put(path, "planted"));
    let _socket = UnixListener::bind(bench.root.join("socket")).unwrap();
    for command in [
        "echo x > .git/hooks/pre-commit",
        "echo x > sub/.git/config",
        "mv .git other",
        "cat .substrate/notes",
        "echo x > .substrate/notes",
        "cat .env",
        "rm .env",
        "ln keys/a.pem copy",
        "test -S socket",
    ] {
        let ran = bench.bash(command);
        assert!(ran.is_error && !ran.output.contains("planted"), "{command}: {ran:?}");
    }
    planted.iter().for_each(|path| assert_eq!(bench.text(path), "planted"));
    assert!(!bench.bash("mv sub moved").is_error);
    assert!(bench.bash("echo x > moved/.git/config").is_error);
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_a_new_git_folder_is_set_aside() {
    let bench = Bench::new();
    let ran =
        bench.bash("mkdir -p .git/{hooks,.git} && echo x > .git/hooks/pre-commit; chmod 555 .");
    assert_eq!(ran.error.unwrap().code, "read_only_path");
    assert!(!bench.root.join(".git").exists() && !bench.root.join(".git-refused-1/.git").exists());
    std::fs::set_permissions(&bench.root, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    assert_eq!(bench.text(".git-refused-1/hooks/pre-commit"), "x\n");
}

#[test]
#[ignore = "needs bubblewrap"]
fn needs_sandbox_roots_and_the_list_of_commands_hold() {
    let process = json!({"allowExec": true, "allowedCommands": ["ls", "cp", "printf"]});
    let bench = Bench::with(
        json!({"readRoots": ["src", "out"], "writeRoots": ["out"], "process": process}),
    );
    bench.put("src/f", "text");
    bench.put("private", "text");
    assert_eq!(bench.bash("cp src/f out/f && ls").output, "out\nsrc\n");
    assert!(bench.bash("cp src/f src/g").is_error && bench.bash("cp src/f g").is_error);
    for line in ["ls; rm out/f", "ls $(rm out/f)"] {
        assert_eq!(bench.refusal("Bash", json!({"command": line})), "command_not_allowed");
    }
    bench.bash("printf -v 'a[$(rm out/f)]' x");
    assert_eq!(bench.text("out/f"), "text");
}

#[test]
#[ignore = "needs Python and bubblewrap"]
fn needs_python_needs_sandbox_shared_memory_counts_towards_the_cap() {
    let process = json!({"allowExec": true, "maxMemoryBytes": 48 << 20});
    let bench = Bench::with(json!({"process": process, "maxDurationMs": 20_000}));
    let mapped = "import mmap, time; m = mmap.mmap(-1, 64 << 20); [m.write(bytes(1 << 20)) for _ in range(64)]; time.sleep(600)";
    let stored = "head -c 64M /dev/zero > /dev/shm/data; sleep 600";
    for command in [&format!("python3 -c '{mapped}'"), stored] {
        assert_eq!(bench.refusal("Bash", json!({"command": command})), "too_much_memory");
    }
    assert_eq!(bench.bash("sleep 0.3; ls /dev/shm; echo next").output, "next\n");
}
