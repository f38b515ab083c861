//! `--attach` and `--allow-secret`, for every command that takes them.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use substrate_kernel::Problem;
use substrate_text::secret_files::holds_secrets;
use substrate_turns::{HOLDS_SECRET, MediaType, OnSecret, Upload};

use crate::{confirm, output};

#[derive(clap::Args)]
pub struct Attach {
    /// Attach a text, diff, PNG, JPEG, WebP or PDF; `-` is standard input. Repeat it for more
    #[arg(long = "attach", value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Attach {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn takes_stdin(&self) -> bool {
        self.paths.iter().any(|path| is_stdin(path))
    }

    /// In the order given. Standard input is read last, so that a mistyped path does not lose it.
    pub fn read(&self) -> Result<Vec<Upload>, Problem> {
        if self.paths.iter().filter(|path| is_stdin(path)).count() > 1 {
            return Err(stdin_twice());
        }
        let files = self.paths.iter().filter(|path| !is_stdin(path));
        let mut uploads = files.map(|path| Upload::open(path)).collect::<Result<Vec<_>, _>>()?;
        if let Some(at) = self.paths.iter().position(|path| is_stdin(path)) {
            uploads.insert(at, from_stdin()?);
        }
        Ok(uploads)
    }

    /// The one of `uploads` that can't be read again.
    pub fn piped<'a>(&self, uploads: &'a [Upload]) -> Option<&'a Upload> {
        uploads.get(self.paths.iter().position(|path| is_stdin(path))?)
    }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn stdin_twice() -> Problem {
    let hint = "Give `-` once, and the rest as arguments or files.";
    Problem::usage("usage", "Standard input can be read only once.", hint)
}

/// The file behind `< FILE`, where the system tells.
pub(super) fn redirected_file() -> Option<PathBuf> {
    Path::new("/dev/stdin").canonicalize().ok().filter(|path| path.is_file())
}

/// It is named `stdin`, with the ending of its kind. Its code is `empty_attachment` if nothing came.
pub fn from_stdin() -> Result<Upload, Problem> {
    if io::stdin().is_terminal() {
        output::note("Type the attachment, then Ctrl+D on a line of its own.");
    }
    if let Some(file) = redirected_file().filter(|file| holds_secrets(file)) {
        return Upload::open(&file);
    }
    let upload = Upload::read("Standard input", io::stdin())?;
    let ending = match upload.about().media_type {
        MediaType::Diff => "diff",
        other => other.extension(),
    };
    Upload::new(&format!("stdin.{ending}"), upload.content().into())
}

/// All that a pipe or a file has on standard input, however long its writer takes.
pub fn from_pipe() -> Result<Option<Upload>, Problem> {
    if !is_redirected() {
        return Ok(None);
    }
    if !is_ready_within(Timespec { tv_sec: 2, tv_nsec: 0 }) {
        output::note("Waiting for piped input. If there is none, add `< /dev/null`.");
    }
    match from_stdin() {
        Err(problem) if problem.code == "empty_attachment" => {
            output::note("The piped input is empty, so it is not attached.");
            Ok(None)
        }
        read => read.map(Some),
    }
}

/// Whether a pipe or a file has something on standard input. It reads nothing.
pub fn is_input_waiting() -> bool {
    if !is_redirected() {
        return false;
    }
    // The pipe's writer may be slow to start. A script's turn is not held up for that.
    if io::stderr().is_terminal() {
        is_ready_within(Timespec { tv_sec: 0, tv_nsec: 300_000_000 });
    }
    rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}

fn is_redirected() -> bool {
    let kind = rustix::fs::fstat(io::stdin()).map(|stat| FileType::from_raw_mode(stat.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::RegularFile | FileType::Socket))
}

/// Whether standard input has something, or has ended.
fn is_ready_within(patience: Timespec) -> bool {
    poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&patience)) != Ok(0)
}

#[derive(clap::Args, Clone, Copy)]
pub struct AllowSecret {
    /// Send it even if it holds a key or a secret file
    #[arg(long)]
    allow_secret: bool,
}

impl AllowSecret {
    /// For a text that is read from `path`, which is `-` for standard input.
    pub fn check_file(self, path: &Path) -> Result<(), Problem> {
        let file = if is_stdin(path) { redirected_file() } else { Some(path.into()) };
        file.map_or(Ok(()), |file| self.send(|on_secret| on_secret.check_file(&file)))
    }

    /// If `send` is refused for a secret, a person at the terminal may confirm it.
    pub fn send<T>(
        self,
        mut send: impl FnMut(OnSecret) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        match send(OnSecret::unless_allowed(self.allow_secret)) {
            Err(problem) if problem.code == HOLDS_SECRET => {
                let finding = substrate_text::escape_line(&problem.message);
                let question = format!("{finding}\nSend it to every seat anyway? [y/N]");
                match confirm::line_from_terminal(&question) {
                    Some(answer) if confirm::is_yes(&answer) => send(OnSecret::Allow),
                    _ => Err(problem),
                }
            }
            sent => sent,
        }
    }
}
