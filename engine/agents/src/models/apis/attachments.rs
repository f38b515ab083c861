//! A request's attached images and PDFs, in each API's own form. Unlike other blocks, they are left
//! out where a server does not take them.

use serde_json::{Value, json};
use substrate_kernel::{Block, ChatMessage};
use substrate_turns::MediaType;

use crate::media::{Media, kinds_named_in};
use crate::models::{Api, Endpoint, Error};

/// Each file, with the places of its message and its block.
#[derive(Default)]
pub(in crate::models) struct Attachments {
    sent: Vec<(usize, usize, Media)>,
    /// With the reason.
    pub left_out: Vec<(Media, String)>,
}

impl Attachments {
    /// `refused` are the hashes of the files that this server has refused before.
    pub fn convert(messages: &mut [ChatMessage], endpoint: &Endpoint, refused: &[String]) -> Self {
        let mut all = Self::default();
        for (message, ChatMessage { content, .. }) in messages.iter_mut().enumerate() {
            for (place, block) in content.iter_mut().enumerate() {
                let Some(media) = Media::from_block(block) else { continue };
                let is_refused = refused.contains(&media.about.sha256);
                match native(&media, endpoint).filter(|_| !is_refused) {
                    Some(native) => {
                        *block = native;
                        all.sent.push((message, place, media));
                    }
                    None => {
                        *block = Block::text(media.left_out_note());
                        all.left_out.push((media, "The model's server does not take it".into()));
                    }
                }
            }
        }
        all
    }

    /// Takes out of `messages` the files that may have caused `error`. False if there are none.
    pub fn leave_out_for(&mut self, error: &Error, messages: &mut [ChatMessage]) -> bool {
        let Some(kinds) = self.suspects(error) else { return false };
        let is_suspect = |(.., media): &mut (_, _, Media)| kinds.contains(&media.about.media_type);
        for (message, place, media) in self.sent.extract_if(.., is_suspect) {
            messages[message].content[place] = Block::text(media.left_out_note());
            self.left_out.push((media, error.to_string()));
        }
        true
    }

    fn suspects(&self, error: &Error) -> Option<Vec<MediaType>> {
        let sent: Vec<_> = self.sent.iter().map(|(.., media)| media).collect();
        let all: Vec<_> = sent.iter().map(|media| media.about.media_type).collect();
        let pdfs = all.contains(&MediaType::Pdf).then(|| vec![MediaType::Pdf]);
        let named = |reason: &str| kinds_named_in(reason, &sent).map(Vec::from);
        match error {
            _ if sent.is_empty() => None,
            // Many servers say only that the request is malformed. Fewer take PDFs than images.
            Error::Rejected(reason) => named(reason).or(pdfs).or(Some(all)),
            // A shorter transcript does not make these smaller.
            Error::Overflow(reason) if reason.contains("HTTP 413") => pdfs.or(Some(all)),
            Error::Overflow(_) => pdfs,
            // llama.cpp refuses an image with a 500, and OpenRouter with a 404.
            Error::Busy { reason, .. } | Error::NotFound(reason)
                if !reason.contains("HTTP 429") =>
            {
                named(reason)
            }
            _ => None,
        }
    }
}

/// `None` where the API has no form for it.
fn native(media: &Media, endpoint: &Endpoint) -> Option<Block> {
    if media.is_image() {
        let (media_type, data) = (media.media_type().into(), media.data.clone());
        return Some(Block::Image { media_type, data });
    }
    // OpenAI goes by the name's ending.
    let name = match &media.about.name {
        name if name.ends_with(".pdf") => name.clone(),
        name => format!("{name}.pdf"),
    };
    Some(Block::Unknown(match endpoint.api {
        Api::Anthropic => anthropic_block(media),
        Api::Responses => {
            json!({"type": "input_file", "filename": name, "file_data": media.data_url()})
        }
        Api::Chat if endpoint.quirks().takes_document_urls => {
            json!({"type": "document_url", "document_url": media.data_url()})
        }
        Api::Chat => {
            json!({"type": "file", "file": {"filename": name, "file_data": media.data_url()}})
        }
        Api::Gemini => json!({"inlineData": {"mimeType": media.media_type(), "data": media.data}}),
        Api::Ollama => return None,
    }))
}

/// Claude Code takes the same.
pub(crate) fn anthropic_block(media: &Media) -> Value {
    let source = json!({"type": "base64", "media_type": media.media_type(), "data": media.data});
    json!({"type": if media.is_image() { "image" } else { "document" }, "source": source})
}
