//! The floor rules, and the seat that every interface talks to.

use std::path::{Path, PathBuf};

use substrate_kernel::Problem;

#[derive(Clone, Debug)]
pub struct Space(PathBuf);

impl Space {
    pub fn find(from: &Path) -> Result<Self, Problem> {
        let from = std::path::absolute(from).unwrap_or_default();
        let found =
            from.ancestors().map(|folder| folder.join(".substrate")).find(|path| path.is_dir());
        found.map(Self).ok_or_else(|| {
            Problem::usage("no_space", "There is no space here.", "Run `substrate init`.")
        })
    }

    pub fn find_or_init(from: &Path) -> Result<Self, Problem> {
        Self::find(from).or_else(|problem| {
            std::fs::create_dir_all(from.join(".substrate")).map_err(|_| problem)?;
            Self::find(from)
        })
    }

    /// The `.substrate` folder.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder that holds `.substrate`.
    pub fn project(&self) -> &Path {
        self.0.parent().expect("a space is inside a folder")
    }

    pub fn runs(&self) -> PathBuf {
        self.0.join("runs")
    }

    pub fn local(&self) -> PathBuf {
        self.0.join("local")
    }
}
