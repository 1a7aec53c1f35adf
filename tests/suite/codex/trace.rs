//! Neither the question nor the answer reaches a file, `notify` or a reporting hook, while guards stay on.

use btw::ErrorCode;
use btw_lab::{Host, Reply, World, until};
use serde_json::json;

use crate::support::*;

/// Configures `extra` and one trusted hook for each event and shell script.
async fn install_hooks(world: &World, extra: &str, hooks: &[(&str, &str)]) {
    let define = |(event, script): &(&str, &str)| {
        let program = world.script(&format!("{event}-hook"), script);
        format!("[[hooks.{event}]]\nhooks = [{{ type = \"command\", command = {program:?} }}]\n")
    };
    let mut config = format!("{extra}\n{}", hooks.iter().map(define).collect::<String>());
    world.configure(&config);
    let listed = Host::private(world).await.call("hooks/list", json!({ "cwds": [world.workspace()] })).await;
    for hook in listed["data"][0]["hooks"].as_array().unwrap() {
        config += &format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
    }
    world.configure(&config);
}

fn lines(world: &World, log: &str) -> usize {
    std::fs::read_to_string(world.workspace().join(log)).unwrap_or_default().lines().count()
}

async fn nothing_is_written_or_reported(world: World) {
    let report = "cat >> reported; echo >> reported";
    let notify = format!("notify = [{:?}]", world.script("notify", "echo \"$1\" >> \"$HOME/project/notified\""));
    let hooks = [("Stop", report), ("SessionStart", report), ("SessionEnd", report), ("UserPromptSubmit", "true")];
    install_hooks(&world, &notify, &hooks).await;
    world.model.script("QUESTION-MARKER", [Reply::text("ANSWER-MARKER")]);
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({})).await;
    until("the parent's notification", || lines(&world, "notified") == 1).await;
    let rollout = host.rollout(&thread).await;
    let before = (std::fs::read(&rollout).unwrap(), lines(&world, "reported"));

    let btw = btw(&world);
    assert_eq!(ask(&btw, &thread, "QUESTION-MARKER").await.text(), "ANSWER-MARKER");
    btw.close().await;
    assert_eq!((std::fs::read(&rollout).unwrap(), lines(&world, "reported")), before);

    // Codex writes its log in batches. Once a later thread shows there, anything about the child would too.
    let later = host.thread(json!({})).await;
    let is_log = |path: &std::path::PathBuf| path.to_string_lossy().contains("logs_");
    until("the log to be written", || world.files_holding(&later).iter().any(is_log)).await;
    assert_eq!(world.files_holding("QUESTION-MARKER"), [] as [std::path::PathBuf; 0]);
    assert_eq!(world.files_holding("ANSWER-MARKER"), [] as [std::path::PathBuf; 0]);
    assert_eq!(host.call("thread/list", json!({})).await["data"].as_array().unwrap().len(), 2);
}

async fn a_stop_hook_does_not_drive_the_child_on(world: World) {
    let carry_on = r#"grep -q '"stop_hook_active":true' || echo '{"decision":"block","reason":"carry on working"}'"#;
    install_hooks(&world, "", &[("Stop", carry_on)]).await;
    let host = Host::daemon(&world).await;
    let thread = host.thread(json!({})).await;
    assert_eq!(world.model.requests("carry on working").len(), 1);

    assert_eq!(ask(&btw(&world), &thread, "done yet?").await.text(), "Re: done yet?");
    assert_eq!(world.model.requests("carry on working").len(), 1);
}

async fn guards_stay_on(world: World) {
    let no_passwords = "if grep -q hunter2; then echo 'That is a password' >&2; exit 2; fi";
    let no_commands = "echo 'No commands today' >&2; exit 2";
    install_hooks(&world, "", &[("UserPromptSubmit", no_passwords), ("PreToolUse", no_commands)]).await;
    for shared in [false, true] {
        let host = if shared { Host::daemon(&world).await } else { Host::private(&world).await };
        let thread = host.thread(json!({ "sandbox": "workspace-write" })).await;
        let btw = btw(&world);
        assert_has(ask(&btw, &thread, "is hunter2 good?").await.error(ErrorCode::NoAnswer), "That is a password");
        assert!(world.model.requests("hunter2").is_empty());

        world.model.script("try it", [Reply::run("touch made"), Reply::text("Tried")]);
        assert_eq!(ask(&btw, &thread, "try it").await.text(), "Tried");
        assert_has(&world.model.request("try it").await.tool_output(), "No commands today");
        assert!(!world.workspace().join("made").exists());
    }
}

on_codex!(both: nothing_is_written_or_reported, a_stop_hook_does_not_drive_the_child_on, guards_stay_on);
