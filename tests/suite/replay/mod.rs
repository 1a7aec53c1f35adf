//! The library against exchanges recorded from real Codex, played back faithfully or not. These need no Codex.

mod faults;
mod life_cycle;
mod limits;

use btw::{Btw, CodexOptions, Connect, ErrorCode, Options, Question};
use btw_lab::VERSIONS;
use btw_lab::peer::{Cue, Peer, Step};
use btw_lab::tape::PARENT;
use serde_json::{Value, json};

use crate::support::*;

/// What the tape `answer` says.
const ANSWER: &str = "It is main.rs";

fn peer_options(peer: &Peer) -> Options {
    let env = vec![("PATH".into(), "/usr/bin:/bin".into())];
    let codex = CodexOptions { connect: Connect::Stdio, program: peer.program.clone(), env, token: None };
    Options { codex, ..Options::default() }
}

fn connect(peer: &Peer) -> Btw {
    Btw::new(peer_options(peer))
}

fn question() -> Question {
    Question { config_is_whole: true, ..Question::new(PARENT, "Which file?") }
}

/// Plays `tape` from the newest Codex, with `tamper` deciding what follows each call of `method`.
async fn tampered(tape: &str, method: &'static str, mut tamper: impl FnMut(Cue) -> Vec<Step> + Send + 'static) -> Peer {
    Peer::start(btw_lab::NEW, tape, move |cue| if cue.method == method { tamper(cue) } else { cue.as_recorded() }).await
}

fn delta(cue: &Cue, text: &str) -> Value {
    let mut delta = cue.played.iter().find(|message| message["method"] == "item/agentMessage/delta").unwrap().clone();
    delta["params"]["delta"] = text.into();
    delta
}

#[tokio::test]
async fn we_send_what_was_recorded() {
    for version in VERSIONS {
        for (tape, text) in [("answer", Some(ANSWER)), ("approval", Some("I may not")), ("cancel", None)] {
            let peer = Peer::start(version, tape, Cue::as_recorded).await;
            let btw = connect(&peer);
            let mut answer = btw.ask(question());
            if let Some(text) = text {
                assert_eq!(hear(answer).await.text(), text);
            } else {
                first_delta(&mut answer).await;
                answer.cancel();
                hear(answer).await.error(ErrorCode::Cancelled);
            }
            peer.hears("thread/unsubscribe", 1).await;
            assert_eq!(peer.surprises(), [] as [Value; 0], "if that is meant, run `cargo run --example record`");
            let decisions: Vec<_> = peer.heard("").into_iter().map(|answer| answer["result"].clone()).collect();
            assert_eq!(decisions, vec![json!({ "decision": "decline" }); usize::from(tape == "approval")]);
        }
    }
}
