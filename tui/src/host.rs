//! What the front end needs from the parts that it may not depend on. The binary implements it.

pub trait Host: Send + Sync {}
