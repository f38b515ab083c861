//! The tool host, its brokers and its SDKs, through the real binary.

mod brokers;
#[cfg(target_os = "linux")]
mod confinement;
mod generated;
mod host;
mod mcp;
mod sdks;
mod stored;
mod topologies;
