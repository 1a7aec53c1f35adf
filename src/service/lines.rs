//! The API as one JSON message per line, as on stdio.

use std::io;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jsonrpsee::Methods;
use jsonrpsee::types::error::{BATCHES_NOT_SUPPORTED_CODE, BATCHES_NOT_SUPPORTED_MSG, reject_too_big_request};
use jsonrpsee::types::{ErrorCode, ErrorObject, ErrorObjectOwned};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;

use super::caller::{Caller, UNREAD_BYTES};
use super::methods;
use super::unread::Share;
use crate::lines::{self, Line};
use crate::{Btw, limits};

/// A caller that has left this much unread gets no more calls in. Its questions have ended long before.
const DEAF_BYTES: usize = 2 * UNREAD_BYTES;
/// How many events of one subscription jsonrpsee may hold.
const SUBSCRIPTION_BUFFER: usize = 16;
/// How long the calls that are still open get once the input has ended.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// Serves one caller until `input` ends, which cancels its questions, or until `output` fails.
pub async fn serve_lines(btw: Btw, input: impl AsyncRead, output: impl AsyncWrite + Unpin) -> io::Result<()> {
    serve_lines_with(btw, Methods::new(), input, output).await
}

/// Also serves `more` methods.
pub(crate) async fn serve_lines_with(
    btw: Btw,
    more: Methods,
    input: impl AsyncRead,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let caller = Caller::new(btw);
    let mut methods = methods::module(caller.clone()).map_err(io::Error::other)?;
    methods.merge(more).map_err(io::Error::other)?;
    let (replies, to_write) = mpsc::unbounded_channel();

    let gone = caller.gone.clone();
    let read = async move {
        let reply = |message: String| {
            let share = caller.unread.add(message.len());
            replies.send((message, share)).ok();
        };
        let mut lines = std::pin::pin!(lines::read(input, limits::REQUEST));
        // Polled here and not spawned, so that calls begin in the order in which they came.
        let mut calls = FuturesUnordered::new();
        loop {
            let next_line = async {
                caller.unread.until_below(DEAF_BYTES).await;
                lines.next().await
            };
            tokio::select! {
                biased;
                Some(()) = calls.next() => {}
                line = next_line => match line {
                    Some(line) => calls.push(handle(&methods, line, reply)),
                    None => break,
                },
            }
        }
        caller.leave();
        calls.collect::<()>().await;
        Ok(())
    };
    tokio::select! {
        served = async { tokio::try_join!(read, write(to_write, output)) } => served.map(drop),
        () = gone.cancelled().then(|()| tokio::time::sleep(LAST_WORDS)) => Ok(()),
    }
}

async fn write(
    mut messages: mpsc::UnboundedReceiver<(String, Share)>,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some((message, _share)) = messages.recv().await {
        output.write_all(message.as_bytes()).await?;
        output.write_all(b"\n").await?;
        if messages.is_empty() {
            output.flush().await?;
        }
    }
    Ok(())
}

async fn handle(methods: &Methods, line: Line, reply: impl Fn(String)) {
    match call(methods, line).await {
        Ok((response, mut notifications)) => {
            let mut next = Some(response);
            while let Some(message) = next {
                // A copy, since jsonrpsee shrinks a buffer of twice the size, and a queue of those fragments the heap.
                reply(message.get().to_owned());
                next = notifications.recv().await;
            }
        }
        Err(Some((id, error))) => reply(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()),
        Err(None) => {}
    }
}

/// The id and the error to answer a bad line with, if it gets an answer.
type Rejection = Option<(Value, ErrorObjectOwned)>;

/// Rejects what jsonrpsee's WebSocket server rejects, and in the same way.
async fn call(methods: &Methods, line: Line) -> Result<(Box<RawValue>, mpsc::Receiver<Box<RawValue>>), Rejection> {
    let anonymous = |error: ErrorObjectOwned| Some((Value::Null, error));
    let Line::Whole(line) = line else { return Err(anonymous(reject_too_big_request(limits::REQUEST as u32))) };
    let text = str::from_utf8(&line).map_err(|_| anonymous(ErrorCode::ParseError.into()))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    methods.raw_json_request(text, SUBSCRIPTION_BUFFER).await.map_err(|_| {
        #[derive(serde::Deserialize)]
        struct Envelope {
            id: Option<Value>,
            method: Option<String>,
        }
        match serde_json::from_str::<Envelope>(text) {
            _ if text.is_empty() => None,
            Err(error) if !error.is_data() => anonymous(ErrorCode::ParseError.into()),
            _ if text.starts_with('[') => {
                anonymous(ErrorObject::borrowed(BATCHES_NOT_SUPPORTED_CODE, BATCHES_NOT_SUPPORTED_MSG, None))
            }
            // A notification, which JSON-RPC never answers.
            Ok(Envelope { id: None, method: Some(_) }) => None,
            Ok(Envelope { id: Some(id), .. }) => Some((id, ErrorCode::InvalidRequest.into())),
            _ => anonymous(ErrorCode::InvalidRequest.into()),
        }
    })
}
