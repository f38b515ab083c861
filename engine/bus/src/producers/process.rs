//! A child process that leaves nothing behind. It runs in a process group of its own, which is
//! killed when the child exits, when its `Process` is dropped, and when this program dies.

use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::Failure;
use crate::data::MAX_DATA_BYTES;

const STDERR_BYTES: usize = 2000;
const LOG_LINE_BYTES: u64 = 64 << 10;
/// Descendants inherit this variable, whichever group or parent they then move to.
const MARK: &str = "SUBSTRATE_PROCESS";
/// `$0` is the mark with its value. The search takes a moment, so the group is first asked to end.
/// It is repeated for those that were forked meanwhile, and finds nothing without `/proc`. `$1` is
/// how many tenths of a second they get to clean up.
const GUARD: &str = r#"trap '' HUP INT TERM; read _; kill -s TERM 0
tenths=$1
while [ $((tenths -= 1)) -ge 0 ] && { [ ! -d /proc/1 ] || grep -qszxF "$0" /proc/[0-9]*/environ; }; do
    sleep 0.1
done
for _ in 1 2 3 4 5 6 7 8; do
    found=$(grep -lszxF "$0" /proc/[0-9]*/environ)
    [ -n "$found" ] || break
    for path in $found; do path=${path%/*}; kill -s KILL "${path##*/}"; done
done
kill -s KILL 0"#;

/// The child process to start in another's place, and a value that is dropped when it has ended.
pub type Sandboxed = (Command, Box<dyn Send>);
pub(crate) type Sandboxer =
    dyn Fn(Command) -> BoxFuture<'static, Result<Sandboxed, Failure>> + Send + Sync;

pub struct Process {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<BufReader<ChildStdout>>,
    program: String,
    grace: Duration,
    /// The start of a line of output, when a line of the log came in between.
    partial: Vec<u8>,
    log: mpsc::Receiver<String>,
    tree: Arc<Tree>,
    ended: JoinHandle<std::io::Result<(ExitStatus, String)>>,
}

struct Tree {
    /// Leads the group. It waits on a pipe that only this program holds, and kills the group and
    /// all who bear the mark when that closes, which even `kill -9` brings about. While it is held
    /// here, the group's id can't pass to anyone else.
    guard: Child,
    child: Option<Pid>,
    reaped: AtomicBool,
}

impl Process {
    /// Pipes all three streams. Of standard error, it keeps the end.
    pub fn spawn(command: Command) -> Result<Self, Failure> {
        Self::with(command, Duration::ZERO, None)
    }

    /// It gets `grace` to clean up at `stop`, and when this program dies. The lines of standard
    /// error that hold `log_mark` come from `line` too.
    pub fn with(
        mut command: Command,
        grace: Duration,
        log_mark: Option<&'static str>,
    ) -> Result<Self, Failure> {
        let program = command.as_std().get_program().to_string_lossy().into_owned();
        let unstarted = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound => {
                Failure::new("no_such_program", format!("`{program}` was not found"))
                    .hint("Install it, or give its path.")
            }
            _ => Failure::new("not_started", format!("`{program}` could not be started: {error}")),
        };
        let mark = uuid::Uuid::new_v4().to_string();
        command.env(MARK, &mark);
        let mut guard = Command::new("/bin/sh");
        let tenths = (grace.as_millis() / 100).to_string();
        guard.args(["-c", GUARD, &format!("{MARK}={mark}"), &tenths]).env_clear().process_group(0);
        let guard = guard
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(unstarted)?;
        command.process_group(pid(&guard).map_or(0, |pid| pid.as_raw_nonzero().get()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(unstarted)?;
        // Not its arguments, which may hold a prompt.
        tracing::debug!(program, pid = child.id(), "program started");
        let tree = Arc::new(Tree { guard, child: pid(&child), reaped: false.into() });
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take().map(BufReader::new));
        let (logged, log) = mpsc::channel(256);
        let ended = tokio::spawn(watch(child, tree.clone(), log_mark.map(|mark| (mark, logged))));
        Ok(Self { stdin, stdout, program, grace, partial: Vec::new(), log, ended, tree })
    }

    /// Its name in failures, for when it was started through a sandbox's program.
    pub fn called(mut self, program: &str) -> Self {
        self.program = program.into();
        self
    }

    /// Writes `input` in the background, and then closes standard input.
    pub fn feed(&mut self, input: impl Into<Vec<u8>>) {
        if let Some(mut stdin) = self.stdin.take() {
            let input = input.into();
            tokio::spawn(async move { stdin.write_all(&input).await });
        }
    }

    /// The next line of standard output, without its line end.
    pub async fn line(&mut self) -> Result<Option<String>, Failure> {
        let Some(stdout) = &mut self.stdout else { return Ok(None) };
        let mut stdout =
            stdout.take((MAX_DATA_BYTES + 1).saturating_sub(self.partial.len()) as u64);
        tokio::select! {
            biased;
            Some(logged) = self.log.recv() => return Ok(Some(logged)),
            read = stdout.read_until(b'\n', &mut self.partial) => read?,
        };
        let line = std::mem::take(&mut self.partial);
        match line.len() {
            0 => Ok(None),
            length if length > MAX_DATA_BYTES => {
                let message = format!(
                    "`{}` printed a line of more than {MAX_DATA_BYTES} bytes",
                    self.program
                );
                Err(Failure::new("line_too_long", message)
                    .hint("Have it save that in a file, and print the path."))
            }
            _ => {
                let line = line.strip_suffix(b"\n").unwrap_or(&line);
                Ok(Some(String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into()))
            }
        }
    }

    /// The next line of standard error that holds the `log_mark`, for one who reads `stdout` itself.
    pub(crate) async fn logged(&mut self) -> Option<String> {
        self.log.recv().await
    }

    /// Asks it to end, and kills what is left when it has, or when its grace is over.
    pub async fn stop(mut self) {
        self.log.close();
        let _ = pid(&self.tree.guard).map(|group| kill_process_group(group, Signal::TERM));
        // It must not block on a full pipe.
        if let Some(mut stdout) = self.stdout.take() {
            tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await });
        }
        let _ = tokio::time::timeout(self.grace, &mut self.ended).await;
    }

    /// Waits for it to exit. Any status but 0 is a failure that quotes the end of standard error.
    pub async fn exit(mut self) -> Result<(), Failure> {
        self.log.close();
        let (status, stderr) = (&mut self.ended).await.map_err(|error| error.to_string())??;
        let how = match (status.code(), status.signal()) {
            (Some(0), _) => return Ok(()),
            (Some(code), _) => format!("exited with status {code}"),
            (_, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
        };
        let colon = if stderr.is_empty() { "" } else { ": " };
        Err(Failure::new("exit_status", format!("`{}` {how}{colon}{stderr}", self.program)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.tree.kill();
    }
}

type Log = (&'static str, mpsc::Sender<String>);

async fn watch(
    mut child: Child,
    tree: Arc<Tree>,
    log: Option<Log>,
) -> std::io::Result<(ExitStatus, String)> {
    let mut kept = Vec::new();
    let status = {
        let mut reading = std::pin::pin!(keep_end(child.stderr.take(), log, &mut kept));
        let (status, all_read) = tokio::select! {
            status = child.wait() => (status, false),
            () = &mut reading => (child.wait().await, true),
        };
        tree.reaped.store(true, Ordering::Release);
        // This also closes the pipes that its own children still hold.
        tree.kill();
        if !all_read {
            // A daemon that has left the group may hold the pipe for ever.
            let _ = tokio::time::timeout(Duration::from_millis(500), reading).await;
        }
        status?
    };
    Ok((status, String::from_utf8_lossy(&kept).trim().into()))
}

async fn keep_end(stderr: Option<ChildStderr>, log: Option<Log>, kept: &mut Vec<u8>) {
    let Some(mut stderr) = stderr.map(BufReader::new) else { return };
    loop {
        let start = kept.len();
        let Ok(1..) = (&mut stderr).take(LOG_LINE_BYTES).read_until(b'\n', kept).await else {
            return;
        };
        if let Some((mark, logged)) = &log
            && let line = String::from_utf8_lossy(&kept[start..]).into_owned()
            && line.contains(mark)
        {
            kept.truncate(start);
            // Nobody may be listening any more.
            let _ = logged.send(line).await;
        }
        kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
    }
}

impl Tree {
    fn kill(&self) {
        let alive = self.child.filter(|_| !self.reaped.load(Ordering::Acquire));
        let mut family = Vec::from_iter(alive);
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            family.extend(children(parent));
            next += 1;
        }
        // Any of them may be gone already.
        let _ = pid(&self.guard).map(|group| kill_process_group(group, Signal::KILL));
        family.into_iter().for_each(|member| _ = kill_process(member, Signal::KILL));
    }
}

/// Finds the descendants that have moved to groups of their own.
#[cfg(not(target_os = "linux"))]
fn children(parent: Pid) -> Vec<Pid> {
    let mut pgrep = std::process::Command::new("/usr/bin/pgrep");
    let found = pgrep.args(["-P", &parent.as_raw_nonzero().to_string()]).output();
    ids(&String::from_utf8_lossy(&found.map(|ran| ran.stdout).unwrap_or_default()))
}

#[cfg(target_os = "linux")]
fn children(parent: Pid) -> Vec<Pid> {
    let threads =
        std::fs::read_dir(format!("/proc/{}/task", parent.as_raw_nonzero())).into_iter().flatten();
    let lists = threads
        .filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("children")).ok());
    ids(&lists.collect::<Vec<_>>().join(" "))
}

fn ids(listed: &str) -> Vec<Pid> {
    listed.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.try_into().ok()?)
}
