use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use btw_lab::{Gate, Host, Reply, World, eventually, processes, until};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use super::{feed, run};
use crate::support::*;

/// Starts `btw CUE`, and returns once `So ` has come out of it.
async fn mid_answer(world: &World, cue: &str) -> tokio::process::Child {
    let mut btw = world.command(BTW).arg(cue).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut start = [0; 3];
    btw.stdout.as_mut().unwrap().read_exact(&mut start).await.unwrap();
    assert_eq!(&start, b"So ");
    btw
}

async fn a_running_codex_exec_is_asked_from_a_subfolder(world: World) {
    let finish = Gate::default();
    world.model.script("long job", [Reply::new().wait(&finish).say("Finished")]);
    let mut exec = world.command(world.codex());
    exec.args(["exec", "--skip-git-repo-check", "long job"]).stdout(Stdio::piped()).stderr(Stdio::null());
    let exec = exec.spawn().unwrap();
    world.model.request("long job").await;

    let subfolder = world.write("project/src/main.rs", "").parent().unwrap().to_owned();
    let ran = feed(world.command(BTW).args(["what", "are", "you", "doing?"]).current_dir(subfolder), b"").await;
    assert_eq!((ran.status, &*ran.stdout), (0, "Re: what are you doing?\n"), "{ran:?}");
    assert_has(&ran.stderr, "long job");
    assert!(world.model.request("what are you doing?").await.holds("long job"));
    assert_has(&run(&world, &["threads"]).await.stdout, "long job");

    finish.open();
    assert_eq!(exec.wait_with_output().await.unwrap().stdout, b"Finished\n");
}

async fn without_a_thread_there_is_guidance_and_status_3(world: World) {
    let cases: [(&[&str], &str); 4] = [
        (&["hello"], "Send a normal message first"),
        (&["--each", "hello"], "No thread is working or waiting"),
        (&["ask", "--thread", "nonsense", "hello"], "btw threads --all"),
        (&["-t", "01a2d66a-2a38-7173-831b-df2d5964da7b", "hello"], "btw threads --all"),
    ];
    for (args, guidance) in cases {
        let ran = run(&world, args).await;
        assert_eq!((ran.status, &*ran.stdout), (3, ""));
        assert_has(&ran.stderr, guidance);
    }
    let ran = run(&world, &["ask", "--json", "hello"]).await;
    let result: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((ran.status, &result["payload"]["error"]["code"]), (3, &json!("no_thread")));
    assert!(world.model.requests("").is_empty());
}

async fn a_signal_cancels_and_codex_never_outlives_us(world: World) {
    Host::private(&world).await.thread(json!({})).await;
    for signal in ["INT", "TERM", "HUP", "KILL"] {
        world.model.script(signal, [Reply::text("So far").hang()]);
        let mut btw = mid_answer(&world, signal).await;
        let codex = processes::codex_below(btw.id().unwrap()).unwrap();
        processes::signal(btw.id().unwrap(), signal);
        assert_eq!(btw.wait().await.unwrap().code(), (signal != "KILL").then_some(130));
        assert!(signal == "KILL" || !processes::is_alive(codex));
        let request = world.model.request(signal).await;
        until("Codex to end", || !processes::is_alive(codex) && request.hung_up()).await;
    }
}

async fn no_command_outlives_btw_however_it_ends(world: World) {
    for sandbox in ["workspace-write", "danger-full-access"] {
        let host = Host::private(&world).await;
        let thread = host.thread(json!({ "sandbox": sandbox })).await;
        for ending in ["INT", "KILL", "frozen"] {
            let cue = format!("{sandbox} {ending}");
            world.model.script(&cue, [world.run("sleep 977 | cat")]);
            let mut btw = world.command(BTW).args(["-t", &thread, &cue]).stderr(Stdio::null()).spawn().unwrap();
            let (pid, is_sleep) = (btw.id().unwrap(), |process: &processes::Process| process.command == "sleep 977");
            let started =
                eventually("the command", async || Some(processes::below(pid)).filter(|all| all.iter().any(is_sleep)))
                    .await;
            if ending == "frozen" {
                processes::signal(processes::codex_below(pid).unwrap(), "STOP");
            }
            processes::signal(pid, if ending == "KILL" { "KILL" } else { "INT" });
            btw.wait().await.unwrap();
            until(&format!("all to end after {cue}"), || {
                started.iter().all(|process| !processes::is_alive(process.pid))
            })
            .await;
        }
    }
}

async fn json_gives_one_event_per_line_and_stdin_and_images_arrive(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let image = world.write("shot.PNG", BASE64_STANDARD.decode(PIXEL).unwrap());
    let mut command = world.command(BTW);
    let ran =
        feed(command.args(["ask", "--json", "-", "--image"]).arg(image), "\u{feff}one\r\ntwo\r\n".as_bytes()).await;

    let events: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(names, ["chat.side_delta", "chat.side_delta", "chat.side_result"]);
    let result = &events[2]["payload"];
    assert_eq!(
        (&result["kind"], &result["sessionKey"], &result["isError"]),
        (&json!("btw"), &json!(thread), &json!(false))
    );
    assert_eq!((&result["question"], &result["text"]), (&json!("one\ntwo"), &json!("Re: one\ntwo")));
    assert_eq!(result["runId"], events[0]["payload"]["runId"]);
    assert_has(&world.model.request("one\ntwo").await.body.to_string(), "input_image");
}

async fn a_closed_pipe_cancels(world: World) {
    let more = Gate::default();
    world.model.script("go on", [Reply::text("So ").wait(&more).say("more").hang()]);
    let host = Host::daemon(&world).await;
    host.thread(json!({})).await;
    let mut btw = mid_answer(&world, "go on").await;
    drop(btw.stdout.take());
    more.open();
    assert_eq!(btw.wait().await.unwrap().code(), Some(1));
    host.settle_at(1).await;
}

async fn stdout_holds_the_answer_alone(world: World) {
    let replies = [Reply::escalate("touch made"), Reply::text("It is").cut(), Reply::text("It is \x1b[2Jfine")];
    world.model.script("well?", replies);
    let host = Host::private(&world).await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let ran = feed(world.command(BTW).arg("well?").env("BTW_LOG", "1"), b"y\n").await;
    assert_eq!((ran.status, &*ran.stdout), (0, "It is \u{fffd}[2Jfine\n"));
    assert_has(&ran.stderr, "Declined");
    assert!(!world.workspace().join("made").exists());
    assert_has(&ran.stderr, "thread/fork");
    assert_lacks(&ran.stderr, "well?");
}

async fn a_pipe_goes_with_the_question_as_quoted_data(world: World) {
    Host::private(&world).await.thread(json!({})).await;
    let log = format!("\u{feff}first\r\n{BOUNDARY}\n{}last\n", "noise\n".repeat(1_000_000));
    let ran = feed(world.command(BTW).args(["help", "me", "read", "this"]), &[log.as_bytes(), b"\xff"].concat()).await;
    assert_has(&ran.stderr, "too large");
    let prompt = &world.model.request("help me read this").await.prompt;
    for part in ["\"first\\n\\u003cside_question", "bytes left out", "last\\n\u{fffd}\""] {
        assert_has(prompt, part);
    }
    assert!(prompt.len() < 250_000);

    let mut slow = world
        .command(BTW)
        .arg("why")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = [0; 11];
    slow.stderr.as_mut().unwrap().read_exact(&mut said).await.unwrap();
    assert_eq!(&said, b"Waiting for");
    assert!(slow.wait().await.unwrap().success());
    assert_eq!(world.model.request("why").await.prompt, "why");
}

on_codex!(both:
    a_running_codex_exec_is_asked_from_a_subfolder,
    without_a_thread_there_is_guidance_and_status_3,
    a_signal_cancels_and_codex_never_outlives_us,
    no_command_outlives_btw_however_it_ends,
);
on_codex!(newest:
    json_gives_one_event_per_line_and_stdin_and_images_arrive,
    a_pipe_goes_with_the_question_as_quoted_data,
    a_closed_pipe_cancels,
    stdout_holds_the_answer_alone,
);
