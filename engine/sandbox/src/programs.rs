//! The profiles for whole outside programs, such as a seat's command or an ACP agent.
//!
//! Unlike a model's command, such a program needs its login, its settings and the network. So it
//! sees the machine as it is, and only what it may change or read is narrowed.

use std::path::{Path, PathBuf};

use substrate_text::git::GitFolders;
use substrate_workspace::protection::{Protection, Secrets, credentials};
use substrate_workspace::walk::{Kind, list};
use substrate_workspace::{Checkout, Doing, Origin, Workspace};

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

    /// With a private checkout in the project's place. It needs `CAN_MOUNT`.
    pub fn for_agent_in(checkout: &Checkout) -> Result<Self> {
        Self::on_machine(&checkout.origin.project, agent_rules(), |project| {
            let hidden = real(credentials(project)).map(Rule::hide);
            Ok(checkout_rules(checkout)?.into_iter().chain(hidden).collect())
        })
    }

    fn for_agent(project: &Path, access: fn(PathBuf) -> Rule) -> Result<Self> {
        Self::on_machine(project, agent_rules(), |project| seat_rules(project, access))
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
    pub fn with_checkout(checkout: &Checkout) -> Result<Self> {
        Self::on_machine(&checkout.origin.project, vec![Rule::write("/")], |project| {
            let space = real([project.join(".substrate")]).map(Rule::read);
            let others = real([checkout.all().into()]).filter(|it| !it.starts_with(project));
            Ok(checkout_rules(checkout)?
                .into_iter()
                .chain(space)
                .chain(others.map(Rule::hide))
                .collect())
        })
    }

    /// Puts a checkout in the project's place and no more, for a coding agent that starts sandboxes
    /// of its own. It needs `can_nest`.
    pub fn only_checkout(checkout: &Checkout) -> Result<Self> {
        let mounts =
            Self::on_machine(&checkout.origin.project, vec![], |_| checkout_rules(checkout))?;
        Ok(Self { base: Base::Unconfined, ..mounts })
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

fn agent_rules() -> Vec<Rule> {
    let temporary = real(["/tmp".into(), "/var/tmp".into(), std::env::temp_dir()]);
    temporary.map(Rule::write).chain(home_rules()).collect()
}

fn checkout_rules(checkout: &Checkout) -> Result<Vec<Rule>> {
    let project = &checkout.origin.project;
    let own = Rule::Write { source: checkout.folder.clone(), path: project.clone() };
    Ok([own].into_iter().chain(shared_rules(&checkout.origin, project)?).collect())
}

/// Shows what a checkout shares with its project, read-only and without `.substrate` or secrets.
/// `seen_at` is where the checkout appears.
pub(crate) fn shared_rules(origin: &Origin, seen_at: &Path) -> Result<Vec<Rule>> {
    let project = &origin.project;
    let workspace = Workspace::open(project, Secrets::Hidden, &project.join(".substrate"))?;
    let with = |protection| {
        let protected = &workspace.protected;
        origin.shared.iter().filter(move |path| protected.of(path) == protection)
    };
    let shown = with(None).chain(with(Some(Protection::ReadOnly)));
    let shown =
        shown.map(|path| Rule::Read { source: project.join(path), path: seen_at.join(path) });
    Ok(shown.chain(project_rules(&workspace, with(None).cloned().collect(), seen_at)).collect())
}

/// The project, with its secrets, `.substrate` and the user's credentials hidden.
fn seat_rules(project: &Path, access: fn(PathBuf) -> Rule) -> Result<Vec<Rule>> {
    let workspace = Workspace::open(project, Secrets::Hidden, &project.join(".substrate"))?;
    let mut rules = vec![access(workspace.root.clone())];
    rules.extend(project_rules(&workspace, vec![PathBuf::new()], &workspace.root));
    rules.extend(real(credentials(project)).map(Rule::hide));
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
fn project_rules(workspace: &Workspace, mut ahead: Vec<PathBuf>, seen_at: &Path) -> Vec<Rule> {
    let mut rules = Vec::new();
    while let Some(folder) = ahead.pop() {
        for entry in list(workspace, &folder).unwrap_or_default() {
            match (workspace.protected.of(&entry.path), entry.kind) {
                (_, Kind::Link) => {}
                (None, Kind::Folder) => ahead.push(entry.path),
                (None, _) => {}
                (Some(Protection::ReadOnly), _) => {
                    let source = workspace.root.join(&entry.path);
                    rules.push(Rule::Read { source, path: seen_at.join(entry.path) })
                }
                (Some(Protection::Hidden), kind) => {
                    let is_folder = matches!(kind, Kind::Folder);
                    rules.push(Rule::Hide { path: seen_at.join(entry.path), is_folder })
                }
            }
        }
    }
    rules
}
