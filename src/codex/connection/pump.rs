//! The task that owns a connection's two pipes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::router::Router;
use super::transport::{Reach, Transport};
use super::{last_will, liveness};

const EXIT_GRACE: Duration = Duration::from_millis(500);

/// Moves messages both ways until either side hangs up. Reading never waits for writing, or a full pipe would
/// deadlock us with a Codex that is itself blocked on writing.
pub async fn pump(
    transport: Transport,
    router: Arc<Router>,
    mut to_write: mpsc::UnboundedReceiver<String>,
    replies: mpsc::UnboundedSender<String>,
    hang_up: CancellationToken,
    stderr: oneshot::Sender<String>,
) {
    let Transport { mut incoming, mut outgoing, process, socket, reach, .. } = transport;
    let read = async {
        while let Some(line) = incoming.next().await {
            if let Some(reply) = router.dispatch(line) {
                replies.send(reply).ok();
            }
            // One read can hold thousands of lines, and questions should get theirs meanwhile.
            tokio::task::consume_budget().await;
        }
    };
    let write = async {
        while let Some(message) = to_write.recv().await
            && outgoing.send(message).await.is_ok()
        {}
        // Codex has closed its input. What it wrote before that is still worth reading.
        tokio::time::sleep(EXIT_GRACE).await;
    };
    let keep_will = async {
        if let Some(socket) = socket {
            last_will::maintain(socket, &router).await.ok();
        }
    };
    tokio::select! {
        // A shared server is not ours to replace.
        () = liveness::until_frozen(&router), if reach == Reach::Own => {}
        // Nothing would stop our children if we were killed.
        () = keep_will, if reach != Reach::Own => {}
        () = read => {}
        () = write => {}
        () = hang_up.cancelled() => {}
    }
    router.close();
    drop((incoming, outgoing, replies));
    if let Some(process) = process {
        stderr.send(process.finish(EXIT_GRACE).await.stderr).ok();
    }
}
