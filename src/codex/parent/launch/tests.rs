use super::*;
use crate::side::{ErrorCode, Profile};

const BASE: &str = "model_providers.m.base_url = 'http://base'\nmcp_servers.lab.command = 'lab'";

fn layer(name: LayerName, toml: &str) -> ConfigLayer {
    ConfigLayer { name, config: toml::from_str(toml).unwrap(), disabled_reason: None }
}

fn user(toml: &str) -> ConfigLayer {
    layer(LayerName::User { file: "/home/config.toml".into() }, toml)
}

fn profile(name: &str, toml: &str) -> ProfileFile {
    ProfileFile::parse(name.into(), format!("/home/{name}.config.toml").into(), toml.as_bytes()).unwrap()
}

fn stated(profile: &str, toml: &str) -> Stated {
    let overrides = toml::from_str(toml).unwrap();
    Stated { profile: Some(Profile::Named(profile.into())), overrides, is_whole: true, ignores: None }
}

fn without_an_owner(profiles: &[ProfileFile], provider: &str) -> Result<Launch> {
    Launch::resolve(Stated::default(), profiles, &[user(BASE)], provider, ServerRole::Stranger)
}

#[test]
fn a_profile_lies_above_the_users_config_and_below_the_project_and_the_options() {
    let work = profile("work", "a = 1\nb = 1\nc = 1\nmodel_instructions_file = 'work.md'");
    let layers = [layer(LayerName::Project { dot_codex_folder: "/p/.codex".into() }, "b = 2\nc = 2"), user("a = 0")];
    let config =
        Launch::resolve(stated("work", "c = 3"), &[work], &layers, "m", ServerRole::Stranger).unwrap().config();
    assert_eq!(json!(config), json!({ "a": 1, "b": 2, "c": 3, "model_instructions_file": "/home/work.md" }));
}

#[test]
fn a_profiles_hooks_keep_their_trust_beside_those_of_the_options() {
    let work = "hooks.PreToolUse = ['guard']\nhooks.state.'/home/work.config.toml:pre_tool_use:0:0'.trusted_hash = 'h'";
    let launch = Launch::resolve(
        stated("work", "hooks.PreToolUse = ['other']"),
        &[profile("work", work)],
        &[],
        "m",
        ServerRole::Stranger,
    );
    let hooks = launch.unwrap().overrides.get("hooks").clone();
    assert_eq!(hooks["PreToolUse"], json!(["other", "guard"]));
    assert_eq!(hooks["state"]["/<session-flags>/config.toml:pre_tool_use:1:0"]["trusted_hash"], "h");
}

#[test]
fn an_endpoint_that_could_be_one_of_several_is_refused() {
    for difference in ["base_url = 'http://work'", "experimental_bearer_token = 'secret'"] {
        let error = without_an_owner(&[profile("work", &format!("model_providers.m.{difference}"))], "m").unwrap_err();
        assert_eq!(error.code, ErrorCode::UnsafeFork);
        assert!(error.message.contains("--no-profile or --profile work") && !error.message.contains("secret"));
    }
}

#[test]
fn the_recorded_provider_tells_which_profile_it_was() {
    let own = "model_provider = 'own'\nmodel_providers.own.base_url = 'http://own'\nmcp_servers.lab.enabled = false";
    let launch = |provider| without_an_owner(&[profile("work", own)], provider).unwrap();
    assert_eq!(launch("own").config().get("model_providers.own.base_url"), "http://own");
    assert_eq!((launch("m").overrides, launch("m").disputed), Default::default());
}

#[test]
fn only_what_every_possible_profile_allows_is_kept() {
    let profiles = [
        profile("a", "mcp_servers.lab.enabled = false\nshell_environment_policy.exclude = ['A']"),
        profile(
            "b",
            "mcp_servers.more.command = 'x'\nshell_environment_policy = { exclude = ['B'], inherit = 'core' }",
        ),
    ];
    let launch = without_an_owner(&profiles, "m").unwrap();
    let policy = json!({ "shell_environment_policy.exclude": ["A", "B"], "shell_environment_policy.inherit": "core" });
    assert_eq!((json!(launch.overrides), launch.disputed), (policy, vec![Tool::McpServer("lab".into())]));

    let filtered = without_an_owner(&[profile("a", "shell_environment_policy.filters.A = 'exclude'")], "m");
    assert_eq!(filtered.unwrap().disputed, [Tool::Shell]);
}

#[test]
fn a_server_with_an_endpoint_of_its_own_is_not_used() {
    let layers = [layer(LayerName::SessionFlags, "model_providers.m.base_url = 'http://daemon'"), user(BASE)];
    assert!(Launch::resolve(Stated::default(), &[], &layers, "m", ServerRole::HoldsParent).is_ok());
    assert!(Launch::resolve(Stated::default(), &[], &layers, "m", ServerRole::Stranger).is_err());
}

#[test]
fn a_profile_is_read_as_people_save_it_and_a_broken_one_is_not_quoted() {
    let saved = profile("work", "\u{feff}\r\nmodel = 'm'\r\n\r\n");
    assert_eq!(json!(saved.settings_below(&ConfigTable::default())), json!({ "model": "m" }));
    let broken = ProfileFile::parse("work".into(), "/work.config.toml".into(), b"a = 1\nkey = 'secret").err().unwrap();
    assert!(broken.message.contains("line 2") && !broken.message.contains("secret"), "{broken}");
}
