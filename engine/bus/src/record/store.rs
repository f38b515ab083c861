//! Where a space keeps its records: `runs/ID/` for each run, and `buses/NAME/` for each
//! persistent bus.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use substrate_durable::folder_of;
use substrate_text::did_you_mean;

use super::{Record, Summary};
use crate::spec::is_name;
use crate::{Error, Result};

/// Twelve random hexadecimal digits.
pub fn new_run_id() -> String {
    hex::encode(&uuid::Uuid::new_v4().as_bytes()[..6])
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if is_name(name) { Ok(()) } else { Err(Error::BadName(name.into())) }
}

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// `folder` is usually a project's `.substrate`. It is made when the first run starts.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The folder that holds the store, where commands run.
    pub fn root(&self) -> &Path {
        folder_of(&self.folder)
    }

    pub fn record(&self, id: &str) -> Record {
        Record::in_folder(&self.folder.join("runs").join(id))
    }

    pub fn bus(&self, name: &str) -> Record {
        Record::in_folder(&self.folder.join("buses").join(name))
    }

    /// Newest first. A persistent bus stands for its last run.
    pub fn list(&self) -> Result<Vec<Summary>> {
        let runs = self.names("runs")?.into_iter().map(|id| Summary::of(&self.record(&id), &id));
        let buses =
            self.names("buses")?.into_iter().map(|name| Summary::of(&self.bus(&name), &name));
        let mut all: Vec<Summary> = runs.chain(buses).collect();
        all.sort_by(|a, b| (b.started, &b.run).cmp(&(a.started, &a.run)));
        Ok(all)
    }

    /// Takes an id, a unique start of one, a bus's name, or the path of a record or its folder.
    /// `ID.SEQ` is the composed run that started at that event.
    pub fn find(&self, typed: &str) -> Result<Record> {
        if Path::new(typed).is_file() {
            return Ok(Record::at(typed));
        }
        let in_folder = Record::in_folder(Path::new(typed));
        if !typed.is_empty() && in_folder.exists() {
            return Ok(in_folder);
        }
        let missing = |nearest| Error::NoSuchRun { typed: typed.into(), nearest };
        let mut parts = typed.split('.');
        let id = parts.next().and_then(|id| id.split('@').next()).filter(|id| is_name(id));
        let mut record = self.find_by_id(id.ok_or_else(|| missing(String::new()))?)?;
        for start in parts {
            let child = start.parse().ok().map(|start| record.child(start));
            record = child.filter(Record::exists).ok_or_else(|| missing(String::new()))?;
        }
        Ok(record)
    }

    fn find_by_id(&self, typed: &str) -> Result<Record> {
        if let Some(exact) = [self.record(typed), self.bus(typed)].into_iter().find(Record::exists)
        {
            return Ok(exact);
        }
        let mut ids = self.names("runs")?;
        ids.retain(|id| id.to_lowercase().starts_with(&typed.to_lowercase()));
        match &ids[..] {
            [id] => Ok(self.record(id)),
            [] => {
                let buses = self.names("buses")?;
                let nearest = did_you_mean(typed, buses.iter().map(String::as_str));
                Err(Error::NoSuchRun { typed: typed.into(), nearest })
            }
            _ => {
                ids.sort();
                ids.truncate(8);
                Err(Error::Ambiguous { typed: typed.into(), ids })
            }
        }
    }

    fn names(&self, under: &str) -> Result<Vec<String>> {
        let folder = self.folder.join(under);
        let entries = match std::fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.map_err(Error::io("list", &folder))?,
        };
        let folders =
            entries.flatten().filter(|entry| entry.file_type().is_ok_and(|is| !is.is_file()));
        let names = folders.filter_map(|entry| entry.file_name().into_string().ok());
        Ok(names.filter(|name| is_name(name)).collect())
    }
}
