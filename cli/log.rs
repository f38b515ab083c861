//! The log that `SUBSTRATE_LOG` turns on.
//!
//! Only Substrate's own crates are heard, since libraries log whole requests with their keys. Our
//! events hold names, numbers and codes, and never what a participant wrote.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use substrate_kernel::Secrets;
use substrate_text::{escape_line, folders};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::output;

/// A longer file is put aside as `substrate.log.old` when a screen opens.
const LONGEST_FILE: u64 = 16 << 20;

/// Says where the file is when it is dropped, if a screen used one.
pub struct Log(Arc<Sink>);

/// With the log off, this reads one variable and does no more.
pub fn start() -> Option<Log> {
    let setting = std::env::var_os("SUBSTRATE_LOG")?.to_string_lossy().trim().to_lowercase();
    let level = match setting.as_str() {
        "" | "0" | "off" | "false" | "no" => return None,
        "1" | "on" | "true" | "yes" => Level::DEBUG,
        name => name.parse().unwrap_or_else(|_| {
            output::note("SUBSTRATE_LOG takes `warn`, `info` or `debug`. Using `debug`.");
            Level::DEBUG
        }),
    };
    let secrets = Secrets::gather(&Default::default(), &[]);
    let sink = Arc::new(Sink { secrets, file: OnceLock::new() });
    let subscriber = tracing_subscriber::registry()
        .with(Targets::new().with_target("substrate", level))
        .with(tracing_subscriber::fmt::layer().with_writer(sink.clone()));
    tracing::subscriber::set_global_default(subscriber).expect("the log starts once");
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), pid = std::process::id(), "started");
    Some(Log(sink))
}

impl Drop for Log {
    fn drop(&mut self) {
        match self.0.file.get() {
            Some(Ok((path, _))) => output::note(format!("The log is in {}.", path.display())),
            Some(Err(error)) => output::note(format!("Could not write the log: {error}.")),
            None => {}
        }
    }
}

struct Sink {
    secrets: Secrets,
    file: OnceLock<io::Result<(PathBuf, File)>>,
}

impl Write for &Sink {
    /// Each call brings one whole event.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        let line = format!("{}\n", escape_line(&self.secrets.blank(text.trim_end())));
        // A log that cannot be written has nowhere to say so.
        if !substrate_tui::app::screen_is_open() {
            let _ = io::stderr().write_all(line.as_bytes());
        } else if let Ok((_, file)) = self.file.get_or_init(open_file) {
            let _ = (&*file).write_all(line.as_bytes());
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn open_file() -> io::Result<(PathBuf, File)> {
    let folder = folders::state().ok_or_else(|| io::Error::other("there is no home folder"))?;
    fs::create_dir_all(&folder)?;
    let path = folder.join("substrate.log");
    if fs::metadata(&path).is_ok_and(|file| file.len() > LONGEST_FILE) {
        fs::rename(&path, path.with_extension("log.old"))?;
    }
    let file = File::options().create(true).append(true).mode(0o600).open(&path)?;
    Ok((path, file))
}
