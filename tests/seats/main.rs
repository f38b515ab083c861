//! Seats that Substrate drives, through the real binary.

mod ask;
mod attachments;
mod blind;
mod blind_files;
mod briefing;
mod budgets;
mod caching;
mod coding;
mod coding_agents;
mod control;
mod costs;
mod definitions;
mod enclosure;
mod everyone;
mod failures;
mod keys;
mod local_model;
mod mcp_clients;
mod models;
mod retries;
mod room;
mod sessions;
mod steering;
mod tidying;
mod tools;
mod whose_change;
