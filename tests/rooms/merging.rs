//! Two git branches that both went on with one room.

use std::process::Command;

use substrate_test_support::Project;

use crate::{api, assert_has, bodies, floor, say};

fn git(project: &Project, line: &str) -> bool {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(line.split(' '));
    git.current_dir(project.path())
        .env_clear()
        .envs(project.environment())
        .output()
        .unwrap()
        .status
        .success()
}

/// Bodies share lines, and hold some that look like git's own markers.
fn speak(project: &Project, side: &str, count: usize) -> Vec<String> {
    let text = |index| {
        format!(
            "Heading\n=======\n\n{side} {index}\n\n<<<<<<< quoted\n>>>>>>> quoted\n\nSame\nlast\nlines\nhere"
        )
    };
    let said: Vec<_> = (0..count).map(text).collect();
    said.iter().for_each(|text| _ = say(project, &floor(project), text));
    assert!(git(project, "add --all") && git(project, &format!("commit -m {side}")));
    said
}

#[test]
fn repair_keeps_our_history_and_moves_theirs_to_a_fork() {
    for (our_count, their_count, style) in [(1, 1, "merge"), (4, 2, "diff3"), (2, 5, "zdiff3")] {
        let project = api(&[]);
        assert!(git(&project, "init --initial-branch ours"));
        let common = speak(&project, "common", 1);
        assert!(git(&project, "checkout -b theirs"));
        let theirs = speak(&project, "theirs", their_count);
        assert!(git(&project, "checkout ours"));
        let ours = speak(&project, "ours", our_count);
        assert!(!git(&project, &format!("-c merge.conflictStyle={style} merge theirs")));

        let error = project.error(&["say", "api", "More", "--as", "a"], 5);
        assert_has(&error["message"], "Entry 3 of `api` holds a merge conflict");
        assert_has(&error["hint"], "substrate repair api");
        assert_eq!(project.json(&["repair", "api"])["fork"], "api-fork");
        assert_eq!(bodies(&project, "api"), [common.clone(), ours].concat());
        assert_eq!(bodies(&project, "api-fork"), [common, theirs].concat());
        assert_eq!(project.json_lines(&["verify"]).len(), 2);
        assert_eq!(project.json(&["repair", "api"])["fork"], serde_json::Value::Null);
        speak(&project, "merged", 1);
    }
}
