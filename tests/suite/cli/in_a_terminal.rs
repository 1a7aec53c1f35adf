use btw_lab::{Gate, Host, Reply, Terminal, World, until};
use serde_json::json;

use crate::support::*;

async fn markdown_is_rendered_as_it_streams(world: World) {
    let (begin, finish) = (Gate::default(), Gate::default());
    let answer = Reply::new().wait(&begin).say("# Status\n\nEditing **main.rs** now").wait(&finish).say("\n\n- `done`");
    world.model.script("status", [Reply::run("echo hi"), answer]);
    let host = Host::private(&world).await;
    host.thread(json!({})).await;

    let mut terminal = Terminal::start(&world, &[BTW, "status"], &[]);
    terminal.shows("Run echo hi").await;
    terminal.shows("Ctrl-C cancels").await;
    begin.open();
    terminal.shows("Editing main.rs now").await;
    finish.open();
    assert_eq!(terminal.exit_code().await, 0);
    terminal.shows("Status\n\nEditing main.rs now\n\n- done").await;
    assert!(terminal.cell("main.rs").bold());
    assert_ne!(terminal.cell("done").fgcolor(), terminal.cell("Editing").fgcolor());
    assert_lacks(&terminal.text(), "Ctrl-C");

    let mut plain = Terminal::start(&world, &[BTW, "status"], &[("NO_COLOR", "1")]);
    assert_eq!(plain.exit_code().await, 0);
    plain.shows("- done").await;
    assert_eq!(plain.cell("done").fgcolor(), plain.cell("Editing").fgcolor());
}

async fn an_approval_is_put_to_the_user(world: World) {
    let host = Host::private(&world).await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    for (name, keys, status) in [("approved", "y\r", 0), ("declined", "\r", 0), ("interrupted", "\x03", 130)] {
        world.model.script(name, [Reply::escalate(&format!("touch {name}")), Reply::text("Over")]);
        let mut terminal = Terminal::start(&world, &[BTW, name], &[]);
        terminal.shows("Allow? [y/N]").await;
        assert_has(&terminal.text(), &format!("touch {name}"));
        terminal.press(keys);
        assert_eq!(terminal.exit_code().await, status);
        assert_eq!(world.workspace().join(name).exists(), name == "approved");
    }
}

async fn a_pipe_leaves_approvals_to_the_terminal_and_code_is_not_wrapped(world: World) {
    let command = format!("cargo test {}", "--long-option ".repeat(10));
    world.model.script("why", [Reply::escalate("touch approved"), Reply::text(&format!("```\n{command}end\n```"))]);
    let host = Host::private(&world).await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let mut terminal = Terminal::start(&world, &["sh", "-c", &format!("echo y | {BTW} why")], &[]);
    terminal.shows("Allow? [y/N]").await;
    assert!(!world.workspace().join("approved").exists());
    terminal.press("y\r");
    assert_eq!(terminal.exit_code().await, 0);
    terminal.shows(&format!("{command}end")).await;
    assert!(world.workspace().join("approved").exists());
}

async fn ctrl_c_cancels_cleanly(world: World) {
    world.model.script("ramble", [Reply::text("So far").hang()]);
    let host = Host::daemon(&world).await;
    host.thread(json!({})).await;
    let mut terminal = Terminal::start(&world, &[BTW, "ramble"], &[]);
    terminal.shows("So far").await;
    terminal.press("\x03");
    assert_eq!(terminal.exit_code().await, 130);
    terminal.shows("Interrupted").await;
    assert!(!terminal.screen().hide_cursor());
    let request = world.model.request("ramble").await;
    until("the model's connection to close", || request.hung_up()).await;
    host.settle_at(1).await;
}

on_codex!(newest: markdown_is_rendered_as_it_streams, an_approval_is_put_to_the_user, a_pipe_leaves_approvals_to_the_terminal_and_code_is_not_wrapped, ctrl_c_cancels_cleanly);
