//! Snapshots, diffs and reverts.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rand::prelude::*;
use substrate_tools::{Direction, Error, FileChange, History};
use tempfile::TempDir;

use crate::put;

fn project() -> (TempDir, History) {
    let root = TempDir::new().unwrap();
    let history = History::new(root.path(), root.path().join(".substrate/changes"));
    (root, history)
}

fn turn(history: &History, name: &str, work: impl FnOnce()) -> Vec<FileChange> {
    let turn = history.begin(name).unwrap().unwrap();
    work();
    turn.finish().unwrap()
}

/// Every file and link, with its mode and contents.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().unwrap().flatten().filter(|it| it.file_name() != ".substrate") {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        if metadata.is_dir() {
            files.extend(tree(&path));
        } else {
            let target = path.read_link().map(|to| to.into_os_string().into_encoded_bytes());
            let contents = target.or_else(|_| std::fs::read(&path)).unwrap();
            files.insert(path, (metadata.mode(), contents));
        }
    }
    files
}

#[test]
fn a_turn_lists_its_changes_and_shows_their_diff() {
    let (root, history) = project();
    let root = root.path();
    put(root, "a", "one\ntwo\n");
    put(root, ".gitignore", "target\n");
    let changes = turn(&history, "1", || {
        put(root, "a", "one\n2\n3\n");
        ["target/out", ".env", ".git/index", "new/b"]
            .iter()
            .for_each(|path| put(root, path, "x\n"));
    });
    let listed: Vec<_> = changes.iter().map(|it| (&*it.path, it.added, it.removed)).collect();
    assert_eq!(listed, [(".env", 0, 0), ("a", 2, 1), ("new/b", 1, 0)]);
    assert!(history.diff("1").unwrap().contains("+++ b/a\n@@ -1,2 +1,3 @@\n one\n-two\n+2\n+3\n"));
    assert!(history.preview("1", Direction::Revert).unwrap().diff.contains("-2\n-3\n+two\n"));
    assert!(matches!(history.diff("2"), Err(Error::NoChanges(_))));
}

#[test]
fn a_revert_is_refused_whole_when_a_file_was_touched_since() {
    let (root, history) = project();
    let root = root.path();
    turn(&history, "1", || ["a", "b"].iter().for_each(|path| put(root, path, "agent")));
    put(root, "b", "person");
    let before = tree(root);
    assert_eq!(history.preview("1", Direction::Revert).unwrap().touched, ["b"]);
    assert!(matches!(history.apply("1", Direction::Revert), Err(Error::Touched(_))));
    assert_eq!(tree(root), before);
}

#[test]
fn one_turn_writes_at_a_time_and_a_crash_loses_no_change() {
    let (root, history) = project();
    let crashed = history.begin("1").unwrap().unwrap();
    assert!(history.begin("2").unwrap().is_none());
    assert!(matches!(history.apply("0", Direction::Revert), Err(Error::TurnUnderWay)));
    put(root.path(), "a", "");
    drop(crashed);
    assert_eq!(turn(&history, "1", || put(root.path(), "b", "")).len(), 2);
}

#[test]
fn editing_gitignore_makes_no_file_count_as_new_or_deleted() {
    let (root, history) = project();
    let root = root.path();
    [(".gitignore", "data\n"), ("data/big", ""), ("code", "")]
        .iter()
        .for_each(|it| put(root, it.0, it.1));
    let changes = turn(&history, "1", || put(root, ".gitignore", "code\n"));
    assert_eq!(changes.iter().map(|it| &*it.path).collect::<Vec<_>>(), [".gitignore"]);
}

#[test]
fn any_turns_revert_and_undo_exactly() {
    let (root, history) = project();
    let (root, mut random) = (root.path(), StdRng::seed_from_u64(6));
    let mut states = vec![tree(root)];
    for name in 0..40 {
        turn(&history, &name.to_string(), || {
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
                put(root, &name, random.random::<[u8; 3]>());
                match random.random_range(0..4) {
                    0 => std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700)).unwrap(),
                    1 => std::fs::remove_file(&path).and_then(|()| symlink("b", &path)).unwrap(),
                    _ => {}
                }
            }
            put(root, "count", name.to_string());
        });
        states.push(tree(root));
    }
    for name in (0..40).rev() {
        history.apply(&name.to_string(), Direction::Revert).unwrap();
        assert_eq!(tree(root), states[name]);
    }
    assert!(history.is_reverted("7").unwrap() && history.apply("7", Direction::Revert).is_err());
    for name in 0..40 {
        history.apply(&name.to_string(), Direction::Undo).unwrap();
        assert_eq!(tree(root), states[name + 1]);
    }
}

#[test]
fn an_edited_record_cannot_reach_protected_files() {
    let (root, history) = project();
    let root = root.path();
    put(root, "hook", "run me");
    turn(&history, "1", || std::fs::rename(root.join("hook"), root.join("x")).unwrap());
    let mut stored = root.join(".substrate/changes").read_dir().unwrap().flatten();
    let record = stored.find(|it| it.file_name().to_string_lossy().starts_with("turn-")).unwrap();
    let original = std::fs::read_to_string(record.path()).unwrap();
    for path in [".git/hook", "x/../.git/hook", "x/.git/hook", "../hook", "x/"] {
        std::fs::write(record.path(), original.replace("\"hook\"", &format!("{path:?}"))).unwrap();
        assert!(matches!(history.apply("1", Direction::Revert), Err(Error::Touched(_))), "{path}");
    }
}

#[test]
fn a_turn_hides_nothing_with_ignore_rules_of_its_own() {
    let (root, history) = project();
    let root = root.path();
    put(root, ".gitignore", "");
    let written =
        [(".gitignore", "hidden\n"), ("hidden", ""), ("pkg/.gitignore", "*"), ("pkg/code", "")];
    let changes = turn(&history, "1", || {
        written.iter().for_each(|it| put(root, it.0, it.1));
        put(root, ".pytest_cache/state", "");
    });
    assert_eq!(changes.iter().map(|it| &*it.path).collect::<Vec<_>>(), written.map(|it| it.0));
}

#[test]
fn a_file_that_git_tracks_counts_although_a_rule_matches_it() {
    let (root, history) = project();
    let root = root.path();
    [(".gitignore", "target"), ("target/tracked", "old")]
        .iter()
        .for_each(|it| put(root, it.0, it.1));
    for words in [&["init", "-q"][..], &["add", "-f", "target"]] {
        assert!(
            std::process::Command::new("git")
                .args(words)
                .current_dir(root)
                .status()
                .unwrap()
                .success()
        );
    }
    let changes = turn(&history, "1", || {
        ["target/tracked", "target/made"].iter().for_each(|it| put(root, it, "new"))
    });
    assert_eq!(changes.iter().map(|it| &*it.path).collect::<Vec<_>>(), ["target/tracked"]);
    history.apply("1", Direction::Revert).unwrap();
    assert_eq!(std::fs::read(root.join("target/tracked")).unwrap(), b"old");
}

#[test]
fn ignored_and_secret_files_come_back_and_no_diff_shows_a_secret() {
    let (root, history) = project();
    let root = root.path();
    let files =
        [(".gitignore", "data\n.env\n"), ("data/a/results", "1\n"), (".env", "KEY=Pelican")];
    files.iter().for_each(|it| put(root, it.0, it.1));
    let before = tree(root);
    let changes = turn(&history, "1", || {
        std::fs::remove_dir_all(root.join("data")).unwrap();
        put(root, ".env", "KEY=Pelicans");
    });
    assert_eq!(changes.iter().map(|it| &*it.path).collect::<Vec<_>>(), [".env", "data/a/results"]);
    let shown = history.diff("1").unwrap() + &history.preview("1", Direction::Revert).unwrap().diff;
    assert!(!shown.contains("Pelican") && shown.contains("Secret files a/.env"), "{shown}");
    history.apply("1", Direction::Revert).unwrap();
    assert_eq!(tree(root), before);
}

#[test]
fn an_ignored_file_that_has_moved_on_is_left_and_blocks_no_revert() {
    let (root, history) = project();
    let root = root.path();
    put(root, ".gitignore", "*.log");
    turn(&history, "1", || ["code", "server.log"].iter().for_each(|path| put(root, path, "agent")));
    put(root, "server.log", "later");
    assert_eq!(history.preview("1", Direction::Revert).unwrap().left, ["server.log"]);
    history.apply("1", Direction::Revert).unwrap();
    assert!(!root.join("code").exists());
    assert_eq!(std::fs::read(root.join("server.log")).unwrap(), b"later");
}

#[test]
fn a_turn_that_began_under_format_1_takes_no_ignored_file_for_new() {
    let (root, history) = project();
    let root = root.path();
    put(root, ".gitignore", "data");
    drop(history.begin("1"));
    let path = root.join(".substrate/changes/snapshot.json");
    let snapshot = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, snapshot.replace(r#","passed_over":[]"#, "")).unwrap();
    ["data/mine", ".env"].iter().for_each(|path| put(root, path, "from before"));
    assert_eq!(turn(&history, "1", || put(root, "code", "")).len(), 1);
}

#[test]
fn the_oldest_turns_make_room_and_the_latest_still_revert() {
    let (root, history) = project();
    let (root, history) = (root.path(), history.keeping(5000));
    let stored = || {
        let files = tree(&root.join(".substrate/changes")).into_iter();
        let contents = files.filter(|(path, _)| path.to_string_lossy().contains("/contents"));
        contents.map(|(_, (_, bytes))| bytes.len()).sum::<usize>()
    };
    put(root, "steady", "never changed");
    for name in 0..40 {
        turn(&history, &name.to_string(), || put(root, "a", [name; 1000]));
        assert!(stored() < 12_000, "{} bytes after turn {name}", stored());
    }
    assert!(matches!(history.diff("20"), Err(Error::NoChanges(_))));
    for name in (36..40).rev() {
        history.apply(&name.to_string(), Direction::Revert).unwrap();
        assert_eq!(std::fs::read(root.join("a")).unwrap(), [name - 1; 1000]);
    }
    turn(&history, "large", || ["b", "steady"].iter().for_each(|it| put(root, it, [7; 20_000])));
    turn(&history, "larger", || ["b", "steady"].iter().for_each(|it| put(root, it, [8; 20_000])));
    history.apply("larger", Direction::Revert).unwrap();
    assert_eq!(std::fs::read(root.join("steady")).unwrap(), [7; 20_000]);
}

#[test]
fn a_change_in_bytes_that_are_not_utf_8_does_not_show_as_none() {
    let (root, history) = project();
    put(root.path(), "latin", b"caf\xe9\n");
    turn(&history, "1", || put(root.path(), "latin", b"caf\xe8\n"));
    assert!(history.diff("1").unwrap().contains("a/latin and b/latin differ"));
}
