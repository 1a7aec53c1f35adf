//! The API on a WebSocket at `/rpc`.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::serve::ListenerExt;
use jsonrpsee::Methods;
use jsonrpsee::server::{BatchRequestConfig, Server, ServerConfig, stop_channel};
use tokio::net::TcpListener;
use tower::Service;

use super::caller::Caller;
use super::{guard, methods};
use crate::{Btw, limits};

/// A listening socket that always needs a token.
pub struct Socket {
    listener: TcpListener,
    address: SocketAddr,
    token: Arc<str>,
    private: Router,
    public: Router,
    methods: Methods,
}

impl Socket {
    /// Listens on `address`. Without a `token`, or with an empty one, it makes one up.
    pub async fn bind(address: SocketAddr, token: Option<String>) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let token =
            token.filter(|token| !token.is_empty()).unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
        let (private, public, methods) = Default::default();
        Ok(Self { address: listener.local_addr()?, listener, token: token.into(), private, public, methods })
    }

    /// Where it listens, with the real port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What callers must present.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Also serves a front end: `private` routes that need the token, `public` ones that do not, and more `methods`.
    pub fn with_front_end(self, private: Router, public: Router, methods: Methods) -> Self {
        Self { private, public, methods, ..self }
    }

    /// Serves callers until it is dropped. A caller that disconnects cancels its questions.
    pub async fn serve(self, btw: Btw) -> io::Result<()> {
        let config = ServerConfig::builder()
            .ws_only()
            .max_connections(100)
            .max_subscriptions_per_connection(1_024)
            .max_request_body_size(limits::REQUEST as u32)
            .max_response_body_size(u32::MAX)
            .set_batch_request_config(BatchRequestConfig::Disabled)
            // What waits here is no longer counted as unread.
            .set_message_buffer_capacity(4)
            .build();
        let builder = Server::builder().set_config(config).to_service_builder();
        let (stop, _running) = stop_channel();
        let upgrade = move |request: Request| async move {
            let module =
                methods::module(Caller::new(btw)).and_then(|mut module| module.merge(self.methods).map(|()| module));
            let module = module.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
            let response = builder.build(module, stop).call(request).await;
            response.map(IntoResponse::into_response).map_err(|_| StatusCode::BAD_REQUEST)
        };
        let routes =
            self.private.route("/rpc", get(upgrade)).route_layer(from_fn_with_state(self.token, guard::with_token));
        let routes = routes.merge(self.public).layer(from_fn_with_state(self.address.ip(), guard::same_site));
        // A delta must not wait for the acknowledgement of the one before.
        axum::serve(self.listener.tap_io(|stream| drop(stream.set_nodelay(true))), routes).await
    }
}
