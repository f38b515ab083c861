//! The floor rules, and the seat that every interface talks to.
