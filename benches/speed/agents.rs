//! Listing and asking several agents.

use std::process::Stdio;
use std::time::{Duration, Instant};

use btw_lab::{Host, NEW, Reply, VERSIONS, World};
use serde_json::{Value, json};

use crate::{BTW, Samples, bare, compare};

const THREADS: usize = 5_000;
const FOLDERS: usize = 50;
const PROCESSES: usize = 2_000;

/// `btw threads` in a repository with three agents at work, among many threads and processes.
pub async fn threads() {
    let crowd: Vec<_> =
        (0..PROCESSES).map(|_| std::process::Command::new("sleep").arg("300").spawn().unwrap()).collect();
    for version in VERSIONS {
        let world = World::new(version).await;
        world.make_repository();
        store_threads(&world).await;
        let host = Host::private(&world).await;
        set_to_work(&world, &host, 3).await;

        let [mut ours, mut peer] = [(); 2].map(|()| Samples::default());
        for _ in 0..15 {
            let started = Instant::now();
            let codex = bare::start(&world).await;
            peer.0.push(started.elapsed());
            codex.kill().await;

            let started = Instant::now();
            let listed = world.command(BTW).arg("threads").output().await.unwrap().stdout;
            ours.0.push(started.elapsed());
            let listed = String::from_utf8(listed).unwrap();
            assert_eq!((listed.lines().count(), listed.matches("working").count()), (20, 3), "{listed}");
        }
        let (ours, start) = (ours.median(), peer.median());
        println!("{version}, btw threads: {ours:.0} ms   Codex's start {start:.0} ms   {:+.0} ms", ours - start);
    }
    for mut process in crowd {
        process.kill().and_then(|()| process.wait()).unwrap();
    }
}

/// Copies of one real rollout, which Codex indexes when it first starts.
async fn store_threads(world: &World) {
    let elsewhere = World::new(world.version).await;
    let host = Host::private(&elsewhere).await;
    let thread = host.thread(json!({})).await;
    let path = host.rollout(&thread).await;
    let mut records: Vec<Value> =
        std::fs::read_to_string(&path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    records[0]["payload"]["base_instructions"]["text"] = "…".into();
    let rollout: String = records.iter().map(|record| format!("{record}\n")).collect();
    let name = path.strip_prefix(elsewhere.path("")).unwrap().to_str().unwrap();
    for number in 0..THREADS {
        let id = format!("{}{number:012x}", &thread[..24]);
        let folder =
            if number % FOLDERS == 0 { world.workspace() } else { world.path(&format!("other-{}", number % FOLDERS)) };
        let copy =
            rollout.replace(&thread, &id).replace(elsewhere.workspace().to_str().unwrap(), folder.to_str().unwrap());
        world.write(&name.replace(&thread, &id), copy);
    }
}

async fn set_to_work(world: &World, host: &Host, agents: usize) {
    world.model.script("long job", [world.run("sleep 300")]);
    for _ in 0..agents {
        let thread = host.empty_thread(json!({})).await;
        host.start_turn(&thread, "long job").await;
        host.take("the command", |message| message["params"]["item"]["type"] == "commandExecution").await;
    }
}

/// Eight agents at work on the daemon, and an answer that takes two seconds.
pub async fn each() {
    let world = World::new(NEW).await;
    world.model.script("stuck?", [Reply::new().say_slowly(&"word ".repeat(20), Duration::from_millis(100))]);
    let host = Host::daemon(&world).await;
    set_to_work(&world, &host, 8).await;
    let [mut all, mut one] = [(); 2].map(|()| Samples::default());
    for _ in 0..3 {
        for (args, samples) in [(&["--each", "stuck?"][..], &mut all), (&["stuck?"], &mut one)] {
            let started = Instant::now();
            assert!(
                world
                    .command(BTW)
                    .args(args)
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .status()
                    .await
                    .unwrap()
                    .success()
            );
            samples.0.push(started.elapsed());
        }
    }
    assert_eq!(world.model.requests("stuck?").len(), 3 * 9);
    compare("btw --each on eight agents", all.median(), "one question", one.median());
}
