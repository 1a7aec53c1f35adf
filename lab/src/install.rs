//! Installs the pinned programs from npm into `target/tools`, on first use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The newest Codex that btw is tested with.
pub const NEW: &str = "0.177.4";
/// The oldest, which OpenClaw pins.
pub const OLD: &str = "0.154.0";
pub const VERSIONS: [&str; 2] = [NEW, OLD];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder `name`, filled by `install` unless that has been done. Safe against other threads and processes.
pub fn once(name: &str, install: impl FnOnce(&Path)) -> PathBuf {
    let folder = repository().join("target/tools").join(name);
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join(".lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join(".done").exists() {
        eprintln!("Installing {name} into {}", folder.display());
        install(&folder);
        File::create(folder.join(".done")).unwrap();
    }
    folder
}

pub fn npm_install(folder: &Path) -> Command {
    let mut npm = Command::new("npm");
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]).arg(folder);
    npm
}

pub fn run(command: &mut Command) -> String {
    let program = command.get_program().to_owned();
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {program:?}; is it installed? {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    assert!(output.status.success(), "{program:?} failed:\n{stdout}{stderr}");
    stdout
}

/// The only entry of `folder` whose name starts with `prefix`.
pub fn entry(folder: &Path, prefix: &str) -> PathBuf {
    let mut entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.find(|entry| entry.file_name().to_string_lossy().starts_with(prefix)).unwrap().path()
}

/// The native binary of a Codex version.
pub fn codex(version: &str) -> PathBuf {
    codex_package(version).join("bin/codex")
}

/// A Codex too old for btw, whose rollouts a newer one still opens.
pub fn ancient_codex() -> PathBuf {
    codex_package("0.104.0").join("codex/codex")
}

fn codex_package(version: &str) -> PathBuf {
    let install = |folder: &Path| drop(run(npm_install(folder).arg(format!("@openai/codex@{version}"))));
    let platform = entry(&once(&format!("codex-{version}"), install).join("node_modules/@openai"), "codex-");
    entry(&platform.join("vendor"), "")
}

/// The native binary of the Claude Code CLI.
pub fn claude() -> PathBuf {
    const VERSION: &str = "2.1.358";
    let install = |folder: &Path| drop(run(npm_install(folder).arg(format!("@anthropic-ai/claude-code@{VERSION}"))));
    entry(&once(&format!("claude-{VERSION}"), install).join("node_modules/@anthropic-ai"), "claude-code-")
        .join("claude")
}

/// The folder of JSON schemas that a Codex version generates.
pub fn codex_schema(version: &str) -> PathBuf {
    once(&format!("schema-{version}"), |folder| {
        let mut generate = Command::new(codex(version));
        generate.args(["app-server", "generate-json-schema", "--experimental", "--out"]).arg(folder);
        run(generate.env_clear().env("HOME", folder).env("CODEX_HOME", folder));
    })
}
