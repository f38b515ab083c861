//! The sandbox on macOS: `sandbox-exec`, with a profile that denies whatever it does not name.
//!
//! There are no mounts, so commands see the workspace at its real path. There is no PID namespace
//! either, so each command gets its own sandbox, which ends as one process group.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group};

use super::enclosure::Rule;
use super::{View, toolchains};
use crate::durable::make_private_folder;
use crate::error::{Doing, Error, Result};
use crate::protection::Protection;

pub const LASTS: bool = false;

const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/System",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Applications/Xcode.app",
    "/opt/homebrew/Cellar",
    "/opt/homebrew/opt",
    "/private/etc/ssl",
    "/private/var/db/timezone",
    "/private/var/select",
];

/// The system's Bash is too old for `read -N`. The last `read` holds the group until it is killed.
const ONCE: &str = r#"echo 0 >&0
read -r n && c=$(head -c "$n") && bash --norc -c "$c" bash </dev/null
echo $? >&0
read -r"#;

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
"#;

pub fn command(view: &View) -> Result<Command> {
    let workspace = view.workspace;
    let temporary = view.scratch.join("tmp").canonicalize().doing("open", view.scratch)?;
    make_private_folder(&temporary.join(".home"))?;
    let private: Vec<_> = substrate_text::folders::state().into_iter().collect();
    let toolchains = toolchains::find(SYSTEM, &workspace.root, &private);

    let mut command = Command::new("/usr/bin/sandbox-exec");
    let mut profile = format!("{BASE}{}", if view.network { NETWORK } else { "" });
    // Paths go in as parameters, so that none can be read as part of the profile. Later rules win.
    let mut rule = |action: &str, filter: &str, path: &Path| {
        let name = format!("P{}", profile.len());
        profile += &format!("({action} ({filter} (param \"{name}\")))\n");
        let path: PathBuf = path.components().collect();
        command.arg("-D").arg(format!("{name}={}", path.display()));
    };
    for path in SYSTEM.iter().map(Path::new).chain(toolchains.paths.iter().map(PathBuf::as_path)) {
        rule("allow file-read*", "subpath", path);
    }
    rule("allow file-read* file-write*", "subpath", &temporary);
    for root in &workspace.read_roots {
        rule("allow file-read*", "subpath", &workspace.root.join(root));
    }
    for root in &workspace.write_roots {
        rule("allow file-write*", "subpath", &workspace.root.join(root));
    }
    for (path, guard) in view.guards {
        let hidden = guard.protection == Protection::Hidden;
        let action = if hidden { "deny file-read* file-write*" } else { "deny file-write*" };
        rule(action, "subpath", &workspace.root.join(path));
        // Renaming a folder above it would move it out from under its rule.
        for folder in path.ancestors().skip(1) {
            rule("deny file-write-unlink", "literal", &workspace.root.join(folder));
        }
    }
    command.args(["-p", &profile, "/bin/bash", "--norc", "-c", ONCE]);
    command.current_dir(&workspace.root).env_clear().envs(toolchains.variables);
    command.env("HOME", temporary.join(".home")).env("TMPDIR", temporary);
    Ok(command)
}

pub fn enclosure(rules: &[Rule]) -> Vec<OsString> {
    let mut profile =
        r#"(version 1)(allow default)(deny file-write*)(allow file-write* (subpath "/dev"))"#
            .to_owned();
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    for (number, (path, protection)) in rules.iter().enumerate() {
        let action = match protection {
            None => "allow file-write*",
            Some(Protection::ReadOnly) => "deny file-write*",
            Some(Protection::Hidden) => "deny file-read* file-write*",
        };
        profile += &format!("({action} (subpath (param \"P{number}\")))");
        words.extend(["-D".into(), format!("P{number}={}", path.display()).into()]);
    }
    words.extend(["-p".into(), profile.into()]);
    words
}

/// It has no `/` of its own, with a `/proc` in which to count its processes.
pub fn root(_scratch: &Path) -> Option<PathBuf> {
    None
}

pub fn kill(child: &mut Child, _scratch: &Path) {
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

pub fn unavailable(cause: &str) -> Error {
    let cure = "Commands need Linux, or macOS with /usr/bin/sandbox-exec.";
    Error::NoSandbox { cause: cause.into(), cure }
}
