//! `changes ROOM` and `commit ROOM`, among a person's own edits, staged work and hooks.

use serde_json::json;

use crate::*;

const COMMIT: [&str; 5] = ["commit", "r", "--as", "chair", "--yes"];

/// A repository with `n.txt`, which counts to 20, and a seat whose turns run a script of the test's.
struct Work {
    _driver: Running,
    repo: Repo,
}

impl Deref for Work {
    type Target = Repo;

    fn deref(&self) -> &Repo {
        &self.repo
    }
}

impl Work {
    fn new(setup: &str) -> Self {
        let repo = Repo::new(&["--seats", "a"]);
        repo.json(&[
            "agent",
            "add",
            "a",
            "--tools",
            "write",
            "--",
            "sh",
            "-c",
            ". $HOME/job; echo Done.",
        ]);
        repo.sh(&format!("echo .substrate > .git/info/exclude; seq 20 > n.txt; {setup}"));
        repo.commit();
        Self { _driver: repo.attend("log"), repo }
    }

    /// Gives the number of the turn's entry.
    fn turn(&self, script: &str) -> String {
        self.write("../home/job", script);
        self.say("Go.");
        self.until_floor_is_back();
        self.status()["head"].to_string()
    }

    fn hook(&self, name: &str, script: &str) {
        self.write(&format!(".git/hooks/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.sh(&format!("chmod +x .git/hooks/{name}"));
    }

    /// What was last committed, what is staged, and what is not.
    fn state(&self) -> [String; 3] {
        ["show --format=", "diff --cached", "diff"]
            .map(|it| changed(&self.sh(&format!("git {it}"))))
    }

    /// It must fail with `code`, and change nothing.
    #[track_caller]
    fn assert_refused(&self, status: i32, code: &str) -> String {
        let look =
            || self.sh("git rev-parse HEAD; git ls-files -s; git status --porcelain; git diff");
        let (before, error) = (look(), self.error(&COMMIT, status));
        assert_eq!((text(&error["code"]), look()), (code, before), "{error}");
        text(&error["message"]).into()
    }
}

/// The added and removed lines of a diff.
fn changed(diff: &str) -> String {
    let is_change = |it: &&str| {
        it.starts_with(['+', '-']) && !["+++", "---"].contains(&it.get(..3).unwrap_or(""))
    };
    diff.lines().filter(is_change).collect::<Vec<_>>().join(" ")
}

#[test]
fn it_commits_the_rooms_lines_and_leaves_staged_and_unstaged_work_in_the_same_file() {
    let work = Work::new("");
    work.sh(
        "sed -i 's/^2$/staged/' n.txt; echo Mine > work.txt; git add .; sed -i 's/^5$/mine/' n.txt",
    );
    work.turn("sed -i 's/^10$/ten/' n.txt; echo New > 'new file.txt'");
    work.sh("sed -i 's/^13$/between/' n.txt; echo Loose > loose.txt");
    let seq = work.turn("sed -i 's/^ten$/TEN/; s/^18$/eighteen/' n.txt");
    let (all, files) = ("-10 +TEN -18 +eighteen +New", work.read("n.txt"));
    let shown = work.json(&["changes", "r"]);
    assert_eq!(changed(text(&shown["diff"])), all);
    assert_eq!(text(&shown["diff"]).matches("diff --git").count(), 2);

    assert_eq!(work.error(&COMMIT[..4], 2)["code"], "not_confirmed");
    assert_eq!(work.error(&["commit", "r", "--as", "a", "--yes"], 3)["code"], "not_moderator");
    let made = work
        .shell("substrate --json commit r --as chair --yes")
        .env("GIT_EDITOR", "false")
        .output();
    let made: Value = serde_json::from_str(&Ran::from(made.unwrap()).ok()).unwrap();
    assert_eq!(work.state(), [all, "-2 +staged -First +Mine", "-5 +mine -13 +between"]);
    assert_eq!(work.read("n.txt"), files);
    assert_eq!(work.sh("git status --porcelain"), "MM n.txt\nM  work.txt\n?? loose.txt\n");

    let hash = &work.json(&["read", "r", "--last", "1"])["hash"];
    let trailers =
        format!("Substrate-Room: r\nSubstrate-Entry: {seq}\nSubstrate-Hash: {}", text(hash));
    assert_eq!(
        work.sh("git log -1 --format='%H %s%n%(trailers)'").trim(),
        format!("{} XML?\n{trailers}", text(&made["commit"]))
    );
    work.assert_refused(3, "nothing_to_commit");

    work.turn("sed -i 's/^TEN$/X/' n.txt");
    work.json(&[&COMMIT[..], &["-m", "Again\n\nSigned-off-by: Me"]].concat());
    assert_eq!(work.state(), ["-TEN +X", "-2 +staged -First +Mine", "-5 +mine -13 +between"]);
    assert_eq!(work.sh("git log -1 --format='%(trailers:only)'").trim().lines().count(), 4);
}

#[test]
fn changes_that_depend_on_uncommitted_work_are_refused_until_that_is_committed() {
    let work = Work::new("");
    work.sh(
        "sed -i 's/^5$/mine/' n.txt; echo Draft > draft.txt; echo Notes > notes.txt; git add n.txt",
    );
    work.turn("sed -i 's/^mine$/ours/' n.txt; echo More >> draft.txt; mv notes.txt moved.txt; echo > fine.txt");
    assert_contains(
        work.assert_refused(3, "depends_on_uncommitted"),
        ": draft.txt, n.txt, moved.txt.",
    );
    work.sh("rm draft.txt moved.txt; git commit -qm mine");
    work.json(&COMMIT);
    assert_eq!(work.state(), ["+ -mine +ours", "", ""]);
}

#[test]
fn renames_modes_links_and_binary_files_are_committed_and_new_secrets_are_not() {
    let work = Work::new(
        r"printf '\0a' > data.bin; echo '*.log' > .gitignore; echo > run.sh; echo > swap",
    );
    work.turn(
        r"mv n.txt 'é
.txt'; chmod +x run.sh; ln -s run.sh link; printf '\0b' > data.bin; rm work.txt swap; mkdir swap;
        echo > swap/in; echo KEY=1 > .env; echo > out.log",
    );
    assert_eq!(work.json(&COMMIT)["left"], json!([".env"]));
    assert_eq!(work.sh("git status --porcelain"), "?? .env\n");
    let summary = work.sh("git show --summary --format=");
    for part in [
        "rename n.txt => ",
        "100644 => 100755 run.sh",
        "120000 link",
        "delete mode 100644 work.txt",
    ] {
        assert_contains(summary.clone(), part);
    }
}

#[test]
fn line_ends_and_filters_are_treated_as_git_add_would() {
    let work = Work::new(
        r"git config filter.up.clean 'tr a-z A-Z'; echo '*.up filter=up' > .gitattributes;
        printf 'a\nb\nc\n' > f.up; printf 'a\r\nb\r\nc\r\n' > dos.txt",
    );
    work.sh(r"git config core.autocrlf true; rm n.txt; git checkout n.txt; sed -i 's/^a/mine/; s/^2\r/mine\r/' n.txt f.up dos.txt");
    work.turn(r"sed -i 's/^c/ours/; s/^9\r/ours\r/' n.txt f.up dos.txt");
    work.json(&COMMIT);
    assert_eq!(work.sh("git show HEAD:f.up HEAD:dos.txt"), "A\nB\nOURS\na\r\nb\r\nours\r\n");
    assert_eq!(work.sh("git show HEAD:n.txt"), work.sh("seq 20 | sed 's/^9$/ours/'"));
    assert_eq!(work.state()[1..], ["", "-a +mine -A +MINE -2 +mine"]);
}

#[test]
fn hooks_see_only_the_commit_and_can_refuse_it_or_change_its_message() {
    let work = Work::new("");
    work.sh("echo Mine > work.txt; git add work.txt");
    work.turn("sed -i 's/^10$/ten/' n.txt");
    work.hook("pre-commit", "git diff --cached --name-only -- '*.txt'; test -e $HOME/go");
    assert!(work.assert_refused(1, "hook_failed").ends_with("commit.\nn.txt"));
    work.write("../home/go", "");
    work.hook("commit-msg", "echo No ticket; exit 1");
    assert_contains(work.assert_refused(1, "hook_failed"), "No ticket");
    work.hook("prepare-commit-msg", "sed -i '1s/^/fix: /' $1");
    work.hook("commit-msg", "grep -q ^fix: $1");
    work.hook("post-commit", "git status --porcelain > $HOME/after; exit 1");
    work.json(&COMMIT);
    assert_eq!(
        work.sh("git log -1 --format=%s") + &work.in_home("after"),
        "fix: XML?\nM  work.txt\n"
    );
}

#[test]
fn a_formatters_changes_are_committed_without_the_work_that_it_sweeps_in() {
    for format in
        ["sed -i s/ten/TEN/ n.txt; git add -A", "! grep ten n.txt || ! sed -i s/ten/TEN/ n.txt"]
    {
        let work = Work::new("");
        work.sh("sed -i 's/^2$/mine/' n.txt; echo Mine > work.txt; echo > loose.txt");
        work.turn("sed -i 's/^10$/ten/' n.txt");
        work.hook("pre-commit", format);
        assert_eq!(work.json(&COMMIT)["rewritten"], json!(["n.txt"]));
        assert_eq!(work.state(), ["-10 +TEN", "", "-2 +mine -First +Mine"]);
        work.assert_refused(3, "nothing_to_commit");
    }
}

#[test]
fn a_reverted_turn_is_left_out_or_taken_out_again_if_it_was_committed() {
    let work = Work::new("");
    let turns =
        ["3", "10", "17"].map(|line| work.turn(&format!("sed -i 's/^{line}$/x{line}/' n.txt")));
    let revert = |turn: usize| work.json(&["revert", "r", &turns[turn], "--as", "chair", "--yes"]);
    revert(1);
    assert_eq!(changed(text(&work.json(&["changes", "r"])["diff"])), "-3 +x3 -17 +x17");
    work.json(&COMMIT);
    assert_eq!(work.state(), ["-3 +x3 -17 +x17", "", ""]);
    work.json(&["end", "r", "--as", "chair"]);
    revert(0);
    work.json(&COMMIT);
    assert_eq!(work.state(), ["-x3 +3", "", ""]);
}

#[test]
fn what_was_staged_of_the_rooms_own_work_does_not_stay_staged() {
    let work = Work::new("");
    work.turn("echo one > a.txt; echo one > b.txt");
    work.sh("git add a.txt; git add -N b.txt");
    work.turn("echo two > a.txt");
    work.json(&COMMIT);
    work.assert_clean();
}

#[test]
fn it_makes_the_first_commit_of_a_branch_and_none_during_a_merge() {
    let work = Work::new("");
    work.sh("git checkout -qb side; echo > side.txt; git add .; git commit -qm side; git checkout -q main");
    work.turn("echo New > new.txt");
    work.sh("git merge -q --no-commit --no-ff side");
    assert_contains(work.assert_refused(3, "git_busy"), "a merge");
    work.sh("git merge --abort; git checkout -q --orphan fresh");
    assert_eq!(work.json(&COMMIT)["branch"], "fresh");
    assert_eq!(work.sh("git log --format=%s --name-only"), "XML?\n\nnew.txt\n");
    assert_eq!(work.sh("git status --porcelain"), "A  n.txt\nA  work.txt\n");
}

#[test]
fn a_project_in_a_folder_of_the_repository_commits_under_that_folder() {
    let work = Work::new("");
    work.sh("mv .git ..; cd ..; echo /home >> .git/info/exclude; git add -A; git commit -qm moved");
    work.turn("sed -i 's/^10$/ten/' n.txt");
    work.json(&COMMIT);
    assert_eq!(work.sh("git show --format= --name-only"), "project/n.txt\n");
    work.assert_clean();
}

#[test]
fn a_commit_that_is_killed_once_head_has_moved_is_finished_by_the_next() {
    let work = Work::new("");
    work.turn("sed -i 's/^10$/ten/' n.txt");
    work.hook("reference-transaction", "test $1 != committed || kill -9 $(cat $HOME/pid)");
    assert_eq!(
        work.try_sh("echo $$ > $HOME/pid; exec substrate commit r --as chair --yes").status,
        None
    );
    work.sh("rm .git/hooks/reference-transaction");
    assert_eq!(work.state(), ["-10 +ten", "-ten +10", "-10 +ten"]);
    assert_eq!(work.error(&COMMIT, 3)["code"], "nothing_to_commit");
    work.assert_clean();
}

#[test]
fn at_a_terminal_it_asks_and_the_message_can_be_edited_or_emptied() {
    let work = Work::new("");
    work.turn("sed -i 's/^10$/ten/' n.txt");
    for (editor, answer, status) in
        [("true", "n", 1), ("sed -i 1d", "y", 2), ("sed -i 1s/XML./Edited/", "y", 0)]
    {
        work.sh(&format!("git config core.editor '{editor}'"));
        assert_eq!(work.sh("git log -1 --format=%s"), "work\n");
        let mut terminal = work.terminal(&COMMIT[..4], (80, 24));
        assert_contains(terminal.wait_for("Commit these changes?"), "+ten");
        terminal.send(&format!("{answer}\n"));
        assert_eq!(terminal.finish(), status);
    }
    let message = work.sh("git log -1 --format=%B");
    assert!(
        message.starts_with("Edited\n\nSubstrate-Room: r\n") && !message.contains('#'),
        "{message}"
    );
}

#[test]
fn from_afar_the_diff_is_the_moderators_and_a_commit_needs_control() {
    let work = Work::new("");
    work.turn("sed -i 's/^10$/ten/' n.txt");
    let _server = Running::ready(&mut work.command(&["serve", "--listen", "127.0.0.1:0"])).unwrap();
    let invite =
        |words: &[&str]| text(&work.json(&[&["invite", "r"], words].concat())["url"]).to_owned();
    let (guest, chair) = (invite(&["a"]), invite(&["chair"]));
    for (command, url, code) in [
        (&["changes"][..], &guest, "not_moderator"),
        (&["commit", "--yes"], &guest, "not_moderator"),
        (&["commit", "--yes"], &chair, "no_control"),
    ] {
        assert_eq!(work.error(&[command, &[url]].concat(), 3)["code"], code);
    }
    assert_eq!(changed(text(&work.json(&["changes", &chair])["diff"])), "-10 +ten");
    let made = work.json(&["commit", &invite(&["chair", "--control"]), "--yes", "-m", "Far"]);
    assert_eq!(work.sh("git log -1 --format='%H %s'"), format!("{} Far\n", text(&made["commit"])));
}
