//! Private checkouts.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rand::prelude::*;
use substrate_workspace::{Checkout, Sharing};

use crate::{Project, tree};

fn checkout(project: &Project, owner: &str, sharing: Sharing) -> Checkout {
    Checkout::prepare(&project.root, &project.state(), owner, sharing).unwrap()
}

fn inside(project: &Project, checkout: &Checkout, script: &str) -> String {
    project.sh(&format!("cd '{}'; {script}", checkout.folder.display()))
}

#[test]
fn it_is_the_project_as_it_is_without_secrets_and_with_its_own_build() {
    let project =
        Project::committed(&[("code", "old\n"), (".gitignore", "target\nlocal.ini\ndata\n")]);
    for path in
        ["code", "new", "local.ini", ".env", "app/key.pem", "target/out", ".venv/lib", "data/small"]
    {
        project.put(path, "new\n");
    }
    project.sh("mkdir empty; truncate -s 2G data/large");
    let first = checkout(&project, "a", Sharing::Links);
    assert_eq!(first.origin.shared, [".venv", "data"].map(PathBuf::from));
    assert_eq!(
        inside(&project, &first, "echo $(LC_ALL=C ls -A . app)"),
        ".: .git .gitignore .venv app code data empty local.ini new app:\n"
    );
    assert!(inside(&project, &first, "git diff").contains("-old\n+new\n"));

    let before = tree(&project.root.join("app"));
    inside(
        &project,
        &first,
        "git stash -q; mkdir target; echo own > target/out; echo left > .env; rm new",
    );
    assert!(project.sh("git stash list").is_empty() && project.text("code") == "new\n");
    assert_eq!(tree(&project.root.join("app")), before);
    assert_ne!(checkout(&project, "a", Sharing::Links).folder, first.folder);

    let folder = first.folder.clone();
    drop(first);
    assert!(!checkout(&project, "b", Sharing::Links).folder.join("target").exists());
    let second = checkout(&project, "a", Sharing::Mounts);
    assert!(second.folder == folder && !folder.join(".env").exists());
    assert_eq!(
        inside(&project, &second, "cat target/out code new; ls -A .venv"),
        "own\nnew\nnew\n"
    );
}

#[test]
fn a_later_checkout_copies_only_what_differs() {
    let project = Project::with(&[("steady", "1")]);
    // A file that was changed just now is always copied again.
    std::thread::sleep(std::time::Duration::from_millis(30));
    let changed = || {
        checkout(&project, "a", Sharing::Mounts)
            .folder
            .join("steady")
            .metadata()
            .map(|it| (it.ctime(), it.ctime_nsec()))
            .unwrap()
    };
    let first = changed();
    project.put("new", "");
    assert_eq!(changed(), first);
}

#[test]
fn whatever_either_side_does_the_next_checkout_equals_the_project() {
    let (project, mut random) = (Project::with(&[]), StdRng::seed_from_u64(13));
    let outside = project.scratch.path().join("outside");
    std::fs::create_dir(&outside).unwrap();
    let mut script = |count| {
        let act = |_| {
            let [top, inner] = [(); 2].map(|()| *["a", "b"].choose(&mut random).unwrap());
            match random.random_range(0..6) {
                0 => format!("rm -rf {top}"),
                1 => format!("rm -rf {top}; ln -s {} {top}", outside.display()),
                2 => format!("rm -rf {top}; echo {} > {top}", random.random::<u8>() % 10),
                3 => format!("test -L {top} || chmod -R u+x {top} || true"),
                _ => format!(
                    "test -L {top} -o -f {top} && rm {top}; mkdir -p {top}; echo {} > {top}/{inner}",
                    random.random::<u8>() % 10
                ),
            }
        };
        (0..count).map(act).collect::<Vec<_>>().join("\n")
    };
    for _ in 0..40 {
        project.sh(&script(2));
        let checkout = checkout(&project, "a", Sharing::Mounts);
        assert_eq!(tree(&checkout.folder), tree(&project.root));
        inside(&project, &checkout, &script(3));
    }
    assert!(tree(&outside).is_empty());
}
