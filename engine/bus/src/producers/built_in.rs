//! The kinds of producer that every registry has.

use std::sync::Arc;

use super::registry::{Kind, Registry};
use super::{command, composed, human};

impl Registry {
    /// With `emit`, `command`, `human` and `topology`.
    pub fn new() -> Self {
        Self::empty()
            .add("topology", Kind { build: Arc::new(composed::build), templates: false })
            .literal_kind("command", |spec| command::build(spec, None))
            .kind("human", human::build)
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}
