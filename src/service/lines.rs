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
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::caller::Caller;
use super::methods;
use crate::lines::{self, Line};
use crate::{Btw, limits};

/// Messages that may wait for the output. Beyond that, a question's events wait in its own queue.
const BACKLOG: usize = 64;
const OPEN_CALLS: usize = 512;
/// How long the calls that are still open get once the input has ended.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// Serves one caller until `input` ends, which cancels its questions, or until `output` fails.
pub async fn serve_lines(btw: Btw, input: impl AsyncRead, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let caller = Caller::new(btw);
    let methods = methods::module(caller.clone()).map_err(io::Error::other)?;
    let (replies, mut to_write) = mpsc::channel::<String>(BACKLOG);

    let gone = caller.gone.clone();
    let read = async move {
        let mut lines = std::pin::pin!(lines::read(input, limits::REQUEST));
        // Polled here and not spawned, so that calls begin in the order in which they came.
        let mut calls = FuturesUnordered::new();
        loop {
            let is_backed_up = replies.capacity() == 0 && calls.len() >= OPEN_CALLS;
            tokio::select! {
                biased;
                Some(()) = calls.next() => {}
                // A caller that reads no replies gets no more calls in.
                room = replies.reserve(), if is_backed_up => drop(room),
                line = lines.next(), if !is_backed_up => match line {
                    Some(line) => calls.push(handle(&methods, line, &replies)),
                    None => break,
                },
            }
        }
        caller.leave();
        calls.collect::<()>().await;
        Ok(())
    };
    let write = async {
        let mut batch = Vec::new();
        while to_write.recv_many(&mut batch, BACKLOG).await > 0 {
            output.write_all((batch.join("\n") + "\n").as_bytes()).await?;
            output.flush().await?;
            batch.clear();
        }
        Ok(())
    };
    tokio::select! {
        served = async { tokio::try_join!(read, write) } => served.map(drop),
        () = gone.cancelled().then(|()| tokio::time::sleep(LAST_WORDS)) => Ok(()),
    }
}

async fn handle(methods: &Methods, line: Line, replies: &mpsc::Sender<String>) {
    match call(methods, line).await {
        Ok((reply, mut notifications)) => {
            let mut next = Some(reply);
            while let Some(message) = next
                && replies.send(Box::<str>::from(message).into()).await.is_ok()
            {
                next = notifications.recv().await;
            }
        }
        Err(Some((id, error))) => {
            replies.send(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()).await.ok();
        }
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
    methods.raw_json_request(text, BACKLOG).await.map_err(|_| {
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
