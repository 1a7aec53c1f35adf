//! Who may reach the socket. Its callers can run commands with a thread's rights, so it must be the user.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderName, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use subtle::ConstantTimeEq;

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Turns away other sites: by Origin, and by Host for those that point a name of their own at our address.
pub(super) async fn same_site(State(bound): State<IpAddr>, request: Request, next: Next) -> Response {
    let host = header(&request, HOST).unwrap_or_default();
    let is_ours = host.parse::<Authority>().is_ok_and(|authority| {
        let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
        let by_address = address.is_ok_and(|address| address.is_loopback() || !bound.is_loopback());
        by_address || authority.host().eq_ignore_ascii_case("localhost")
    });
    if !is_ours {
        return (StatusCode::FORBIDDEN, "Use the address that btw printed, not a host name.\n").into_response();
    }
    if header(&request, ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return (StatusCode::FORBIDDEN, "Pages from other sites may not use btw.\n").into_response();
    }
    next.run(request).await
}

/// Takes the token as a bearer token, or from the query, since a browser can set no header on a WebSocket.
pub(super) async fn with_token(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    #[derive(Deserialize)]
    struct Credentials {
        token: String,
    }

    let in_query = Query::<Credentials>::try_from_uri(request.uri()).ok().map(|query| query.0.token);
    let in_header = header(&request, AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    if in_header.or(in_query.as_deref()).is_some_and(|given| given.as_bytes().ct_eq(token.as_bytes()).into()) {
        return next.run(request).await;
    }
    (StatusCode::UNAUTHORIZED, "The token is missing or wrong. Use the whole address that btw printed.\n")
        .into_response()
}
