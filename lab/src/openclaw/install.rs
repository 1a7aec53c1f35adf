//! Installs OpenClaw with its Codex plugin, and packs btw's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::install::{npm_install, once, repository, run};

/// The newest that npm has. It runs on both versions of OpenClaw.
const CODEX_PLUGIN: &str = "@openclaw/codex@2026.9.5";

/// The folder of a Node that OpenClaw runs on: the one that `.ci/run` installs, else the one on PATH.
pub fn node_folder() -> PathBuf {
    let installed = repository().join("target/tools/node/bin/node");
    let mut node = Command::new(if installed.exists() { installed } else { "node".into() });
    let found = run(node.args(["-p", "parseInt(process.versions.node) >= 24 && process.execPath"]));
    assert_ne!(found.trim(), "false", "OpenClaw needs Node 24. Put it on PATH, or run .ci/run once.");
    Path::new(found.trim()).parent().unwrap().into()
}

fn path_with_node() -> String {
    format!("{}:{}", node_folder().display(), std::env::var("PATH").unwrap())
}

/// OpenClaw records absolute paths as it installs a plugin, so its home cannot move. It is reset instead.
pub fn installed(version: &str) -> PathBuf {
    let folder = once(&format!("openclaw-{version}"), |folder| {
        let folder = &folder.canonicalize().unwrap();
        run(npm_install(folder).env("PATH", path_with_node()).arg(format!("openclaw@{version}")));
        // This step keeps the user's environment, for npm's sake. Only OpenClaw's own installer gives the Codex
        // plugin its state store.
        let mut openclaw = Command::new(folder.join("node_modules/.bin/openclaw"));
        openclaw.env("PATH", path_with_node()).env("OPENCLAW_HOME", folder.join("home"));
        run(openclaw.args(["plugins", "install", CODEX_PLUGIN]));
        copy_state(&folder.join("home/.openclaw"), &folder.join("pristine"));
    });
    folder.canonicalize().unwrap()
}

/// Makes `to` hold what `from` does, installed packages aside.
pub fn copy_state(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    let entries =
        |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("npm"));
    run(Command::new("rm").arg("-rf").args(entries(to)));
    run(Command::new("cp").arg("-Rp").args(entries(from)).arg(to));
}

/// Runs `npm run package` with the program `btw`, and returns the tarball that it writes into `folder`.
pub fn package(btw: &str, folder: &Path) -> PathBuf {
    let mut npm = Command::new("npm");
    npm.args(["run", "--silent", "package", "--", "--binary", btw, "--out"]).arg(folder);
    run(npm.env("PATH", path_with_node()).current_dir(repository())).trim().into()
}
