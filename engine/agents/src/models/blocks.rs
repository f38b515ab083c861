//! Checks that every block of a request can be sent, so that none is dropped on the way.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::Url;
use serde_json::Value;
use substrate_kernel::{Block, ChatMessage, Role};

use super::{Api, Error};

/// Each of Substrate's own types, and the fields that it needs.
const SHAPES: [(&str, &str); 9] = [
    ("text", "`text`"),
    ("image", "`url`, or `media_type` and `data`"),
    ("image_url", "`url`"),
    ("tool_use", "`id`, `name` and `input`"),
    ("tool_result", "`id` and `output`"),
    ("reasoning", "`text`"),
    ("redacted_reasoning", "`data`"),
    ("data", "`data`"),
    ("echo", "`api` and `data`"),
];

/// Also brings the ways to write an image down to two: its bytes, or a web address.
pub(super) fn prepare(messages: &mut [ChatMessage], api: Api) -> Result<(), Error> {
    for (message, number) in messages.iter_mut().zip(1..) {
        for block in &mut message.content {
            if let Some(image) = as_image(block) {
                *block = image;
            }
            if let Some((cause, hint)) = fault(block, message.role, api) {
                return Err(Error::setting(format!("Message {number} has {cause}"), hint));
            }
        }
    }
    Ok(())
}

/// Reads OpenAI's and Anthropic's ways to write an image as well.
fn as_image(block: &Block) -> Option<Block> {
    let text = |value: &Value| value.as_str().map(String::from);
    let (url, media_type) = match block {
        Block::ImageUrl { url, media_type } => (url.clone(), media_type.clone()),
        Block::Unknown(block) => {
            ["image", "image_url", "input_image"]
                .contains(&block["type"].as_str()?)
                .then_some(())?;
            let source = block.get("source").or(block.get("image_url")).unwrap_or(block);
            let media_type = text(&source["media_type"]);
            match text(source).or(text(&source["url"])) {
                Some(url) => (url, media_type),
                None => {
                    let data = text(&source["data"])?;
                    return Some(Block::Image { media_type: media_type?, data });
                }
            }
        }
        // `base64` wraps its lines.
        Block::Image { media_type, data } if data.contains('\n') => {
            let data = data.split_whitespace().collect();
            return Some(Block::Image { media_type: media_type.clone(), data });
        }
        _ => return None,
    };
    Some(match url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        Some((media_type, data)) => {
            Block::Image { media_type: media_type.into(), data: data.into() }
        }
        None => Block::ImageUrl { url: url.trim().into(), media_type },
    })
}

/// What is wrong with a block, and the cure.
fn fault(block: &Block, role: Role, api: Api) -> Option<(String, String)> {
    let wrong = |cause: &str, hint: &str| Some((cause.into(), hint.into()));
    let is_users = matches!(role, Role::User | Role::Tool);
    match block {
        Block::Text { .. } | Block::Data { .. } => None,
        Block::Unknown(whole) => {
            let name = whole["type"].as_str();
            if let Some((name, fields)) = SHAPES.iter().find(|shape| Some(shape.0) == name) {
                return wrong(
                    &format!("a malformed `{name}` block"),
                    &format!("Give it {fields}."),
                );
            }
            if role != Role::System && (super::apis::dialect(api).is_native)(role, whole) {
                return None;
            }
            let what = name.map_or("without a `type`".into(), |name| format!("of type `{name}`"));
            let near = substrate_text::did_you_mean(name.unwrap_or(""), SHAPES.map(|it| it.0));
            wrong(
                &format!("a block {what}, which the {} API can't be sent", api.name()),
                &format!("{near}The types are text, image, data, tool_use and tool_result."),
            )
        }
        Block::Image { .. } | Block::ImageUrl { .. } if !is_users => {
            wrong("an image, but is not the user's", "Put it in a message with `role: user`.")
        }
        Block::Image { data, .. } if data.is_empty() || BASE64_STANDARD.decode(data).is_err() => {
            wrong("an image whose `data` is not base64", "Encode its bytes, or give its `url`.")
        }
        Block::Image { media_type, .. } if !media_type.contains('/') => {
            wrong("an image without a media type", "Write one such as `image/png`.")
        }
        Block::ImageUrl { url, .. }
            if !Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) =>
        {
            wrong(
                "an image whose `url` is not a web address",
                "Give an http://, https:// or base64 data: URL.",
            )
        }
        Block::Image { .. } | Block::ImageUrl { .. } => None,
        Block::ToolResult(_) if is_users => None,
        Block::ToolResult(_) => {
            wrong("a tool's result in the wrong role", "Put it in a message with `role: tool`.")
        }
        _ if role == Role::Assistant => None,
        _ => wrong(
            "a tool call or reasoning, but is not the model's",
            "Put it in a message with `role: assistant`.",
        ),
    }
}
