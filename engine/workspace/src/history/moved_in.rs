//! Finds the files that a command moved in from where the snapshot does not look, such as a build
//! folder. They seem new, but a revert could only delete them, and not put them back.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::SystemTime;

use super::turn::Turn;
use crate::index::Change;
use crate::paths::Workspace;

#[derive(Default)]
pub struct MovedIn {
    /// The inodes of files that were new at their path, and older than the command.
    arrived: HashMap<PathBuf, u64>,
    /// Those that the snapshot had.
    known: HashSet<u64>,
}

impl MovedIn {
    pub fn note(&mut self, workspace: &Workspace, change: &Change, began: SystemTime) {
        let [before, after] = [change.before, change.after].map(|it| it.map(|it| it.stamp.inode));
        if before == after {
            return;
        }
        // One that is moved a second time has still come from outside.
        if self.arrived.remove(&change.path).is_none() {
            self.known.extend(before);
        }
        if let Some(inode) =
            after.filter(|_| workspace.created_at(&change.path).is_some_and(|born| born < began))
        {
            self.arrived.insert(change.path.clone(), inode);
        }
    }

    pub fn mark(&self, turn: &mut Turn) {
        let strangers = self.arrived.iter().filter(|(_, inode)| !self.known.contains(inode));
        for path in strangers.filter_map(|(path, _)| path.to_str()) {
            if turn.edits.contains_key(path) {
                turn.moved_in.insert(path.into());
                turn.has_gaps = true;
            }
        }
    }
}
