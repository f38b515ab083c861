//! Feeds each of our parsers valid input that was changed a little. Each case must end, within
//! bounded memory, in an error or a right result.

mod attachments;
mod broker;
mod entries;
mod frames;
mod markdown;
mod mutate;
mod python;
mod routes;
mod streams;
mod topologies;

use std::fmt::Debug;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;

use crate::trial::Probe;

/// Far beyond any sound case, even on a loaded machine.
const HANG: Duration = Duration::from_secs(120);
const MAX_RESIDENT_PAGES: u64 = 1 << 19;

/// `check` says whether the case was accepted. Some must be, or the cases are too broken to get
/// past the first line of the parser. A long run makes `factor` cases for each fault.
fn fuzz<Case: Debug>(
    what: &'static str,
    (quick, factor): (usize, f64),
    mut make: impl FnMut(&mut StdRng) -> Case,
    mut check: impl FnMut(&Case) -> bool,
) {
    let (mut trial, mut accepted) = (Probe::scaled("fuzzing", what, quick, factor), 0);
    let (begins, cases) = mpsc::channel();
    std::thread::spawn(move || watch(what, &cases));
    while trial.goes_on() {
        let case = make(&mut trial.random);
        let shown = format!("case {}: {case:?}", trial.done());
        begins.send(shown.clone()).unwrap();
        match catch_unwind(AssertUnwindSafe(|| check(&case))) {
            Ok(is_accepted) => accepted += usize::from(is_accepted),
            Err(panic) => {
                eprintln!("{shown}");
                resume_unwind(panic);
            }
        }
        trial.count();
    }
    assert!(accepted > trial.done() / 50, "only {accepted} cases were accepted");
}

/// A thread that hangs or grows cannot be stopped, so this names its case and ends all the tests.
fn watch(what: &str, cases: &mpsc::Receiver<String>) {
    let (mut case, mut began) = (String::new(), Instant::now());
    loop {
        match cases.recv_timeout(Duration::from_millis(500)) {
            Ok(next) => (case, began) = (next, Instant::now()),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                let memory = std::fs::read_to_string("/proc/self/statm").unwrap();
                let pages: u64 = memory.split(' ').nth(1).unwrap().parse().unwrap();
                if began.elapsed() > HANG || pages > MAX_RESIDENT_PAGES {
                    let seed = crate::trial::seed();
                    let _ =
                        writeln!(std::io::stderr(), "{what} hangs or grows: seed {seed}, {case}");
                    std::process::exit(1);
                }
            }
        }
    }
}

/// The files of a folder of this project whose names end so, in a fixed order.
fn samples(folder: impl AsRef<Path>, ending: &str) -> Vec<PathBuf> {
    let items = substrate_test_support::source(folder).read_dir().unwrap();
    let mut paths: Vec<_> = items.map(|item| item.unwrap().path()).collect();
    paths.retain(|path| path.to_str().unwrap().ends_with(ending));
    paths.sort();
    paths
}

fn read(path: &PathBuf) -> String {
    std::fs::read_to_string(path).unwrap()
}
