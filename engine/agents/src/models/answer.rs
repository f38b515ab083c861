//! What a call to a model yields.

use std::time::Duration;

use substrate_kernel::{Block, ChatMessage, Usage};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Text(String),
    Reasoning(String),
    /// This takes the place of the text so far, part of which proved to be reasoning, or not to be.
    Revised(String),
    /// The pieces so far are void: the call starts over after `wait`.
    Retry {
        attempt: u32,
        reason: String,
        wait: Duration,
    },
    Done(Answer),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub message: ChatMessage,
    /// `None` when the server gave no counts.
    pub usage: Option<Usage>,
    /// It stopped at the request's own `max_tokens`.
    pub truncated: bool,
}

impl Answer {
    pub(super) fn has_thought(&self) -> bool {
        self.usage.is_some_and(|usage| usage.reasoning > 0)
            || self.message.content.iter().any(|block| matches!(block, Block::Reasoning { .. }))
    }
}
