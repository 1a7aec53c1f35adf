//! How fast the terminal UI and the page open a thread of 5,000 messages, and what they cost while nothing happens.

use std::time::{Duration, Instant};

use btw_lab::browser::Browser;
use btw_lab::{Host, Reply, Served, Terminal, VERSIONS, World, processes};
use serde_json::json;

use crate::{BTW, Samples, bare};

/// Notes when the newest message has been painted, by the page's own clock.
const WATCH: &str = "new MutationObserver((_, watcher) => {
    if (!document.querySelector('#messages')?.textContent.includes('Re: the last')) return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => { window.paintedAt = performance.now(); }));
}).observe(document, { childList: true, subtree: true })";

/// In percent of one core.
async fn idle_cpu(pids: &[u32]) -> f64 {
    let (span, used) = (Duration::from_secs(10), || pids.iter().map(|pid| processes::cpu_time(*pid)).sum::<Duration>());
    tokio::time::sleep(Duration::from_secs(2)).await;
    let before = used();
    tokio::time::sleep(span).await;
    100.0 * used().saturating_sub(before).as_secs_f64() / span.as_secs_f64()
}

pub async fn run() {
    for version in VERSIONS {
        let world = World::new(version).await;
        let text = "A **step** of the work, with `code` and a list:\n\n- one\n- two\n\n```rust\nfn main() {}\n```";
        world.model.script("work", [(0..99).fold(Reply::new(), |reply, _| reply.phase("commentary").unstreamed(text))]);
        let host = Host::private(&world).await;
        let thread = host.empty_thread(json!({})).await;
        for prompt in ["work"; 50].into_iter().chain(["the last"]) {
            host.turn(&thread, prompt).await;
            world.model.forget();
        }
        drop(host);

        let [mut codex, mut terminal, mut page] = [(); 3].map(|()| Samples::default());
        for round in 0..7 {
            let started = Instant::now();
            let bare = bare::start(&world).await;
            codex.0.push(started.elapsed());
            drop(bare);

            let started = Instant::now();
            let tui = Terminal::start(&world, &[BTW], &[]);
            tui.shows("Re: the last").await;
            terminal.0.push(started.elapsed());
            if round == 6 {
                println!("{version}, terminal, idle: {:.2}% CPU", idle_cpu(&[tui.pid()]).await);
            }
        }

        let browser = Browser::start(&world).await;
        browser.dev_tools("Page.addScriptToEvaluateOnNewDocument", json!({ "source": WATCH })).await;
        for round in 0..7 {
            let started = Instant::now();
            let server = Served::listening(world.command(BTW).args(["web", "--no-open"])).await;
            let listening = started.elapsed();
            browser.client.goto(&server.url).await.unwrap();
            let painted =
                btw_lab::eventually("the page", async || browser.eval("window.paintedAt").await.as_f64()).await;
            page.0.push(listening + Duration::from_secs_f64(painted / 1e3));
            if round == 6 {
                let renderers = processes::below(browser.pid())
                    .into_iter()
                    .filter(|process| process.command.contains("--type=renderer"));
                let (renderers, server) = (renderers.map(|process| process.pid).collect::<Vec<_>>(), [server.pid()]);
                let (ours, theirs) = tokio::join!(idle_cpu(&server), idle_cpu(&renderers));
                println!("{version}, page, idle: {ours:.2}% CPU in btw, {theirs:.2}% in Chromium's renderers");
            }
        }
        for (name, samples) in [("terminal", terminal), ("page", page)] {
            let (ours, start) = (samples.median(), codex.median());
            println!(
                "{version}, {name}, 5,000 messages open: {ours:.0} ms   Codex's start {start:.0} ms   {:+.0} ms",
                ours - start
            );
        }
    }
}
