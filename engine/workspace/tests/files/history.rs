//! Snapshots, diffs and reverts.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use rand::prelude::*;
use substrate_workspace::{Direction, Error, History, StepKind};

use crate::{Project, edit, finish, step, tree};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

#[test]
fn a_turn_lists_its_changes_and_shows_their_diff() {
    let project = Project::with(&[("a", "one\ntwo\n"), (".gitignore", "target\n")]);
    project.turn("1", || {
        project.put("a", "one\n2\n3\n");
        ["target/out", ".env", ".git/index", "new/b"].iter().for_each(|it| project.put(it, "x\n"));
    });
    let (history, diff) = (&project.history, project.history.diff("1").unwrap());
    let listed: Vec<_> = diff.files.iter().map(|it| (&*it.path, it.added, it.removed)).collect();
    assert_eq!(listed, [(".env", 0, 0), ("a", 2, 1), ("new/b", 1, 0)]);
    assert!(diff.text.contains("+++ b/a\n@@ -1,2 +1,3 @@\n one\n-two\n+2\n+3\n"));
    assert!(history.preview("1", Direction::Revert).unwrap().diff.contains("-2\n-3\n+two\n"));
    assert!(matches!(history.diff("2"), Err(Error::NotStored(_))));
}

#[test]
fn a_revert_is_refused_whole_on_a_conflict() {
    let project = Project::with(&[]);
    project.turn("1", || ["a", "b"].iter().for_each(|path| project.put(path, "agent")));
    project.put("b", "person");
    let before = tree(&project.root);
    assert_eq!(project.history.preview("1", Direction::Revert).unwrap().touched, ["b"]);
    assert!(matches!(project.apply("1", Direction::Revert), Err(Error::Touched(_))));
    assert_eq!(tree(&project.root), before);
}

#[test]
fn a_revert_takes_out_only_the_turns_hunks_and_keeps_what_it_replaces() {
    let project = Project::with(&[("a", LINES)]);
    let change = |old, new| project.put("a", project.text("a").replace(old, new));
    let recording = project.begin("1");
    step(&recording, edit("a"), || change("1", "agent"));
    change("5", "between");
    step(&recording, edit("a"), || change("3", "again"));
    finish(recording);
    change("9", "after");
    project.sh("chmod +x a");
    let (before, diff) = (tree(&project.root), project.history.diff("1").unwrap().text);
    assert!(diff.contains("+again") && !diff.contains("+between"), "{diff}");

    let kept = project.revert("1").kept.unwrap();
    assert_eq!(project.text("a"), LINES.replace('5', "between").replace('9', "after"));
    assert_eq!(tree(&kept).pop_first().unwrap().1.1, before.values().next().unwrap().1);
    assert!(matches!(project.apply("1", Direction::Revert), Err(Error::NothingToDo(_))));
    project.apply("1", Direction::Apply).unwrap();
    assert_eq!(tree(&project.root), before);
}

#[test]
fn a_revert_follows_what_git_does_to_the_files() {
    let project = Project::committed(&[("a", LINES)]);
    project.turn("1", || project.put("a", "agent\n"));
    project.sh("git stash -q");
    assert!(matches!(project.apply("1", Direction::Revert), Err(Error::NothingToDo(_))));
    project.sh("git stash pop -q && git commit -qam agent");
    project.revert("1");
    project.sh("git checkout -q .");
    assert!(!project.history.is_reverted("1").unwrap());
    project.revert("1");
    assert_eq!(project.text("a"), LINES);
}

#[test]
fn a_revert_that_was_not_recorded_is_completed_by_the_next() {
    let project = Project::with(&[("a", LINES)]);
    project.turn("1", || project.put("a", LINES.replace('1', "agent")));
    let failed =
        project.history.apply("1", Direction::Revert, 7, |_| Err::<(), _>(Error::BadPath(0)));
    assert!(
        failed.is_err() && project.text("a") == LINES && !project.history.is_reverted("1").unwrap()
    );
    let again = project.history.apply("1", Direction::Revert, 9, Ok::<_, Error>).unwrap();
    assert!(
        again.recorded == 7 && again.files.is_empty() && project.history.is_reverted("1").unwrap()
    );
}

#[test]
fn a_reverted_file_keeps_its_owner() {
    let project = Project::with(&[("changed", "old"), ("gone/file", "old")]);
    // Only root can give a file away. For anyone else, it must stay their own.
    let paths = ["changed", "gone", "gone/file"].map(|path| project.root.join(path));
    paths.iter().for_each(|path| drop(chown(path, Some(1234), Some(4321))));
    let owners =
        || paths.each_ref().map(|it| it.metadata().map(|it| (it.uid(), it.gid())).unwrap());
    let before = owners();
    project.turn("1", || drop(project.sh("rm -r gone changed; echo new > changed")));
    project.revert("1");
    assert_eq!(owners(), before);
}

#[test]
fn one_turn_writes_at_a_time_and_the_others_learn_whose() {
    let project = Project::with(&[]);
    let first = project.begin("1");
    let other = History::new(&project.root, project.state());
    assert!(
        matches!(other.begin("2", "b", |_| ()), Err(Error::Locked(holder)) if holder == "a test")
    );
    step(&first, StepKind::Command, || project.put("a", ""));
    finish(first);
    finish(other.begin("2", "b", |_| ()).unwrap());
    assert_eq!(project.turn("1", || project.put("b", "")).changed, ["a", "b"]);
}

#[test]
fn a_new_process_goes_on_from_the_saved_index_or_without_it() {
    let mut project = Project::with(&[("a", "first"), ("b", "steady")]);
    for (name, lost) in [("1", ""), ("2", ""), ("3", "index"), ("4", "contents")] {
        project.history = History::new(&project.root, project.state());
        let _ = std::fs::remove_file(project.state().join(lost));
        project.put("a", format!("before {name}"));
        assert_eq!(project.turn(name, || drop(project.sh("echo > a; rm b"))).changed, ["a", "b"]);
        project.revert(name);
        assert_eq!(
            (project.text("a"), project.text("b")),
            (format!("before {name}"), "steady".into())
        );
    }
}

#[test]
fn editing_gitignore_makes_no_file_count_as_new_or_deleted() {
    let files = [(".gitignore", "build\n"), ("build/big", ""), ("dist/code", "")];
    let project = Project::with(&files);
    assert_eq!(project.turn("1", || project.put(".gitignore", "dist\n")).changed, [".gitignore"]);
    let next = project
        .turn("2", || ["build/big", "dist/code"].iter().for_each(|it| project.put(it, "new")));
    assert_eq!((next.changed, next.ignored), (vec!["build/big".into()], 0));
}

#[test]
fn any_turns_revert_and_undo_exactly() {
    let project = Project::with(&[]);
    let (root, mut random) = (&project.root, StdRng::seed_from_u64(6));
    let mut states = vec![tree(root)];
    for name in 0..40 {
        project.turn(&name.to_string(), || {
            for _ in 0..4 {
                let names: Vec<_> = (0..random.random_range(1..4))
                    .map(|_| *["a", "b"].choose(&mut random).unwrap())
                    .collect();
                let (name, path) = (names.join("/"), root.join(names.join("/")));
                for blocker in
                    path.ancestors().take(names.len()).collect::<Vec<_>>().into_iter().rev()
                {
                    let _ = std::fs::remove_file(blocker);
                }
                let _ = std::fs::remove_dir_all(&path);
                project.put(&name, random.random::<[u8; 3]>());
                match random.random_range(0..4) {
                    0 => std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).unwrap(),
                    1 => std::fs::remove_file(&path).and_then(|()| symlink("b", &path)).unwrap(),
                    _ => {}
                }
            }
            project.put("count", name.to_string());
        });
        states.push(tree(root));
    }
    for name in (0..40).rev() {
        project.revert(&name.to_string());
        assert_eq!(tree(root), states[name]);
    }
    for name in 0..40 {
        project.apply(&name.to_string(), Direction::Apply).unwrap();
        assert_eq!(tree(root), states[name + 1]);
    }
}

#[test]
fn an_edited_record_cannot_reach_protected_files() {
    let project = Project::with(&[("hook", "run me")]);
    project.turn("1", || drop(project.sh("mv hook x")));
    let mut stored = project.state().read_dir().unwrap().flatten();
    let record = stored.find(|it| it.file_name().to_string_lossy().starts_with("turn-")).unwrap();
    let original = std::fs::read_to_string(record.path()).unwrap();
    for path in [".git/hook", "x/../.git/hook", "x/.git/hook", "../hook", "x/"] {
        std::fs::write(record.path(), original.replace("\"hook\"", &format!("{path:?}"))).unwrap();
        assert!(matches!(project.apply("1", Direction::Revert), Err(Error::Touched(_))), "{path}");
    }
}

#[test]
fn ignored_files_are_in_the_diff_and_never_in_the_summary() {
    let project = Project::committed(&[(".gitignore", "by-rule\n")]);
    project.put("../own-rules", "by-user\n");
    project.sh(
        "echo by-repository >> .git/info/exclude; git config core.excludesFile $PWD/../own-rules",
    );
    let ignored =
        ["by-new-rule", "by-repository", "by-rule/plans", "by-user", "pkg/.gitignore", "pkg/code"];
    let summary = project.turn("1", || {
        project.put(".gitignore", "by-new-rule\n");
        ignored.iter().chain(&[".pytest_cache/state"]).for_each(|path| project.put(path, "*"));
    });
    assert_eq!((summary.changed, summary.ignored), (vec![".gitignore".into()], 6));
    let files = project.history.diff("1").unwrap().files.into_iter();
    assert_eq!(files.filter(|it| it.ignored).map(|it| it.path).collect::<Vec<_>>(), ignored);
}

#[test]
fn rules_are_read_as_git_reads_them() {
    let project = Project::committed(&[(".gitignore", "Private/\n{a,b}\n")]);
    project.sh(
        "git config core.ignoreCase true; git init -q inner; echo own > inner/.git/info/exclude",
    );
    let summary = project.turn("1", || {
        ["private/plans", "{a,b}", "a", "inner/own"].iter().for_each(|it| project.put(it, ""))
    });
    assert_eq!((summary.changed, summary.ignored), (vec!["a".into()], 3));
}

#[test]
fn a_project_inside_a_repository_obeys_the_rules_above_it() {
    let mut project = Project::committed(&[(".gitignore", "/app/private\n"), ("app/code", "")]);
    project.history = History::new(project.root.join("app"), project.state());
    let summary = project
        .turn("1", || ["app/private", "app/code"].iter().for_each(|it| project.put(it, "new")));
    assert_eq!((summary.changed, summary.ignored), (vec!["code".into()], 1));
}

#[test]
fn in_a_folder_that_is_passed_over_what_is_tracked_or_named_counts() {
    let project = Project::committed(&[
        (".gitignore", "target"),
        ("target/tracked", "old"),
        ("target/named", "old"),
    ]);
    project.sh("git add -f target/tracked");
    let recording = project.begin("1");
    step(&recording, StepKind::Command, || {
        ["target/tracked", "target/made"].iter().for_each(|it| project.put(it, "new"))
    });
    step(&recording, edit("target/named"), || project.put("target/named", "new"));
    assert_eq!(finish(recording).changed, ["target/tracked"]);
    project.revert("1");
    assert_eq!(
        ["tracked", "named", "made"].map(|it| project.text(&format!("target/{it}"))),
        ["old", "old", "new"]
    );
}

#[test]
fn a_large_ignored_folder_is_not_copied() {
    let project = Project::with(&[(".gitignore", "data\n*.bin\n"), ("data/small", "1")]);
    project.sh("truncate -s 60M data/1 data/2 data/3 data/4 data/5 1.bin 2.bin 3.bin 4.bin 5.bin");
    project.turn("1", || project.put("code", ""));
    assert!(project.state().join("contents").metadata().unwrap().len() < 100);
}

#[test]
fn ignored_and_secret_files_come_back_and_no_diff_shows_a_secret() {
    let project = Project::with(&[
        (".gitignore", "data\n.env\n"),
        ("data/a/results", "1\n"),
        (".env", "KEY=Pelican"),
    ]);
    let (history, before) = (&project.history, tree(&project.root));
    assert_eq!(project.turn("1", || drop(project.sh("rm -r data; echo s >> .env"))).ignored, 2);
    let shown =
        history.diff("1").unwrap().text + &history.preview("1", Direction::Revert).unwrap().diff;
    assert!(!shown.contains("Pelican") && shown.contains("Secret files a/.env"), "{shown}");
    project.revert("1");
    assert_eq!(tree(&project.root), before);
}

#[test]
fn an_ignored_file_that_has_moved_on_is_left_and_blocks_no_revert() {
    let project = Project::with(&[(".gitignore", "*.log")]);
    project.turn("1", || ["code", "server.log"].iter().for_each(|path| project.put(path, "agent")));
    project.put("server.log", "later");
    assert_eq!(project.revert("1").left, ["server.log"]);
    assert!(!project.root.join("code").exists() && project.text("server.log") == "later");
}

#[test]
fn a_change_in_bytes_that_are_not_utf_8_does_not_show_as_none() {
    let project = Project::with(&[]);
    project.put("latin", b"caf\xe9\n");
    project.turn("1", || project.put("latin", b"caf\xe8\n"));
    assert!(project.history.diff("1").unwrap().text.contains("a/latin and b/latin differ"));
}
