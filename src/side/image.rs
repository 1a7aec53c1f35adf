//! A picture that goes with a question.

use std::io::{self, Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use base64::read::DecoderReader;
use schemars::JsonSchema;
use serde::Deserialize;

const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const SCHEME: &str = "data:";
const ENCODING: &str = ";base64,";

/// A PNG, JPEG, GIF or WebP image. In JSON it is a `data:` URL in base64.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Image {
    url: String,
}

impl Image {
    /// The image in `bytes`, or `None` if they are in no format that models take.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut url = header(bytes)?;
        BASE64_STANDARD.encode_string(bytes, &mut url);
        Some(Self { url })
    }

    pub(crate) fn data_url(&self) -> &str {
        &self.url
    }

    pub(crate) fn media_type(&self) -> &str {
        self.parts().0
    }

    pub(crate) fn base64(&self) -> &str {
        self.parts().1
    }

    pub(crate) fn size(&self) -> usize {
        self.base64().len() / 4 * 3
    }

    fn parts(&self) -> (&str, &str) {
        self.url.strip_prefix(SCHEME).and_then(|rest| rest.split_once(ENCODING)).unwrap_or_default()
    }
}

/// The start of the URL for a file that begins with `bytes`.
fn header(bytes: &[u8]) -> Option<String> {
    let media_type = infer::get(bytes)?.mime_type();
    MEDIA_TYPES.contains(&media_type).then(|| format!("{SCHEME}{media_type}{ENCODING}"))
}

impl TryFrom<String> for Image {
    type Error = &'static str;

    /// Providers refuse an image whose declared type is wrong, so the type is taken from its bytes.
    fn try_from(url: String) -> Result<Self, Self::Error> {
        let mut image = Self { url };
        let (mut decoded, mut start) = (DecoderReader::new(image.base64().as_bytes(), &BASE64_STANDARD), Vec::new());
        let is_base64 = decoded
            .by_ref()
            .take(64)
            .read_to_end(&mut start)
            .and_then(|_| io::copy(&mut decoded, &mut io::sink()))
            .is_ok();
        let header = header(&start).filter(|_| is_base64);
        let header = header.ok_or("an image must be a base64 data: URL of a PNG, JPEG, GIF or WebP file")?;
        image.url.replace_range(..image.url.len() - image.base64().len(), &header);
        Ok(image)
    }
}
