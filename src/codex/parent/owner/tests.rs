use std::process::Stdio;

use btw_lab::{Host, VERSIONS, World, processes, until};
use serde_json::json;
use tokio::io::AsyncReadExt;

use super::*;

/// What this system's own way finds, and what `lsof` finds, which is the way on macOS.
fn by_both_ways(lock: &Path) -> [Option<u32>; 2] {
    [writers(&[lock]).unwrap()[0], lsof::writers(&[lock]).unwrap()[0]]
}

#[tokio::test]
async fn only_a_holder_that_writes_is_found() {
    for version in VERSIONS {
        let world = World::new(version).await;
        let host = Host::private(&world).await;
        let (thread, pid) = (ThreadId(host.thread(json!({})).await), host.pid());
        let lock = lock_path(&world.codex_home(), &thread);
        assert_eq!(by_both_ways(&lock), [Some(pid); 2]);
        assert_eq!(running_program(world.codex_home(), None).await, world.codex().canonicalize().ok());

        drop(host);
        until("Codex to die", || !processes::is_alive(pid)).await;
        assert!(lock.exists());
        assert_eq!(by_both_ways(&lock), [None; 2]);

        let mut impostor = world.impostor(&lock, &[]).stdout(Stdio::piped()).spawn().unwrap();
        impostor.stdout.as_mut().unwrap().read_u8().await.unwrap();
        assert_eq!(by_both_ways(&lock), [None; 2]);
        assert_eq!(running_program(world.codex_home(), None).await, None);
    }
}
