//! A sandbox that runs one command after another.
//!
//! Its first process is a small shell loop. The loop keeps a fresh Bash waiting for the next
//! command on a socket, kills whatever that command left running, and reports the exit status on
//! the same socket. To stop a command, the whole sandbox is killed.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use substrate_workspace::Doing;

use crate::caps::Caps;
use crate::capture::{self, Capture};
use crate::error::Error;
use crate::profile::{Base, Profile};
use crate::system;

/// Output this far past the limit is taken to be without end.
const FLOOD_BYTES: u64 = 8 << 20;
const TO_START: Duration = Duration::from_secs(60);
const BETWEEN_CAP_CHECKS: Duration = Duration::from_millis(100);
/// How long a cancel or a time-out can go unnoticed.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

pub struct Shell {
    child: Child,
    control: UnixStream,
    /// Standard output and standard error.
    outputs: [OwnedFd; 2],
    scratch: PathBuf,
    /// `None` while it starts, when it still sees the host's processes.
    caps: Option<Caps>,
}

pub struct Ran<E> {
    /// The exit status, or why the command was stopped. After an error the sandbox is of no use.
    pub status: Result<i32, E>,
    pub stdout: String,
    pub stderr: String,
    pub was_cut: bool,
}

impl Shell {
    /// Whether one sandbox can serve command after command.
    pub const LASTS: bool = system::LASTS;

    /// `scratch` is the folder that the profile was made with.
    pub fn start(profile: &Profile, caps: Caps, scratch: &Path) -> Result<Self, Error> {
        let (control, theirs) = UnixStream::pair().doing("start a sandbox in", scratch)?;
        let mut command = system::shell(profile, scratch)?;
        if let Base::Nothing { variables, .. } = &profile.base {
            command.env_clear().envs(variables.iter().cloned());
        }
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.process_group(0);
        let mut child = spawn(command).map_err(|error| system::unavailable(&error.to_string()))?;
        let piped = "both outputs were piped above";
        let outputs =
            [child.stdout.take().expect(piped).into(), child.stderr.take().expect(piped).into()];
        let mut sandbox = Self { child, control, outputs, scratch: scratch.into(), caps: None };
        for output in &sandbox.outputs {
            rustix::io::ioctl_fionbio(output, true).doing("start a sandbox in", scratch)?;
        }
        // The loop's first report says that it is ready.
        let started = Instant::now();
        match sandbox
            .wait(|| if started.elapsed() < TO_START { Ok(()) } else { Err(Error::Died) }, 4096)
        {
            Ran { status: Ok(_), .. } => {
                tracing::info!(ms = started.elapsed().as_millis(), "sandbox started for commands");
                sandbox.caps = Some(caps);
                Ok(sandbox)
            }
            Ran { stderr, .. } => Err(system::unavailable(stderr.trim())),
        }
    }

    /// False when it has died, or spoken out of turn.
    pub fn is_idle(&self) -> bool {
        let mut control = [PollFd::new(&self.control, PollFlags::IN)];
        poll(&mut control, Some(&Timespec::default())) == Ok(0)
    }

    /// It is stopped as soon as `check` fails.
    pub fn run<E: From<Error>>(
        &mut self,
        command: &str,
        check: impl Fn() -> Result<(), E>,
        max_bytes: u64,
    ) -> Ran<E> {
        // If the sandbox has died, the wait finds that out.
        let _ = self.control.write_all(format!("{}\n{command}", command.len()).as_bytes());
        self.wait(check, max_bytes)
    }

    fn wait<E: From<Error>>(
        &mut self,
        check: impl Fn() -> Result<(), E>,
        max_bytes: u64,
    ) -> Ran<E> {
        let mut captures = [Capture::new(max_bytes), Capture::new(max_bytes)];
        let mut next_check = Instant::now() + BETWEEN_CAP_CHECKS;
        let status = loop {
            let [out, err] = &self.outputs;
            let control = PollFd::new(&self.control, PollFlags::IN);
            let mut ready =
                [control, PollFd::new(out, PollFlags::IN), PollFd::new(err, PollFlags::IN)];
            let _ = poll(&mut ready, Some(&TICK));
            let has_reported = !ready[0].revents().is_empty();
            captures[0].read_from(out);
            captures[1].read_from(err);
            if has_reported {
                break self.read_status().map_err(E::from);
            }
            if captures[0].total + captures[1].total > max_bytes + FLOOD_BYTES {
                break Err(Error::Flooded.into());
            }
            if let Err(stopped) = check() {
                break Err(stopped);
            }
            if Instant::now() >= next_check {
                let watched = self.caps.zip(system::root(&self.scratch));
                if let Some(Err(over)) = watched.map(|(caps, root)| caps.check(&root)) {
                    break Err(over.into());
                }
                next_check = Instant::now() + BETWEEN_CAP_CHECKS;
            }
        };
        if status.is_err() {
            self.kill();
        }
        let was_cut = captures[0].total + captures[1].total > max_bytes;
        let [stdout, stderr] = capture::share(captures, max_bytes);
        Ran { status, stdout, stderr, was_cut }
    }

    fn read_status(&mut self) -> Result<i32, Error> {
        let mut line = [0; 16];
        let length = self.control.read(&mut line).unwrap_or(0);
        String::from_utf8_lossy(&line[..length]).trim().parse().or(Err(Error::Died))
    }

    /// Returns once every process in it is gone.
    fn kill(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            system::kill(&mut self.child, &self.scratch);
            let _ = self.child.wait();
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A sandbox dies with the *thread* that started it, so one thread that never ends starts them all.
fn spawn(command: Command) -> std::io::Result<Child> {
    type Order = (Command, mpsc::Sender<std::io::Result<Child>>);
    static STARTER: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || {
            for (mut command, reply) in orders {
                let _ = reply.send(command.spawn());
            }
        });
        sender
    });
    let (reply, started) = mpsc::channel();
    STARTER.send((command, reply)).map_err(std::io::Error::other)?;
    started.recv().map_err(std::io::Error::other)?
}
