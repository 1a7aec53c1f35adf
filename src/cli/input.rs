//! Gathers a question from the arguments, stdin and files.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use btw::{InFlight, Question, Transcript, TranscriptError, limits};

use super::args::{AskArgs, TranscriptArgs, Usage};
use super::piped;
use crate::image_file::read_image;

pub async fn question(args: AskArgs) -> anyhow::Result<Question> {
    let TranscriptArgs { transcript, runtime, base_url, running_prompt } = args.elsewhere;
    let is_from_stdin = args.words == ["-"];
    let stdin_is_taken =
        is_from_stdin || transcript.iter().chain(&args.images).any(|path| path == Path::new("/dev/stdin"));
    let mut question = Question {
        runtime,
        base_url,
        transcript: transcript.as_deref().map(read_transcript).transpose()?,
        in_flight: running_prompt.map(|prompt| InFlight { prompt: Some(prompt), partial: None }),
        text: if is_from_stdin { stdin()? } else { args.words.join(" ") },
        images: args.images.iter().map(|path| read_image(path).map_err(Usage)).collect::<Result<_, _>>()?,
        ..args.child.into()
    };
    // A mistake is reported at once, and not after a long pipe has ended.
    if !stdin_is_taken && (args.interactive || question.validate().is_ok()) && piped::is_pipe_or_file() {
        question.attachment = piped::read().await?;
    }
    Ok(question)
}

fn stdin() -> Result<String, Usage> {
    let unreadable = |error| Usage(format!("Cannot read the question from stdin: {error}. Send it as UTF-8 text."));
    let mut bytes = Vec::new();
    io::stdin().take(limits::QUESTION as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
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
