//! The project's own programs and scripts that an agent's commands name. An approval covers their
//! contents, since a `git pull` or another agent can change those as easily as the definition.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

/// A larger program is known by its size and time, as it is looked at before every turn.
const MAX_HASHED_BYTES: u64 = 4 << 20;

const SCRIPT_ENDINGS: &[&str] = &[
    "awk", "bash", "cjs", "exs", "go", "jar", "java", "jl", "jq", "js", "lua", "mjs", "mk", "php",
    "pl", "ps1", "py", "r", "rb", "sh", "ts", "zsh",
];

/// Programs that run their first argument, whatever it is called.
const INTERPRETERS: &[&str] = &["bash", "dash", "node", "perl", "python", "ruby", "sh", "zsh"];

/// Programs that take their commands from a file which they are not told of.
const RUNNERS: &[(&[&str], &[&str])] = &[
    (&["make"], &["GNUmakefile", "makefile", "Makefile"]),
    (&["just"], &["justfile", "Justfile"]),
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"]),
];

/// How those programs are sent to another folder.
const FOLDER_FLAGS: &[&str] = &["-C", "--directory", "--prefix", "--dir", "--cwd"];

/// By path from the project, a fingerprint of each. `settings` holds definitions or topologies.
pub(super) fn fingerprints(project: &Path, settings: &Value) -> BTreeMap<String, String> {
    let project = &project.canonicalize().unwrap_or_else(|_| project.into());
    let mut named = BTreeSet::new();
    commands(settings, &mut |words| candidates(project, words, &mut named));
    let known = |file: PathBuf| {
        let path = project.join(file);
        let inside = path.strip_prefix(project).ok()?.to_str()?.to_owned();
        Some((inside, fingerprint(project, &path)?))
    };
    named.into_iter().filter_map(known).collect()
}

/// The programs and scripts that one command may start: from the project, or by an absolute path.
pub(crate) fn named_files(project: &Path, words: &[String]) -> BTreeSet<PathBuf> {
    let mut named = BTreeSet::new();
    let settings = serde_json::json!({"command": words});
    commands(&settings, &mut |words| candidates(project, words, &mut named));
    named
}

/// Each command at any depth, with a shell line in it split into its words.
fn commands(settings: &Value, each: &mut dyn FnMut(&[&str])) {
    match settings {
        Value::Array(items) => items.iter().for_each(|item| commands(item, each)),
        Value::Object(fields) => {
            for (key, value) in fields {
                let is_command =
                    ["command", "program", "acp", "check", "setup"].contains(&key.as_str());
                let Some(words) = value.as_array().filter(|_| is_command) else {
                    commands(value, each);
                    continue;
                };
                let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
                each(&words);
                let separates = |c: char| c.is_whitespace() || ";&|()<>`'\"=".contains(c);
                let pieces = words.iter().flat_map(|word| word.split(separates));
                each(&pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>());
            }
        }
        _ => {}
    }
}

/// Files that are only data are left out, or a change to one would stop the agent that reads it.
fn candidates(project: &Path, words: &[&str], named: &mut BTreeSet<PathBuf>) {
    let mut folder = PathBuf::new();
    for (place, word) in words.iter().enumerate() {
        let program = program_name(word);
        if *word == "cd"
            && let Some(next) = words.get(place + 1)
        {
            folder.push(next);
        }
        // A `cd` may have ended with its subshell, so a name counts in the project's root too.
        let places = |name: &str| [name.into(), folder.join(name)];
        let path = Path::new(word);
        let ending = path.extension().and_then(|it| it.to_str()).unwrap_or("").to_lowercase();
        let is_code = |file: &PathBuf| {
            let is_executable =
                project.join(file).metadata().is_ok_and(|it| it.mode() & 0o111 != 0);
            SCRIPT_ENDINGS.contains(&ending.as_str()) || is_executable && word.contains('/')
        };
        named.extend(places(word).into_iter().filter(is_code));
        if INTERPRETERS.contains(&program) {
            let argument = words[place + 1..].iter().find(|word| !word.starts_with('-'));
            named.extend(argument.into_iter().flat_map(|word| places(word)));
        }
        if *word == "-m"
            && let Some(module) = words.get(place + 1).map(|module| module.replace('.', "/"))
        {
            let files = [".py", "/__init__.py", "/__main__.py"].map(|end| module.clone() + end);
            named.extend(files.iter().flat_map(|file| places(file)));
        }
        let files = RUNNERS.iter().filter(|(programs, _)| programs.contains(&program));
        let elsewhere = words[place + 1..].windows(2).find(|pair| FOLDER_FLAGS.contains(&pair[0]));
        for file in files.flat_map(|(_, files)| *files) {
            named.extend(places(file));
            named.extend(elsewhere.map(|pair| folder.join(pair[1]).join(file)));
        }
    }
}

/// `python` for `/usr/bin/python3.13`.
fn program_name(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// `None` when there is no such file.
fn fingerprint(project: &Path, path: &Path) -> Option<String> {
    let (real, metadata) = (path.canonicalize().ok()?, path.metadata().ok()?);
    if !metadata.is_file() {
        return None;
    }
    if !real.starts_with(project) {
        // The project decides where its link leads, but not what is there.
        return Some(real.display().to_string());
    }
    if metadata.len() > MAX_HASHED_BYTES {
        return Some(format!("{} {}.{}", metadata.len(), metadata.ctime(), metadata.ctime_nsec()));
    }
    let mut contents = Vec::new();
    File::open(real).ok()?.take(MAX_HASHED_BYTES).read_to_end(&mut contents).ok()?;
    Some(hex::encode(Sha256::digest(contents)))
}
