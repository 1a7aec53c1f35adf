//! The page in real headless Chromium, on real Codex.

mod slips;
mod truth;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use btw_lab::browser::Browser;
use btw_lab::{Gate, Host, NEW, OLD, Reply, Served, World, eventually, until};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";
const TAB: &str = "\u{e004}";

async fn open(world: &World) -> (Served, Browser) {
    let server = Served::listening(world.command(BTW).args(["web", "--no-open"])).await;
    let browser = Browser::start(world).await;
    browser.client.goto(&server.url).await.unwrap();
    (server, browser)
}

async fn send(browser: &Browser, question: &str) {
    browser.press(&format!("{question}{ENTER}")).await;
}

async fn choose(browser: &Browser, thread: &str) {
    let link = format!("document.querySelector('#threads a[href=\"#{thread}\"]')");
    browser.eval("threads.showPopover()").await;
    browser.holds(&format!("{link} !== null")).await;
    browser.eval(&format!("{link}.click()")).await;
}

async fn select(browser: &Browser, selector: &str) {
    browser.eval(&format!("getSelection().selectAllChildren(document.querySelector({selector:?}))")).await;
    browser.shows("#popup", "More details").await;
}

#[tokio::test]
async fn the_address_is_opened_and_the_page_needs_its_token() {
    let world = World::new(NEW).await;
    for opener in ["xdg-open", "open"] {
        world.script(&format!("bin/{opener}"), "echo \"$1\" > \"$HOME/opened\"");
    }
    let path = format!("{}:/usr/bin:/bin", world.path("bin").display());
    let server = Served::listening(world.command(BTW).arg("web").env("PATH", path)).await;
    until("the browser to open", || {
        std::fs::read_to_string(world.path("opened")).is_ok_and(|url| url.trim() == server.url)
    })
    .await;

    let (address, query) = server.url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    assert!(address.starts_with("127.0.0.1:"));
    for (query, expected) in [(query, "content-security-policy: default-src 'none'"), ("", "401 Unauthorized")] {
        let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
        stream.write_all(format!("GET /{query} HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        assert_has(&response, expected);
    }
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn the_panel_keeps_a_conversation_beside_a_live_thread() {
    let world = World::new(OLD).await;
    let (finish_main, finish_side) = (Gate::default(), Gate::default());
    world.model.script("long job", [Reply::new().wait(&finish_main).say("Job done")]);
    world.model.script(
        "which file",
        [Reply::run("echo looking"), Reply::text("It is **main.rs** ").wait(&finish_side).say("today")],
    );
    world.model.script("ramble", [Reply::text("So").hang()]);
    let host = Host::private(&world).await;
    let thread = host.thread(json!({})).await;
    let (_server, browser) = open(&world).await;
    browser.shows(".assistant", "Re: the main task").await;
    host.start_turn(&thread, "long job").await;
    browser.shows("#state", "Working").await;

    browser.click("Side chat").await;
    send(&browser, "/btw which file?").await;
    browser.shows(".answer strong", "main.rs").await;
    browser.shows(".activity", "Run echo looking").await;
    browser.press(ESCAPE).await;
    browser.hides("#panel").await;
    finish_side.open();
    browser.shows("#panel .answer", "It is main.rs today").await;

    assert_eq!(browser.eval("document.activeElement.placeholder").await, "Follow up");
    browser.click("Close side chat").await;
    send(&browser, "and why?").await;
    browser.shows(".answer", "It is main.rs today\nRe: and why?").await;
    assert!(world.model.request("and why?").await.holds("It is **main.rs** today"));
    browser
        .dev_tools(
            "Browser.grantPermissions",
            json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }),
        )
        .await;
    browser.hides("#stop").await;
    browser.click("Copy").await;
    browser.shows(".actions", "Copied").await;
    assert_eq!(browser.eval("navigator.clipboard.readText()").await, "Re: and why?");

    browser.eval("question.focus()").await;
    send(&browser, "ramble").await;
    browser.shows(".answer", "So").await;
    browser.click("Discard side chat").await;
    browser.hides(".turn").await;
    let request = world.model.request("ramble").await;
    until("the model's connection to close", || request.hung_up()).await;
    browser.click("Undo discard").await;
    browser.shows(".turn", "Re: and why?").await;
    browser.eval("discard.click()").await;
    browser.hides(".turn").await;
    send(&browser, "afresh").await;
    browser.shows(".answer", "Re: afresh").await;
    assert!(!world.model.request("afresh").await.holds("which file?"));

    finish_main.open();
    browser.shows(".assistant", "Job done").await;
    browser.client.refresh().await.unwrap();
    browser.click("Side chat").await;
    assert_eq!(browser.text(".turn").await, "");
    assert_eq!(browser.text(".message").await, "the main task\nRe: the main task\nlong job\nJob done");
    assert_eq!(browser.eval("localStorage.length + sessionStorage.length + document.cookie.length").await, 0);
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn selection_stop_retry_approval_and_keep() {
    let world = World::new(NEW).await;
    world.model.script("try it", [Reply::text("So").hang(), Reply::escalate("touch made"), Reply::text("Made it")]);
    let host = Host::private(&world).await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let (_server, browser) = open(&world).await;
    browser.shows(".assistant", "Re: the main task").await;

    select(&browser, ".assistant p").await;
    browser.click("More details").await;
    browser.shows(".answer", "Re: Explain").await;
    assert_has(&world.model.request("Explain").await.prompt, "> Re: the main task");
    browser.hides("#stop").await;

    // By keyboard: the popup comes right after the thread.
    browser.eval("thread.focus()").await;
    select(&browser, ".user").await;
    browser.press(TAB).await;
    browser.press(TAB).await;
    browser.press(ENTER).await;
    assert_eq!(browser.eval("document.activeElement.value").await, "/btw\n> the main task\n\n");
    send(&browser, "try it").await;
    assert_eq!(world.model.request("try it").await.prompt, "> the main task\n\ntry it");

    browser.click("Stop").await;
    browser.shows(".error", "cancelled").await;
    browser.click("Retry").await;
    browser.shows("#approval", "touch made").await;
    assert!(!world.workspace().join("made").exists());
    browser.click("Allow").await;
    browser.shows(".answer", "Made it").await;
    assert!(world.workspace().join("made").exists());

    assert_has(&browser.text(".error").await, "cancelled");
    browser.hides("#stop").await;
    browser.double_click("#keep").await;
    browser.shows(".kept", "codex resume").await;
    assert_eq!(browser.eval("keep.disabled && document.querySelectorAll('.kept').length").await, 1);
    let kept = browser.text(".kept pre").await.split(' ').nth(2).unwrap().to_owned();
    assert_has(&std::fs::read_to_string(host.rollout(&kept).await).unwrap(), "Made it");

    let tree = browser.dev_tools("Accessibility.getFullAXTree", json!({})).await;
    let controls = ["button", "textbox", "combobox", "dialog"];
    let nodes = tree["nodes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|node| controls.iter().any(|role| node["role"]["value"] == *role));
    let names: Vec<_> = nodes.map(|node| node["name"]["value"].as_str().unwrap()).collect();
    assert!(names.len() >= 8 && !names.contains(&""), "{names:?}");
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn text_stays_text_at_any_width_and_in_any_direction() {
    let fetched = Arc::new(AtomicUsize::new(0));
    let counter = fetched.clone();
    let count = async move || counter.fetch_add(1, Ordering::SeqCst).to_string();
    let (site, _site) = btw_lab::model::serve(axum::Router::new().fallback(count)).await;
    let hostile = format!(
        "<img src={site} onerror=\"window.hit=1\"><script>window.hit=1</script>\n\n![picture]({site}/a) \
         [link](javascript:window.hit=1) {}\n\nשלום עולם",
        "wide".repeat(100)
    );
    let world = World::new(NEW).await;
    let host = Host::private(&world).await;
    host.turn(&host.empty_thread(json!({})).await, &hostile).await;
    world.model.script("again", [Reply::text(&hostile)]);
    let (_server, browser) = open(&world).await;
    browser.click("Side chat").await;
    send(&browser, "again").await;
    browser.shows(".answer", "שלום").await;

    for place in [".user", ".assistant", ".answer"] {
        assert_has(&browser.text(place).await, "<script>window.hit=1</script>");
    }
    assert_eq!(
        browser
            .eval("document.body.querySelectorAll('img, script, [href^=javascript]').length + (window.hit ?? 0)")
            .await,
        0
    );
    assert_eq!(
        browser.eval("getComputedStyle(document.querySelector('.answer > :last-child')).direction").await,
        "rtl"
    );
    let blocked = format!("fetch({site:?}, {{ mode: 'no-cors' }}).then(() => false, () => true)");
    assert_eq!(browser.eval(&blocked).await, true);
    assert_eq!(fetched.load(Ordering::SeqCst), 0);

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = browser.eval(background).await;
    browser.emulate(360, 700, "dark").await;
    assert_ne!(browser.eval(background).await, light);
    assert_eq!(browser.eval("[document.body, thread, panel, turns].every(box => box.scrollWidth <= 360)").await, true);
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn guidance_the_picker_and_earlier_messages() {
    let world = World::new(NEW).await;
    let (server, browser) = open(&world).await;
    browser.shows("#notice", "Send a normal message first").await;

    let host = Host::private(&world).await;
    let long = host.thread(json!({})).await;
    browser.shows(".assistant", "Re: the main task").await;
    for n in 0..55 {
        host.turn(&long, &format!("step {n}.")).await;
    }
    let short = host.thread(json!({})).await;
    browser.client.goto(&server.url).await.unwrap();
    browser.click("Side chat").await;
    send(&browser, "about the short one").await;
    browser.shows(".answer", "Re: about the short one").await;

    choose(&browser, &long).await;
    browser.shows(".assistant", "Re: step 54.").await;
    assert_eq!(browser.text(".turn").await, "");
    assert_lacks(&browser.text(".message").await, "the main task");
    eventually("the oldest page", async || {
        browser.eval("thread.scrollTop = 0").await;
        browser.text(".message").await.starts_with("the main task\n").then_some(())
    })
    .await;
    assert_eq!(browser.eval("messages.firstChild.children.length").await, 112);
    browser.eval("(thread.scrollTop = 1000, question.value = 'a draft')").await;
    choose(&browser, &short).await;
    browser.shows("#panel .answer", "Re: about the short one").await;

    assert_eq!(browser.eval("question.value").await, "");
    choose(&browser, &long).await;
    browser.holds("thread.scrollTop === 1000 && question.value === 'a draft'").await;

    drop(server);
    browser.shows("#notice", "btw web has stopped").await;
    assert_eq!(browser.text("#state").await, "Unknown");
    choose(&browser, &short).await;
    browser.shows("#panel .answer", "Re: about the short one").await;
    assert_lacks(&browser.text(".message").await, "step 54");
}
