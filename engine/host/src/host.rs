//! Keeps environments in a state folder, and answers requests about them.
//!
//! Several hosts may share one state folder. Each opens an environment when it is first asked for
//! it and then holds its lock, so an environment outlives any one host and is never run by two.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use substrate_durable::{self as durable, Access, Lock, make_private_folder, remove_tree};
use substrate_kernel::ToolCall;
use substrate_text::OrLog;
use substrate_tools::Cancel;
use substrate_tools::Outcome;
use substrate_tools::{EffectPage, Session};
use substrate_tools::{Environment, Places};
use substrate_workspace::protection::Secrets;
use tempfile::{SpooledData, SpooledTempFile};

use crate::artifact;
use crate::error::{Doing, Error, FileError, Result};
use crate::request::*;

const DESCRIPTION: &str = "environment.json";
const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// One sweep in this many also looks at the environments that no host has open.
const SWEEPS_FOR_DISK: u32 = 120;
/// Each idle sandbox holds three processes and one of the user's 128 inotify queues.
const MAX_IDLE_SANDBOXES: usize = 16;
/// A larger artifact waits on disk.
const MAX_HELD_BYTES: usize = 1 << 20;

pub struct Host {
    id: String,
    state: PathBuf,
    open: Mutex<HashMap<String, Arc<Held>>>,
    /// Held to make, open or remove an environment, so that calls to the others don't wait.
    changing: Mutex<()>,
}

struct Held {
    description: Description,
    environment: Environment,
    _lock: Lock,
}

impl Host {
    /// Also starts the thread that removes expired environments, which ends with the host.
    pub fn open(state: &Path) -> Result<Arc<Self>> {
        let state = std::path::absolute(state).doing("open", state)?;
        make_private_folder(&state.join("environments"))?;
        make_private_folder(&state.join("removed"))?;
        // A link is made whole or not at all, and only once.
        let id_path = state.join("id");
        let _ = std::os::unix::fs::symlink(new_id(), &id_path);
        let id = id_path.read_link().doing("read", &id_path)?.display().to_string();
        durable::sync(&state)?;

        let host = Arc::new(Self { id, state, open: Mutex::default(), changing: Mutex::default() });
        let weak = Arc::downgrade(&host);
        std::thread::spawn(move || {
            for round in (0..SWEEPS_FOR_DISK).cycle() {
                let Some(host) = weak.upgrade() else { return };
                if round == 0 {
                    host.sweep_disk();
                }
                host.sweep_open();
                drop(host);
                std::thread::sleep(SWEEP_EVERY);
            }
        });
        Ok(host)
    }

    /// The state folder of a host that is given none.
    pub fn usual_state() -> Option<PathBuf> {
        Some(substrate_text::folders::state()?.join("host"))
    }

    /// Destroys the environments that no host holds, and that have had no call since `before`.
    pub fn prune(state: &Path, before: SystemTime) -> Result<()> {
        if !state.exists() {
            return Ok(());
        }
        let host = Self::open(state)?;
        for id in host.stored_ids() {
            let files = host.folder(&id).into_iter().flat_map(|it| durable::children(&it));
            let changed = files.filter_map(|file| file.metadata().ok()?.modified().ok()).max();
            if changed.is_some_and(|changed| changed < before) {
                match host.remove(&id, |_| true) {
                    Ok(()) | Err(Error::Elsewhere(_) | Error::NoEnvironment(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    pub(crate) fn create(&self, request: Create) -> Result<Description> {
        let description = request.describe()?;
        let folder = self.folder(&description.id)?;
        match self.find(&description.id) {
            Err(Error::NoEnvironment(_)) => {}
            Ok(held) if held.description.is_repeated_by(&description) => {
                return Ok(held.description.clone());
            }
            Ok(_) => return Err(Error::EnvironmentExists(description.id)),
            Err(error) => return Err(error),
        }
        let _changing = self.changing.lock();
        make_private_folder(&folder)?;
        let taken =
            Lock::take(&folder.join("lock"))?.filter(|_| !folder.join(DESCRIPTION).exists());
        let Some(taken) = taken else {
            let first =
                self.stored(&description.id).ok().filter(|it| it.is_repeated_by(&description));
            return first.ok_or(Error::EnvironmentExists(description.id));
        };
        // The description is saved last: without it, the folder is no environment.
        let made =
            make_private_folder(&folder.join("workspace")).map_err(Error::from).and_then(|()| {
                let held = self.load(description.clone(), taken)?;
                durable::replace(
                    &folder.join(DESCRIPTION),
                    &serde_json::to_vec(&description).expect("it came from JSON"),
                    Access::Private,
                )?;
                durable::sync(&self.state.join("environments"))?;
                Ok(held)
            });
        let held = made.inspect_err(|_| drop(remove_tree(&folder)))?;
        self.open.lock().insert(description.id.clone(), held);
        Ok(description)
    }

    pub(crate) fn describe(&self, request: InEnvironment) -> Result<Description> {
        Ok(self.find(&request.environment_id)?.description.clone())
    }

    pub(crate) fn list(&self, _: Nothing) -> Result<Listing> {
        let is_alive = |id: &String| self.stored(id).is_ok_and(|it| !it.has_expired());
        let environment_ids = self.stored_ids().into_iter().filter(is_alive).collect();
        Ok(Listing { host_id: self.id.clone(), environment_ids })
    }

    pub(crate) fn destroy(&self, request: InEnvironment) -> Result<Nothing> {
        self.remove(&request.environment_id, |_| true).map(|()| Nothing {})
    }

    pub(crate) fn open_session(&self, request: InSession) -> Result<Session> {
        check_id("session", &request.session_id)?;
        Ok(self.find(&request.environment_id)?.environment.open_session(&request.session_id)?)
    }

    pub(crate) fn session(&self, request: InSession) -> Result<Session> {
        Ok(self.find(&request.environment_id)?.environment.session(&request.session_id)?)
    }

    pub(crate) fn sessions(&self, request: InEnvironment) -> Result<Sessions> {
        Ok(Sessions { sessions: self.find(&request.environment_id)?.environment.sessions() })
    }

    pub(crate) fn close_session(&self, request: InSession) -> Result<Nothing> {
        let held = self.find(&request.environment_id)?;
        held.environment.close_session(&request.session_id)?;
        Ok(Nothing {})
    }

    pub(crate) fn call(&self, request: Call) -> Result<Outcome> {
        let Call { environment_id, session_id, id, name, input } = request;
        let environment = &self.find(&environment_id)?.environment;
        environment.session(&session_id)?;
        Ok(environment.call(&session_id, &ToolCall { id, name, input }, &Cancel::default()))
    }

    pub(crate) fn effects(&self, request: Effects) -> Result<EffectPage> {
        let held = self.find(&request.environment_id)?;
        Ok(held.environment.effects(request.session_id.as_deref(), request.cursor.unwrap_or(0))?)
    }

    pub(crate) fn export(&self, request: SpooledTempFile) -> Result<SpooledData> {
        let (request, mut spool) = (read_spool::<InEnvironment>(request)?, self.spool());
        let held = self.find(&request.environment_id)?;
        match held.environment.with_workspace(|workspace| artifact::export(workspace, &mut spool)) {
            Err(Error::File(FileError::Io { source, .. }))
                if source.kind() == ErrorKind::StorageFull =>
            {
                Err(source).doing("keep the artifact in", &self.state).map_err(Error::from)
            }
            exported => exported.map(|()| spool.into_inner()),
        }
    }

    pub(crate) fn materialize(&self, request: SpooledTempFile) -> Result<SpooledData> {
        artifact::materialize(request).map(|()| in_memory(&Nothing {}))
    }

    /// In the state folder, as the system's temporary folder may itself be memory.
    pub(crate) fn spool(&self) -> SpooledTempFile {
        SpooledTempFile::new_in(MAX_HELD_BYTES, &self.state)
    }

    fn find(&self, id: &str) -> Result<Arc<Held>> {
        let open = || self.open.lock().get(id).cloned();
        if let Some(held) = open().filter(|held| !held.description.has_expired()) {
            return Ok(held);
        }
        let description = self.stored(id)?;
        if description.has_expired() {
            self.remove_if_expired(&description);
            return Err(Error::NoEnvironment(id.into()));
        }
        let _changing = self.changing.lock();
        if let Some(held) = open() {
            return Ok(held);
        }
        let taken = self.take(id)?;
        let held = self.load(self.stored(id)?, taken)?;
        self.open.lock().insert(id.into(), Arc::clone(&held));
        Ok(held)
    }

    fn load(&self, description: Description, _lock: Lock) -> Result<Arc<Held>> {
        let folder = self.folder(&description.id)?;
        let workspace = match &description.workspace {
            WorkspaceSpec::New {} => folder.join("workspace"),
            WorkspaceSpec::Existing { root } => root.clone(),
        };
        let places = Places {
            workspace: &workspace,
            folder: &folder,
            lasts: true,
            private: &self.state,
            origin: None,
        };
        let is_new = matches!(description.workspace, WorkspaceSpec::New {});
        let shows_secrets = is_new || description.policy.allow_secret_files;
        let secrets = if shows_secrets { Secrets::Visible } else { Secrets::Hidden };
        let environment = Environment::open(places, description.policy.clone(), secrets)?;
        Ok(Arc::new(Held { description, environment, _lock }))
    }

    /// `is_due` is asked under the lock, as the id may have been given to a new environment.
    fn remove(&self, id: &str, is_due: fn(&Description) -> bool) -> Result<()> {
        let (folder, removed) = (self.folder(id)?, self.state.join("removed").join(new_id()));
        let changing = self.changing.lock();
        if !folder.exists() || self.stored(id).is_ok_and(|description| !is_due(&description)) {
            return Ok(());
        }
        let held = self.open.lock().remove(id);
        let _taken = if held.is_none() { Some(self.take(id)?) } else { None };
        held.iter().for_each(|held| held.environment.end());
        std::fs::rename(&folder, &removed).doing("remove", &folder)?;
        durable::sync(&self.state.join("environments"))?;
        drop(changing);
        // What can't be removed now is tried again by the sweep.
        remove_tree(&removed).or_log("remove an environment's files");
        Ok(())
    }

    fn sweep_disk(&self) {
        let removed = self.state.join("removed").read_dir().into_iter().flatten().flatten();
        removed.for_each(|entry| drop(remove_tree(&entry.path())));
        for id in self.stored_ids() {
            self.stored(&id).iter().for_each(|description| self.remove_if_expired(description));
        }
    }

    fn sweep_open(&self) {
        let held: Vec<_> = self.open.lock().values().cloned().collect();
        held.iter().for_each(|held| self.remove_if_expired(&held.description));
        let mut idle: Vec<_> =
            held.iter().filter_map(|it| Some((it.environment.idle_sandbox()?, it))).collect();
        idle.sort_by_key(|(time, _)| *time);
        idle.iter().skip(MAX_IDLE_SANDBOXES).for_each(|(_, held)| held.environment.rest());
    }

    /// If another host holds it, that host removes it.
    fn remove_if_expired(&self, description: &Description) {
        if description.has_expired() {
            self.remove(&description.id, Description::has_expired)
                .or_log("remove an expired environment");
        }
    }

    fn take(&self, id: &str) -> Result<Lock> {
        match Lock::take(&self.folder(id)?.join("lock")).map_err(Error::from) {
            Err(Error::File(FileError::NotFound(_))) => Err(Error::NoEnvironment(id.into())),
            taken => taken?.ok_or_else(|| Error::Elsewhere(id.into())),
        }
    }

    fn stored(&self, id: &str) -> Result<Description> {
        let path = self.folder(id)?.join(DESCRIPTION);
        let json = match std::fs::read(&path).doing("read", &path) {
            Err(FileError::NotFound(_)) => {
                return Err(Error::NoEnvironment(id.into()));
            }
            json => json?,
        };
        let description =
            serde_json::from_slice(&json).map_err(|error| FileError::damaged(&path, error))?;
        Ok(Description { id: id.into(), ..description })
    }

    fn stored_ids(&self) -> Vec<String> {
        let entries = self.state.join("environments").read_dir().into_iter().flatten().flatten();
        let mut ids: Vec<_> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        ids.sort();
        ids
    }

    fn folder(&self, id: &str) -> Result<PathBuf> {
        check_id("environment", id).map(|()| self.state.join("environments").join(id))
    }
}
