//! The profiles for whole outside programs, such as a seat's command or an ACP agent.
//!
//! Unlike a model's command, such a program needs its login, its settings and the network. So it
//! sees the machine as it is, and only what it may change or read is narrowed.

use std::path::{Path, PathBuf};

use substrate_text::git::GitFolders;
use substrate_workspace::protection::{Protection, Secrets, credentials};
use substrate_workspace::walk::{Kind, list};
use substrate_workspace::{Checkout, Doing, Workspace};

use crate::error::Result;
use crate::profile::{Base, Profile, Rule};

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

impl Profile {
    /// For a coding agent that may read the project. Outside it, it can change only its settings
    /// and temporary files.
    pub fn for_reading_agent(project: &Path) -> Result<Self> {
        Self::for_agent(project, Rule::read)
    }

    pub fn for_writing_agent(project: &Path) -> Result<Self> {
        Self::for_agent(project, Rule::write)
    }

    fn for_agent(project: &Path, access: fn(PathBuf) -> Rule) -> Result<Self> {
        let temporary = real(["/tmp".into(), "/var/tmp".into(), std::env::temp_dir()]);
        let outside = temporary.map(Rule::write).chain(home_rules()).collect();
        Self::on_machine(project, outside, |project| seat_rules(project, access))
    }

    /// For a command that may only read the project. What else it changes is its own affair.
    pub fn for_reading_command(project: &Path) -> Result<Self> {
        Self::on_machine(project, vec![Rule::write("/")], |project| seat_rules(project, Rule::read))
    }

    /// For a command that is trusted with everything, Substrate's own commands included, except to
    /// change the project's files just now.
    pub fn with_project_read_only(project: &Path) -> Result<Self> {
        Self::on_machine(project, vec![Rule::write("/")], |project| {
            let space = real([project.join(".substrate")]).map(Rule::write);
            Ok([Rule::read(project)].into_iter().chain(space).collect())
        })
    }

    /// For a trusted program, with a private checkout in the project's place. `.substrate` is
    /// read-only too, or a `git clean` there would empty the rooms. It needs `CAN_MOUNT`.
    pub fn with_checkout(project: &Path, checkout: &Checkout) -> Result<Self> {
        Self::on_machine(project, vec![Rule::write("/")], |project| {
            let own = Rule::Write { source: checkout.folder.clone(), path: project.into() };
            let workspace = Workspace::open(project, Secrets::Hidden, &checkout.folder)?;
            let (mut rules, is_open) =
                (vec![own], |it: &&PathBuf| workspace.protected.of(it).is_none());
            rules.extend(checkout.shared.iter().map(|path| Rule::read(project.join(path))));
            rules.extend(project_rules(
                &workspace,
                checkout.shared.iter().filter(is_open).cloned().collect(),
            ));
            Ok(rules)
        })
    }

    /// The repository is read-only wherever it lies, as it may for a linked worktree.
    fn on_machine(
        project: &Path,
        mut rules: Vec<Rule>,
        inside: impl FnOnce(&Path) -> Result<Vec<Rule>>,
    ) -> Result<Self> {
        let folder = project.canonicalize().doing("open", project)?;
        let git =
            GitFolders::around(&folder).into_iter().flat_map(|(_, git)| [git.common, git.own]);
        rules.extend(real(git).filter(|git| !git.starts_with(&folder)).map(Rule::read));
        rules.extend(inside(&folder)?);
        Ok(Self { base: Base::Machine, rules, folder })
    }
}

/// Those that exist, without their links.
fn real(paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths.into_iter().filter_map(|path| path.canonicalize().ok())
}

/// The project, with its secrets, `.substrate` and the user's credentials hidden.
fn seat_rules(project: &Path, access: fn(PathBuf) -> Rule) -> Result<Vec<Rule>> {
    let workspace = Workspace::open(project, Secrets::Hidden, &project.join(".substrate"))?;
    let mut rules = vec![access(workspace.root.clone())];
    rules.extend(project_rules(&workspace, vec![PathBuf::new()]));
    rules.extend(real(credentials()).map(Rule::hide));
    Ok(rules)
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
    real([home.clone()]).map(Rule::write).chain(real(kept).map(Rule::read)).collect()
}

/// For what is protected under these folders. A link is left out: its target has a rule of its own, if it needs one.
fn project_rules(workspace: &Workspace, mut ahead: Vec<PathBuf>) -> Vec<Rule> {
    let mut rules = Vec::new();
    while let Some(folder) = ahead.pop() {
        for entry in list(workspace, &folder).unwrap_or_default() {
            match (workspace.protected.of(&entry.path), entry.kind) {
                (_, Kind::Link) => {}
                (None, Kind::Folder) => ahead.push(entry.path),
                (None, _) => {}
                (Some(Protection::ReadOnly), _) => {
                    rules.push(Rule::read(workspace.root.join(entry.path)))
                }
                (Some(Protection::Hidden), _) => {
                    rules.push(Rule::hide(workspace.root.join(entry.path)))
                }
            }
        }
    }
    rules
}
