//! Every benchmark, each figure beside its peer from the same run. `cargo bench` runs all, and `cargo bench -- NAME`
//! those whose name starts so. Real programs run against the scripted model, on loopback. Linux only.

mod agents;
mod bare;
mod front_ends;
mod gateway;
mod latency;
mod prefix;
mod resources;
mod scaling;
mod transcript;

use std::time::Duration;

use futures_util::FutureExt;

const BTW: &str = env!("CARGO_BIN_EXE_btw");

#[tokio::main]
async fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let benchmarks = [
        ("latency-small", latency::run("one turn", 0, 21).boxed_local()),
        ("latency-1mb", latency::run("1 MB", 1, 9).boxed_local()),
        ("latency-20mb", latency::run("20 MB", 20, 5).boxed_local()),
        ("prefix", prefix::run().boxed_local()),
        ("threads", agents::threads().boxed_local()),
        ("each", agents::each().boxed_local()),
        ("deltas", resources::deltas().boxed_local()),
        ("leftovers", resources::leftovers().boxed_local()),
        ("settings", scaling::settings().boxed_local()),
        ("scaling", scaling::inputs().boxed_local()),
        ("transcript", transcript::run().boxed_local()),
        ("front-ends", front_ends::run().boxed_local()),
        ("gateway", gateway::run().boxed_local()),
        ("soak", resources::soak().boxed_local()),
    ];
    for (name, benchmark) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|wanted| name.starts_with(wanted)) {
            println!("\n== {name}");
            benchmark.await;
        }
    }
}

/// Times, summed up by their percentiles.
#[derive(Default, Clone)]
struct Samples(Vec<Duration>);

impl Samples {
    fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort();
        sorted[sorted.len() * percent / 100].as_secs_f64() * 1e3
    }

    /// In milliseconds.
    fn median(&self) -> f64 {
        self.percentile(50)
    }
}

/// Prints two times in milliseconds, and their ratio.
fn compare(what: &str, ours: f64, peer_name: &str, peer: f64) {
    println!("{what:<58} {ours:>9.2} ms   {peer_name:<18} {peer:>9.2} ms   {:>6.2}x", ours / peer);
}

/// Lets the last child's release finish, so that it is not timed with the next question.
async fn settle(last_took: Duration) {
    tokio::time::sleep(Duration::from_millis(60).max(last_took / 4)).await;
}
