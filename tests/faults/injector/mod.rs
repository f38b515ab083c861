//! Makes one kind of fault strike the real binary at a chosen system call.

mod calls;

use std::net::{Shutdown, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, LazyLock, mpsc};

use parking_lot::Mutex;

use rand::RngExt;
use rustix::process::{Signal, kill_process};
use substrate_test_support::Ran;
use tempfile::TempDir;

use self::calls::{Answer, Call, Deed, Listener, Place};
use crate::trial::Probe;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Kill,
    FullDisk,
    ReadOnly,
    FailingSync,
    /// Any call on a file fails or is interrupted, reading too.
    IoError,
    ClockSetBack,
    DroppedConnection,
}

impl Fault {
    pub fn name(self) -> &'static str {
        match self {
            Self::Kill => "kill -9",
            Self::FullDisk => "full disk",
            Self::ReadOnly => "read-only folder",
            Self::FailingSync => "failing sync",
            Self::IoError => "I/O error",
            Self::ClockSetBack => "clock set back",
            Self::DroppedConnection => "dropped connection",
        }
    }

    /// Holding a call costs time, so only those that it could strike are held.
    fn holds(self) -> &'static [Deed] {
        use Deed::*;
        match self {
            Self::Kill | Self::ClockSetBack => &[Add, Alter, Sync, Open],
            Self::FullDisk => &[Add, Open],
            Self::ReadOnly => &[Add, Alter, Open],
            Self::FailingSync => &[Sync],
            Self::IoError => &[Add, Alter, Sync, Open, Look],
            Self::DroppedConnection => &[Add, Receive],
        }
    }

    fn can_strike(self, deed: Deed, place: Place) -> bool {
        match self {
            // A kill before a look leaves the same as one before the next change.
            Self::Kill => deed != Deed::Look && place != Place::Elsewhere,
            Self::FullDisk => deed == Deed::Add && place == Place::Disk,
            Self::ReadOnly => deed != Deed::Look && place == Place::Disk,
            Self::FailingSync | Self::ClockSetBack => place == Place::Disk,
            Self::IoError => matches!(place, Place::Disk | Place::Output),
            Self::DroppedConnection => place == Place::Network,
        }
    }

    fn errors(self) -> [i32; 2] {
        match self {
            Self::FullDisk => [libc::ENOSPC, libc::EDQUOT],
            Self::ReadOnly => [libc::EROFS, libc::EACCES],
            Self::FailingSync => [libc::EIO, libc::ENOSPC],
            _ => [libc::EIO, libc::EINTR],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Strike {
    /// The id of the process that it killed.
    pub killed: Option<u32>,
    /// For a failure's message.
    pub at: String,
}

/// The next fault, with all that is random about it.
struct Plan {
    /// Is told how many calls have passed.
    is_due: Box<dyn Fn(usize) -> bool + Send>,
    error: i32,
    /// Whether calls go on failing until the fault is healed.
    lasts: bool,
    /// How much of a write gets through first.
    torn: Option<f64>,
    seconds_back: u64,
    passed: usize,
    strike: Option<Strike>,
}

pub struct Injector {
    pub fault: Fault,
    plan: Arc<Mutex<Option<Plan>>>,
    /// The most calls that any attempt was seen to make. Zero until one has gone through.
    reach: usize,
    clock: Arc<Clock>,
    /// To the one thread whose children are held.
    starter: mpsc::Sender<(Command, mpsc::Sender<Child>)>,
}

impl Injector {
    pub fn new(fault: Fault) -> Self {
        let (plan, clock) = (Arc::new(Mutex::new(None::<Plan>)), Arc::new(Clock::new()));
        let (starter, commands) = mpsc::channel::<(Command, mpsc::Sender<Child>)>();
        let (installed, listener) = mpsc::channel();
        std::thread::spawn(move || {
            installed.send(Listener::install(fault.holds())).unwrap();
            for (mut command, started) in commands {
                let child = command.spawn().unwrap();
                drop(command);
                started.send(child).unwrap();
            }
        });
        let (listener, shared, set) = (listener.recv().unwrap(), plan.clone(), clock.clone());
        let binary = Path::new(env!("CARGO_BIN_EXE_substrate")).canonicalize().unwrap();
        std::thread::spawn(move || {
            listener.serve(|call| {
                let mut plan = shared.lock();
                let plan = plan.as_mut().filter(|_| call.is_by(&binary));
                plan.and_then(|plan| plan.answer(fault, call, &set)).unwrap_or(Answer::Proceed)
            });
        });
        Self { fault, plan, reach: 0, clock, starter }
    }

    pub fn spawn(&self, mut command: Command) -> Child {
        if self.fault == Fault::ClockSetBack {
            self.clock.govern(&mut command);
        }
        let (started, child) = mpsc::channel();
        self.starter.send((command, started)).unwrap();
        let child = child.recv().unwrap();
        if self.fault == Fault::ClockSetBack {
            self.clock.1.lock().push(child.id());
        }
        child
    }

    pub fn run(&self, mut command: Command) -> Ran {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let ran = Ran::from(self.spawn(command).wait_with_output().unwrap());
        assert!(!ran.stderr.contains("panicked"), "{ran:?}");
        ran
    }

    /// Aims at any call of the next attempt. The first goes through, to show how many there are.
    pub fn arm(&self, trial: &mut Probe) {
        self.arm_in_first(1, trial);
    }

    /// Aims at the first of so many parts, for work that goes on where it was stopped.
    pub fn arm_in_first(&self, parts: usize, trial: &mut Probe) {
        let (reach, share) = (self.reach.div_ceil(parts), trial.random.random::<f64>());
        self.arm_when(trial, move |passed| reach > 0 && passed >= (reach as f64 * share) as usize);
    }

    /// `is_due` is asked at each call that could be struck, with how many have passed.
    pub fn arm_when(&self, trial: &mut Probe, is_due: impl Fn(usize) -> bool + Send + 'static) {
        let random = &mut trial.random;
        let (tears, part) = (random.random_bool(0.5), random.random());
        let can_last = [Fault::FullDisk, Fault::ReadOnly, Fault::FailingSync].contains(&self.fault);
        let torn = (tears && [Fault::Kill, Fault::FullDisk].contains(&self.fault)).then_some(part);
        *self.plan.lock() = Some(Plan {
            is_due: Box::new(is_due),
            error: self.fault.errors()[random.random_range(0..2)],
            lasts: can_last && (random.random_bool(0.5) || torn.is_some()),
            torn,
            seconds_back: 1 << random.random_range(0..30),
            passed: 0,
            strike: None,
        });
    }

    pub fn strike(&self) -> Option<Strike> {
        self.plan.lock().as_ref()?.strike.clone()
    }

    /// Ends the fault, and counts it if it has struck.
    pub fn heal(&mut self, trial: &mut Probe) -> Option<Strike> {
        let plan = self.plan.lock().take()?;
        match plan.strike {
            Some(_) => trial.count(),
            None => self.reach = self.reach.max(plan.passed),
        }
        if self.fault == Fault::ClockSetBack {
            self.clock.set_back(0);
        }
        plan.strike
    }
}

impl Plan {
    fn answer(&mut self, fault: Fault, call: &Call, clock: &Clock) -> Option<Answer> {
        let (deed, place, name) = call.describe().filter(|it| fault.can_strike(it.0, it.1))?;
        if self.strike.is_some() {
            return self.lasts.then_some(Answer::Fail(self.error));
        }
        if !(self.is_due)(self.passed) {
            self.passed += 1;
            return None;
        }
        let torn = self.torn.filter(|_| place == Place::Disk).and_then(|part| call.tear(part));
        let mut killed = None;
        let answer = match fault {
            Fault::Kill => {
                let process = call.process()?;
                kill_process(process, Signal::KILL).ok()?;
                killed = Some(process.as_raw_nonzero().get() as u32);
                Answer::Fail(libc::EINTR)
            }
            Fault::ClockSetBack => {
                clock.set_back(self.seconds_back);
                Answer::Proceed
            }
            Fault::DroppedConnection => {
                TcpStream::from(call.descriptor()?).shutdown(Shutdown::Both).ok()?;
                Answer::Fail(libc::ECONNRESET)
            }
            _ => torn.map_or(Answer::Fail(self.error), Answer::Return),
        };
        let Self { passed, error, lasts, .. } = self;
        let at = format!("call {passed}, {deed:?} {name}, error {error}, lasts {lasts}, {torn:?}");
        self.strike = Some(Strike { killed, at });
        Some(answer)
    }
}

/// The wall clock of processes that run with libfaketime, which reads it from a file.
/// The second field has their ids.
struct Clock(TempDir, Mutex<Vec<u32>>);

/// libfaketime leaves its shared memory behind in a process that is killed.
impl Drop for Clock {
    fn drop(&mut self) {
        for id in self.1.get_mut() {
            for name in ["faketime_shm", "sem.faketime_sem"] {
                let _ = std::fs::remove_file(format!("/dev/shm/{name}_{id}"));
            }
        }
    }
}

impl Clock {
    fn new() -> Self {
        let clock = Self(TempDir::new().unwrap(), Mutex::default());
        clock.set_back(0);
        clock
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("clock")
    }

    fn set_back(&self, seconds: u64) {
        let draft = self.file().with_extension("new");
        std::fs::write(&draft, format!("-{seconds}\n")).unwrap();
        std::fs::rename(draft, self.file()).unwrap();
    }

    fn govern(&self, command: &mut Command) {
        static LIBRARY: LazyLock<String> = LazyLock::new(|| {
            let ask = ["-m", "-f", "+0", "printenv", "LD_PRELOAD"];
            Ran::from(Command::new("faketime").args(ask).output().unwrap()).ok()
        });
        command.env("LD_PRELOAD", LIBRARY.trim()).env("FAKETIME_TIMESTAMP_FILE", self.file());
        let switches = ["FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"];
        command.envs(switches.map(|name| (name, "1")));
    }
}

#[test]
#[ignore = "needs faketime"]
fn the_clock_really_goes_back_needs_faketime() {
    let (clock, mut date) = (Clock::new(), Command::new("date"));
    clock.govern(date.arg("+%s"));
    let mut now = || Ran::from(date.output().unwrap()).ok().trim().parse::<u64>().unwrap();
    let before = now();
    clock.set_back(1 << 20);
    assert!(now() < before - (1 << 19));
}
