//! A kept side chat is an ordinary thread with its parent's rights.

use btw::{ChildSpec, Exchange};
use btw_lab::{Host, Reply, Terminal, World, until};
use serde_json::json;

use crate::support::*;

async fn the_printed_command_resumes_the_chat_with_the_parents_rights(world: World) {
    let (workspace, secret) = (world.workspace(), world.write("secret.txt", "x"));
    world.configure(&format!(
        "model = \"scripted\"\ndefault_permissions = \":danger-full-access\"\napproval_policy = \"never\"\n\
         features.daemon_auto_start = false\n[projects.{workspace:?}]\ntrust_level = \"trusted\"\n\
         [permissions.guarded]\nextends = \":workspace\"\nfilesystem = {{ {secret:?} = \"deny\" }}"
    ));
    let path = format!("{}:/usr/bin:/bin", world.codex().parent().unwrap().display());
    let host = Host::private(&world).await;
    let btw = btw(&world);
    let parents = [
        ("sandbox", "read-only", "reads"),
        ("sandbox", "workspace-write", "writes reads"),
        ("permissions", "guarded", "writes"),
    ];
    for (field, rights, abilities) in parents {
        let thread = host.thread(json!({ field: rights, "approvalPolicy": "on-request" })).await;
        let rollout = host.rollout(&thread).await;
        let before = (std::fs::read(&rollout).unwrap(), world.model.requests("").len());

        let exchanges = [Exchange { question: "why tabs?".into(), answer: "Habit.".into() }];
        let kept = btw.keep(&ChildSpec { thread_id: thread, ..ChildSpec::default() }, &exchanges).await.unwrap();
        assert!(before == (std::fs::read(&rollout).unwrap(), world.model.requests("").len()));

        let cue = format!("resume-{rights}");
        let probe = "echo can: $(touch made && echo writes; cat ../secret.txt >/dev/null && echo reads; touch ../made && echo escapes).";
        world.model.script(&cue, [Reply::run(probe), Reply::text("Probed")]);
        let codex = Terminal::start(&world, &["sh", "-c", &format!("exec {} {cue}", kept.command)], &[("PATH", &path)]);
        codex.shows("Probed").await;
        until("the probe's output", || world.model.requests(&cue).len() >= 2).await;
        let request = world.model.requests(&cue).into_iter().find(|request| request.holds("can:")).unwrap();
        assert_has(&request.tool_output(), &format!("can: {abilities}."));
        assert!(["the main task", "why tabs?", "Habit.", &cue].map(|text| request.position(text).unwrap()).is_sorted());
        assert!(!request.holds("Approval policy is currently never"));
    }
}

on_codex!(both: the_printed_command_resumes_the_chat_with_the_parents_rights);
