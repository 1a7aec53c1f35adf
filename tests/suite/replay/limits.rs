//! Past each stated limit comes a clear refusal, and the connection goes on.

use btw::{Btw, ErrorCode, Exchange, Image, InFlight, Options, Question, limits};
use btw_lab::NEW;
use btw_lab::peer::{Cue, Peer, Step};

use super::*;

#[tokio::test]
async fn too_much_input_is_refused_before_codex_is_started() {
    let peer = Peer::start(NEW, "answer", Cue::as_recorded).await;
    let btw = connect(&peer);
    let text = |length: usize| "x".repeat(length);
    let exchange = |length| Exchange { question: "q".into(), answer: text(length) };
    let image = |length| Image::from_bytes(&[b"GIF89a".as_slice(), &vec![0; length]].concat()).unwrap();
    let running = InFlight { prompt: Some(text(limits::IN_FLIGHT + 1)), partial: None };
    let too_large = [
        Question { text: text(limits::QUESTION + 1), ..question() },
        Question { history: vec![exchange(1); limits::HISTORY_EXCHANGES + 1], ..question() },
        Question { history: vec![exchange(limits::HISTORY)], ..question() },
        Question { in_flight: Some(running), ..question() },
        Question { images: vec![image(1); limits::IMAGE_COUNT + 1], ..question() },
        Question { images: vec![image(limits::IMAGES)], ..question() },
    ];
    for question in too_large {
        let told = hear(btw.ask(question)).await;
        told.error(ErrorCode::TooLarge);
        assert!(told.outcome.question.len() < 1_000);
    }
    assert!(peer.heard("initialize").is_empty());
    assert_eq!(hear(btw.ask(Question { text: text(limits::QUESTION), ..question() })).await.text(), ANSWER);
}

#[tokio::test]
async fn an_overlong_line_from_codex_fails_only_the_question_that_waits_for_it() {
    let overlong = |head: String| vec![Step::Raw([head.as_bytes(), &vec![b'x'; limits::LINE], b"\"}}"].concat())];
    let mut pending = vec!["turn/start", "thread/fork"];
    let peer = Peer::start(NEW, "answer", move |cue| match pending.pop_if(|method| *method == cue.method) {
        Some("thread/fork") => overlong(format!(r#"{{"id":{},"result":{{"pad":""#, cue.message["id"])),
        Some(_) => overlong(format!(r#"{{"method":"turn/completed","params":{{"threadId":"{}","pad":""#, cue.thread())),
        None => cue.as_recorded(),
    })
    .await;
    let btw = connect(&peer);
    for _ in 0..2 {
        assert_has(hear(btw.ask(question())).await.error(ErrorCode::TooLarge), "64 MiB");
    }
    assert_eq!(hear(btw.ask(question())).await.text(), ANSWER);
    assert_eq!(peer.heard("initialize").len(), 1);
}

#[tokio::test]
async fn an_endless_answer_is_cut_off() {
    let peer =
        tampered("cancel", "turn/start", |cue| vec![Step::Send(delta(&cue, &"x".repeat(limits::ANSWER / 2))); 3]).await;
    hear(connect(&peer).ask(question())).await.error(ErrorCode::TooLarge);
    peer.hears("turn/interrupt", 1).await;
}

#[tokio::test]
async fn questions_run_then_queue_then_are_busy() {
    let peer = Peer::start(NEW, "cancel", Cue::as_recorded).await;
    let btw = Btw::new(Options { concurrency: 2, queue: 1, ..peer_options(&peer) });
    let [mut first, mut second, mut queued, refused] = [(); 4].map(|()| btw.ask(question()));
    hear(refused).await.error(ErrorCode::Busy);
    first_delta(&mut first).await;
    first_delta(&mut second).await;
    assert_eq!(peer.heard("thread/fork").len(), 2);
    drop(first);
    first_delta(&mut queued).await;
}
