//! Records what btw and a real Codex say to each other, and stores it in `fixtures/` without paths and ids.
//!
//! A tape has one JSON object per line: `{"btw": MESSAGE}`, `{"codex": MESSAGE}` or `{"rollout": RECORD}`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::codec::{Framed, LinesCodec};
use tokio_util::task::AbortOnDropHandle;

use crate::{World, host, install};

/// What stands for the world's folder, the parent, its child and the child's turn.
pub const ROOT: &str = "/ROOT/";
pub const PARENT: &str = "PARENT";
pub const CHILD: &str = "CHILD";
pub const TURN: &str = "TURN";

pub fn path(version: &str, name: &str) -> PathBuf {
    install::repository().join(format!("fixtures/codex-{version}/{name}.jsonl"))
}

/// A program to start in place of Codex, which runs `first` and then joins its stdio to the listener.
pub(crate) async fn stand_in(world: &World, first: &str) -> (PathBuf, TcpListener) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let relay = format!("exec 3<>/dev/tcp/127.0.0.1/{port}; cat <&0 >&3 & exec cat <&3");
    (world.script("stand-in", &format!("{first}\nexec bash -c '{relay}'")), listener)
}

/// Relays one connection to the world's daemon.
pub struct Recorder {
    pub program: PathBuf,
    lines: Arc<Mutex<Vec<Value>>>,
    _relay: AbortOnDropHandle<()>,
}

impl Recorder {
    pub async fn start(world: &World) -> Self {
        let (program, listener) = stand_in(world, "").await;
        let mut codex = host::daemon_socket(world).await;
        let lines = Arc::<Mutex<Vec<Value>>>::default();
        let shared = lines.clone();
        let note = move |who: &str, text: &str| {
            shared.lock().unwrap().push(json!({ who: serde_json::from_str::<Value>(text).unwrap() }));
        };
        let relay = tokio::spawn(async move {
            let mut btw = Framed::new(listener.accept().await.unwrap().0, LinesCodec::new());
            loop {
                tokio::select! {
                    Some(Ok(line)) = btw.next() => {
                        note("btw", &line);
                        codex.send(Message::text(line)).await.ok();
                    }
                    Some(Ok(Message::Text(line))) = codex.next() => {
                        note("codex", &line);
                        btw.send(line.as_str()).await.ok();
                    }
                    else => return,
                }
            }
        });
        Self { program, lines, _relay: AbortOnDropHandle::new(relay) }
    }

    /// What `who` has said.
    pub fn said(&self, who: &str) -> Vec<Value> {
        self.lines.lock().unwrap().iter().filter_map(|line| line.get(who).cloned()).collect()
    }

    /// Writes the tape of one question about `parent`.
    pub fn save(&self, world: &World, name: &str, parent: &str, rollout: &Path) {
        let records = std::fs::read_to_string(rollout).unwrap();
        let records =
            records.lines().map(|record| json!({ "rollout": serde_json::from_str::<Value>(record).unwrap() }));
        let mut lines: Vec<_> = records.chain(self.lines.lock().unwrap().iter().cloned()).collect();
        lines.iter_mut().for_each(scrub);

        let started = self.said("codex").into_iter().find(|message| message["method"] == "turn/started").unwrap();
        let names = [
            (rollout.display().to_string(), format!("{ROOT}rollout.jsonl")),
            (world.path("").display().to_string(), ROOT.into()),
            (world.model.url.clone(), "http://model.invalid/v1".into()),
            (parent.into(), PARENT.into()),
            (started["params"]["threadId"].as_str().unwrap().into(), CHILD.into()),
            (started["params"]["turn"]["id"].as_str().unwrap().into(), TURN.into()),
        ];
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let text = names.iter().fold(text, |text, (real, name): &(String, String)| text.replace(real, name));
        let path = path(world.version, name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, number_uuids(text)).unwrap();
    }
}

/// Takes out prompts, times, and what names this machine or this build.
pub(crate) fn scrub(value: &mut Value) {
    match value {
        Value::String(text) if text.starts_with("<main_task>") => *text = text.lines().take(2).collect(),
        Value::String(text) if text.len() > 300 => *text = format!("{}…", text.chars().take(24).collect::<String>()),
        Value::Number(number) if number.as_f64() > Some(1e9) => *value = 1.into(),
        Value::Array(items) => items.iter_mut().for_each(scrub),
        Value::Object(fields) => {
            for (name, field) in fields {
                match name.as_str() {
                    "timestamp" if field.is_string() => *field = "2000-01-01T00:00:00.000Z".into(),
                    "serverName" | "version" if field.is_string() => *field = "…".into(),
                    "userAgent" => *field = field.as_str().unwrap().split(' ').next().into(),
                    _ => scrub(field),
                }
            }
        }
        _ => {}
    }
}

fn number_uuids(mut text: String) -> String {
    let is_uuid = |bytes: &[u8]| {
        let fits = |(at, byte): (usize, &u8)| {
            if [8, 13, 18, 23].contains(&at) { *byte == b'-' } else { byte.is_ascii_hexdigit() }
        };
        bytes.iter().enumerate().all(fits)
    };
    for number in 1.. {
        let Some(uuid) = text.as_bytes().windows(36).find(|window| is_uuid(window)) else { break };
        text = text.replace(std::str::from_utf8(uuid).unwrap(), &format!("ID-{number}"));
    }
    text
}
