//! Histories and checkouts of scratch projects.

mod attribution;
mod checkouts;
mod history;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use substrate_workspace::{Applied, Direction, Error, History, Recording, Step, StepKind, Summary};
use tempfile::TempDir;

struct Project {
    root: PathBuf,
    history: History,
    scratch: TempDir,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = TempDir::new().unwrap();
        let root = scratch.path().join("project");
        std::fs::create_dir(&root).unwrap();
        let history = History::new(&root, scratch.path().join("state/own"));
        let project = Self { root, history, scratch };
        files.iter().for_each(|(path, contents)| project.put(path, contents));
        project
    }

    /// A repository with these files in its first commit.
    fn committed(files: &[(&str, &str)]) -> Self {
        let project = Self::with(files);
        project.sh("git init -q -b main && git add -A && git commit -qm first");
        project
    }

    fn state(&self) -> PathBuf {
        self.scratch.path().join("state/own")
    }

    fn put(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.root).env("HOME", self.scratch.path());
        for role in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@invalid");
        }
        let ran = shell.output().unwrap();
        assert!(ran.status.success(), "{script}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    fn begin(&self, name: &str) -> Recording {
        self.history.begin(name, "a test", |_| ()).unwrap()
    }

    /// A turn that is one command.
    fn turn(&self, name: &str, work: impl FnOnce()) -> Summary {
        let recording = self.begin(name);
        step(&recording, StepKind::Command, work);
        finish(recording)
    }

    fn apply(&self, name: &str, direction: Direction) -> Result<Applied<()>, Error> {
        self.history.apply(name, direction, 0, |_| Ok(()))
    }

    #[track_caller]
    fn revert(&self, name: &str) -> Applied<()> {
        self.apply(name, Direction::Revert).unwrap()
    }
}

fn step(recording: &Recording, kind: StepKind, work: impl FnOnce()) {
    let step = recording.open(Step { kind, lag: Duration::ZERO });
    work();
    recording.close(step, false);
}

fn edit(path: &str) -> StepKind {
    StepKind::Edit(vec![path.into()])
}

#[track_caller]
fn finish(recording: Recording) -> Summary {
    let (summary, failure) = recording.finish();
    assert!(failure.is_none(), "{failure:?}");
    summary
}

/// Every file and link, with its mode and contents.
fn tree(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().unwrap().flatten().filter(|it| it.file_name() != ".git") {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let name = PathBuf::from(entry.file_name());
        if metadata.is_dir() {
            files.extend(tree(&path).into_iter().map(|(inner, file)| (name.join(inner), file)));
        } else {
            let target = path.read_link().map(|to| to.into_os_string().into_encoded_bytes());
            let contents = target.or_else(|_| std::fs::read(&path)).unwrap();
            files.insert(name, (metadata.mode(), contents));
        }
    }
    files
}
