//! What the front end needs from the parts that it may not depend on. The binary implements it.

use std::path::PathBuf;

pub trait Host: Send + Sync {
    /// The folder that the user works in, where a new room goes.
    fn folder(&self) -> PathBuf;
}
