//! Completes an adoption whose process is killed, so that half a patch does not stay in the files.
//!
//! A shell in its own process group waits on a pipe. If that closes without a word, the shell runs
//! `substrate adopt`, which goes on from the saved intent.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use substrate_text::OrLog;
use substrate_turns::Status;

/// Dropping it sends the shell away.
pub(super) struct Finisher(Child);

impl Finisher {
    pub fn start(project: &Path, status: &Status, seq: u64) -> std::io::Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"read -r _ || exec "$@""#, "sh"]).arg(std::env::current_exe()?);
        shell.args(["adopt", "--yes", &format!("--as={}", status.moderator), "--"]);
        shell.args([status.room.as_str(), &seq.to_string()]).current_dir(project);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Or one that always crashes would be started for ever.
        shell.env(IS_FINISHER, "1").process_group(0).spawn().map(Self)
    }

    pub fn is_this_process() -> bool {
        std::env::var_os(IS_FINISHER).is_some()
    }
}

const IS_FINISHER: &str = "SUBSTRATE_FINISHING_ADOPTION";

impl Drop for Finisher {
    fn drop(&mut self) {
        if let Some(mut pipe) = self.0.stdin.take() {
            pipe.write_all(b"\n").or_log("dismiss an adoption's finisher");
        }
        self.0.wait().or_log("wait for an adoption's finisher");
    }
}
