//! A wrong call or a broken set-up gets a message that says how to mend it.

use btw_lab::World;

use super::{feed, run};
use crate::support::*;

async fn doctor_passes_a_good_set_up_and_explains_a_bad_one(world: World) {
    let good = run(&world, &["doctor"]).await;
    assert_eq!(good.status, 0, "{good:?}");
    assert_has(&good.stdout, world.version);

    let missing = run(&world, &["doctor", "--codex", "no-such-codex"]).await;
    assert_eq!(missing.status, 1);
    assert_has(&missing.stdout, "npm install -g @openai/codex");

    world.configure("model_provider = \"openai\"");
    let logged_out = run(&world, &["doctor"]).await;
    assert_eq!(logged_out.status, 1);
    assert_has(&logged_out.stdout, "codex login");
}

async fn a_codex_that_quits_at_once_is_quoted(world: World) {
    let ancient = world.script("ancient", "echo \"error: unrecognized subcommand 'app-server'\" >&2; exit 2");
    let ran = run(&world, &["--codex", ancient.to_str().unwrap(), "hello"]).await;
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, "unrecognized subcommand");
    assert_has(&ran.stderr, "0.154.0 or newer");
}

async fn mistakes_in_the_call_have_status_2(world: World) {
    let text = world.write("notes.png", "not a picture");
    let cases: [(&[&str], &str); 12] = [
        (&["ask"], "empty"),
        (&["docter"], "btw doctor"),
        (&["what", "does", "the", "--model", "flag", "do"], "quotes"),
        (&["-C", "absent", "hello"], "absent"),
        (&["-c", "web_search", "hello"], "KEY=VALUE"),
        (&["-t", "x", "--runtime", "direct", "hello"], "Give it a transcript"),
        (&["ask", " "], "empty"),
        (&["--connect", "smoke", "hello"], "unix://PATH"),
        (&["--timeout", "soon", "hello"], "--timeout"),
        (&["--read-only", "ask", "hello"], "after the command"),
        (&["hello", "--image", "absent.png"], "absent.png"),
        (&["hello", "--image", text.to_str().unwrap()], "not a PNG"),
    ];
    for (args, hint) in cases {
        let ran = run(&world, args).await;
        assert_eq!(ran.status, 2, "{args:?}: {ran:?}");
        assert_has(&ran.stderr, hint);
    }
    assert_has(&feed(world.command(BTW).arg("-"), b"\xff\xfeh\0i\0").await.stderr, "UTF-8");
}

async fn completions_know_the_commands(world: World) {
    for shell in ["bash", "zsh", "fish"] {
        assert_has(&run(&world, &["completions", shell]).await.stdout, "doctor");
    }
}

on_codex!(both: doctor_passes_a_good_set_up_and_explains_a_bad_one);
on_codex!(newest:
    a_codex_that_quits_at_once_is_quoted,
    mistakes_in_the_call_have_status_2,
    completions_know_the_commands,
);
