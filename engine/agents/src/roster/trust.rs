//! Which definitions this user has approved.
//!
//! An approval is an empty file in the user's state folder, named by a hash of the project's path
//! and of all that the agent would run. So a clone can't bring approvals, and any change to a
//! definition needs a new one.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use substrate_text::OrLog;

use crate::Error;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Approval(PathBuf);

impl Approval {
    pub fn of(project: &Path, what_runs: Value) -> Result<Self, Error> {
        let state = substrate_text::folders::state().ok_or(Error::NoHome)?;
        let hash = Sha256::digest(json!([project.to_string_lossy(), what_runs]).to_string());
        Ok(Self(state.join("approvals").join(hex::encode(hash))))
    }

    pub fn is_given(&self) -> bool {
        self.0.is_file()
    }

    pub fn give(&self) -> Result<(), Error> {
        let folder = self.0.parent().expect("an approval lies in a folder");
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&self.0, ""))
            .map_err(Error::file(folder))
    }

    pub fn withdraw(&self) {
        // One that was never given is as good as withdrawn.
        fs::remove_file(&self.0).or_log("withdraw an approval");
    }
}
