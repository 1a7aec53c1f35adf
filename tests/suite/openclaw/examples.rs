//! The example configs in OpenClaw's manual, against the plugin's rules.

use std::collections::BTreeMap;
use std::process::Command;

use btw_lab::install::{repository, run};
use btw_lab::openclaw::{OLDEST, installed, node_folder};

#[test]
#[ignore = "needs Node 24; .ci/run runs it"]
fn only_examples_with_a_remote_codex_or_its_apps_are_left_to_the_built_in() {
    let mut node = Command::new(node_folder().join("node"));
    node.arg(repository().join("openclaw/test/examples.js")).arg(installed(OLDEST).join("node_modules/openclaw"));
    let verdicts: BTreeMap<String, Option<String>> = serde_json::from_str(&run(&mut node)).unwrap();
    assert_eq!(verdicts.len(), 41);

    let left: Vec<_> = verdicts.iter().filter_map(|(name, why)| Some((name.as_str(), why.as_deref()?))).collect();
    let remote = "OpenClaw does not start Codex itself";
    let apps = "only OpenClaw knows which of Codex's apps the thread may use";
    let expected = [
        ("plugins/codex-harness-reference/app-server-transport.md 1", remote),
        ("plugins/codex-harness/app-server.md 1", remote),
        ("plugins/codex-harness/native-features.md 2", apps),
        ("plugins/codex-native-plugins.md 1", apps),
        ("plugins/codex-native-plugins.md 2", apps),
        ("plugins/codex-native-plugins.md 3", apps),
    ];
    assert_eq!(left, expected);
}
