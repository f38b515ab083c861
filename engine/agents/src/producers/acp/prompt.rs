//! A prompt's blocks: its images and PDFs as far as the agent takes them, and then its text.

use agent_client_protocol::v1::schema::{
    BlobResourceContents, ContentBlock, EmbeddedResource, EmbeddedResourceResource, ImageContent,
    PromptCapabilities, TextContent,
};
use substrate_bus::Job;

use crate::media::Media;

pub(super) struct Prompt {
    pub text: String,
    pub media: Vec<Media>,
}

impl Prompt {
    pub async fn into_blocks(
        self,
        able: &PromptCapabilities,
        agent: Option<&str>,
        job: &Job,
    ) -> Vec<ContentBlock> {
        // Gemini CLI drops the image blocks of a prompt that also has a resource.
        let embeds_all = agent == Some("gemini-cli") && !self.media.iter().all(Media::is_image);
        let text = |text: String| ContentBlock::Text(TextContent::new(text));
        let mut blocks = Vec::new();
        for media in self.media {
            match native(&media, able, embeds_all) {
                Some(block) => blocks.extend([text(format!("{}:", media.title())), block]),
                None => {
                    blocks.push(text(media.left_out_note()));
                    // This fails only for a job that is stopping anyway.
                    let _ = media.report_unseen(job, "The agent does not take this kind").await;
                }
            }
        }
        blocks.push(text(self.text));
        blocks
    }
}

fn native(media: &Media, able: &PromptCapabilities, embeds_all: bool) -> Option<ContentBlock> {
    if media.is_image() && !embeds_all {
        let image = || ContentBlock::Image(ImageContent::new(&media.data, media.media_type()));
        return able.image.then(image);
    }
    able.embedded_context.then(|| {
        let address = format!("attachment:///{}", media.about.file_name());
        let blob = BlobResourceContents::new(&media.data, address)
            .mime_type(media.media_type().to_owned());
        let resource = EmbeddedResourceResource::BlobResourceContents(blob);
        ContentBlock::Resource(EmbeddedResource::new(resource))
    })
}
