//! Reads what people type, and shows it safely.
