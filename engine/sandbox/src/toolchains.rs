//! Finds the folders that the programs on PATH need, without their neighbours: `~/.cargo/bin` but
//! not `~/.cargo/credentials.toml`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What an installation keeps beside its `bin` or `shims` folder.
const BESIDE_PROGRAMS: &[&str] = &[
    "bin",
    "include",
    "installs",
    "lib",
    "lib64",
    "libexec",
    "pkg",
    "plugins",
    "pyenv.d",
    "pyvenv.cfg",
    "rbenv.d",
    "shims",
    "version",
    "versions",
];
/// The same, where the name would mean a user's own data in `~/.local` or `~/go`.
const BESIDE_SYSTEM_PROGRAMS: &[&str] = &["conf", "share", "src", "ssl"];

pub struct Toolchains {
    /// To be readable, in order, with none inside another.
    pub paths: Vec<PathBuf>,
    /// The whole environment of a command, but for its home and temporary folders.
    pub variables: Vec<(&'static str, OsString)>,
}

/// `system` is visible anyway. Nothing that holds the workspace, `private` or the home folder is
/// made visible. What is in the workspace is not trusted, since a command could have put it there.
/// `named` are programs that are wanted although they are not on PATH.
pub fn find(
    system: &[&str],
    workspace: &Path,
    private: &[PathBuf],
    named: &[PathBuf],
) -> Toolchains {
    let home = std::env::home_dir().unwrap_or_else(|| "/".into());
    let in_system = |path: &Path| system.iter().any(|folder| path.starts_with(folder));
    let search = std::env::var_os("PATH").unwrap_or_default();
    let mut search: Vec<_> = std::env::split_paths(&search).filter(|it| it.is_absolute()).collect();
    search.extend(["/usr/bin".into(), "/bin".into()]);

    let in_workspace = |path: &Path| {
        let resolves_inside =
            |it: &Path| it.canonicalize().is_ok_and(|it| it.starts_with(workspace));
        path.ancestors().any(resolves_inside)
    };
    let outside: Vec<_> = search.iter().filter(|folder| !in_workspace(folder)).collect();

    let mut paths = BTreeSet::new();
    // Installers such as pipx and venv put links on PATH, to programs that live elsewhere.
    let linked =
        outside.iter().filter(|folder| !in_system(folder) || folder.starts_with("/usr/local"));
    let mut linked: BTreeSet<_> = linked.flat_map(|folder| link_targets(folder)).collect();
    for program in named.iter().filter(|program| !in_workspace(program)) {
        let folder = program.parent().filter(|it| it.ends_with("bin") && !in_system(it));
        linked.extend(folder.into_iter().flat_map(link_targets).chain([program.clone()]));
    }
    let environments = [".venv/bin", "venv/bin"].map(|bin| workspace.join(bin));
    let environments = environments.iter().chain(search.iter().filter(|it| in_workspace(it)));
    linked.extend(environments.filter_map(|bin| installed_python(bin)));
    for program in linked {
        match program.parent() {
            Some(folder) if folder.ends_with("bin") => paths.extend(installation(folder, &home)),
            _ => drop(paths.insert(program)),
        }
    }
    paths.extend(outside.iter().flat_map(|folder| installation(folder, &home)));

    let mut variables = vec![
        ("PATH", std::env::join_paths(&search).unwrap_or_default()),
        ("LANG", "C.UTF-8".into()),
        ("TERM", "dumb".into()),
    ];
    let rustup =
        std::env::var_os("RUSTUP_HOME").map_or_else(|| home.join(".rustup"), PathBuf::from);
    if rustup.is_dir() {
        paths.insert(rustup.clone());
        variables.push(("RUSTUP_HOME", rustup.into()));
    }

    let mut kept: Vec<PathBuf> = Vec::new();
    for path in paths {
        let Ok(real) = path.canonicalize() else { continue };
        let exposes = private.iter().chain([&home]).any(|folder| folder.starts_with(&real));
        let exposes = exposes || workspace.starts_with(&real) || in_workspace(&path);
        if !exposes && !in_system(&path) && !kept.last().is_some_and(|last| path.starts_with(last))
        {
            kept.push(path);
        }
    }
    Toolchains { paths: kept, variables }
}

fn installation(programs: &Path, home: &Path) -> Vec<PathBuf> {
    let is_standard = programs.ends_with("bin") || programs.ends_with("shims");
    let prefix = programs.parent().filter(|prefix| is_standard && *prefix != home);
    let Some(prefix) = prefix else { return vec![programs.into()] };
    let more = if prefix.parent() == Some(home) { &[] } else { BESIDE_SYSTEM_PROGRAMS };
    BESIDE_PROGRAMS.iter().chain(more).map(|name| prefix.join(name)).collect()
}

/// The interpreter that a virtual environment was made from, which need not be on PATH. The link
/// could lead anywhere, so it counts only if it ends beside Python's standard library.
fn installed_python(programs: &Path) -> Option<PathBuf> {
    let python = programs.join("python").canonicalize().ok()?;
    let prefix = python.parent().filter(|it| it.ends_with("bin"))?.parent()?;
    let mut libraries = prefix.join("lib").read_dir().ok()?.flatten();
    libraries.any(|it| it.path().join("os.py").is_file()).then_some(python)
}

/// The programs to which the links in a folder lead.
fn link_targets(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_program = |path: &PathBuf| {
        path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
    };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    links.filter_map(|link| link.path().canonicalize().ok()).filter(is_program)
}
