//! The sandbox on Linux: bubblewrap, with new namespaces and no capabilities. A model's commands
//! also get a seccomp filter, and start from an empty file system.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use substrate_text::OrLog;
use substrate_workspace::Doing;

use crate::error::{Error, Result};
use crate::profile::{Base, Profile, Rule};
use crate::seccomp;

pub const LASTS: bool = true;
pub const CAN_MOUNT: bool = true;

pub const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];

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

/// What every program needs.
pub fn system_rules() -> Vec<Rule> {
    let folders = SYSTEM.iter().map(|folder| match Path::new(folder).read_link() {
        Ok(target) => Rule::Link { target, path: folder.into() },
        Err(_) => Rule::read(folder),
    });
    let settings = Path::new("/etc").read_dir().into_iter().flatten().flatten().filter(|entry| {
        SETTINGS.iter().any(|start| entry.file_name().as_bytes().starts_with(start.as_bytes()))
    });
    let settings =
        settings.map(|entry| entry.path()).chain(NESTED_SETTINGS.iter().map(PathBuf::from));
    folders.chain(settings.map(Rule::read)).collect()
}

pub fn words(profile: &Profile) -> Vec<OsString> {
    ["bwrap".into()].into_iter().chain(options(profile).0).chain(["--".into()]).collect()
}

/// The shell's loop. Its options, its filter and its report are files in `scratch`.
pub fn shell(profile: &Profile, scratch: &Path) -> Result<Command> {
    let mut options = options(profile);
    options.words(&["--as-pid-1", "--seccomp", "6", "--info-fd", "7"]);
    let network = !matches!(profile.base, Base::Nothing { network: false, .. });
    let filter = seccomp::filter(network).map_err(|error| unavailable(&error.to_string()))?;
    for (name, contents) in [("options", options.each_ended_by_nul()), ("filter", filter)] {
        let path = scratch.join(name);
        std::fs::write(&path, contents).doing("write", &path)?;
    }
    let mut command = Command::new("/bin/sh");
    command.args(["-c", LAUNCH, "sh", "bash", "--norc", "-c", LOOP, RUNNER]).current_dir(scratch);
    Ok(command)
}

fn options(profile: &Profile) -> Options {
    let mut options = Options::default();
    if !matches!(profile.base, Base::Unconfined) {
        options.words(&["--die-with-parent", "--new-session", "--cap-drop", "ALL"]);
    }
    match profile.base {
        Base::Unconfined => {
            options.words(&["--unshare-user", "--dev-bind", "/", "/"]);
            profile.rules.iter().for_each(|rule| options.rule(rule));
        }
        Base::Machine => {
            options.words(&["--unshare-user", "--unshare-pid", "--ro-bind", "/", "/"]);
            profile.rules.iter().for_each(|rule| options.rule(rule));
            // In the host's /proc, another process's `root` would lead around the mounts.
            options.words(&["--proc", "/proc", "--dev-bind", "/dev", "/dev"]);
        }
        Base::Nothing { network, .. } => {
            options.words(&["--unshare-all", "--hostname", "sandbox"]);
            if network {
                options.words(&["--share-net"]);
            }
            options.words(&["--proc", "/proc", "--dev", "/dev"]);
            options.at("--dir", &profile.folder);
            profile.rules.iter().for_each(|rule| options.rule(rule));
            options.words(&["--remount-ro", "/"]);
        }
    }
    options.at("--chdir", &profile.folder);
    options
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

    fn rule(&mut self, rule: &Rule) {
        match rule {
            Rule::Read { source, path } => self.mount("--ro-bind-try", source, path),
            Rule::Write { source, path } => self.mount("--bind", source, path),
            Rule::Hide { path, is_folder: true } => {
                self.at("--tmpfs", path);
                self.at("--remount-ro", path);
            }
            // Devices don't open through this kind of mount, so reading fails too.
            Rule::Hide { path, .. } => self.mount("--ro-bind", "/dev/null".as_ref(), path),
            Rule::Empty(path) => self.at("--tmpfs", path),
            Rule::Link { target, path } => self.mount("--symlink", target, path),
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
        bubblewrap.kill().or_log("end a sandbox");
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
    Error::Unavailable { cause: cause.into(), cure }
}
