//! However git brings two histories of a room together, both stay readable.

use substrate_test_support::assert_has;

use crate::{Repo, assert_contains};

/// After `Common`, the clone `../up` has so many commits and we have so many, of one message each.
fn diverged(theirs: usize, ours: usize) -> (Repo, [Vec<String>; 2]) {
    let repo = Repo::new(&["--seats", "a"]);
    repo.say("Common");
    repo.commit();
    repo.sh("git clone -q . ../up; git remote add up ../up");
    let histories = [(".", "Ours", ours), ("../up", "Theirs", theirs)].map(|(folder, side, count)| {
        let said = (0..count).map(|nth| {
            let who = ["a", "chair"][nth % 2];
            repo.sh(&format!("cd {folder}; substrate say r {side}{nth} --as {who}; git add -A; git commit -qm m"));
            format!("{side}{nth}")
        });
        ["Common".into()].into_iter().chain(said).collect()
    });
    repo.sh("git fetch -q up");
    (repo, histories)
}

/// Does as the hints say, at each stop.
fn see_through(repo: &Repo, start: &str, go_on: &str) {
    let mut step = start.to_owned();
    for _ in 0..5 {
        if repo.try_sh(&step).status == Some(0) {
            return;
        }
        assert_contains(repo.sh("substrate repair r"), "git add .substrate");
        step = format!("git add .substrate; {go_on}");
    }
    panic!("`{start}` does not come to an end");
}

#[track_caller]
fn assert_both(repo: &Repo, [ours, theirs]: &[Vec<String>; 2]) {
    assert_eq!((&repo.bodies("r"), &repo.bodies("r-fork")), (ours, theirs));
    assert_eq!(repo.json_lines(&["rooms"]).len(), 2);
}

#[test]
fn a_rebase_keeps_ours_and_forks_upstream() {
    for (theirs, ours, how) in [(1, 2, ""), (3, 2, ""), (2, 3, "--apply"), (1, 1, "")] {
        let (repo, histories) = diverged(theirs, ours);
        see_through(&repo, &format!("git rebase {how} up/main"), "git rebase --continue");
        assert_both(&repo, &histories);
        repo.assert_clean();
        assert_contains(repo.sh("substrate repair r"), "needed no repair");
        assert_eq!(repo.status()["status"], "active");
    }
}

#[test]
fn git_alone_has_enough_for_that_also_in_a_linked_worktree() {
    let (repo, histories) = diverged(1, 3);
    repo.sh("git worktree add -qb linked ../linked; cd ../linked; ! git rebase up/main
        substrate repair r; git add .substrate; git rebase --continue");
    repo.sh("git reset -q --hard linked");
    assert_both(&repo, &histories);
}

#[test]
fn picked_commits_go_to_one_fork() {
    for ours in [1, 3] {
        let (repo, histories) = diverged(3, ours);
        see_through(&repo, "git cherry-pick HEAD..up/main", "git cherry-pick --continue");
        assert_both(&repo, &histories);
    }
}

#[test]
fn a_merge_that_was_resolved_without_repair_is_untangled_later() {
    for resolve in [
        "git merge -X ours up/main",
        "! git merge up/main; git checkout --ours .substrate; git commit -am merged",
        "! git merge up/main; git commit -am 'with markers'",
    ] {
        let (repo, histories) = diverged(3, 1);
        repo.sh(resolve);
        assert_has(&repo.error(&["say", "r", "More", "--as", "chair"], 5)["hint"], "repair r");
        repo.sh("substrate repair r");
        assert_both(&repo, &histories);
    }
}

#[test]
fn a_stash_that_conflicts_is_ours() {
    let (repo, [_, theirs]) = diverged(1, 0);
    repo.say("Stashed");
    repo.sh("git add -A; git stash -q; git merge -q up/main; ! git stash pop; substrate repair r");
    assert_both(&repo, &[vec!["Common".into(), "Stashed".into()], theirs]);
}

#[test]
fn two_rooms_of_one_name_are_both_kept() {
    let repo = Repo::committed();
    repo.say("Theirs");
    repo.commit();
    repo.sh("git checkout -qb other before; substrate new r --topic T --seats a --as chair");
    repo.say("Ours");
    repo.commit();
    see_through(&repo, "git merge main", "git commit -qm merged");
    assert_both(&repo, &[vec!["Ours".into()], vec!["Theirs".into()]]);
}

#[test]
fn a_driver_waits_out_a_conflict() {
    let (repo, _) = diverged(2, 1);
    repo.add_agent("a", "echo Done.");
    repo.commit();
    let _driver = repo.attend("log");
    repo.sh("! git rebase up/main");
    repo.until_told("log", "substrate repair r");
    repo.sh("substrate repair r; git add .substrate; git rebase --continue");
    repo.say("Go.");
    repo.until_floor_is_back();
    assert_eq!(repo.bodies("r"), ["Common", "Ours0", "Go.", "Done."]);
    assert_eq!(repo.turns_begun(), 1);
}

#[test]
fn the_side_that_lost_a_merge_or_a_rebase_is_forked_and_named_rightly() {
    for (resolve, ours_won) in [
        ("git merge -X theirs up/main", false),
        ("git merge -X ours up/main", true),
        ("git merge -s ours up/main", true),
        ("! git merge up/main; git checkout --theirs .substrate", false),
        ("git rebase -X theirs up/main", true),
    ] {
        for (theirs, ours) in [(1, 1), (1, 2), (2, 1)] {
            let (repo, mut histories) = diverged(theirs, ours);
            repo.sh(resolve);
            let moved = if ours_won { "the other" } else { "yours" };
            assert_contains(
                repo.sh("substrate repair r"),
                &format!("{moved} is now the room r-fork"),
            );
            if !ours_won {
                histories.reverse();
            }
            assert_both(&repo, &histories);
            assert_contains(repo.sh("substrate repair r"), "needed no repair");
        }
    }
}
