//! Takes the pictures in `docs/` again, from the real front ends on real Codex with a scripted model:
//! `cargo build && cargo run --example screenshots`. More views, for checking by eye, go to `target/`.

use btw_lab::browser::Browser;
use btw_lab::install::repository;
use btw_lab::{Host, NEW, Reply, Served, Terminal, World};
use serde_json::json;

const TASK: &str = "Add a --retries flag to the sync command, and cover it with a test.";
const PLAN: &str = "I will do this in three steps:\n\n1. Add the flag in `src/cli.rs`\n2. Retry with **exponential backoff** \
                    in `src/sync.rs`\n3. Test it against a flaky server\n\n```rust\n#[arg(long, default_value_t = 3)]\nretries: u32,\n```";
const QUESTIONS: [(&str, &str); 2] = [
    ("Which file are you editing?", "`src/sync.rs`. The flag is already in, and the retry loop comes next."),
    (
        "Why backoff and not a fixed delay?",
        "Two reasons:\n\n- A struggling server gets **more room** each time\n- Short outages still recover fast",
    ),
];

#[tokio::main]
async fn main() {
    let world = World::new(NEW).await;
    world.write("project/src/sync.rs", "fn sync() {}\n");
    world.write("project/run-tests", "sleep 600");
    let plan =
        Reply::new().phase("commentary").say(PLAN).call("exec_command", json!({ "cmd": "grep -rn 'fn sync' src" }));
    world.model.script(TASK, [plan, Reply::run("cat src/sync.rs"), world.run("sh run-tests")]);
    QUESTIONS.iter().for_each(|(question, answer)| world.model.script(question, [Reply::text(answer)]));
    world.model.script("מה", [Reply::text("אני עורך את `sync.rs` עכשיו.\n\n- שלב אחד\n- שלב שני")]);
    world.model.script("Run the tests", [Reply::escalate("cargo test")]);
    let host = Host::daemon(&world).await;
    world.model.script("Publish", [Reply::escalate("git push origin notes")]);
    host.start_turn(&host.empty_thread(json!({ "approvalPolicy": "on-request" })).await, "Publish the release notes.")
        .await;
    host.approval_request().await;
    host.start_turn(&host.empty_thread(json!({ "approvalPolicy": "on-request" })).await, TASK).await;
    btw_lab::until("the tests to run", || world.model.requests(TASK).len() == 3).await;
    let btw = repository().join("target/debug/btw").display().to_string();
    let browser = Browser::start(&world).await;
    let save =
        async |path: &str| std::fs::write(repository().join(path), browser.client.screenshot().await.unwrap()).unwrap();

    let server = Served::listening(world.command(&btw).args(["web", "--no-open"])).await;
    browser.client.goto(&server.url).await.unwrap();
    browser.shows(".tool", "run-tests").await;
    browser.click("Side chat").await;
    let ask = async |question: &str, selector: &str, sign: &str| {
        browser.hides("#stop").await;
        browser.press(&format!("{question}\u{e007}")).await;
        browser.shows(selector, sign).await;
    };
    ask(QUESTIONS[0].0, ".answer", "comes next").await;
    ask(QUESTIONS[1].0, ".answer", "recover fast").await;
    browser.eval("getSelection().selectAllChildren(document.querySelector('.assistant strong'))").await;
    browser.shows("#popup", "More details").await;
    save("docs/web.png").await;
    browser.eval("(getSelection().removeAllRanges(), question.focus())").await;
    ask("מה אתה עושה?", ".answer", "שני").await;
    ask("Run the tests", "#approval", "cargo test").await;
    browser.emulate(900, 760, "dark").await;
    browser.eval("threads.showPopover()").await;
    browser.shows("#threads", "Publish").await;
    save("target/web-dark.png").await;
    browser.eval("threads.hidePopover()").await;
    browser.emulate(380, 760, "light").await;
    save("target/web-phone.png").await;
    browser.emulate(380, 760, "dark").await;
    save("target/web-phone-dark.png").await;

    let mut terminal = Terminal::start(&world, &[&btw], &[]);
    terminal.shows("run-tests").await;
    for ((question, _), sign) in QUESTIONS.into_iter().zip(["comes next", "recover fast"]) {
        terminal.press(&format!("{question}\r"));
        terminal.shows(sign).await;
        terminal.hides("answering").await;
    }
    let page = world.write("terminal.html", terminal.as_html());
    browser.emulate(845, 565, "dark").await;
    browser.client.goto(&format!("file://{}", page.display())).await.unwrap();
    save("docs/terminal.png").await;
}
