//! Whatever order Codex's messages come in, and whenever the caller gives up.

use std::collections::HashSet;

use btw::{ErrorCode, Question};
use btw_lab::peer::{Peer, Step};
use btw_lab::{VERSIONS, eventually};
use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn every_question_has_one_result_and_every_child_is_released() {
    for (seed, version) in VERSIONS.into_iter().cycle().take(6).enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut chaos = random.fork();
        let peer = Peer::start(version, "answer", move |cue| {
            if cue.method != "turn/start" {
                let fails = matches!(&*cue.method, "thread/inject_items") && chaos.u8(..10) == 0;
                return if fails { cue.refuse(-32603, "chaos") } else { cue.as_recorded() };
            }
            // Each child says its own name, so that text which crosses over shows.
            let name = format!("<{}>", cue.thread());
            let mut messages = vec![delta(&cue, &name)];
            for message in cue.played.iter().filter(|message| message["method"] != "item/agentMessage/delta") {
                let message: Value = serde_json::from_str(&message.to_string().replace(ANSWER, &name)).unwrap();
                messages.extend(std::iter::repeat_n(message, chaos.choice([0, 1, 1, 1, 1, 2]).unwrap()));
            }
            chaos.shuffle(&mut messages);
            messages.into_iter().map(Step::Send).collect()
        })
        .await;
        let btw = connect(&peer);
        btw.server().await.unwrap();

        let questions = (0..60).map(|_| {
            let answer = btw.ask(Question { timeout_ms: Some(1_500), ..question() });
            let patience = random.choice([None, None, Some(random.clone().u64(..400))]).unwrap();
            async move {
                if let Some(milliseconds) = patience {
                    tokio::time::sleep(std::time::Duration::from_millis(milliseconds)).await;
                    answer.cancel();
                }
                hear(answer).await
            }
        });
        let mut names = HashSet::new();
        for told in join_all(questions).await {
            let said: HashSet<_> = told.deltas.iter().cloned().collect();
            assert!(said.len() <= 1 && said.into_iter().all(|name| names.insert(name)), "seed {seed}: {told:?}");
            let expected = [ErrorCode::Cancelled, ErrorCode::Timeout, ErrorCode::NoAnswer, ErrorCode::Unavailable];
            assert!(told.outcome.error.is_none_or(|error| expected.contains(&error.code)), "seed {seed}");
        }
        assert!(!names.is_empty(), "seed {seed}: nothing was answered");

        let all_released = async || {
            let released = peer.heard("thread/unsubscribe");
            (released.len() == peer.heard("thread/fork").len()).then_some(released)
        };
        let released = eventually("every child's release", all_released).await;
        let children: HashSet<_> = released.iter().map(|call| call["params"]["threadId"].as_str().unwrap()).collect();
        assert!(children.len() == released.len() && !children.contains(PARENT), "seed {seed}");
    }
}
