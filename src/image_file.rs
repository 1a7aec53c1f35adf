//! Reads a picture that the user has named.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use btw::{Image, limits};

/// The error says what is wrong and how to mend it.
pub fn read_image(path: &Path) -> Result<Image, String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    // Just past the limit is enough for the library to refuse it.
    File::open(path)
        .and_then(|file| file.take(limits::IMAGES as u64 + 4).read_to_end(&mut bytes))
        .map_err(|error| format!("Cannot read the image {name}: {error}. Check the path."))?;
    Image::from_bytes(&bytes).ok_or_else(|| format!("{name} is not a PNG, JPEG, GIF or WebP image. Convert it."))
}
