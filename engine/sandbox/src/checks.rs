//! The profile for a check, which runs what agents wrote: a checkout, the system, its toolchains and
//! the package caches. There is no network, and the rest of the home folder is empty.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use substrate_workspace::Checkout;
use substrate_workspace::protection::{credentials, is_secret};

use crate::error::Result;
use crate::profile::{Base, Profile, Rule};
use crate::programs::shared_rules;
use crate::system::{self, CAN_MOUNT, SYSTEM};
use crate::toolchains;
use crate::tools::{repository_parts, temporary_folder};

/// Where installers keep packages, interpreters and environments, from the home folder.
const CACHES: &[&str] = &[
    ".bun/install/cache",
    ".cache/deno",
    ".cache/ms-playwright",
    ".cache/node/corepack",
    ".cache/pip",
    ".cache/pypoetry",
    ".cache/uv",
    ".cache/yarn",
    ".gem/ruby",
    ".gradle/caches",
    ".gradle/wrapper",
    ".ivy2/cache",
    ".local/lib",
    ".local/share/gem/ruby",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/virtualenvs",
    ".m2/repository",
    ".npm/_cacache",
    ".nuget/packages",
    ".nvm/versions",
    ".pub-cache/hosted",
    ".pyenv/versions",
    ".virtualenvs",
    ".yarn/berry/cache",
    "Library/Caches/pip",
];

/// Caches that a variable can move: the variable, its default in the home folder, and the parts.
const MOVABLE_CACHES: &[(&str, &str, &[&str])] = &[
    ("CARGO_HOME", ".cargo", &["git", "registry"]),
    ("GOMODCACHE", "go/pkg/mod", &[""]),
    ("GOPATH", "go", &["pkg/mod"]),
];

/// The user's variables that say where things are, and never hold a key.
const PASSED_ON: &[&str] = &[
    "CARGO_HOME",
    "CONDA_PREFIX",
    "GOMODCACHE",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
    "NODE_PATH",
    "PYENV_VERSION",
    "PYTHONPATH",
    "RUSTUP_TOOLCHAIN",
    "TZ",
    "VIRTUAL_ENV",
];

/// These keep tools from waiting for a network or for keys, and from writing to a read-only cache.
const SETTINGS: &[(&str, &str)] = &[
    ("CARGO_NET_OFFLINE", "true"),
    ("CI", "true"),
    ("GOPROXY", "off"),
    ("NO_COLOR", "1"),
    ("UV_NO_CACHE", "1"),
    ("UV_NO_SYNC", "1"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
];

impl Profile {
    /// `programs` are the files outside the project that the check's own command starts. `scratch` is
    /// as for `for_tools`.
    pub fn for_check(checkout: &Checkout, programs: &[PathBuf], scratch: &Path) -> Result<Self> {
        let (origin, project) = (&checkout.origin, &checkout.origin.project);
        let closed = credentials(if CAN_MOUNT { project } else { &checkout.folder });
        let home = std::env::home_dir().filter(|it| it.parent().is_some() && it.is_dir());
        let is_open = |path: &&PathBuf| {
            let real = path.canonicalize();
            real.is_ok_and(|it| {
                !it.iter().any(is_secret) && !closed.iter().any(|c| it.starts_with(c))
            })
        };
        let programs: Vec<_> = programs.iter().filter(is_open).cloned().collect();
        let private: Vec<_> = closed.iter().cloned().chain([scratch.into()]).collect();
        let toolchains = toolchains::find(SYSTEM, project, &private, &programs);
        let caches = home.iter().flat_map(|home| caches(home));
        let shown: Vec<_> = (toolchains.paths.into_iter())
            .chain(caches.filter(|it| it.exists()))
            .chain(repository_parts(project))
            .collect();

        let source = temporary_folder(scratch, std::iter::empty())?;
        let (temporary, folder) =
            if CAN_MOUNT { ("/tmp".into(), project) } else { (source.clone(), &checkout.folder) };
        let mut rules = vec![Rule::Write { source, path: PathBuf::clone(&temporary) }];
        rules.extend(system::system_rules());
        let home = home.filter(|home| CAN_MOUNT && !SYSTEM.iter().any(|it| home == Path::new(it)));
        rules.extend(home.clone().map(Rule::Empty));
        rules.extend(shown.iter().map(Rule::read));
        rules.push(Rule::Write { source: checkout.folder.clone(), path: folder.clone() });
        rules.extend(shared_rules(origin, project)?);
        let is_in_view = |path: &&PathBuf| match path.strip_prefix(project) {
            Ok(inside) => checkout.folder.join(inside).exists(),
            Err(_) if home.as_ref().is_some_and(|home| path.starts_with(home)) => {
                shown.iter().any(|it| path.starts_with(it))
            }
            Err(_) => SYSTEM.iter().any(|it| path.starts_with(it)),
        };
        rules.extend(closed.iter().filter(is_in_view).map(Rule::hide));

        let mut variables = toolchains.variables;
        variables
            .extend(PASSED_ON.iter().filter_map(|name| Some((*name, std::env::var_os(name)?))));
        variables.extend(SETTINGS.iter().map(|(name, value)| (*name, OsString::from(value))));
        let home = home.unwrap_or_else(|| temporary.join(".home"));
        variables.extend([("HOME", home.into()), ("TMPDIR", temporary.into())]);
        Ok(Self {
            base: Base::Nothing { network: false, variables },
            rules,
            folder: folder.clone(),
        })
    }
}

fn caches(home: &Path) -> Vec<PathBuf> {
    let place = |variable: &str, usual: &str| {
        let set = std::env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
        set.unwrap_or_else(|| home.join(usual))
    };
    let movable = MOVABLE_CACHES.iter().flat_map(|(variable, usual, parts)| {
        parts.iter().map(move |part| place(variable, usual).join(part))
    });
    // It names the mirror under which Cargo filed its packages. It can also hold a login.
    let has_no_login = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).map(|text| text.to_lowercase());
        text.is_ok_and(|text| {
            !["token", "secret", "password", "@"].iter().any(|it| text.contains(it))
        })
    };
    let settings = Some(place("CARGO_HOME", ".cargo").join("config.toml")).filter(has_no_login);
    CACHES.iter().map(|cache| home.join(cache)).chain(movable).chain(settings).collect()
}
