//! A scratch project with its own home folder, so that no test sees the user's settings.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// A `Project` that runs the binary which Cargo built for the calling test.
#[macro_export]
macro_rules! project {
    () => {
        $crate::Project::new(env!("CARGO_BIN_EXE_substrate"))
    };
}

pub struct Project {
    pub binary: PathBuf,
    scratch: TempDir,
}

impl Project {
    pub fn new(binary: &str) -> Self {
        let project = Self { binary: binary.into(), scratch: TempDir::new().unwrap() };
        std::fs::create_dir(project.path()).unwrap();
        std::fs::create_dir(project.home()).unwrap();
        project
    }

    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("project")
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    /// The whole environment of a command.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("HOME", self.home().display().to_string()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
        ]
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(&self.binary);
        command.args(arguments);
        command
    }

    /// Another program, in the project and with its environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path()).env_clear().envs(self.environment()).stdin(Stdio::null());
        command
    }

    /// A Bash script that finds `substrate` on its PATH, and stops at its first failure.
    pub fn shell(&self, script: &str) -> Command {
        let folder = self.binary.parent().unwrap().display();
        let mut bash = self.program("bash");
        bash.args(["-ec", script])
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        bash
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut command = self.command(arguments);
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        // A command that refuses its input may close the pipe before the end.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }

    /// Runs a command that must succeed, with `--json`, and returns its last object.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.json_lines(arguments).pop().expect("the command printed an object")
    }

    #[track_caller]
    pub fn json_lines(&self, arguments: &[&str]) -> Vec<Value> {
        let printed = self.run(&[&["--json"], arguments].concat()).ok();
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Runs a command that must fail with `status`, with `--json`, and returns its error.
    #[track_caller]
    pub fn error(&self, arguments: &[&str], status: i32) -> Value {
        let ran = self.run(&[&["--json"], arguments].concat());
        assert_eq!(ran.status, Some(status), "{ran:?}");
        serde_json::from_str::<Value>(&ran.stderr).unwrap()["error"].take()
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path().join(path)).unwrap()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{self:?}");
        self.stdout
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

/// Waits for something that must happen. The limit only ends a test that would hang.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_secs(300), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A file of the outside test material, for the tests that `tests/run` enables when it is there.
pub fn shared(path: &str) -> PathBuf {
    let folder = std::env::var("SUBSTRATE_SHARED").expect("tests/run sets SUBSTRATE_SHARED");
    Path::new(&folder).join(path)
}

/// The Python that has the packages of `tests/requirements.txt`.
pub fn python() -> String {
    std::env::var("SUBSTRATE_TEST_PYTHON").expect("tests/run sets SUBSTRATE_TEST_PYTHON")
}
