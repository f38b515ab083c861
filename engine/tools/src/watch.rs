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
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    pub struct Watch {
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        is_whole: bool,
    }

    impl Watch {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: HashMap::new(), is_whole: true })
        }

        pub fn add(&mut self, root: &Path, folder: &Path) {
            let contents = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            let flags = contents | names | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
            match inotify::add_watch(&self.queue, root.join(folder), flags) {
                Ok(id) => drop(self.folders.insert(id, folder.into())),
                Err(Errno::NOENT | Errno::ACCESS | Errno::NOTDIR) => {}
                Err(_) => self.is_whole = false,
            }
        }

        /// The paths with notices since the last call, or `None` if some may be missing.
        pub fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let mut paths = BTreeSet::new();
            loop {
                let event = match reader.next() {
                    Err(Errno::AGAIN) => return self.is_whole.then_some(paths),
                    Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                    _ => return None,
                };
                if event.events().contains(ReadFlags::IGNORED) {
                    self.folders.remove(&event.wd());
                }
                if let Some((folder, name)) = self.folders.get(&event.wd()).zip(event.file_name()) {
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
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&mut self, _root: &Path, _folder: &Path) {}

        pub fn changed(&mut self) -> Option<BTreeSet<PathBuf>> {
            None
        }
    }
}
