//! The two pipes to a Python worker, which carry a line of JSON for each message.
//!
//! Waking a thread takes longer than a quick function does. So whoever expects an answer reads the
//! pipe itself for a moment, and a thread of the link's own reads it at all other times.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use substrate_text::{OrLog, shortened};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::spawn::Child;
use crate::{Data, DataError, Error, Failure, PythonSource};

const SPIN: Duration = Duration::from_micros(300);
/// How long the link's thread keeps out of the way after someone else has read.
const STAND_BACK: Duration = Duration::from_millis(2);
/// For importing a file, and for a function that is no producer, which holds up its whole run.
const SECONDS_TO_ANSWER: i64 = 120;

/// What a worker says of its topology.
#[derive(Deserialize)]
pub(crate) struct Description {
    /// As a file would have it.
    pub topology: Value,
    pub producers: Vec<String>,
    /// For each function, the variables that it takes, such as `event.data`.
    pub reads: HashMap<String, Vec<String>>,
    /// By place, such as `triggers[0]`.
    pub lines: BTreeMap<String, usize>,
    /// These two come from a program that started this one.
    pub source: Option<PythonSource>,
    #[serde(default)]
    pub input: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Greeting {
    Sources,
    Loaded(Box<Description>),
    Failed(Failure),
}

/// Each begins with the id of an instance or of a call.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line<'a> {
    Emit(u64, String, #[serde(borrow)] &'a RawValue),
    Request(u64, u64, Request),
    End(u64, Option<Failure>),
    Value(u64, #[serde(borrow)] &'a RawValue),
    Raised(u64, String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    /// It waits until its events so far have been taken, which bounds those in memory.
    CatchUp,
    Receive,
    Ask(String),
}

/// From one instance.
pub(crate) enum Report {
    Emit(String, Result<Data, DataError>),
    Request(u64, Request),
    End(Option<Failure>),
}

type Answer = Result<Data, String>;

pub(crate) struct Link {
    pub description: Description,
    incoming: Arc<Incoming>,
    reader: Thread,
    ids: AtomicU64,
    /// It is dropped before `child`, which tells that to exit.
    outgoing: Mutex<File>,
    child: Option<Child>,
    lost: OnceLock<String>,
}

struct Incoming {
    file: File,
    buffer: Mutex<Buffer>,
    /// `None` once the worker is gone.
    listeners: Mutex<Option<Listeners>>,
    is_read_elsewhere: AtomicBool,
}

struct Buffer {
    chunk: Vec<u8>,
    /// The start of a line.
    partial: Vec<u8>,
}

#[derive(Default)]
struct Listeners {
    instances: HashMap<u64, UnboundedSender<Report>>,
    calls: HashMap<u64, mpsc::SyncSender<Answer>>,
}

impl Link {
    /// Waits for the worker's description. `on_close` is called when it is gone.
    pub(super) fn open(
        from: File,
        mut to: File,
        child: Option<Child>,
        on_close: fn(),
    ) -> Result<Self, Failure> {
        let buffer = Mutex::new(Buffer { chunk: vec![0; 1 << 16], partial: Vec::new() });
        let listeners = Mutex::new(Some(Listeners::default()));
        let incoming = Incoming { file: from, buffer, listeners, is_read_elsewhere: false.into() };
        let description = loop {
            match incoming.greeting(child.as_ref()) {
                Ok(Greeting::Sources) => to.write_all(&line(&super::sources::all()))?,
                Ok(Greeting::Loaded(description)) => break *description,
                Ok(Greeting::Failed(failure)) | Err(failure) => return Err(failure),
            }
        };
        let (incoming, ids, lost) = (Arc::new(incoming), AtomicU64::new(0), OnceLock::new());
        let shared = incoming.clone();
        let reader = std::thread::Builder::new().name("python link".into()).spawn(move || {
            shared.read_to_the_end();
            on_close();
        });
        let reader = reader?.thread().clone();
        Ok(Self { description, incoming, reader, ids, outgoing: to.into(), child, lost })
    }

    pub(super) fn next_id(&self) -> u64 {
        self.ids.fetch_add(1, Relaxed)
    }

    /// If it fails, the worker is gone, which whoever waits for it is about to learn.
    pub fn send(&self, message: &impl Serialize) {
        self.outgoing.lock().write_all(&line(message)).or_log("write to Python");
    }

    /// The reports end early if the worker is gone. With `waits`, a quick instance has ended by
    /// the time that this returns.
    pub fn start(
        &self,
        [producer, actor, run]: [&str; 3],
        input: &RawValue,
        waits: bool,
    ) -> (u64, UnboundedReceiver<Report>) {
        let (id, (sender, reports)) = (self.next_id(), unbounded_channel());
        self.incoming.listeners.lock().as_mut().map(|it| it.instances.insert(id, sender));
        self.send(&("start", id, producer, actor, run, input));
        if waits {
            self.spin_until(|| reports.is_closed());
        }
        (id, reports)
    }

    /// Stops an instance, unless it has ended.
    pub fn cancel(&self, id: u64) {
        let running = self.incoming.listeners.lock().as_mut().map(|it| it.instances.remove(&id));
        if let Some(Some(_)) = running {
            self.send(&("cancel", id));
        }
    }

    /// Blocks until the function returns. The error is a clause.
    pub(super) fn call(&self, function: &str, run: u64, values: &[minijinja::Value]) -> Answer {
        let (id, (sender, answers)) = (self.next_id(), mpsc::sync_channel(1));
        self.incoming.listeners.lock().as_mut().map(|it| it.calls.insert(id, sender));
        self.send(&("call", id, function, run, values));
        let mut answer = None;
        self.spin_until(|| {
            answer = answers.try_recv().ok();
            answer.is_some()
        });
        // A program that started this one may be in a debugger, and can stop the run itself.
        let mut seconds = 0..if self.child.is_some() { SECONDS_TO_ANSWER } else { i64::MAX };
        while answer.is_none() && seconds.next().is_some() {
            match answers.recv_timeout(Duration::from_secs(1)) {
                Err(RecvTimeoutError::Disconnected) => return Err(self.error().to_string()),
                received => answer = received.ok(),
            }
        }
        answer.unwrap_or_else(|| {
            Err(self.give_up(format!("`{function}` did not return in {SECONDS_TO_ANSWER} seconds")))
        })
    }

    pub(super) fn give_up(&self, cause: String) -> String {
        self.lost.get_or_init(|| cause).clone()
    }

    /// Whether a call or an instance has found the worker to be of no more use.
    pub(super) fn is_lost(&self) -> bool {
        self.lost.get().is_some()
    }

    /// For a worker that is gone.
    pub fn error(&self) -> Error {
        Error::Python(self.lost.get_or_init(|| how_it_ended(self.child.as_ref())).clone())
    }

    fn spin_until(&self, mut is_done: impl FnMut() -> bool) {
        let began = Instant::now();
        self.incoming.is_read_elsewhere.store(true, Relaxed);
        while self.incoming.read_available() && !is_done() {
            if began.elapsed() > SPIN {
                self.incoming.is_read_elsewhere.store(false, Relaxed);
                return self.reader.unpark();
            }
            std::thread::yield_now();
        }
    }
}

impl Incoming {
    fn greeting(&self, child: Option<&Child>) -> Result<Greeting, Failure> {
        let Buffer { chunk, partial } = &mut *self.buffer.lock();
        while partial.last() != Some(&b'\n') {
            if !self.is_readable(Some(SECONDS_TO_ANSWER)) {
                return Err(format!("it did not load in {SECONDS_TO_ANSWER} seconds").into());
            }
            match (&self.file).read(chunk)? {
                0 => return Err(how_it_ended(child).into()),
                length => partial.extend(&chunk[..length]),
            }
        }
        let line = String::from_utf8_lossy(&std::mem::take(partial)).into_owned();
        serde_json::from_str(&line)
            .map_err(|error| format!("it printed `{}`: {error}", shortened(&line, 80)).into())
    }

    fn read_to_the_end(&self) {
        loop {
            if self.is_read_elsewhere.swap(false, Relaxed) {
                std::thread::park_timeout(STAND_BACK);
            } else if self.is_readable(None) && !self.read_available() {
                return;
            }
        }
    }

    fn is_readable(&self, seconds: Option<i64>) -> bool {
        let limit = seconds.map(|tv_sec| Timespec { tv_sec, tv_nsec: 0 });
        let mut polled = [PollFd::new(&self.file, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut polled, limit.as_ref())) != Ok(0)
    }

    /// Hands out what can be read without waiting. Returns whether the worker is still there.
    fn read_available(&self) -> bool {
        let Buffer { chunk, partial } = &mut *self.buffer.lock();
        if !self.is_readable(Some(0)) {
            return true;
        }
        let handed_out = match (&self.file).read(chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Some(()),
            Ok(0) | Err(_) => None,
            Ok(length) => {
                let mut rest = &chunk[..length];
                let ends = std::iter::from_fn(|| rest.split_off(..=memchr::memchr(b'\n', rest)?));
                let handed_out = ends.into_iter().try_for_each(|end| match partial.is_empty() {
                    true => self.hand_out(end),
                    false => {
                        partial.extend(end);
                        self.hand_out(&std::mem::take(partial))
                    }
                });
                partial.extend(rest);
                handed_out
            }
        };
        if handed_out.is_none() {
            *self.listeners.lock() = None;
        }
        handed_out.is_some()
    }

    /// `None` for a line that no worker writes.
    fn hand_out(&self, line: &[u8]) -> Option<()> {
        let (id, report) = match serde_json::from_slice(line).ok()? {
            Line::Emit(id, kind, data) => (id, Report::Emit(kind, Data::from_json(data.get()))),
            Line::Request(id, number, request) => (id, Report::Request(number, request)),
            Line::End(id, failure) => (id, Report::End(failure)),
            Line::Value(id, value) => {
                return self.answer(id, Data::from_json(value.get()).map_err(|it| it.to_string()));
            }
            Line::Raised(id, cause) => return self.answer(id, Err(cause)),
        };
        let mut listeners = self.listeners.lock();
        let (instances, is_last) =
            (&mut listeners.as_mut()?.instances, matches!(report, Report::End(_)));
        // Nobody listens to an instance that was cancelled.
        let is_heard = instances.get(&id).is_some_and(|it| it.send(report).is_ok());
        if is_last || !is_heard {
            instances.remove(&id);
        }
        Some(())
    }

    fn answer(&self, id: u64, answer: Answer) -> Option<()> {
        let caller = self.listeners.lock().as_mut()?.calls.remove(&id)?;
        // It may have given up waiting.
        let _ = caller.send(answer);
        Some(())
    }
}

fn how_it_ended(child: Option<&Child>) -> String {
    child.and_then(Child::how_it_ended).unwrap_or_else(|| "it closed its connection".into())
}

fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("data can be written as JSON");
    line.push(b'\n');
    line
}
