//! The files of a room: entries, hash chain, checkpoint, locking and watching.
