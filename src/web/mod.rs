//! `btw web`: the side chat as one page, served from the binary. The page is a client of the same API as any Gateway.

mod markdown;
mod methods;

use std::io::{self, Write};

use anyhow::Result;
use axum::Router;
use axum::response::IntoResponse;
use axum::routing::get;
use btw::service::Socket;
use btw::{Btw, Question};

/// Nothing loads from elsewhere, no inline script or style runs, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($($name:literal),+) => { [$((concat!("/", $name), include_str!(concat!("page/", $name)))),+] };
}

const ASSETS: [(&str, &str); 13] = files!(
    "style.css",
    "icon.svg",
    "main.js",
    "rpc.js",
    "dom.js",
    "thread.js",
    "chat.js",
    "panel.js",
    "selection.js",
    "picker.js",
    "scroll.js",
    "turn.js",
    "markdown.js"
);

/// `template` is a question that lacks only its text.
pub async fn run(btw: &Btw, socket: Socket, template: Question, opens: bool) -> Result<()> {
    let page = Router::new().route("/", get(async || respond(".html", include_str!("page/index.html"))));
    let assets = ASSETS
        .into_iter()
        .fold(Router::new(), |routes, (path, body)| routes.route(path, get(async move || respond(path, body))));
    let url = format!("http://{}/?token={}", socket.address(), socket.token());
    let socket =
        socket.with_front_end(page, assets, methods::module(btw.clone(), template, std::env::current_dir()?)?.into());

    writeln!(io::stdout(), "{url}")?;
    writeln!(io::stderr(), "Side chat is at the address above. Ctrl-C stops it.").ok();
    if opens && open::that_detached(&url).is_err() {
        writeln!(io::stderr(), "No browser could be opened, so open the address yourself.").ok();
    }
    // Codex starts while the browser does. If it cannot, the page will say why.
    let (served, _) = tokio::join!(socket.serve(btw.clone()), btw.server());
    Ok(served?)
}

fn respond(name: &str, body: &'static str) -> impl IntoResponse + use<> {
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        ("content-type", content_type),
        ("content-security-policy", POLICY),
        ("cache-control", "no-store"),
        // The address holds the token.
        ("referrer-policy", "no-referrer"),
        ("x-content-type-options", "nosniff"),
        ("x-dns-prefetch-control", "off"),
    ];
    (headers, body)
}
