//! The directory broker's worker.
//!
//! A client renames a request into `calls/NAME.json` and waits for `results/NAME.json`. A worker
//! claims the request by locking its file, and removes it only after the result is in place. A
//! worker's death frees its locks, so the others take its calls over.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use rustix::fs::{Mode, OFlags};
use substrate_durable::make_private_folder;
use substrate_text::OrLog;
use tokio::sync::Notify;

use super::{Answer, Order, Reply, Upstream};
use crate::error::{Doing, Error, Result};
use crate::request::{Create, MAX_REQUEST_BYTES, WorkspaceSpec, check_size, new_id};

/// Finds the calls of a worker that died, and those that the watcher missed.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Files that no client came back for are removed after this.
const LITTER_AGE: Duration = Duration::from_secs(60 * 60);
const MAX_IN_FLIGHT: usize = 256;

pub struct Worker {
    folder: PathBuf,
    host: Box<dyn Upstream>,
    claimed: Mutex<HashSet<OsString>>,
    arrivals: Arc<Notify>,
    _watcher: Option<RecommendedWatcher>,
}

impl Worker {
    pub fn open(folder: &Path, host: impl Upstream) -> Result<Self> {
        make_private_folder(&folder.join("calls"))?;
        make_private_folder(&folder.join("results"))?;
        let folder = folder.canonicalize().doing("open", folder)?;
        let arrivals = Arc::new(Notify::new());
        let wake = Arc::clone(&arrivals);
        let renames = notify::Config::default().with_event_kinds(EventKindMask::MODIFY_NAME);
        let watcher =
            RecommendedWatcher::new(move |_| wake.notify_one(), renames).and_then(|mut it| {
                it.watch(&folder.join("calls"), RecursiveMode::NonRecursive).map(|()| it)
            });
        let (host, claimed) = (Box::new(host), Mutex::default());
        Ok(Self { folder, host, claimed, arrivals, _watcher: watcher.ok() })
    }

    /// Tells the SDKs that this folder has workers of its own, so that they start none.
    pub fn announce(&self) -> Result<()> {
        let path = self.folder.join("served");
        Ok(std::fs::write(&path, "").doing("write", path)?)
    }

    /// Ends only when the folder is gone.
    pub async fn serve(self) -> Result<()> {
        let (worker, mut tidied) = (Arc::new(self), None::<Instant>);
        let calls = worker.folder.join("calls");
        loop {
            if tidied.is_none_or(|time| time.elapsed() > LITTER_AGE) {
                worker.tidy();
                tidied = Some(Instant::now());
            }
            for entry in calls.read_dir().doing("list", &calls)?.flatten() {
                if let Some(file) = worker.claim(&entry.path()) {
                    tokio::spawn(Arc::clone(&worker).answer(entry.file_name(), file));
                }
            }
            let _ = tokio::time::timeout(LOOK_EVERY, worker.arrivals.notified()).await;
        }
    }

    fn claim(&self, path: &Path) -> Option<File> {
        let (name, mut claimed) = (path.file_name()?, self.claimed.lock());
        let is_call = path.extension()? == "json" && !name.as_encoded_bytes().starts_with(b".");
        if !is_call || claimed.contains(name) || claimed.len() >= MAX_IN_FLIGHT {
            return None;
        }
        let flags = OFlags::RDWR | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
        file.try_lock().ok()?;
        // Another worker may have finished it between our listing and our lock.
        (is_there(&file) && claimed.insert(name.into())).then_some(file)
    }

    async fn answer(self: Arc<Self>, name: OsString, file: File) {
        let reply = self.reply(&file).await;
        let belongs_to_another = reply.as_ref().is_err_and(|it| it.code == "environment_elsewhere");
        let is_settled = !belongs_to_another && self.deliver(&name, &file, reply).is_ok();
        drop(file);
        if !is_settled {
            tokio::time::sleep(LOOK_EVERY * 2).await;
        }
        self.claimed.lock().remove(&name);
    }

    async fn reply(&self, file: &File) -> Reply {
        check_size(file.metadata().doing("read", &self.folder)?.len())?;
        let mut json = Vec::new();
        file.take(MAX_REQUEST_BYTES).read_to_end(&mut json).doing("read", &self.folder)?;
        let order = Order::read(&json)?;
        self.check_workspace(&order)?;
        let is_wanted = || is_there(file) && age(file.metadata()) < order.wait();
        order.carry_out(&*self.host, is_wanted).await
    }

    /// Whoever can write in the broker's folder commands the host, so no tool may be able to.
    fn check_workspace(&self, order: &Order) -> Result<()> {
        if order.operation == "createEnvironment"
            && let Ok(Create { workspace: Some(WorkspaceSpec::Existing { root }), .. }) =
                serde_json::from_str(order.body.get())
            && root.canonicalize().is_ok_and(|root| self.folder.starts_with(root))
        {
            let cause =
                format!("The broker's folder is inside the workspace `{}`.", root.display());
            let cure = "Keep it outside, where tools can't send requests of their own.";
            return Err(Error::invalid("bad_workspace", cause, cure));
        }
        Ok(())
    }

    fn deliver(&self, name: &OsString, call: &File, reply: Reply) -> std::io::Result<()> {
        if !is_there(call) {
            return Ok(());
        }
        let results = self.folder.join("results");
        let draft = results.join(format!("{}.tmp", new_id()));
        std::fs::write(&draft, Answer::encode(reply))
            .and_then(|()| std::fs::rename(&draft, results.join(name)))
            .inspect_err(|_| drop(std::fs::remove_file(&draft)))?;
        std::fs::remove_file(self.folder.join("calls").join(name))
    }

    fn tidy(&self) {
        for (folder, extensions) in [("results", &["json", "tmp"][..]), ("calls", &["tmp"])] {
            for entry in self.folder.join(folder).read_dir().into_iter().flatten().flatten() {
                let path = entry.path();
                let is_ours =
                    path.extension().is_some_and(|it| extensions.iter().any(|end| it == *end));
                if is_ours && age(entry.metadata()) > LITTER_AGE {
                    std::fs::remove_file(path).or_log("remove a broker's old file");
                }
            }
        }
    }
}

/// A client that stops waiting removes its request.
fn is_there(call: &File) -> bool {
    call.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.nlink() > 0)
}

fn age(metadata: std::io::Result<std::fs::Metadata>) -> Duration {
    metadata
        .and_then(|it| it.modified())
        .ok()
        .and_then(|time| time.elapsed().ok())
        .unwrap_or_default()
}
