//! A slip of the hand does no harm.

use btw_lab::{Host, NEW, Reply, World};
use serde_json::json;

use super::*;

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn a_double_click_acts_once() {
    let world = World::new(NEW).await;
    let escalate = |file: &str| json!({ "cmd": format!("touch {file}"), "sandbox_permissions": "require_escalated", "justification": "?" });
    let both = Reply::new().call("exec_command", escalate("one")).call("exec_command", escalate("two"));
    world.model.script("both", [both, Reply::text("So").hang()]);
    let host = Host::private(&world).await;
    host.thread(json!({ "approvalPolicy": "on-request" })).await;
    let (_server, browser) = open(&world).await;
    browser.click("Side chat").await;
    browser.press("both").await;
    browser.double_click("#send").await;
    browser.shows("#approval", "1 of 2").await;

    browser.double_click("#allow").await;
    browser.click("Decline").await;
    browser.shows(".answer", "So").await;
    assert_eq!(["one", "two"].iter().filter(|file| world.workspace().join(file).exists()).count(), 1);

    browser.press("a draft").await;
    browser.double_click("#stop").await;
    browser.shows(".error", "cancelled").await;
    assert_eq!(browser.eval("question.value").await, "a draft");
    assert!(world.model.requests("a draft").is_empty());
}

#[tokio::test]
#[ignore = "needs Chromium; .ci/run runs it"]
async fn selections_drafts_and_pasted_images_are_left_as_they_are() {
    let world = World::new(NEW).await;
    let more = Gate::default();
    world.model.script("look", [Reply::text("First words ").wait(&more).say("and more").hang()]);
    let host = Host::private(&world).await;
    host.thread(json!({})).await;
    let (_server, browser) = open(&world).await;
    browser.click("Side chat").await;
    let paste = format!(
        "(data => (data.items.add(new File([Uint8Array.from(atob({PIXEL:?}), c => c.charCodeAt(0))], 'a', {{ type: 'image/png' }})), \
         question.dispatchEvent(new ClipboardEvent('paste', {{ clipboardData: data }}))))(new DataTransfer())"
    );
    browser.eval(&paste).await;
    browser.shows("#images", "Remove image 1").await;
    send(&browser, "look").await;
    assert_has(&world.model.request("look").await.body["input"].to_string(), "input_image");

    browser.shows(".answer", "First words").await;
    browser.press("a draft").await;
    browser.eval("(text => getSelection().setBaseAndExtent(text, 0, text, 5))(document.querySelector('.answer p').firstChild)").await;
    more.open();
    browser.shows(".answer", "and more").await;
    assert_eq!(browser.eval("String(getSelection())").await, "First");

    let (start, end) = (browser.middle(".user").await, browser.middle(".assistant").await);
    browser.mouse("mousePressed", start, 1).await;
    browser.mouse("mouseMoved", end, 0).await;
    browser.holds("String(getSelection()).includes('Re: the main')").await;
    assert_eq!(browser.text("#popup").await, "");
    browser.mouse("mouseReleased", end, 1).await;
    browser.click("More details").await;
    browser.shows("#hint", "Wait for this answer").await;
    assert_eq!(browser.eval("question.value").await, "a draft");
}
