//! Whose each change is.

use std::time::Duration;

use substrate_workspace::{Step, StepKind};

use crate::{Project, edit, finish, step};

#[test]
fn only_what_a_call_names_or_a_command_sees_is_the_turns() {
    let project = Project::with(&[]);
    let recording = project.begin("1");
    project.put("before", "mine");
    step(&recording, edit("./sub/../named"), || {
        ["named", "meanwhile"].iter().for_each(|it| project.put(it, "x"))
    });
    project.put("between", "mine");
    step(&recording, StepKind::Command, || project.put("seen", "x"));
    project.put("after", "mine");
    let summary = finish(recording);
    assert_eq!(summary.changed, ["named", "seen"]);
    assert!(summary.observed == ["seen"] && !summary.is_incomplete);
    project.revert("1");
    assert_eq!(project.sh("ls"), "after\nbefore\nbetween\nmeanwhile\n");
}

#[test]
fn a_turn_follows_a_project_that_is_moved() {
    let project = Project::with(&[]);
    let recording = project.begin("1");
    let moved = project.root.with_file_name("moved");
    std::fs::rename(&project.root, &moved).unwrap();
    step(&recording, StepKind::Command, || std::fs::create_dir(moved.join("new")).unwrap());
    step(&recording, StepKind::Command, || std::fs::write(moved.join("new/file"), "").unwrap());
    assert_eq!(finish(recording).changed, ["new/file"]);
}

#[test]
fn an_edit_that_is_reported_late_is_still_the_turns() {
    let project = Project::with(&[("a", "old")]);
    let recording = project.begin("1");
    project.put("a", "agent");
    project.put("b", "mine");
    for (path, has_succeeded) in [("a", true), ("b", false)] {
        let step = recording.open(Step { kind: edit(path), lag: Duration::ZERO });
        recording.close(step, has_succeeded);
    }
    assert_eq!(finish(recording).changed, ["a"]);
}

#[test]
fn what_changes_beside_a_program_that_need_not_report_is_unknown() {
    let project = Project::with(&[]);
    let recording = project.begin("1");
    step(&recording, StepKind::Unreported, || project.put("whose", ""));
    let summary = finish(recording);
    assert!(summary.changed.is_empty() && summary.is_incomplete);
}

#[test]
fn what_git_writes_during_a_command_is_not_the_turns() {
    let branch = "git checkout -qb other; echo other > a; echo other > added; git rm -q gone; git add -A; git commit -qm other; git checkout -q main";
    let dirty = "echo mine > a; echo mine > untracked";
    for (before, during) in [
        (branch, "git checkout -q other"),
        (branch, "git merge -q other"),
        (branch, "git cherry-pick other"),
        (branch, "git reset -q --hard other"),
        (branch, "git config core.logAllRefUpdates false; rm -r .git/logs; git checkout -q other"),
        (&format!("{branch}; echo main > b; git commit -qam main"), "git rebase -q other"),
        (&format!("{branch}; echo main > a; git commit -qam main"), "! git merge -q other"),
        (branch, "git merge -q --squash other"),
        (&format!("{branch}; echo main > b; git commit -qam main"), "git merge -q --squash other"),
        (branch, "git cherry-pick -n other"),
        (
            &format!("{branch}; echo main > a; git commit -qam main; ! git merge -q other"),
            "git merge --abort",
        ),
        (&format!("{dirty}; git add -A"), "git reset -q --hard"),
        (&format!("{dirty}; git stash -qu"), "git stash apply -q"),
        (
            &format!("{dirty}; git stash -qu; echo main > a; git commit -qam main"),
            "! git stash pop -q",
        ),
        (&format!("git clone -q . inner; cd inner; {branch}"), "git -C inner checkout -q other"),
        (dirty, "git stash -q"),
        (dirty, "git reset -q --hard"),
        (dirty, "git stash -qu -- a untracked"),
        (&format!("{dirty}; git stash -qu"), "git stash pop -q"),
    ] {
        let project = Project::committed(&[("a", "a\n"), ("b", "b\n"), ("gone", "x\n")]);
        project.sh(before);
        let summary =
            project.turn("1", || drop(project.sh(&format!("{during}; echo agent > own"))));
        assert_eq!(summary.changed, ["own"], "{during}");
    }
}

#[test]
fn what_a_command_changes_and_commits_is_its_own() {
    let project = Project::committed(&[("a", "a\n"), ("gone", "x\n")]);
    let script =
        "git checkout -qb fix; echo agent > a; rm gone; git commit -qam fix; git checkout -qb next";
    let summary = project.turn("1", || drop(project.sh(script)));
    assert!(summary.changed == ["a", "gone"] && !summary.is_incomplete, "{summary:?}");
}

#[test]
fn a_change_that_is_stashed_during_its_command_is_still_the_turns() {
    let project = Project::committed(&[("a", "a\n")]);
    // Git's last write must be clearly before the command.
    std::thread::sleep(Duration::from_millis(30));
    let (tell, told) = std::sync::mpsc::channel();
    let recording =
        project.history.begin("1", "a test", move |it| drop(tell.send(it.clone()))).unwrap();
    step(&recording, StepKind::Command, || {
        project.sh("echo agent > ../new; mv ../new a");
        told.iter().find(|summary| summary.changed == ["a"]);
        project.sh("git stash -q");
    });
    assert_eq!(finish(recording).changed, ["a"]);
    project.sh("git stash pop -q");
    project.revert("1");
    assert_eq!(project.text("a"), "a\n");
}

#[test]
fn a_revert_leaves_what_was_moved_in_and_the_folders_that_were_there() {
    let project = Project::with(&[
        (".gitignore", "build\ndist"),
        ("build/firmware", "mine"),
        ("dist/old", ""),
        ("code", "1"),
    ]);
    project.sh("mkdir uploads");
    std::thread::sleep(Duration::from_millis(30));
    let script = "mv build/firmware code uploads; echo 2 >> uploads/code; mv uploads/firmware .";
    assert!(project.turn("1", || drop(project.sh(script))).is_incomplete);
    assert_eq!(project.revert("1").left, ["firmware"]);
    assert_eq!(project.sh("cat firmware code; ls -d uploads; ls uploads"), "mine1uploads\n");
    assert!(project.turn("2", || drop(project.sh("rm -r dist"))).is_incomplete);
}

#[test]
fn pytests_first_run_leaves_no_doubt_about_a_turn() {
    let project = Project::with(&[("code", "1")]);
    let script =
        "d=pytest-cache-files-x; mkdir $d; touch $d/CACHEDIR.TAG; sleep 0.5; mv $d .pytest_cache";
    assert!(!project.turn("1", || drop(project.sh(script))).is_incomplete);
}

#[test]
fn a_file_that_both_git_and_a_command_wrote_is_never_reverted_past_git() {
    let project = Project::committed(&[("a", "main\n")]);
    project
        .sh("git checkout -qb other; echo other > a; git commit -qam other; git checkout -q main");
    let summary = project.turn("1", || drop(project.sh("git checkout -q other; echo agent >> a")));
    let diff = project.history.diff("1").unwrap().text;
    assert!(!diff.contains("main") && (summary.is_incomplete || diff.contains("+agent")), "{diff}");
}
