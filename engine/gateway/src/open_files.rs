//! The limit on open files, which a server with many clients soon reaches.

use rustix::process::{Resource, getrlimit, setrlimit};

/// Some systems refuse more, even where the hard limit is infinite.
const WANTED: u64 = 24_576;

/// The usual soft limit is 1,024, and each client holds a few descriptors.
pub fn allow_many_open_files() {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.current.map(|now| now.max(WANTED.min(files.maximum.unwrap_or(u64::MAX))));
    let _ = setrlimit(Resource::Nofile, files);
}
