//! Entries and refusals in words, the same for every interface.

pub mod citations;
pub mod headline;
pub mod markup;
pub mod refusal;
