//! The file that keeps an unsent message through a refusal, a quit and a crash.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use substrate_kernel::Problem;
use substrate_text::{OrLog, folders};
use substrate_turns::{Name, Space};

const DRAFTS: &str = "drafts";

pub struct DraftFile {
    space: Option<Space>,
    /// Inside the folder of drafts.
    name: PathBuf,
    text: RefCell<String>,
}

impl DraftFile {
    pub(super) fn new(space: Option<&Space>, room: &Name, author: &Name) -> Self {
        let name = Path::new(&room.key()).join(author.key());
        Self { space: space.cloned(), name, text: RefCell::default() }
    }

    /// Its neighbour, whose name is no seat's.
    pub(super) fn for_attachments(&self) -> Self {
        let name = format!("{}+attached", self.name.display()).into();
        Self { space: self.space.clone(), name, text: RefCell::default() }
    }

    /// Without a space, the draft goes to the user's own state folder.
    fn path(&self) -> PathBuf {
        let own = || folders::state().unwrap_or_default().join(DRAFTS);
        self.space.as_ref().map_or_else(own, |space| space.local(DRAFTS)).join(&self.name)
    }

    pub fn load(&self) -> String {
        let text = String::from_utf8_lossy(&fs::read(self.path()).unwrap_or_default()).into_owned();
        text.clone_into(&mut self.text.borrow_mut());
        text
    }

    pub fn save(&self, text: &str) -> Result<(), Problem> {
        text.clone_into(&mut self.text.borrow_mut());
        self.write(text).map_err(|error| {
            let message =
                format!("The draft could not be saved in {}: {error}.", self.path().display());
            Problem::failed("draft", message, "It is still here; send or copy it before you quit.")
        })
    }

    /// For a room that no longer has this name, so that its file is not made again.
    pub fn abandon(&self) {
        self.text.take();
    }

    /// Written over the old text and cut afterwards, so the file is at no moment empty. That is
    /// also quick enough to do for every key, where a rename would start a flush.
    fn write(&self, text: &str) -> io::Result<()> {
        let path = self.path();
        let open =
            || File::options().write(true).create(true).truncate(false).mode(0o600).open(&path);
        let mut file = open().or_else(|_| {
            self.space.as_ref().map(|space| space.make_local(DRAFTS)).transpose()?;
            fs::create_dir_all(path.parent().expect("a draft is in a folder"))?;
            open()
        })?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)
    }
}

impl Drop for DraftFile {
    /// `git clean` may have removed the file since the last key.
    fn drop(&mut self) {
        let text = self.text.take();
        let has_place = self.space.as_ref().is_none_or(|space| space.project().exists());
        if !text.is_empty() && has_place && !self.path().exists() {
            self.write(&text).or_log("save the draft");
        }
    }
}
