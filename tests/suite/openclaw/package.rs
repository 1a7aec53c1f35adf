//! The tarball of `npm run package`, installed without Rust or a network. The other tests install it into OpenClaw.

use std::path::{Path, PathBuf};

use btw_lab::World;
use btw_lab::install::run;
use btw_lab::openclaw::{OLDEST, OpenClaw, node_folder, package};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::cli::feed;
use crate::support::*;

#[tokio::test]
#[ignore = "needs Node 24; .ci/run runs it"]
async fn the_package_installs_btw_on_its_platform_and_says_so_on_another() {
    let openclaw = OpenClaw::new(OLDEST).await;
    let world = &openclaw.world;
    let tarball = package(BTW, &world.workspace());

    run(npm_install(world, &tarball).as_std_mut());
    let version = run(world.command(world.path("global/bin/btw")).arg("--version").as_std_mut());
    assert_has(&version, env!("CARGO_PKG_VERSION"));

    let foreign = as_if_built_on_aix(world, &tarball);
    let refused = feed(&mut npm_install(world, &foreign), b"").await;
    assert_ne!(refused.status, 0);
    assert_has(&refused.stderr, "Unsupported platform");

    let refused = feed(&mut openclaw.install_command(&foreign), b"").await;
    assert_has(&format!("{refused:?}"), "this btw package is for aix");
}

fn npm_install(world: &World, tarball: &Path) -> Command {
    let mut npm = world.command(node_folder().join("npm"));
    npm.env("PATH", format!("{}:/usr/bin:/bin", node_folder().display()));
    npm.args(["install", "-g", "--offline", "--prefix"]).arg(world.path("global")).arg(tarball);
    npm
}

fn as_if_built_on_aix(world: &World, tarball: &Path) -> PathBuf {
    run(world.command("tar").args(["--exclude", "package/bin/btw", "-xzf"]).arg(tarball).as_std_mut());
    let path = world.workspace().join("package/package.json");
    let mut manifest: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    manifest["os"] = json!(["aix"]);
    std::fs::write(path, manifest.to_string()).unwrap();
    run(world.command("tar").args(["-czf", "foreign.tgz", "package"]).as_std_mut());
    world.workspace().join("foreign.tgz")
}
