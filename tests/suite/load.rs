//! Bursts, callers and servers that stop, endless input and a short soak. `cargo bench -- soak` runs the long soak.
#![cfg(target_os = "linux")]

use std::process::Stdio;

use btw_lab::{Host, PATIENCE, Reply, Served, World, processes, soak, until};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::cli::feed;
use crate::support::*;

async fn a_short_soak_leaves_nothing_behind(world: World) {
    let report = soak::run(&world, BTW, 200, 1).await;
    let [early, late] = report.footprints;
    assert!(report.endings["answered"] > 100 && report.kills > 0 && report.main_turns > 1, "{report:?}");
    assert_eq!((late.descriptors, late.tasks), (early.descriptors, early.tasks), "{report:?}");
    // The main thread, jsonrpsee's timer and six for files.
    assert!(late.threads <= 8 && late.resident_kib < early.resident_kib + 2_048, "{report:?}");
}

async fn endless_input_is_refused_under_a_memory_cap(world: World) {
    let gigabyte = "head -c 1000000000 /dev/zero";
    world.script("project/flooding-codex", &format!("read call; printf '{{\"id\":0,\"result\":\"'; {gigabyte}"));
    let status = r#"{"jsonrpc":"2.0","id":1,"method":"server.status"}"#;
    let cases = [
        (100, "yes | $BTW -".to_owned(), &["The question is over the limit"][..]),
        (200, "(printf GIF89a; yes) | $BTW hi --image /dev/stdin".to_owned(), &["images is over the limit"]),
        (200, format!("({gigabyte}; echo; echo '{status}') | $BTW serve"), &["Request is too big", "tasks"]),
        (200, "$BTW hi --codex ./flooding-codex".to_owned(), &["A message from Codex is over the limit"]),
        (600, "$BTW hi --runtime claude --transcript /dev/zero".to_owned(), &["The transcript is over the limit"]),
    ];
    for (mebibytes, command, signs) in cases {
        let script = format!("ulimit -d {}; {command} 2>&1", mebibytes * 1024);
        let ran = feed(world.command("sh").args(["-c", &script]).env("BTW", BTW), b"").await;
        signs.iter().for_each(|sign| assert_has(&ran.stdout, sign));
    }
}

async fn a_burst_of_calls_is_answered_and_harms_nobody(world: World) {
    let host = Host::daemon(&world).await;
    let (thread, btw) = (host.thread(json!({})).await, btw(&world));
    let burst = try_join_all((0..300).map(|_| btw.history(&thread, None, 100)));
    let (pages, told, ()) = tokio::join!(burst, ask(&btw, &thread, "there?"), host.turn(&thread, "the next task"));
    assert_eq!((pages.unwrap().len(), told.text()), (300, "Re: there?"));
}

async fn a_frozen_codex_of_our_own_is_replaced(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let (server, rpc) = Served::on_stdio(world.command(BTW).arg("serve"));
    rpc.call("chat.threads", json!({})).await;
    let frozen = processes::codex_below(server.pid()).unwrap();
    processes::signal(frozen, "STOP");
    let failure = rpc.try_call("chat.history", json!({ "threadId": thread })).await;
    assert_eq!(failure["error"]["data"]["code"], "unavailable");
    assert_eq!(rpc.call("chat.history", json!({ "threadId": thread })).await["thread"]["state"], "idle");
    until("the frozen Codex to go", || !processes::is_alive(frozen)).await;
}

async fn serve_ends_with_its_input_whatever_is_pending(world: World) {
    let silent = world.script("silent-codex", "exec sleep 982");
    let call = r#"{"jsonrpc":"2.0","id":1,"method":"chat.threads"}"#;
    let ran = feed(world.command(BTW).arg("serve").arg("--codex").arg(silent), call.as_bytes()).await;
    // Had it waited for the start to time out, the call would have got an error.
    assert_eq!((ran.status, &*ran.stdout), (0, ""));
}

async fn a_caller_that_stops_reading_costs_little_and_still_gets_every_result(world: World) {
    const QUESTIONS: usize = 96;
    world.model.script("much", [Reply::new().delta(&"x".repeat(1 << 20))]);
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let mut server = world
        .command(BTW)
        .args(["serve", "--concurrency", "2"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    for id in 0..QUESTIONS {
        let call = json!({ "jsonrpc": "2.0", "id": id, "method": "side.ask", "params": { "threadId": thread, "question": "much" } });
        input.write_all(format!("{call}\n").as_bytes()).await.unwrap();
    }
    until("the last question", || world.model.requests("much").len() == QUESTIONS).await;
    // The answers and their deltas come to 192 MiB, of which 32 may wait. The program's own pages do not count.
    let mebibytes = |field| processes::status(server.id().unwrap(), field) >> 10;
    let peak = mebibytes("VmHWM") - mebibytes("RssFile");
    assert!(peak < 64, "{peak} MiB");

    let (mut lines, mut results) = (BufReader::new(server.stdout.take().unwrap()).lines(), 0);
    while results < QUESTIONS {
        let line = tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
        results += usize::from(line.contains("chat.side_result"));
    }
}

on_codex!(both: a_short_soak_leaves_nothing_behind, a_burst_of_calls_is_answered_and_harms_nobody);
on_codex!(newest: a_frozen_codex_of_our_own_is_replaced, serve_ends_with_its_input_whatever_is_pending, a_caller_that_stops_reading_costs_little_and_still_gets_every_result, endless_input_is_refused_under_a_memory_cap);
