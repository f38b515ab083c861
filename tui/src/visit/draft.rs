//! The file that keeps an unsent message through a refusal, a quit and a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use substrate_kernel::Problem;
use substrate_text::folders;
use substrate_turns::{Name, Space};

pub struct DraftFile {
    path: PathBuf,
}

impl DraftFile {
    /// Without a space, the draft goes to the user's own state folder.
    pub(super) fn new(space: Option<&Space>, room: &Name, author: &Name) -> Self {
        let own = || folders::state().unwrap_or_default().join("drafts");
        let folder = space.map_or_else(own, |space| space.local("drafts"));
        Self { path: folder.join(room.key()).join(author.key()) }
    }

    pub fn load(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.path).unwrap_or_default()).into_owned()
    }

    pub fn save(&self, text: &str) -> Result<(), Problem> {
        self.write(text).map_err(|error| {
            let message =
                format!("The draft could not be saved in {}: {error}.", self.path.display());
            Problem::failed("draft", message, "It is still here; send or copy it before you quit.")
        })
    }

    /// Written over the old text and cut afterwards, so the file is at no moment empty. That is
    /// also quick enough to do for every key, where a rename would start a flush.
    fn write(&self, text: &str) -> io::Result<()> {
        let open = || {
            File::options().write(true).create(true).truncate(false).mode(0o600).open(&self.path)
        };
        let mut file = open().or_else(|_| {
            fs::create_dir_all(self.path.parent().expect("a draft is in a folder"))?;
            open()
        })?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }
}
