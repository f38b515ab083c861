//! The sandbox on Linux: bubblewrap, with new namespaces, no capabilities and a seccomp filter.
//! It starts from an empty file system, and sees only what is mounted here.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use super::enclosure::Rule;
use super::{View, seccomp, toolchains};
use crate::durable::{make_private_folder, remove_tree};
use crate::error::{Doing, Error, Result};
use crate::policy::WORKSPACE;
use crate::protection::Protection;
use crate::workspace::{Access, dotted, shown};

pub const LASTS: bool = true;

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];

/// The starts of the names in /etc that programs need. The rest may hold passwords and keys.
const SETTINGS: &[&str] = &[
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "debian_version",
    "fonts",
    "gai.conf",
    "group",
    "host.conf",
    "hosts",
    "java",
    "ld.so",
    "ld-musl",
    "locale",
    "localtime",
    "magic",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "perl",
    "protocols",
    "python",
    "resolv.conf",
    "services",
    "terminfo",
    "timezone",
];
const NESTED_SETTINGS: &[&str] = &[
    "/etc/maven/m2.conf",
    "/etc/maven/logging",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

/// `kill -1` reaches only the sandbox's own PID namespace, which the first line makes sure of.
/// Opening the outputs afresh keeps one command's `O_NONBLOCK` from the next. The last two
/// settings hold between two checks of the caps: the kernel ends a flood of forks, and when memory
/// runs out it kills a command first.
const LOOP: &str = r#"[ $$ = 1 ] || exit
exec 3>&1 4>&2 >/dev/null 2>&1
ulimit -u 32768; echo 1000 >/proc/self/oom_score_adj
status=0
while echo $status >&0; do
    bash --norc -c "$0" bash >/proc/1/fd/3 2>/proc/1/fd/4 3>&- 4>&-
    status=$?
    while kill -KILL -1; do :; done
done"#;

/// What the waiting Bash runs. It reads a length and then the command, and leaves the command
/// neither the socket nor a variable of its own.
const RUNNER: &str =
    r#"read -r n && LC_ALL=C read -r -N "$n" c || exit 125; exec </dev/null; eval "unset n c; $c""#;

/// Hands bubblewrap its options, its filter and a file for its report as open descriptors.
const LAUNCH: &str = r#"exec bwrap --args 5 "$@" 5<options 6<filter 7>started"#;

pub fn command(view: &View) -> Result<Command> {
    let mut private = vec![view.scratch.to_owned()];
    private.extend(substrate_text::folders::state());
    let toolchains = toolchains::find(SYSTEM, &view.workspace.root, &private);

    let mut options = Options::default();
    options.words(&["--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1"]);
    options.words(&["--cap-drop", "ALL", "--hostname", "sandbox"]);
    options.words(&["--seccomp", "6", "--info-fd", "7"]);
    if view.network {
        options.words(&["--share-net"]);
    }
    options.words(&["--proc", "/proc", "--dev", "/dev"]);
    options.mount("--bind", &temporary_folder(view, &toolchains.paths)?, "/tmp".as_ref());
    mount_system(&mut options);
    mount_toolchains(view, &toolchains.paths, &private, &mut options);
    mount_workspace(view, &mut options)?;
    options.words(&["--remount-ro", "/", "--chdir", WORKSPACE]);

    let filter = seccomp::filter(view.network).map_err(|error| unavailable(&error.to_string()))?;
    for (name, contents) in [("options", options.each_ended_by_nul()), ("filter", filter)] {
        let path = view.scratch.join(name);
        std::fs::write(&path, contents).doing("write", &path)?;
    }
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LAUNCH, "sh", "bash", "--norc", "-c", LOOP, RUNNER]);
    command.current_dir(view.scratch).env_clear().envs(toolchains.variables);
    command.envs([("HOME", "/tmp/.home"), ("TMPDIR", "/tmp")]);
    Ok(command)
}

/// Clears the names under which mount points will be made, as a command may have left links there.
fn temporary_folder(view: &View, toolchains: &[PathBuf]) -> Result<PathBuf> {
    let folder = view.scratch.join("tmp");
    for path in toolchains.iter().chain([&view.workspace.root]) {
        if let Some(name) = path.strip_prefix("/tmp").ok().and_then(|inside| inside.iter().next()) {
            remove_tree(&folder.join(name))?;
        }
    }
    if folder.join(".home").symlink_metadata().is_err() {
        make_private_folder(&folder.join(".home"))?;
    }
    Ok(folder)
}

fn mount_system(options: &mut Options) {
    for folder in SYSTEM.iter().map(Path::new) {
        match folder.read_link() {
            Ok(target) => options.mount("--symlink", &target, folder),
            Err(_) => options.mount("--ro-bind-try", folder, folder),
        }
    }
    let settings = Path::new("/etc").read_dir().into_iter().flatten().flatten().filter(|entry| {
        SETTINGS.iter().any(|start| entry.file_name().as_bytes().starts_with(start.as_bytes()))
    });
    for path in settings.map(|entry| entry.path()).chain(NESTED_SETTINGS.iter().map(PathBuf::from))
    {
        options.mount("--ro-bind-try", &path, &path);
    }
}

/// Where the workspace, the home folder or a `private` one lies in what is now visible, it is covered.
fn mount_toolchains(
    view: &View,
    toolchains: &[PathBuf],
    private: &[PathBuf],
    options: &mut Options,
) {
    let root = &view.workspace.root;
    for path in toolchains {
        options.mount("--ro-bind-try", path, path);
    }
    let is_shown = |path: &Path| {
        let mut shown = SYSTEM.iter().map(Path::new).chain(toolchains.iter().map(PathBuf::as_path));
        shown.any(|folder| path.starts_with(folder))
    };
    for folder in private.iter().chain([root]).chain(&std::env::home_dir()) {
        if is_shown(folder) && folder.is_dir() && !SYSTEM.iter().any(|it| folder == Path::new(it)) {
            options.at("--tmpfs", folder);
        }
    }
    // Virtual environments and build caches name the workspace by its real path.
    let is_ours = view.scratch.parent() == root.parent();
    let is_taken = [WORKSPACE, "/dev", "/proc", "/etc"].iter().any(|it| root.starts_with(it));
    if !is_ours && !is_taken && !is_shown(root) && root != Path::new("/tmp") {
        options.mount("--symlink", WORKSPACE.as_ref(), root);
    }
}

fn mount_workspace(view: &View, options: &mut Options) -> Result<()> {
    let workspace = view.workspace;
    let inside = |path: &Path| Path::new(WORKSPACE).join(path);
    options.at("--dir", WORKSPACE.as_ref());
    // A mount can't be written without being read, so only what is in both lists is writable.
    let mut roots: Vec<_> =
        workspace.read_roots.iter().chain(&workspace.write_roots).map(PathBuf::as_path).collect();
    // These are hidden by their path, and a folder that is a mount can't be renamed.
    roots.extend(workspace.protected.private.iter().flat_map(|it| it.ancestors().skip(1)));
    roots.sort();
    roots.dedup();
    for root in roots {
        let is_itself = |access| workspace.locate(&shown(root), access).is_ok_and(|it| it == root);
        if is_itself(Access::Edit) {
            if !workspace.dir.exists(dotted(root)) {
                workspace.dir.create_dir_all(root).doing("make the folder", root)?;
            }
            options.mount("--bind", &workspace.root.join(root), &inside(root));
        } else if is_itself(Access::Read) {
            options.mount("--ro-bind-try", &workspace.root.join(root), &inside(root));
        }
    }
    // A mount on a link would land on its target, which has a guard of its own if it needs one.
    let guards = view.guards.iter().filter(|(_, guard)| !guard.kind.is_symlink());
    for (path, guard) in guards.filter(|(path, _)| workspace.is_readable(path)) {
        let target = inside(path);
        match guard.protection {
            Protection::ReadOnly => options.mount("--ro-bind", &workspace.root.join(path), &target),
            Protection::Hidden => options.hide(&target, guard.kind.is_dir()),
        }
    }
    Ok(())
}

pub fn enclosure(rules: &[Rule]) -> Vec<OsString> {
    let mut options = Options::default();
    options.words(&["bwrap", "--unshare-user", "--unshare-pid", "--cap-drop", "ALL"]);
    options.words(&["--die-with-parent", "--new-session", "--ro-bind", "/", "/"]);
    for (path, protection) in rules {
        match protection {
            None => options.mount("--bind", path, path),
            Some(Protection::ReadOnly) => options.mount("--ro-bind", path, path),
            Some(Protection::Hidden) => options.hide(path, path.is_dir()),
        }
    }
    // In the host's /proc, another process's `root` would lead around the mounts.
    options.words(&["--proc", "/proc", "--dev-bind", "/dev", "/dev", "--"]);
    options.0
}

/// Bubblewrap's options.
#[derive(Default)]
struct Options(Vec<OsString>);

impl Options {
    fn words(&mut self, words: &[impl AsRef<OsStr>]) {
        self.0.extend(words.iter().map(OsString::from));
    }

    fn each_ended_by_nul(&self) -> Vec<u8> {
        self.0.iter().flat_map(|word| word.as_bytes().iter().chain(&[0])).copied().collect()
    }

    fn hide(&mut self, target: &Path, is_folder: bool) {
        if is_folder {
            self.at("--tmpfs", target);
            self.at("--remount-ro", target);
        } else {
            // Devices don't open through this kind of mount, so reading fails too.
            self.mount("--ro-bind", "/dev/null".as_ref(), target);
        }
    }

    fn at(&mut self, option: &str, target: &Path) {
        self.words(&[option.as_ref(), target]);
    }

    fn mount(&mut self, option: &str, source: &Path, target: &Path) {
        self.words(&[option.as_ref(), source, target]);
    }
}

fn first_process(scratch: &Path) -> Option<Pid> {
    let report = std::fs::read(scratch.join("started")).unwrap_or_default();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap_or_default();
    Pid::from_raw(report["child-pid"].as_i64()?.try_into().ok()?)
}

/// The sandbox's own `/`, seen from outside.
pub fn root(scratch: &Path) -> Option<PathBuf> {
    Some(format!("/proc/{}/root", first_process(scratch)?.as_raw_nonzero()).into())
}

/// The end of a namespace's first process ends all the others, and bubblewrap exits only then.
pub fn kill(bubblewrap: &mut Child, scratch: &Path) {
    if first_process(scratch).is_none_or(|first| kill_process(first, Signal::KILL).is_err()) {
        let _ = bubblewrap.kill();
    }
}

pub fn unavailable(cause: &str) -> Error {
    let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let cure = if mentions(&["bwrap: not found", "bwrap: command not found"]) {
        "Install bubblewrap, for example with `sudo apt install bubblewrap`."
    } else if mentions(&["uid map", "RTM_NEWADDR"]) {
        "AppArmor restricts user namespaces here, as on Ubuntu 24.04. Load its \
         `bwrap-userns-restrict` profile, from the package apparmor-profiles."
    } else if mentions(&["maximum number of arguments"]) {
        "The workspace has over 2,500 secret files and `.git` folders to cover. Use a smaller one."
    } else if mentions(&["namespace", "mount proc"]) {
        "Allow unprivileged user namespaces (`sysctl user.max_user_namespaces`). In a container, \
         its seccomp profile and its masked /proc paths must allow them too."
    } else {
        "Check that Bash is installed, and that `bwrap --unshare-all --ro-bind / / true` works."
    };
    Error::NoSandbox { cause: cause.into(), cure }
}
