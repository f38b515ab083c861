//! Starts the Python process for a topology's file, and watches it from a thread of its own, since
//! a topology is loaded before there is a runtime.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use substrate_text::shortened;
use tokio::process::Command;
use tokio::sync::oneshot;

use crate::producers::process::{Process, Sandboxer};
use crate::{Failure, PythonSource};

/// How long it gets to exit by itself once its input is closed.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

pub(crate) type OnPrint = dyn Fn(&str) + Send + Sync;

/// Dropping it waits for the process to exit, and kills it if it does not.
pub(super) struct Child {
    /// Says how it ended.
    exit: Mutex<mpsc::Receiver<String>>,
    kill: Option<oneshot::Sender<()>>,
}

/// With the pipes from it and to it.
pub(super) fn spawn(
    source: &PythonSource,
    folder: &Path,
    sandbox: Option<Arc<Sandboxer>>,
    on_print: Option<Arc<OnPrint>>,
) -> Result<(Child, File, File), Failure> {
    let mut command = Command::new(interpreter());
    command.args(["-u", "-c", include_str!("boot.py"), &source.file, &source.function]);
    command.current_dir(folder);
    if let (None, Ok(binary)) = (std::env::var_os("SUBSTRATE_RUNTIME_BIN"), std::env::current_exe())
    {
        command.env("SUBSTRATE_RUNTIME_BIN", binary);
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ((started, pipes), (ended, exit)) = (mpsc::channel(), mpsc::channel());
    let (kill, killed) = oneshot::channel();
    std::thread::Builder::new().name("python".into()).spawn(move || {
        let (process, kept) = match runtime.block_on(start(command, sandbox)) {
            Ok((process, kept, pipes)) => started.send(Ok(pipes)).map(|()| (process, kept)).ok()?,
            Err(failure) => return started.send(Err(failure)).ok(),
        };
        let how = runtime.block_on(async {
            tokio::select! { how = watch(process, on_print) => how, _ = killed => String::new() }
        });
        drop(kept);
        ended.send(how).ok()
    })?;
    let (from, to) = pipes.recv().map_err(|_| "its thread panicked")??;
    Ok((Child { exit: exit.into(), kill: Some(kill) }, from, to))
}

async fn start(
    command: Command,
    sandbox: Option<Arc<Sandboxer>>,
) -> Result<(Process, Box<dyn Send>, (File, File)), Failure> {
    let (command, kept) = match sandbox {
        Some(sandbox) => sandbox(command).await?,
        None => (command, Box::new(()) as _),
    };
    let mut process = Process::with(command, Duration::ZERO, Some(""))?;
    let from = process.stdout.take().expect("it is piped").into_inner().into_owned_fd()?;
    let to = process.stdin.take().expect("it is piped").into_owned_fd()?;
    Ok((process, kept, (from.into(), to.into())))
}

async fn watch(mut process: Process, on_print: Option<Arc<OnPrint>>) -> String {
    let mut last = String::new();
    while let Some(line) = process.logged().await {
        on_print.iter().for_each(|print| print(line.trim_end_matches(['\n', '\r'])));
        last = line;
    }
    let how = process.exit().await.map_or_else(|it| it.message, |()| "it exited".into());
    match last.trim() {
        "" => how,
        last => format!("{how}, after printing: {}", shortened(last, 300)),
    }
}

/// The chosen one, the active virtual environment's, that of the environment which holds this
/// binary, or else the one on PATH.
fn interpreter() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let own = std::env::current_exe().ok().and_then(|it| Some(it.parent()?.parent()?.to_owned()));
    let in_environment = (variable("VIRTUAL_ENV").into_iter().chain(own))
        .find(|folder| folder.join("pyvenv.cfg").is_file())
        .map(|folder| folder.join("bin/python"));
    // The process starts in the run's folder.
    let from_here = |it: PathBuf| match it.components().count() {
        1 => it,
        _ => std::path::absolute(&it).unwrap_or(it),
    };
    variable("SUBSTRATE_PYTHON").map(from_here).or(in_environment).unwrap_or("python3".into())
}

impl Child {
    /// For one that has closed its output.
    pub fn how_it_ended(&self) -> Option<String> {
        self.exit.lock().recv_timeout(TIME_TO_EXIT).ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if self.how_it_ended().is_none() {
            self.kill = None;
            self.how_it_ended();
        }
    }
}
