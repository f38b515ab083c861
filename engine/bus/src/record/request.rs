//! Reaches a live run from another process: a small file in its folder, which the writer takes,
//! acts on, and removes once the act is on disk.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use substrate_kernel::Message;
use substrate_text::OrLog;

use super::Record;
use crate::{Error, Result};

const RESPONSE_TIME: Duration = Duration::from_secs(20);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Request {
    Cancel(String),
    Answer(String),
    Send(Box<Message>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The live run has it on disk.
    Delivered,
    /// No process is writing the run. Resume it with the answer.
    NotLive,
}

impl Record {
    /// Answers the oldest open question of a live run.
    pub fn answer(&self, text: &str) -> Result<Delivery> {
        if self.state()?.questions().is_empty() {
            return Err(Error::NotAsking);
        }
        self.deliver(&Request::Answer(text.into()))
    }

    pub(crate) fn deliver(&self, request: &Request) -> Result<Delivery> {
        let path = self.request_path();
        let began = Instant::now();
        let mut posted = false;
        loop {
            // In this order: a writer removes the file before it lets go of its lock.
            let (live, waiting) = (self.is_live(), path.exists());
            if posted && !waiting {
                return Ok(Delivery::Delivered);
            }
            if !live || began.elapsed() > RESPONSE_TIME {
                if posted {
                    self.clear_request();
                }
                return if live { Err(Error::NoResponse) } else { Ok(Delivery::NotLive) };
            }
            posted = posted || self.post(request).map_err(Error::io("write", &path))?;
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// False while another request is waiting.
    fn post(&self, request: &Request) -> std::io::Result<bool> {
        let mut file = tempfile::NamedTempFile::new_in(self.folder())?;
        file.write_all(&serde_json::to_vec(request)?)?;
        match file.persist_noclobber(self.request_path()) {
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            persisted => Ok(persisted.map(|_| true)?),
        }
    }

    pub(crate) fn request(&self) -> Option<Request> {
        serde_json::from_reader(std::io::BufReader::new(
            std::fs::File::open(self.request_path()).ok()?,
        ))
        .ok()
    }

    pub(crate) fn clear_request(&self) {
        // It is usually not there.
        std::fs::remove_file(self.request_path()).or_log("remove a run's request");
    }

    fn request_path(&self) -> PathBuf {
        self.folder().join("request.json")
    }
}
