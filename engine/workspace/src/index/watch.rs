//! Change notices for a set of folders, read on demand.
//!
//! Linux queues a notice before the change's system call returns, so one read after a command has
//! ended holds all that it did. A watcher with a thread of its own could not promise that.

#[cfg(target_os = "linux")]
pub use inotify::Watch;
#[cfg(not(target_os = "linux"))]
pub use none::Watch;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::{BTreeSet, HashMap};
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};
    use std::sync::atomic::{AtomicBool, Ordering};

    use parking_lot::Mutex;
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use crate::Workspace;

    /// NFS, SMB, SMB2, CIFS, FUSE and 9P send no notice of what another machine changes.
    const SHARED_FILE_SYSTEMS: [u32; 6] =
        [0x6969, 0x517b, 0xfe53_4d42, 0xff53_4d42, 0x6573_5546, 0x0102_1997];

    /// Leads to the folder even after a move.
    fn path_of(folder: &impl AsRawFd) -> PathBuf {
        format!("/proc/self/fd/{}/.", folder.as_raw_fd()).into()
    }

    pub struct Watch {
        queue: OwnedFd,
        folders: Mutex<HashMap<i32, PathBuf>>,
        is_whole: AtomicBool,
    }

    impl Watch {
        pub fn new(workspace: &Workspace) -> Option<Self> {
            if SHARED_FILE_SYSTEMS
                .contains(&(rustix::fs::statfs(path_of(&workspace.dir)).ok()?.f_type as u32))
            {
                return None;
            }
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: Mutex::default(), is_whole: true.into() })
        }

        /// Readable while there are notices. `None` if it can't promise them.
        pub fn signal(&self) -> Option<OwnedFd> {
            self.queue.try_clone().ok().filter(|_| self.is_whole.load(Ordering::Relaxed))
        }

        pub fn add(&self, opened: &OwnedFd, folder: &Path) {
            let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            match inotify::add_watch(&self.queue, path_of(opened), contents | names) {
                Ok(id) => drop(self.folders.lock().insert(id, folder.into())),
                Err(Errno::NOENT | Errno::ACCESS) => {}
                Err(_) => self.is_whole.store(false, Ordering::Relaxed),
            }
        }

        /// The paths with notices since the last call, or `None` if some may be missing.
        pub fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let (mut paths, folders) = (BTreeSet::new(), self.folders.get_mut());
            loop {
                let event = match reader.next() {
                    Err(Errno::AGAIN) => return self.is_whole.get_mut().then_some(paths),
                    Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                    _ => return None,
                };
                if event.events().contains(ReadFlags::IGNORED) {
                    folders.remove(&event.wd());
                }
                if let Some((folder, name)) = folders.get(&event.wd()).zip(event.file_name()) {
                    paths.insert(folder.join(OsStr::from_bytes(name.to_bytes())));
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod none {
    use std::collections::BTreeSet;
    use std::path::{Path, PathBuf};

    pub enum Watch {}

    impl Watch {
        pub fn new(_: &crate::Workspace) -> Option<Self> {
            None
        }

        pub fn signal(&self) -> Option<std::os::fd::OwnedFd> {
            None
        }

        pub fn add(&self, _: &std::os::fd::OwnedFd, _folder: &Path) {}

        pub fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
            None
        }
    }
}
