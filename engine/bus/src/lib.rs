//! Concurrent jobs on one log that can be replayed and questioned.
