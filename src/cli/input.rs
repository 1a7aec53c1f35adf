//! Gathers a question from the arguments, stdin and files.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use btw::{Image, InFlight, Question, Transcript, TranscriptError, limits};

use super::args::{AskArgs, TranscriptArgs, Usage};

pub fn question(args: AskArgs) -> anyhow::Result<Question> {
    let TranscriptArgs { transcript, runtime, base_url, running_prompt } = args.elsewhere;
    Ok(Question {
        runtime,
        base_url,
        transcript: transcript.as_deref().map(read_transcript).transpose()?,
        in_flight: running_prompt.map(|prompt| InFlight { prompt: Some(prompt), partial: None }),
        text: if args.words == ["-"] { stdin()? } else { args.words.join(" ") },
        images: args.images.iter().map(|path| image(path)).collect::<Result<_, _>>()?,
        ..args.child.into()
    })
}

fn stdin() -> Result<String, Usage> {
    let unreadable = |error| Usage(format!("Cannot read the question from stdin: {error}. Send it as UTF-8 text."));
    let bytes = up_to(io::stdin(), limits::QUESTION).map_err(unreadable)?;
    if bytes.len() > limits::QUESTION {
        // Cut short, perhaps inside a character. It will be refused as too large.
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    let text = String::from_utf8(bytes).map_err(io::Error::other).map_err(unreadable)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_matches('\n').to_owned())
}

fn read_transcript(path: &Path) -> anyhow::Result<Transcript> {
    let read = || {
        let file = File::open(path)?;
        Transcript::check_size(file.metadata()?.len())?;
        Transcript::read(BufReader::with_capacity(64 << 10, file))
    };
    read().map_err(|error| match error {
        TranscriptError::TooLarge(error) => error.into(),
        TranscriptError::Unreadable(_) => {
            Usage(format!("Cannot read {}: {error}. Check the path.", path.display())).into()
        }
        TranscriptError::Malformed { .. } => Usage(format!("In {}, {error}", path.display())).into(),
    })
}

fn image(path: &Path) -> Result<Image, Usage> {
    let name = path.display();
    let bytes = File::open(path)
        .and_then(|file| up_to(file, limits::IMAGES))
        .map_err(|error| Usage(format!("Cannot read the image {name}: {error}. Check the path.")))?;
    Image::from_bytes(&bytes).ok_or_else(|| Usage(format!("{name} is not a PNG, JPEG, GIF or WebP image. Convert it.")))
}

/// Reads just past `limit`, which is enough for the library to refuse it.
fn up_to(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 4).read_to_end(&mut bytes)?;
    Ok(bytes)
}
