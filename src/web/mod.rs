//! `btw web`: the side chat as one page, served from the binary. The page is a client of the same API as any Gateway.

mod markdown;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use axum::Router;
use axum::response::IntoResponse;
use axum::routing::get;
use btw::service::Socket;
use btw::{Btw, Question};
use jsonrpsee::RpcModule;
use jsonrpsee::core::RpcResult;
use serde::Deserialize;
use serde_json::{Value, json};

/// Nothing loads from elsewhere, no inline script or style runs, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($($name:literal),+) => { [$((concat!("/", $name), include_str!(concat!("page/", $name)))),+] };
}

const ASSETS: [(&str, &str); 9] =
    files!("style.css", "icon.svg", "main.js", "rpc.js", "dom.js", "thread.js", "chat.js", "panel.js", "selection.js");

/// `template` is a question that lacks only its text.
pub async fn run(btw: &Btw, socket: Socket, template: Question, opens: bool) -> Result<()> {
    let page = Router::new().route("/", get(async || respond(".html", include_str!("page/index.html"))));
    let assets = ASSETS
        .into_iter()
        .fold(Router::new(), |routes, (path, body)| routes.route(path, get(async move || respond(path, body))));
    let url = format!("http://{}/?token={}", socket.address(), socket.token());
    let socket = socket.with_front_end(page, assets, methods(template, std::env::current_dir()?)?.into());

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

/// What only the page needs: where to start, and Markdown parsed by the parser that the binary has anyway.
fn methods(template: Question, folder: PathBuf) -> Result<RpcModule<()>> {
    #[derive(Deserialize)]
    struct Texts {
        texts: Vec<String>,
    }

    let start = json!({
        "cwd": folder.to_string_lossy(),
        "threadId": template.thread_id,
        "child": { "readOnly": template.read_only, "model": template.model, "effort": template.effort },
        "timeoutMs": template.timeout_ms,
    });
    let mut module = RpcModule::new(());
    module.register_method("page.start", move |_, (), _| start.clone())?;
    module.register_method("page.markdown", |params, (), _| -> RpcResult<Value> {
        Ok(params.parse::<Texts>()?.texts.iter().map(|text| json!(markdown::steps(text))).collect())
    })?;
    Ok(module)
}
