//! Holds a whole outside program, such as a coding agent, to a seat's rights.
//!
//! Unlike a command in the sandbox, it needs its login, its settings and the network. So it sees
//! the machine as it is, and only what it may change or read is narrowed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::system;
use crate::error::Result;
use crate::policy::{Policy, Rights};
use crate::protection::{Protection, Secrets, credentials};
use crate::walk::{Kind, list};
use crate::workspace::Workspace;

/// What in the home folder would make a later shell, Git or Substrate run something.
const START_UP: &[&str] = &[
    ".bash_login",
    ".bash_profile",
    ".bashrc",
    ".config/autostart",
    ".config/fish",
    ".config/git",
    ".config/systemd",
    ".gitconfig",
    ".profile",
    ".zprofile",
    ".zshenv",
    ".zshrc",
];

/// A path, and its protection if it has any. Of two that cover a file, the later holds.
pub type Rule = (PathBuf, Option<Protection>);

/// The words to put before a command, to enclose it. Fails where the system can't do that.
pub fn enclosure(project: &Path, rights: Rights) -> Result<Vec<OsString>> {
    let temporary = ["/tmp".into(), "/var/tmp".into(), std::env::temp_dir()];
    let mut rules: Vec<Rule> = temporary.into_iter().map(|folder| (folder, None)).collect();
    rules.extend(home_rules());
    rules.extend(seat_rules(project, rights)?);
    words_for(rules)
}

/// The same for a command that may only read the project. What else it changes is its own affair.
pub fn read_only_enclosure(project: &Path) -> Result<Vec<OsString>> {
    words_for([vec![("/".into(), None)], seat_rules(project, Rights::Read)?].concat())
}

/// The same for a command that is trusted with everything, Substrate's own commands included,
/// except to change the project's files just now.
pub fn frozen_enclosure(project: &Path) -> Result<Vec<OsString>> {
    let frozen = (project.into(), Some(Protection::ReadOnly));
    words_for(vec![("/".into(), None), frozen, (project.join(".substrate"), None)])
}

/// The project as `rights` allow, with its secrets, `.substrate` and the user's credentials hidden.
fn seat_rules(project: &Path, rights: Rights) -> Result<Vec<Rule>> {
    let private = project.join(".substrate");
    let workspace = Workspace::open(project, &Policy::default(), Secrets::Hidden, &private)?;
    let protection = (rights == Rights::Read).then_some(Protection::ReadOnly);
    let mut rules = vec![(workspace.root.clone(), protection)];
    rules.extend(project_rules(&workspace));
    rules.extend(credentials().into_iter().map(|path| (path, Some(Protection::Hidden))));
    Ok(rules)
}

fn words_for(rules: Vec<Rule>) -> Result<Vec<OsString>> {
    let real = |(path, protection): Rule| Some((path.canonicalize().ok()?, protection));
    let words = system::enclosure(&rules.into_iter().filter_map(real).collect::<Vec<_>>());
    // Once the program runs, its own failures and the enclosure's would look alike.
    match Command::new(&words[0]).args(&words[1..]).arg("true").stdin(Stdio::null()).output() {
        Ok(tried) if tried.status.success() => Ok(words),
        Ok(tried) => Err(system::unavailable(String::from_utf8_lossy(&tried.stderr).trim())),
        Err(_) => Err(system::unavailable(&format!("{}: not found", words[0].display()))),
    }
}

/// Programs keep their settings in the home folder's hidden files, or on macOS in its `Library`.
fn home_rules() -> Vec<Rule> {
    let Some(home) = std::env::home_dir().filter(|home| home.parent().is_some()) else {
        return Vec::new();
    };
    let entries = home.read_dir().into_iter().flatten().flatten();
    let documents = entries.filter(|entry| {
        let name = entry.file_name();
        !name.as_encoded_bytes().starts_with(b".")
            && name != "Library"
            && entry.file_type().is_ok_and(|kind| !kind.is_symlink())
    });
    let search = std::env::var_os("PATH").unwrap_or_default();
    let programs = std::env::split_paths(&search).filter(|it| it.starts_with(&home) && *it != home);
    let kept = documents
        .map(|entry| entry.path())
        .chain(START_UP.iter().map(|name| home.join(name)))
        .chain(programs)
        .chain(substrate_text::folders::config());
    let kept = kept.map(|path| (path, Some(Protection::ReadOnly)));
    [(home.clone(), None)].into_iter().chain(kept).collect()
}

/// A link is left out: its target has a rule of its own, if it needs one.
fn project_rules(workspace: &Workspace) -> Vec<Rule> {
    let (mut rules, mut ahead) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = ahead.pop() {
        for entry in list(workspace, &folder).unwrap_or_default() {
            match (workspace.protected.of(&entry.path), entry.kind) {
                (_, Kind::Link) => {}
                (None, Kind::Folder) => ahead.push(entry.path),
                (None, _) => {}
                (protection, _) => rules.push((workspace.root.join(entry.path), protection)),
            }
        }
    }
    rules
}
