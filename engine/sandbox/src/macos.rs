//! The sandbox on macOS: `sandbox-exec`, which has never been tested on that system.
//!
//! There are no mounts, so commands see the workspace at its real path. There is no PID namespace
//! either, so each command gets its own sandbox, which ends as one process group.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::error::{Error, Result};
use crate::profile::{Base, Profile, Rule};

pub const LASTS: bool = false;
pub const CAN_MOUNT: bool = false;

pub const SYSTEM: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/System",
    "/Library/Developer",
    "/Library/Frameworks",
    "/Applications/Xcode.app",
    "/opt/homebrew/Cellar",
    "/opt/homebrew/etc",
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

/// Python's multiprocessing needs the semaphores and the shared memory.
const NOTHING: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow ipc-posix-sem ipc-posix-shm)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const MACHINE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
"#;

/// Certificates are checked by `trustd`, so no TLS connection works without it.
const NETWORK: &str = r#"(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent")
    (global-name "com.apple.SecurityServer") (global-name "com.apple.SystemConfiguration.configd")
    (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
(allow file-read* (literal "/private/etc/hosts") (literal "/private/var/run/resolv.conf"))
"#;

pub fn system_rules() -> Vec<Rule> {
    SYSTEM.iter().map(Rule::read).collect()
}

pub fn words(profile: &Profile) -> Vec<OsString> {
    let mut policy = match profile.base {
        Base::Machine => MACHINE.to_owned(),
        Base::Unconfined => "(version 1)\n(allow default)\n".to_owned(),
        Base::Nothing { network, .. } => format!("{NOTHING}{}", if network { NETWORK } else { "" }),
    };
    let mut words = vec![OsString::from("/usr/bin/sandbox-exec")];
    // Paths go in as parameters, so that none can be read as part of the policy. Later rules win.
    let mut add = |action: &str, filter: &str, path: &Path| {
        let mut parameter = OsString::from(format!("P{}=", words.len()));
        policy += &format!("({action} ({filter} (param \"P{}\")))\n", words.len());
        parameter.push(path.components().collect::<PathBuf>());
        words.extend(["-D".into(), parameter]);
    };
    let mut writable: Vec<&Path> = Vec::new();
    for rule in &profile.rules {
        let (path, allowed, denied) = match rule {
            Rule::Write { path, .. } => (path, Some("allow file-read* file-write*"), None),
            Rule::Read { path, .. } => (path, Some("allow file-read*"), Some("deny file-write*")),
            Rule::Hide { path, .. } | Rule::Empty(path) => {
                (path, None, Some("deny file-read* file-write*"))
            }
            Rule::Link { .. } => continue,
        };
        allowed.into_iter().chain(denied).for_each(|action| add(action, "subpath", path));
        if denied.is_none() {
            writable.push(path);
            continue;
        }
        // Renaming a folder above it would move it out from under its rule.
        for folder in
            path.ancestors().skip(1).filter(|it| writable.iter().any(|top| it.starts_with(top)))
        {
            add("deny file-write-unlink", "literal", folder);
        }
    }
    words.extend(["-p".into(), policy.into()]);
    words
}

pub fn shell(profile: &Profile, _scratch: &Path) -> Result<Command> {
    let words = words(profile);
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .args(["/bin/bash", "--norc", "-c", ONCE])
        .current_dir(&profile.folder);
    Ok(command)
}

/// It has no `/` of its own, with a `/proc` in which to count its processes.
pub fn root(_scratch: &Path) -> Option<PathBuf> {
    None
}

pub fn kill(child: &mut Child, _scratch: &Path) {
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
}

pub fn unavailable(cause: &str) -> Error {
    let cure = if cause.contains("sandbox_apply") {
        "Substrate itself runs in a sandbox, and macOS can't nest them. Start it outside."
    } else {
        "Commands need Linux, or macOS with /usr/bin/sandbox-exec."
    };
    Error::Unavailable { cause: cause.into(), cure }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_parameters_and_a_hidden_file_cannot_be_moved_into_sight() {
        let rules = vec![Rule::write("/p\")"), Rule::hide("/p\")/app/.env")];
        let base = Base::Nothing { network: true, variables: Vec::new() };
        let words = words(&Profile { base, rules, folder: "/".into() });
        let words: Vec<_> = words.iter().map(|word| word.to_str().unwrap()).collect();
        let (policy, parameters) = words.split_last().unwrap();
        assert!(policy.contains("com.apple.trustd") && !policy.contains("/p\")"));
        let rules: Vec<_> = policy.lines().filter(|line| line.contains("(param")).collect();
        let paths = parameters.iter().filter_map(|word| word.split_once('='));
        let resolved = rules
            .iter()
            .zip(paths)
            .map(|(rule, (name, path))| rule.replace(&format!("(param \"{name}\")"), path));
        assert_eq!(
            resolved.collect::<Vec<_>>(),
            [
                "(allow file-read* file-write* (subpath /p\")))",
                "(deny file-read* file-write* (subpath /p\")/app/.env))",
                "(deny file-write-unlink (literal /p\")/app))",
                "(deny file-write-unlink (literal /p\")))",
            ]
        );
    }
}
