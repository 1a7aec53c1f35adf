//! The page shows what happened, and loses nothing from view.

use btw_lab::{Host, NEW, Reply, World};
use serde_json::json;

use super::*;

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn states_tools_edits_and_other_threads() {
    let world = World::new(NEW).await;
    world.model.script("risky", [Reply::escalate("touch x"), Reply::run("echo one\nfalse"), world.run("sleep 979")]);
    world.model.script("fail", [Reply::http_error(400, json!({ "error": { "message": "No such model" } }))]);
    world.model.script("aside", [Reply::escalate("touch y"), world.run("sleep 978")]);
    let host = Host::daemon(&world).await;
    let other = host.thread(json!({})).await;
    let thread = host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let (_server, browser) = open(&world).await;
    browser.shows("#state", "Idle").await;
    host.start_turn(&thread, "fail").await;
    host.end_of_turn(&thread).await;
    browser.shows("#state", "Failed").await;
    browser.shows("#cause", "No such model").await;
    host.undo_turn(&thread).await;

    host.start_turn(&thread, "risky").await;
    let approval = host.approval_request().await;
    browser.shows("#state", "Waiting").await;
    browser.shows(".message", "Re: the main task\nrisky\nRun touch x (waiting for an approval").await;
    choose(&browser, &other).await;
    browser.shows("#badge", "1 needs you").await;
    choose(&browser, &thread).await;
    host.send(json!({ "id": approval["id"], "result": { "decision": "decline" } }));
    browser
        .shows(".tool", "Declined: Run touch x\nFailed (exit status 1): Run echo one\nfalse\nRun sleep 979 (running, ")
        .await;

    send(&browser, "aside").await;
    browser.shows("#approval", "touch y").await;
    browser.click("Close side chat").await;
    browser.shows("#open", "needs an approval").await;
    choose(&browser, &other).await;
    browser.shows("#badge", "1 needs you").await;
    choose(&browser, &thread).await;
    browser.click("Decline").await;
    browser.shows(".activity", "Declined: Run touch y\nRun sleep 978").await;
    browser.click("Stop").await;
    browser.shows(".activity", "Stopped: Run sleep 978").await;

    host.kill().await;
    browser.shows("#state", "Dead").await;
    browser.hides("#notice").await;
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn markdown_loses_nothing_and_the_end_stays_in_view() {
    let world = World::new(NEW).await;
    let cited = "[sync.rs](/src/sync.rs:42)[^1] ![](a.png)\n\n| n |\n|-:|\n| 1 |\n\nשלום `a()`\n\n[^1]: The note";
    world.model.script("cite", [Reply::text(&format!("{}{cited}", "Filler\n\n".repeat(60)))]);
    let more = Gate::default();
    let lines = "Line\n\n".repeat(60);
    world.model.script("ramble", [Reply::text(&lines).wait(&more).say(&lines).say("The end").hang()]);
    let host = Host::private(&world).await;
    host.turn(&host.empty_thread(json!({})).await, "cite").await;
    let (_server, browser) = open(&world).await;
    for part in ["sync.rs (/src/sync.rs:42)[1] a.png", "The note"] {
        browser.shows(".assistant", part).await;
    }
    let style = |selector: &str| format!("getComputedStyle(document.querySelector('{selector}'))");
    assert_eq!(browser.eval(&format!("{}.textAlign + {}.direction", style("td"), style("code"))).await, "rightltr");

    let at_end = |id: &str| format!("{id}.scrollHeight - {id}.scrollTop - {id}.clientHeight < 2");
    browser.holds(&at_end("thread")).await;
    browser.press("\u{e00e}").await;
    browser.holds(&format!("!({})", at_end("thread"))).await;
    browser.client.refresh().await.unwrap();
    browser.click("Side chat").await;
    send(&browser, "ramble").await;
    browser.shows(".answer", "Line").await;
    browser.press("one\u{e008}\u{e007}\u{e000}two\u{e008}\u{e007}\u{e000}three").await;
    more.open();
    browser.shows(".answer", "The end").await;
    let uncovered = "(last => last.bottom <= panel.getBoundingClientRect().top || last.right <= panel.offsetLeft)\
                     (messages.getBoundingClientRect())";
    for width in [1200, 900, 380] {
        browser.emulate(width, 700, "light").await;
        for expected in [at_end("thread"), at_end("turns"), uncovered.into()] {
            browser.holds(&format!("innerWidth === {width} && {expected}")).await;
        }
    }
}
