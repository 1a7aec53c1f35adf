//! A short soak, and endless input under a memory cap. `cargo bench -- soak` runs the long soak.
#![cfg(target_os = "linux")]

use btw_lab::{World, soak};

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

on_codex!(both: a_short_soak_leaves_nothing_behind);
on_codex!(newest: endless_input_is_refused_under_a_memory_cap);
