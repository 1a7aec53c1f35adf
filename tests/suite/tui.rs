//! The terminal UI in a real pseudo-terminal, on real Codex.

use base64::prelude::{BASE64_STANDARD, Engine};
use btw_lab::{Gate, Host, Reply, Terminal, World, processes, until};
use serde_json::json;

use crate::support::*;

const ESCAPE: &str = "\x1b";
const PAGE_UP: &str = "\x1b[5~";

fn control(letter: char) -> String {
    char::from(letter as u8 & 0x1f).into()
}

async fn opened(world: &World) -> Terminal {
    let terminal = Terminal::start(world, &[BTW], &[]);
    terminal.shows("• Re: the main task").await;
    terminal
}

async fn it_follows_the_thread_and_answers_inline_with_memory(world: World) {
    let (finish_main, finish_side) = (Gate::default(), Gate::default());
    world.model.script("long job", [Reply::run("echo working"), Reply::new().wait(&finish_main).say("Job done")]);
    world.model.script(
        "which file",
        [Reply::run("echo looking"), Reply::text("It is **main.rs** ").wait(&finish_side).say("today")],
    );
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let mut terminal = opened(&world).await;
    host.start_turn(&thread, "long job").await;
    terminal.shows("Run echo working").await;
    terminal.shows("● working").await;

    terminal.press("/btw which file?\r");
    terminal.shows("┃ ? which file?\n┃ · Run echo looking\n┃ It is main.rs").await;
    assert!(terminal.cell("main.rs").bold());
    finish_side.open();
    terminal.shows("copy").await;
    terminal.press("and why?\r");
    terminal.shows("┃ Re: and why?").await;
    assert!(world.model.request("and why?").await.holds("It is **main.rs** today"));
    terminal.hides("answering").await;
    terminal.press(&control('y'));
    until("the copy", || terminal.raw().contains(&format!("]52;c;{}", BASE64_STANDARD.encode("Re: and why?")))).await;

    terminal.press("\r");
    terminal.hides("┃").await;
    terminal.press(&control('z'));
    terminal.shows("┃ Re: and why?").await;
    terminal.press("\r");
    terminal.hides("┃").await;
    terminal.press("/side afresh\r");
    terminal.shows("┃ Re: afresh").await;
    assert!(!world.model.request("afresh").await.holds("which file?"));
    terminal.press(ESCAPE);
    terminal.hides("┃").await;

    finish_main.open();
    terminal.shows("• Job done").await;
    terminal.shows("○ idle").await;
    terminal.press(&control('c'));
    assert_eq!(terminal.exit_code().await, 0);
    assert!(world.files_holding("which file?").is_empty());
}

async fn cancel_retry_approve_and_keep(world: World) {
    world.model.script("try it", [Reply::text("So").hang(), Reply::escalate("touch made"), Reply::text("Made it")]);
    let host = Host::private(&world).await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let mut terminal = opened(&world).await;
    terminal.press("try it\r");
    terminal.shows("┃ So").await;
    terminal.press(&control('c'));
    terminal.shows("was cancelled").await;
    let request = world.model.request("try it").await;
    until("the model's connection to close", || request.hung_up()).await;

    terminal.press(&control('r'));
    terminal.shows("touch made").await;
    terminal.press("yesterday\r");
    terminal.shows("answer y or n").await;
    assert!(!world.workspace().join("made").exists());
    terminal.press(&format!("{}y\r", control('u')));
    terminal.shows("keep").await;
    assert!(world.workspace().join("made").exists());

    terminal.shows("was cancelled").await;
    terminal.press(&control('s').repeat(2));
    terminal.shows("┃ codex resume").await;
    terminal.press(&control('t'));
    terminal.shows("btw: try it").await;
    assert_eq!(terminal.text().matches("btw: try it").count(), 1);
    terminal.press(&control('t'));
    terminal.press(&control('d'));
    assert_eq!(terminal.exit_code().await, 0);
    terminal.shows("Kept side chat: codex resume").await;
}

async fn without_a_thread_it_guides_and_then_finds_one(world: World) {
    let mut terminal = Terminal::start(&world, &[BTW], &[]);
    terminal.shows("Send a normal message").await;
    terminal.press("/btw\r");
    terminal.shows("Usage").await;
    terminal.press(" anyone?");

    let host = Host::private(&world).await;
    let elsewhere = host.empty_thread(json!({ "cwd": world.write("other/file", "").parent() })).await;
    host.turn(&elsewhere, "another project").await;
    host.thread(json!({})).await;
    terminal.press("\r");
    terminal.shows("┃ Re: anyone?").await;

    terminal.press(&control('t'));
    terminal.shows("other  another project").await;
    terminal.press("\x1b[B\r");
    terminal.shows("• Re: another project").await;
    assert_lacks(&terminal.text(), "anyone?");
}

async fn it_shows_what_became_of_turns_and_tools(world: World) {
    let replies = [Reply::escalate("touch x"), Reply::run("echo one\nfalse"), world.run("sleep 981")];
    world.model.script("risky", replies);
    world.model.script("fail", [Reply::http_error(400, json!({ "error": { "message": "No such model" } }))]);
    world.model.script("aside", [Reply::escalate("touch y"), world.run("sleep 980")]);
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let mut terminal = opened(&world).await;
    host.start_turn(&thread, "fail").await;
    host.end_of_turn(&thread).await;
    terminal.shows("○ failed").await;
    terminal.shows("No such model").await;
    host.undo_turn(&thread).await;
    terminal.hides("› fail").await;

    host.start_turn(&thread, "risky").await;
    let approval = host.approval_request().await;
    terminal.shows("● waiting").await;
    terminal.shows("Run touch x  (waiting for an approval").await;
    host.send(json!({ "id": approval["id"], "result": { "decision": "decline" } }));
    terminal
        .shows("└ Declined: Run touch x\n└ Failed (exit status 1): Run echo one\n  false\n└ Run sleep 981  (running, ")
        .await;

    terminal.press("aside\r");
    terminal.shows("Allow this?").await;
    terminal.press("n\r");
    terminal.shows("┃ · Declined: Run touch y\n┃ · Run sleep 980").await;
    terminal.press(&control('c'));
    terminal.shows("┃ · Stopped: Run sleep 980").await;
    host.kill().await;
    terminal.shows("○ dead").await;
    terminal.shows("└ Stopped: Run sleep 981").await;
}

async fn each_thread_keeps_its_own_chat_draft_and_approval(world: World) {
    let patch = "*** Begin Patch\n*** Add File: note.txt\n+hello there\n*** End Patch";
    let edit = Reply::new().item(json!({ "type": "custom_tool_call", "name": "apply_patch", "input": patch }));
    world.model.script("note it", [edit, Reply::text("Noted")]);
    let host = Host::private(&world).await;
    let other = host.empty_thread(json!({})).await;
    host.turn(&other, "another task").await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let mut terminal = opened(&world).await;
    terminal.press("note it\r");
    terminal.shows("+hello there").await;
    terminal.press(&format!("a draft{}", control('t')));
    terminal.shows("another task").await;

    // The question is submitted while the picked thread is still opening.
    terminal.press("\x1b[B\rwhich one?\r");
    terminal.shows("┃ Re: which one?").await;
    assert!(world.model.request("which one?").await.holds("another task"));
    terminal.shows("another thread needs an approval").await;
    assert_lacks(&terminal.text(), "a draft");

    terminal.press(&control('t'));
    terminal.shows("side chat needs approval").await;
    host.turn(&host.empty_thread(json!({})).await, "a newcomer").await;
    terminal.shows("a newcomer").await;
    terminal.press("\x1b[A\r");
    terminal.shows("a draft").await;
    terminal.press(&format!("{}y\r", control('u')));
    terminal.shows("┃ Noted").await;
}

async fn it_starts_with_a_question_recalls_it_and_attaches_an_image(world: World) {
    let host = Host::private(&world).await;
    host.thread(json!({})).await;
    world.write("project/my shot.png", BASE64_STANDARD.decode(PIXEL).unwrap());
    let mut terminal = Terminal::start(&world, &["sh", "-c", &format!("echo the log | {BTW} -i first words")], &[]);
    terminal.shows("┃ Re: first words").await;
    terminal.hides("answering").await;
    terminal.press("/image absent.png\r");
    terminal.shows("Cannot read the image").await;
    terminal.press(&format!("{}/image 'my shot.png'\r", control('u')));
    terminal.shows("with 1 image").await;
    terminal.press(&format!("{} again\r", control('p')));
    terminal.shows("┃ Re: first words again").await;
    let request = world.model.request("first words again").await;
    assert!(request.holds("the log") && request.body["input"].to_string().contains("input_image"));
}

async fn scrolling_resizing_pasting_and_wide_characters(world: World) {
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    for n in 0..55 {
        host.turn(&thread, &format!("step {n}.")).await;
    }
    let mut terminal = Terminal::start(&world, &[BTW], &[("NO_COLOR", "1")]);
    terminal.shows("Re: step 54.").await;
    btw_lab::eventually("the oldest page", async || {
        terminal.press(PAGE_UP);
        terminal.text().contains("Re: the main task").then_some(())
    })
    .await;

    terminal.press("\x1b[200~一行目の質問です、とても長い文章\r\nsecond \x07line 🎉\x1b[201~");
    terminal.shows("line 🎉").await;
    assert!(world.model.requests("second").is_empty());
    terminal.press("\r");
    terminal.shows("┃ Re: 一行目の質問です、とても長い文章").await;
    assert_has(&world.model.request("second").await.prompt, "文章\nsecond");
    assert_eq!(terminal.cell("┃").fgcolor(), terminal.cell("step 54").fgcolor());

    terminal.resize(24, 20);
    terminal.shows("┃ Re: 一行目の質問で\n┃ す、とても長い文章").await;
    terminal.resize(2, 3);
    terminal.hides("Re:").await;
    terminal.resize(30, 90);
    terminal.shows("┃ Re: 一行目の質問です、とても長い文章").await;
}

async fn the_terminal_is_restored_however_it_ends(world: World) {
    world.model.script("ramble", [Reply::text("So").hang()]);
    Host::private(&world).await.thread(json!({})).await;
    for signal in ["TERM", "INT", "HUP"] {
        let mut terminal = opened(&world).await;
        terminal.press("ramble\r");
        terminal.shows("┃ So").await;
        let codex = processes::codex_below(terminal.pid()).unwrap();
        assert!(!terminal.is_cooked());
        processes::signal(terminal.pid(), signal);
        assert_eq!(terminal.exit_code().await, 130);
        terminal.shows("Interrupted").await;
        let screen = terminal.screen();
        assert!(
            terminal.is_cooked() && !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        );
        assert!(!processes::is_alive(codex));
    }
    assert_eq!(crate::cli::run(&world, &[]).await.status, 2);
}

on_codex!(both: it_follows_the_thread_and_answers_inline_with_memory, it_shows_what_became_of_turns_and_tools);
on_codex!(newest:
    cancel_retry_approve_and_keep,
    each_thread_keeps_its_own_chat_draft_and_approval,
    it_starts_with_a_question_recalls_it_and_attaches_an_image,
    without_a_thread_it_guides_and_then_finds_one,
    scrolling_resizing_pasting_and_wide_characters,
    the_terminal_is_restored_however_it_ends,
);
