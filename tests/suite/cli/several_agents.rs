//! Beside two of Codex's terminal UIs and a `codex exec`.

use btw_lab::{NEW, Reply, World, eventually};
use serde_json::Value;

use super::run;
use crate::support::*;

async fn the_right_agents_are_listed_and_asked(world: World) {
    world.configure(&world.tui_config());
    world.make_repository();
    world.model.script("Deploy it", [Reply::escalate("touch deployed")]);
    world.model.script("Run the tests", [world.run("sleep 983")]);
    let mut deploying = world.tui(&["-a", "on-request", "Deploy it"]);
    deploying.shows("touch deployed").await;
    let _testing = world.exec(&["Run the tests"]);
    let tests = world.model.request("Run the tests").await.thread();
    let resting = world.tui(&["Write the docs"]);
    resting.shows("Re: Write the docs").await;
    let deploy = world.model.request("Deploy it").await.thread();

    let listed = eventually("the list", async || {
        let listed = run(&world, &["threads"]).await.stdout;
        (listed.contains("sleep 983") && listed.contains("idle")).then_some(listed)
    });
    let listed = listed.await;
    let row = |title: &str| listed.lines().enumerate().find(|(_, row)| row.contains(title)).unwrap();
    // Only the daemon, which 0.154 lacks, can tell that an approval is awaited.
    let asking = if world.version == NEW { "waiting" } else { "working" };
    for (part, state, doing) in
        [(&deploy[28..], asking, "Run touch deployed"), (&tests[28..], "working", "Run sleep 983")]
    {
        assert!([state, "main", doing].iter().all(|cell| row(part).1.contains(cell)), "{listed}");
    }
    assert_eq!(row("idle").0, 2, "{listed}");

    let by_default = run(&world, &["is", "it", "stuck"]).await;
    assert!(world.model.request("is it stuck").await.holds("Run the tests"));
    assert_has(&by_default.stderr, &format!("Also live: {deploy}"));
    let elsewhere = world.workspace().display().to_string();
    let mut named = world.command(BTW);
    named.current_dir("/").args(["-C", &elsewhere, "-t", "docs write", "named?"]).output().await.unwrap();
    assert_has(&world.model.request("named?").await.main_task(), "state: idle");
    for (which, status, said) in [("the", 2, "2 threads match"), ("nothing", 3, "matches \"nothing\"")] {
        let ran = run(&world, &["-t", which, "which?"]).await;
        assert!(ran.status == status && ran.stderr.contains(said) && !ran.stderr.contains("normal message"), "{ran:?}");
    }

    world.model.script("each?", [Reply::http_error(400, "Refused".into()), Reply::text("One two\nthree")]);
    let each = run(&world, &["--each", "each?"]).await;
    assert_eq!(each.status, 1);
    for part in [&deploy, &tests, "\nOne two\nthree\n", "No answer: "] {
        assert_has(&each.stdout, part);
    }
    let events = run(&world, &["--each", "--all", "--json", "all?"]).await.stdout;
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["payload"].take());
    let mut answered: Vec<_> =
        events.filter(|event| event["text"] == "Re: all?").map(|result| result["sessionKey"].to_string()).collect();
    answered.sort();
    assert_eq!(answered, [format!("{deploy:?}"), format!("{tests:?}")]);

    deploying.press("\x1b");
    eventually("the interrupt", async || run(&world, &["threads"]).await.stdout.contains("interrupted").then_some(()))
        .await;
    run(&world, &["-t", &deploy[28..], "and now?"]).await;
    assert_has(&world.model.request("and now?").await.main_task(), "state: interrupted");
}

on_codex!(both: the_right_agents_are_listed_and_asked);
