//! A picture that goes with a question.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;

/// A PNG, JPEG, GIF or WebP image. In JSON it is a `data:` URL in base64.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Image {
    media_type: String,
    base64: String,
}

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

impl Image {
    /// The image in `bytes`, or `None` if they are in no format that models take.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let media_type = infer::get(bytes)?.mime_type();
        MEDIA_TYPES
            .contains(&media_type)
            .then(|| Self { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) })
    }

    pub(crate) fn media_type(&self) -> &str {
        &self.media_type
    }

    pub(crate) fn base64(&self) -> &str {
        &self.base64
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type(), self.base64())
    }

    pub(crate) fn size(&self) -> usize {
        self.base64.len() / 4 * 3
    }
}

impl TryFrom<String> for Image {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        url.strip_prefix("data:")
            .and_then(|url| url.split_once(";base64,"))
            .and_then(|(_, data)| BASE64_STANDARD.decode(data).ok())
            .and_then(|bytes| Self::from_bytes(&bytes))
            .ok_or("an image must be a base64 data: URL of a PNG, JPEG, GIF or WebP file")
    }
}
