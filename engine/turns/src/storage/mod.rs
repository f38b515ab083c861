//! A room's state and entries, to and from its files.

pub mod attachments;
pub mod decision;
pub mod edited;
pub mod file_problem;
pub mod fork;
pub mod keys;
pub mod local_folder;
pub mod reading;
pub mod redaction;
pub mod repair;
pub mod rewound;
pub mod search;
pub mod store;
pub mod tidying;
pub mod writer;
