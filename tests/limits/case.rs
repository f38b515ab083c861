//! What every case starts from: a project with the room `r`, in which `chair` has the floor and `a`
//! follows. All that it runs is capped, and the room must still be whole when the case ends.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::ops::Deref;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::Value;
use substrate_test_support::{Project, project, source, text};

pub const MIB: usize = 1 << 20;

pub struct Case {
    project: Project,
    real: PathBuf,
}

impl Case {
    /// Names a row as the manual has it, so that a limit can't change there and not here.
    #[track_caller]
    pub fn of(what: &str, limit: &str) -> Self {
        let is_a_row = crate::rows().contains(&(what.into(), limit.into()));
        assert!(is_a_row, "docs/limits.md has no row | {what} | {limit} |");
        let project = project!();
        project.json(&["new", "r", "--topic", "T", "--seats", "a", "--moderator", "chair"]);
        Self { real: project.binary.clone(), project }.with_heap(256)
    }

    /// In MiB. For a limit that is itself a good part of the usual cap.
    pub fn with_heap(mut self, size: usize) -> Self {
        let capped = self.home().with_file_name(format!("substrate-{size}"));
        symlink(source("tests/limits/capped.sh"), &capped).unwrap();
        symlink(&self.real, capped.with_extension("real")).unwrap();
        self.project.binary = capped;
        self
    }

    /// The command fails, says why and what to do, and changes no file.
    #[track_caller]
    pub fn refuses(&self, arguments: &[&str], cause: &str, cure: &str) {
        let before = files(&self.path());
        self.fails(arguments, cause, cure);
        assert_eq!(files(&self.path()), before, "{}", arguments[0]);
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str], cause: &str, cure: &str) {
        let ran = self.run(&[&["--json"], arguments].concat());
        let error = serde_json::from_str::<Value>(&ran.stderr).ok();
        let error = error.filter(|_| matches!(ran.status, Some(1..=5)));
        let error = error.unwrap_or_else(|| panic!("{:?}: {:.400}", ran.status, ran.stderr));
        explains(&error["error"], cause, cure);
    }

    /// An act of the moderator's in `r`, such as `["say", "Go."]`.
    #[track_caller]
    pub fn chair(&self, act: &[&str]) -> Value {
        self.json(&[&[act[0], "r", "--as", "chair"], &act[1..]].concat())
    }

    /// A file of this length that takes no room on the disk.
    pub fn sparse(&self, path: &str, bytes: usize) {
        let file =
            std::fs::File::options().write(true).open(self.write(path, "text\n".repeat(2000)));
        file.unwrap().set_len(bytes as u64).unwrap();
    }

    pub fn fill(&self, count: usize, path: impl Fn(usize) -> String) {
        (0..count).for_each(|number| drop(self.write(&path(number), "")));
    }
}

impl Deref for Case {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.json(&["verify", "r"]);
        }
    }
}

/// For a `{message, hint}`, as every interface gives it.
#[track_caller]
pub fn explains(problem: &Value, cause: &str, cure: &str) {
    has(text(&problem["message"]), cause);
    has(text(&problem["hint"]), cure);
}

#[track_caller]
pub fn has(whole: &str, part: &str) {
    assert!(whole.contains(part), "`{part}` is not in: {whole:.600}");
}

pub fn numbers(count: usize) -> String {
    (1..=count).map(|number| number.to_string()).collect::<Vec<_>>().join(",")
}

/// A server on loopback that answers with `head`, and then with `piece` until the client hangs up.
pub fn endless_server(head: &'static str, piece: &str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, pieces) = (format!("http://{}", listener.local_addr().unwrap()), piece.repeat(1024));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 8192]);
            let _ = write!(stream, "HTTP/1.1 200 OK\r\n{head}\r\n\r\n");
            while stream.write_all(pieces.as_bytes()).is_ok() {}
        }
    });
    url
}

/// Each file with its size and time, except for what may be deleted at any moment.
fn files(path: &Path) -> BTreeMap<PathBuf, (u64, i64, i64)> {
    let about = path.symlink_metadata().unwrap();
    if path.ends_with(".substrate/local") {
        BTreeMap::new()
    } else if about.is_dir() {
        path.read_dir().unwrap().flat_map(|child| files(&child.unwrap().path())).collect()
    } else {
        [(path.into(), (about.len(), about.mtime(), about.mtime_nsec()))].into()
    }
}
