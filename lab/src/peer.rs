//! Plays Codex's side of a tape, checks btw's side, and lets a test tamper with what is played. It needs no Codex.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use crate::tape::{self, CHILD, ROOT};
use crate::{Gate, World, eventually};

/// One thing that the peer does.
#[derive(Clone)]
pub enum Step {
    Send(Value),
    /// Sends these bytes and a newline.
    Raw(Vec<u8>),
    Wait(Gate),
    HangUp,
}

/// A message from btw, and what Codex sent because of it.
#[derive(Clone)]
pub struct Cue {
    /// Empty for an answer to one of Codex's requests.
    pub method: String,
    pub message: Value,
    pub played: Vec<Value>,
}

impl Cue {
    pub fn as_recorded(self) -> Vec<Step> {
        self.played.into_iter().map(Step::Send).collect()
    }

    pub fn refuse(self, code: i32, message: &str) -> Vec<Step> {
        vec![Step::Send(json!({ "id": self.message["id"], "error": { "code": code, "message": message } }))]
    }

    pub fn thread(&self) -> &str {
        self.message["params"]["threadId"].as_str().unwrap_or_default()
    }
}

type Tamper = Box<dyn FnMut(Cue) -> Vec<Step> + Send>;

struct State {
    tape: Vec<Cue>,
    tamper: Tamper,
    heard: Vec<Value>,
    surprises: Vec<Value>,
    children: usize,
}

pub struct Peer {
    pub program: PathBuf,
    pub world: World,
    state: Arc<Mutex<State>>,
    _server: AbortOnDropHandle<()>,
}

impl Peer {
    /// Plays the tape `name`. Calls that it lacks are played from the tape `cancel`.
    pub async fn start(
        version: &'static str,
        name: &str,
        tamper: impl FnMut(Cue) -> Vec<Step> + Send + 'static,
    ) -> Self {
        let world = World::new(version).await;
        let tape = [load(&world, "cancel"), load(&world, name)].into_iter().rev().flatten().collect();
        let state = State { tape, tamper: Box::new(tamper), heard: Vec::new(), surprises: Vec::new(), children: 0 };
        let state = Arc::new(Mutex::new(state));
        // A flood on stderr comes first, and blocks the stand-in unless it is drained.
        let (program, listener) = tape::stand_in(&world, "head -c 1000000 /dev/zero >&2").await;
        let shared = state.clone();
        let server = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(converse(stream, shared.clone()));
            }
        });
        Self { program, world, state, _server: AbortOnDropHandle::new(server) }
    }

    /// The messages with `method` that btw has sent. An empty one gives its answers to requests.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        state.heard.iter().filter(|message| method_of(message) == method).cloned().collect()
    }

    pub async fn hears(&self, method: &str, count: usize) -> Vec<Value> {
        eventually(method, async || Some(self.heard(method)).filter(|heard| heard.len() >= count)).await
    }

    /// The messages from btw that are not as on the tape.
    pub fn surprises(&self) -> Vec<Value> {
        self.state.lock().unwrap().surprises.clone()
    }
}

fn method_of(message: &Value) -> &str {
    message["method"].as_str().unwrap_or_default()
}

/// Lays out the tape's rollout in `world`, and returns its cues.
fn load(world: &World, name: &str) -> Vec<Cue> {
    let text = std::fs::read_to_string(tape::path(world.version, name)).unwrap();
    let (mut cues, mut rollout) = (Vec::<Cue>::new(), String::new());
    for line in text.replace(ROOT, world.path("").to_str().unwrap()).lines() {
        let line: Value = serde_json::from_str(line).unwrap();
        match line.as_object().unwrap().iter().next().map(|(who, message)| (who.as_str(), message.clone())).unwrap() {
            ("rollout", record) => rollout += &format!("{record}\n"),
            ("btw", message) => cues.push(Cue { method: method_of(&message).into(), message, played: Vec::new() }),
            (_, message) => {
                let is_reply = method_of(&message).is_empty();
                let caused = |cue: &&mut Cue| !is_reply || !cue.method.is_empty() && cue.message["id"] == message["id"];
                cues.iter_mut().rfind(caused).unwrap().played.push(message);
            }
        }
    }
    world.write("rollout.jsonl", rollout);
    cues
}

impl State {
    /// Every fork gets a child of its own, so that one tape can serve many questions.
    fn hear(&mut self, message: Value) -> Vec<Step> {
        self.heard.push(message.clone());
        let method = method_of(&message).to_owned();
        self.children += usize::from(method == "thread/fork");
        let named = message["params"]["threadId"].as_str().filter(|thread| thread.starts_with(CHILD));
        let child = named.map_or_else(|| format!("{CHILD}-{}", self.children), str::to_owned);
        let for_child =
            |value: &Value| serde_json::from_str::<Value>(&value.to_string().replace(CHILD, &child)).unwrap();

        let recorded = self.tape.iter().find(|cue| cue.method == method);
        let mut scrubbed = message.clone();
        tape::scrub(&mut scrubbed);
        if recorded
            .is_none_or(|cue| ["params", "result"].iter().any(|part| for_child(&cue.message[part]) != scrubbed[part]))
        {
            self.surprises.push(scrubbed);
        }
        let mut played = match recorded {
            Some(cue) => cue.played.iter().map(for_child).collect(),
            None if method.is_empty() => Vec::new(),
            None => vec![json!({ "result": {} })],
        };
        played
            .iter_mut()
            .filter(|sent| method_of(sent).is_empty())
            .for_each(|reply| reply["id"] = message["id"].clone());
        (self.tamper)(Cue { method, message, played })
    }
}

async fn converse(stream: TcpStream, state: Arc<Mutex<State>>) {
    stream.set_nodelay(true).unwrap();
    let (reader, mut writer) = stream.into_split();
    let (out, mut steps) = mpsc::unbounded_channel();
    let write = async {
        while let Some(step) = steps.recv().await {
            let bytes = match step {
                Step::Send(message) => message.to_string().into_bytes(),
                Step::Raw(bytes) => bytes,
                _ => break,
            };
            writer.write_all(&[&bytes[..], b"\n"].concat()).await.ok();
        }
        writer.shutdown().await.ok();
    };
    let read = async move {
        let mut lines = FramedRead::new(reader, LinesCodec::new());
        while let Some(Ok(line)) = lines.next().await {
            let (steps, out) = (state.lock().unwrap().hear(serde_json::from_str(&line).unwrap()), out.clone());
            tokio::spawn(async move {
                for step in steps {
                    match step {
                        Step::Wait(gate) => gate.opened().await,
                        step => drop(out.send(step)),
                    }
                }
            });
        }
    };
    tokio::join!(read, write);
}
