//! `/attach` and `/detach`, and the files that wait to go with the next message.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use substrate_kernel::Problem;
use substrate_text::OrLog;
use substrate_turns::{Act, OnSecret, Request, Upload};

use crate::session::draft::DraftFile;
use crate::session::handler::Call;
use crate::session::response::{Responded, Response};

const COMMAND_LIMIT: Duration = Duration::from_secs(10 * 60);
const MAX_COMPLETIONS: usize = 200;

/// They are kept beside the draft, through a quit and a crash.
pub struct Attached {
    files: Vec<Upload>,
    kept: DraftFile,
}

impl Attached {
    pub(in crate::session) fn load(kept: DraftFile) -> Self {
        Self { files: serde_json::from_str(&kept.load()).unwrap_or_default(), kept }
    }

    pub fn files(&self) -> &[Upload] {
        &self.files
    }

    /// Such as `a.diff (diff, 7 lines), b.png (PNG image, 2 KiB)`.
    pub fn in_words(&self) -> String {
        Vec::from_iter(self.files.iter().map(|file| file.about().to_string())).join(", ")
    }

    /// One of the same name is replaced, so a file can be mended and attached again.
    fn add(&mut self, new: Vec<Upload>) -> Result<(), Problem> {
        let mut files = self.files.clone();
        files.retain(|old| new.iter().all(|new| new.about().name != old.about().name));
        files.extend(new);
        Upload::list(&files)?;
        self.set(files);
        Ok(())
    }

    pub(in crate::session) fn set(&mut self, files: Vec<Upload>) {
        // Drafts lie in the project, where no copy of a secret may.
        let is_harmless = |file: &&Upload| {
            let (attachments, on_secret) = (vec![(*file).clone()], OnSecret::Refuse);
            Request { attachments, on_secret, ..Act::PASS.into() }
                .check_secrets(".".as_ref())
                .is_ok()
        };
        let kept: Vec<_> = files.iter().filter(is_harmless).collect();
        let json =
            if kept.is_empty() { String::new() } else { serde_json::json!(kept).to_string() };
        self.kept.save(&json).or_log("keep the draft's attachments");
        self.files = files;
    }
}

pub(in crate::session) fn attach(call: &mut Call) -> Responded {
    let folder = call.host.folder();
    let Some(command) = call.argument.strip_prefix('!').map(|it| it.trim().to_owned()) else {
        let files = paths(call.argument, &folder).into_iter().map(|path| Upload::open(&path));
        return added(call.session, files.collect::<Result<_, _>>()?, "");
    };
    if command.is_empty() {
        return Err(call.command.misused());
    }
    let run = move || output_of(&command, &folder);
    Response::background("Running it…", run, |(output, remark), session, _| {
        added(session, vec![output], &remark)
    })
}

fn added(session: &mut crate::session::Session, files: Vec<Upload>, remark: &str) -> Responded {
    let names = Vec::from_iter(files.iter().map(|file| file.about().to_string())).join(", ");
    session.attached.add(files)?;
    Response::say(format!("{remark}{names} will go with your next message."))
}

pub(in crate::session) fn detach(call: &mut Call) -> Responded {
    let (attached, name) = (&mut call.session.attached, call.argument);
    let mut files = attached.files.clone();
    files.retain(|file| !name.is_empty() && file.about().name != name);
    if files.len() == attached.files.len() {
        let hint = "/detach alone takes off all that /attach has added.";
        return Err(Problem::usage("no_such_attachment", "No such file is attached.", hint));
    }
    attached.set(files);
    match attached.files() {
        [] => Response::say("Nothing is attached now."),
        _ => Response::say(format!("Still attached: {}.", attached.in_words())),
    }
}

/// One path as it stands, or else several as a shell would read them, which is how a terminal
/// writes the files that are dropped on it.
fn paths(typed: &str, folder: &Path) -> Vec<PathBuf> {
    let whole = resolve(typed, folder);
    let words = shell_words::split(typed).unwrap_or_default();
    let several: Vec<_> = words.iter().map(|word| resolve(word, folder)).collect();
    if !whole.exists() && several.iter().any(|path| path.exists()) { several } else { vec![whole] }
}

fn resolve(typed: &str, folder: &Path) -> PathBuf {
    match typed.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((inside, home)) => home.join(inside),
        None => folder.join(typed),
    }
}

/// The paths that begin as `typed` does. A folder's ends with a slash.
pub fn completions(typed: &str, folder: &Path) -> Vec<String> {
    let (above, begun) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let begun = begun.to_lowercase();
    let items = resolve(above, folder).read_dir().into_iter().flatten().flatten();
    let fitting = items.filter_map(|item| {
        let name = item.file_name().into_string().ok()?;
        let fits = name.to_lowercase().starts_with(&begun)
            && (begun.starts_with('.') || !name.starts_with('.'))
            && !name.contains(char::is_control);
        fits.then(|| format!("{above}{name}{}", if item.path().is_dir() { "/" } else { "" }))
    });
    let mut found: Vec<_> = fitting.take(MAX_COMPLETIONS).collect();
    found.sort();
    found
}

/// Both of its streams, since a failing test run is what people attach. Also a remark on how it ended.
fn output_of(line: &str, folder: &Path) -> Result<(Upload, String), Problem> {
    let failed = |cause: &str| {
        Problem::failed("command_failed", format!("The command {cause}."), "Try it in a shell.")
    };
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("exec 2>&1\n{line}")).current_dir(folder).process_group(0);
    let started = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = started.map_err(|error| failed(&format!("could not start: {error}")))?;
    let (group, stdout) = (Pid::from_child(&child), child.stdout.take().expect("it was piped"));
    let (name, (sender, ended)) = (format!("$ {line}"), mpsc::channel());
    std::thread::spawn(move || {
        let output = Upload::read(&name, stdout);
        if output.as_ref().is_err_and(|problem| problem.code == "too_large") {
            kill_process_group(group, Signal::KILL).or_log("stop a command");
        }
        // Nobody listens once its time is up.
        let _ = sender.send((output, child.wait()));
    });
    let Ok((output, status)) = ended.recv_timeout(COMMAND_LIMIT) else {
        kill_process_group(group, Signal::KILL).or_log("stop a command");
        return Err(failed("was stopped after 10 minutes"));
    };
    let code = status.ok().and_then(|status| status.code()).filter(|code| *code != 0);
    match (output, code) {
        (Err(problem), _) if problem.code == "empty_attachment" => Err(failed("printed nothing")),
        (output, code) => {
            Ok((output?, code.map(|code| format!("It exited with {code}. ")).unwrap_or_default()))
        }
    }
}
