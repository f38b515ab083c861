//! A briefing as a model's conversation: the instructions are the system message, the seat's own
//! messages are the model's, and all else is the user's, still in its tags.

use substrate_kernel::{Block, ChatMessage, Role};

const OPENING: &str = "<entry seq=\"";
const CLOSING: &str = "</entry>\n";

/// Participants' text never holds the tags, so every one found here is real. Text without any is
/// one message from the user.
pub(crate) fn as_chat(briefing: &str, seat: &str) -> Vec<ChatMessage> {
    let Some((first, last)) =
        briefing.find(OPENING).zip(briefing.rfind(CLOSING)).filter(|(a, b)| a < b)
    else {
        return vec![ChatMessage::new(Role::User, briefing)];
    };
    let (transcript, cue) = briefing[first..].split_at(last + CLOSING.len() - first);
    let mut messages = vec![ChatMessage::new(Role::System, briefing[..first].trim_end())];
    let (own, mut others) = (format!("\" author=\"{seat}\">\n"), String::new());
    for piece in transcript.split_inclusive(CLOSING) {
        let (before, entry) = piece.split_once(OPENING).unwrap_or((piece, ""));
        match entry.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(&own) {
            Some(body) => {
                messages.push(ChatMessage::new(Role::User, std::mem::take(&mut others) + before));
                messages.push(ChatMessage::new(
                    Role::Assistant,
                    body.trim_end_matches(CLOSING).trim_end(),
                ));
            }
            None => others.push_str(piece),
        }
    }
    // The cue is a block of its own, so that a cache can end before it.
    let content = vec![Block::text(others), Block::text(cue.trim())];
    messages.push(ChatMessage { role: Role::User, content });
    messages
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;

    use super::*;

    #[test]
    fn any_text_ends_with_the_user() {
        let pieces = [OPENING, CLOSING, "7", "\" author=\"a\">\n", "é", "\n"];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let text: String = (0..10).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            assert_eq!(as_chat(&text, "a").last().unwrap().role, Role::User);
        }
    }
}
