//! Real headless Chromium, driven over WebDriver.

use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

pub use fantoccini::Locator;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tokio::process::Child;

use crate::{World, eventually, processes};

/// Dropping it kills the browser.
pub struct Browser {
    pub client: Client,
    driver: Child,
}

/// A command of the DevTools protocol.
#[derive(Debug)]
struct DevTools(Value);

impl WebDriverCompatibleCommand for DevTools {
    fn endpoint(&self, base: &url::Url, session: Option<&str>) -> Result<url::Url, url::ParseError> {
        base.join(&format!("session/{}/goog/cdp/execute", session.unwrap()))
    }

    fn method_and_body(&self, _: &url::Url) -> (http::Method, Option<String>) {
        (http::Method::POST, Some(self.0.to_string()))
    }
}

impl Browser {
    pub async fn start(world: &World) -> Self {
        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut driver = world.command("chromedriver");
        driver.arg(format!("--port={port}")).env("PATH", std::env::var("PATH").unwrap()).stdout(Stdio::null());
        let driver = driver.spawn().expect("these tests need chromium and chromedriver on PATH");
        eventually("chromedriver", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()).await;

        let profile = format!("--user-data-dir={}", world.path("chromium").display());
        let mut flags =
            vec!["--headless", "--disable-gpu", "--disable-component-update", "--hide-scrollbars", &profile];
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // Chromium does not start as root otherwise.
        flags.extend((world.workspace().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let capabilities = json!({ "goog:chromeOptions": { "args": flags } });
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(capabilities.as_object().unwrap().clone());
        let browser = Self { client: builder.connect(&format!("http://127.0.0.1:{port}")).await.unwrap(), driver };
        browser.emulate(1200, 760, "light").await;
        browser
    }

    pub async fn dev_tools(&self, command: &str, params: Value) -> Value {
        self.client.issue_cmd(DevTools(json!({ "cmd": command, "params": params }))).await.unwrap()
    }

    pub async fn emulate(&self, width: u32, height: u32, scheme: &str) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500 });
        self.dev_tools("Emulation.setDeviceMetricsOverride", metrics).await;
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        self.dev_tools("Emulation.setEmulatedMedia", json!({ "features": features })).await;
    }

    pub async fn eval(&self, expression: &str) -> Value {
        self.client.execute(&format!("return {expression}"), Vec::new()).await.unwrap()
    }

    /// The visible text of all that `selector` matches.
    pub async fn text(&self, selector: &str) -> String {
        let visible = format!("[...document.querySelectorAll({selector:?})].filter(node => node.checkVisibility())");
        self.eval(&format!("{visible}.map(node => node.innerText).join('\\n')")).await.as_str().unwrap().to_owned()
    }

    pub async fn shows(&self, selector: &str, text: &str) {
        let what = format!("{text:?} in {selector}");
        eventually(&what, async || self.text(selector).await.contains(text).then_some(())).await;
    }

    pub async fn hides(&self, selector: &str) {
        eventually(&format!("{selector} to go"), async || self.text(selector).await.is_empty().then_some(())).await;
    }

    /// Clicks the last visible button with this text or label, once there is one.
    pub async fn click(&self, label: &str) {
        let usable = "//button[not(@disabled) and not(ancestor-or-self::*[@hidden])]";
        let path = format!("({usable}[normalize-space()={label:?} or @aria-label={label:?}])[last()]");
        eventually(label, async || self.client.find(Locator::XPath(&path)).await.ok()?.click().await.ok()).await;
    }

    /// The middle of the first element that `selector` matches.
    pub async fn middle(&self, selector: &str) -> (f64, f64) {
        let area = self.eval(&format!("document.querySelector({selector:?}).getBoundingClientRect().toJSON()")).await;
        let side = |name: &str| area[name].as_f64().unwrap();
        (side("x") + side("width") / 2.0, side("y") + side("height") / 2.0)
    }

    /// `action` is `mousePressed`, `mouseMoved` or `mouseReleased`, and `count` which click of a series this is.
    pub async fn mouse(&self, action: &str, (x, y): (f64, f64), count: u8) {
        let event = json!({ "type": action, "x": x, "y": y, "button": "left", "buttons": 1, "clickCount": count });
        self.dev_tools("Input.dispatchMouseEvent", event).await;
    }

    /// Clicks twice in one place, whatever is there the second time.
    pub async fn double_click(&self, selector: &str) {
        let place = self.middle(selector).await;
        for count in [1, 2] {
            self.mouse("mousePressed", place, count).await;
            self.mouse("mouseReleased", place, count).await;
        }
    }

    pub async fn holds(&self, expression: &str) {
        eventually(expression, async || (self.eval(expression).await == true).then_some(())).await;
    }

    /// Types into whatever has the focus.
    pub async fn press(&self, keys: &str) {
        self.client.active_element().await.unwrap().send_keys(keys).await.unwrap();
    }

    pub fn pid(&self) -> u32 {
        self.driver.id().unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        processes::below(self.pid()).iter().for_each(|process| processes::signal(process.pid, "KILL"));
    }
}
