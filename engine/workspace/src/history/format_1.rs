//! Format 1 kept the history inside the project, copies of secret files included. It is read where
//! it is, until it is moved out to be one more history in the state folder.

use std::path::PathBuf;

use serde::Deserialize;
use substrate_durable::{Lock, make_private_folder, remove_tree, sync_file_system};

use super::turn::Turn;
use super::{History, MOVED_FROM_FORMAT_1};
use crate::error::{Doing, Result};

#[derive(Deserialize)]
struct Snapshot {
    open_turn: Option<String>,
}

impl History {
    pub fn with_format_1(self, folder: PathBuf) -> Self {
        Self { old_folder: Some(folder), ..self }
    }

    /// Does nothing while an older program is using it.
    pub fn move_format_1(&self) -> Result<()> {
        let Some(old) = self.old_folder.as_ref().filter(|old| old.is_dir()) else { return Ok(()) };
        let Some(_lock) = Lock::take(&old.join("lock"))? else { return Ok(()) };
        make_private_folder(&self.folder.join(MOVED_FROM_FORMAT_1))?;
        // A turn that was cut short left no account of when its commands ran.
        let snapshot = std::fs::read(old.join("snapshot.json")).unwrap_or_default();
        if let Ok(Snapshot { open_turn: Some(name) }) = serde_json::from_slice(&snapshot) {
            let mut turn = Turn::default();
            turn.has_gaps = true;
            turn.save(&Turn::path(&self.folder, &name))?;
        }
        let new =
            self.folder.join(MOVED_FROM_FORMAT_1).join(uuid::Uuid::new_v4().simple().to_string());
        if std::fs::rename(old, &new).is_ok() {
            return Ok(());
        }
        // It is on another disk. A copy is found only once it is whole.
        let draft = self.folder.join("moving");
        remove_tree(&draft)?;
        make_private_folder(&draft)?;
        for entry in old.read_dir().doing("list", old)? {
            let name = entry.doing("list", old)?.file_name();
            if old.join(&name).symlink_metadata().is_ok_and(|it| it.is_file()) {
                std::fs::copy(old.join(&name), draft.join(&name)).doing("copy", old.join(name))?;
            }
        }
        sync_file_system(&draft)?;
        std::fs::rename(&draft, &new).doing("move", &draft)?;
        sync_file_system(&new)?;
        Ok(remove_tree(old)?)
    }
}
