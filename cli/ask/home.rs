//! Where the room of an `ask` is kept, and where its seats work.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use substrate_agents::{Away, Lineup, asks_folder, asks_space};
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_text::git::GitFolders;
use substrate_turns::{Name, Space, parse_name};

use crate::context::{self, Context};

/// In the folder of asks, with a file for each project that names its last room.
const LAST: &str = "last";

pub struct Home {
    pub space: Space,
    /// The space's folder or the repository that the question was asked in.
    pub project: Option<PathBuf>,
    /// The room is in the project's own space.
    pub is_kept: bool,
    /// The current folder.
    folder: PathBuf,
}

impl Home {
    /// In the person's state folder.
    pub fn for_new(context: &Context) -> Result<Self, Problem> {
        let project = match context.space() {
            Ok(space) => Some(space.project().to_owned()),
            Err(problem) if problem.code != "no_space" => return Err(problem),
            Err(_) => {
                let folder = context.folder().canonicalize().unwrap_or_default();
                GitFolders::around(&folder).map(|(top, _)| top.to_owned())
            }
        };
        let space = asks_space()?;
        // Its seats would read every earlier question.
        let project = project.filter(|project| project != space.project());
        Ok(Self { space, project, is_kept: false, folder: context.folder() })
    }

    /// For `--keep`. It makes the project's space if there is none yet.
    pub fn in_project(self) -> Result<Self, Problem> {
        let space = Space::find_or_init(self.project.as_ref().unwrap_or(&self.folder))?;
        Ok(Self { project: Some(space.project().into()), space, is_kept: true, ..self })
    }

    /// The room that is named, or else the last one that was asked from this project.
    pub fn of_earlier(context: &Context, named: Option<&str>) -> Result<(Self, Name), Problem> {
        let here = Self::for_new(context)?;
        let last = || fs::read_to_string(here.last_file()?).ok();
        let none = || {
            let place = here
                .project
                .as_ref()
                .map_or("outside a project".into(), |project| format!("in {}", project.display()));
            let hint = "Leave out `--continue`, or name the room with `--room`.";
            Problem::usage("no_room", format!("You have asked nothing {place} yet."), hint)
        };
        let room = parse_name(&named.map(String::from).or_else(last).ok_or_else(none)?)?;
        let space = context.space_of(room.as_str())?;
        let (project, is_kept) = match Lineup::of_room(&space, &room)?.away {
            Some(Away::Project(project)) => (Some(project), false),
            Some(Away::EmptyFolder) => (None, false),
            None => (Some(space.project().into()), true),
        };
        Ok((Self { space, project, is_kept, folder: here.folder }, room))
    }

    pub fn away(&self) -> Option<Away> {
        (!self.is_kept).then(|| self.project.clone().map_or(Away::EmptyFolder, Away::Project))
    }

    /// For `--continue`.
    pub fn remember(&self, room: &Name) {
        let Some(file) = self.last_file() else { return };
        fs::create_dir_all(file.parent().unwrap_or(&file))
            .and_then(|()| fs::write(&file, room.as_str()))
            .or_log("note the last room that was asked");
    }

    fn last_file(&self) -> Option<PathBuf> {
        last_file(self.project.as_deref().unwrap_or(Path::new("")))
    }
}

fn last_file(project: &Path) -> Option<PathBuf> {
    let name = hex::encode(Sha256::digest(project.as_os_str().as_encoded_bytes()));
    Some(asks_folder()?.join(LAST).join(name))
}

/// Has `--continue` follow a room to its `new` name, or forget one that is being deleted.
pub fn move_last_asked(space: &Space, old: &Name, new: Option<&Name>) {
    // The folder of asks has the rooms of every project.
    let files: Vec<_> = match context::asks().filter(|asks| asks.path() == space.path()) {
        Some(asks) => substrate_durable::children(&asks.project().join(LAST)).collect(),
        None => last_file(space.project()).into_iter().collect(),
    };
    let named = |file: &Path| fs::read_to_string(file).ok()?.parse::<Name>().ok();
    for file in files.iter().filter(|file| named(file).as_ref() == Some(old)) {
        new.map_or_else(|| fs::remove_file(file), |new| fs::write(file, new.as_str()))
            .or_log("note the last room that was asked");
    }
}

/// Such as `ask-is-this-safe-3f2a9c`. A word with a digit may be part of a secret, which could be
/// redacted from entries but not from a name.
pub fn room_name(start: &str, question: &str) -> Result<Name, Problem> {
    let is_plain = |word: &&str| word.len() <= 12 && word.chars().all(|c| c.is_ascii_alphabetic());
    let words = question.split_whitespace().map(|word| word.trim_end_matches(['?', ',', '.', ':']));
    let words = words.filter(|word| !word.is_empty()).filter(is_plain).take(3);
    let words: String = words.map(|word| word.to_lowercase() + "-").collect();
    let id = substrate_bus::new_run_id();
    parse_name(&format!("{start}-{words}{}", &id[id.len() - 6..]))
}
