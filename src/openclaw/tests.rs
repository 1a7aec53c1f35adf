use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::approval::Approval;
use super::situation::{Grants, Situation};
use super::{Launch, obstacles, overrides};
use crate::{CodexOptions, Login};

const EVERYTHING: Grants = Grants { native: true, web_search: true, image_generation: true };
const CODEX: &str = "config.plugins.entries.codex.config";

/// As OpenClaw's onboarding leaves it, but for `value` at a dotted `key`.
fn situation(key: &str, value: Value) -> Situation {
    let mut situation = json!({
        "config": {
            "tools": { "profile": "full" },
            "models": { "providers": { "openai": { "baseUrl": "", "models": [] } } },
            "plugins": { "entries": { "codex": { "config": { "codexDynamicToolsExclude": [] } } } },
        },
        "variables": {},
        "agent": {},
        "session": { "sessionId": "s", "agentHarnessId": "codex" },
        "model": { "provider": "openai", "model": "gpt-6-astra" },
        "workspaceDir": "/workspace",
    });
    *key.split('.').fold(&mut situation, |section, name| &mut section[name]) = value;
    serde_json::from_value(situation).unwrap()
}

#[test]
fn what_the_child_cannot_follow_or_btw_does_not_know_is_an_obstacle() {
    assert_eq!(obstacles::first(&situation("agent", json!({})), None, false), None);
    let changes = [
        (CODEX, json!({ "settingOfTheFuture": false }), "settingOfTheFuture"),
        (CODEX, json!({ "appServer": { "settingOfTheFuture": 1 } }), "settingOfTheFuture"),
        (CODEX, json!({ "appServer": { "transport": "unix" } }), "does not start Codex"),
        ("config.models.providers.openai.baseUrl", json!("https://proxy.example"), "baseUrl"),
        ("config.tools.exec.host", json!("node"), "on the node"),
        ("config.plugins.entries.diagnostics-otel", json!({}), "diagnostics"),
        ("agent.tools.github.profileId", json!("work"), "GitHub"),
        ("session.agentHarnessId", json!("openclaw"), "does not run on Codex"),
        ("session.permissionMode", json!("read-only"), "permission mode"),
        ("session.execHost", json!("node"), "on the node"),
        ("session.spawnedBy", json!("agent:main:main"), "spawnedBy"),
    ];
    for (key, value, reason) in changes {
        let obstacle = obstacles::first(&situation(key, value), None, false).unwrap_or_default();
        assert!(obstacle.contains(reason), "{key}: {obstacle}");
    }
}

#[test]
fn on_macos_the_users_own_codex_home_or_computer_use_may_mean_the_desktop_apps_codex() {
    let changes = [
        (CODEX, json!({ "appServer": { "homeScope": "user", "command": " " } })),
        (CODEX, json!({ "computerUse": { "autoInstall": true } })),
        ("variables.OPENCLAW_CODEX_COMPUTER_USE", json!("1")),
    ];
    for (key, value) in changes {
        let mut changed = situation(key, value);
        assert_eq!(obstacles::first(&changed, None, false), None);
        assert!(obstacles::first(&changed, None, true).unwrap().contains("desktop"));
        changed.variables["OPENCLAW_CODEX_APP_SERVER_BIN"] = "/own/codex".into();
        assert_eq!(obstacles::first(&changed, None, true), None);
    }
}

#[test]
fn codex_plugins_are_served_only_under_a_login_that_has_no_apps() {
    let plugins = situation(CODEX, json!({ "codexPlugins": { "enabled": true } }));
    let key = Login::ApiKey { api_key: "key".into() };
    let account =
        Login::ChatgptAuthTokens { access_token: "t".into(), chatgpt_account_id: "a".into(), chatgpt_plan_type: None };
    assert_eq!(obstacles::first(&plugins, Some(&key), false), None);
    assert_eq!(overrides::of_thread(&plugins, EVERYTHING).get("features.apps"), false);
    for login in [Some(&account), None] {
        assert!(obstacles::first(&plugins, login, false).unwrap().contains("apps"));
    }
}

#[test]
fn codexs_own_web_search_is_as_openclaw_sets_it() {
    let under = |search, grants| overrides::of_thread(&situation("config.tools.web.search", search), grants);
    assert_eq!(under(Value::Null, EVERYTHING).get("web_search"), "cached");
    assert_eq!(under(Value::Null, Grants { web_search: false, ..EVERYTHING }).get("web_search"), "disabled");
    for off in
        [json!({ "enabled": false }), json!({ "provider": "brave" }), json!({ "openaiCodex": { "enabled": false } })]
    {
        assert_eq!(under(off, EVERYTHING).get("web_search"), "disabled");
    }
    let domains = ["b.example", "a.example", "b.example"];
    let limited = under(json!({ "openaiCodex": { "mode": "live", "allowedDomains": domains } }), EVERYTHING);
    assert_eq!(limited.get("web_search"), "live");
    assert_eq!(limited.get("tools.web_search"), &json!({ "allowed_domains": ["b.example", "a.example"] }));
}

#[test]
fn the_network_proxys_profile_has_the_name_that_openclaw_gives_it() {
    let domains = json!({
        "b.example": "allow", "B.example": "deny", "*.example": "allow", "a-b.example": "allow", "a.b.example": "deny",
        " Api.example ": "allow", "127.0.0.1": "allow", "::1": "deny",
    });
    let proxy = json!({
        "enabled": true, "mode": "limited", "enableSocks5": false, "enableSocks5Udp": false, "domains": domains,
        "unixSockets": {},
    });
    let config = overrides::of_thread(&situation(CODEX, json!({ "appServer": { "networkProxy": proxy } })), EVERYTHING);
    assert_eq!(config.get("default_permissions"), "openclaw-network-e3fab4239ba4db92");
}

fn is_plain_mcp_call(situation: Situation, server: &str, mut meta: Value) -> bool {
    meta["codex_approval_kind"] = "mcp_tool_call".into();
    let params = json!({ "serverName": server, "_meta": meta });
    Approval { situation, thread_id: "t".into(), params }.is_for_plain_mcp_tool()
}

#[test]
fn no_call_of_an_app_counts_as_a_plain_mcp_tools() {
    let is_plain = |meta| is_plain_mcp_call(situation(CODEX, json!({})), "review", meta);
    assert!(is_plain(json!({ "tool_params": {} })));
    for field in ["connector_id", "codexAppId", "plugin_name", "configKey"] {
        assert!(!is_plain(json!({ field: "x" })), "{field}");
    }
}

#[test]
fn no_call_of_the_desktop_counts_as_a_plain_mcp_tools() {
    let in_config = format!("{CODEX}.computerUse.mcpServerName");
    for key in [in_config.as_str(), "variables.OPENCLAW_CODEX_COMPUTER_USE_MCP_SERVER_NAME"] {
        for (name, desktop) in [(None, "computer-use"), (Some(" "), "computer-use"), (Some(" desk"), "desk")] {
            assert!(!is_plain_mcp_call(situation(key, json!(name)), desktop, json!({})), "{key} = {name:?}");
            assert!(is_plain_mcp_call(situation(key, json!(name)), "review", json!({})));
        }
    }
}

fn launch(mut app_server: Value) -> Launch {
    app_server["installed"] = "/installed/codex".into();
    app_server["agentDir"] = "/agent".into();
    app_server["hasNativeTools"] = true.into();
    serde_json::from_value(app_server).unwrap()
}

fn gateway(env: &[(&str, &str)]) -> CodexOptions {
    CodexOptions { env: env.iter().map(|(name, value)| (name.into(), value.into())).collect(), ..Default::default() }
}

#[test]
fn codexs_options_are_passed_on_in_every_spelling_and_any_other_argument_is_refused() {
    let passed = |args: Value| launch(json!({ "args": args })).server_args(&gateway(&[])).map(|args| args.join(" "));
    let args = json!(["-c", "a=1", "app-server", "--listen=stdio://", "--config=b=2", "-cc=3", "--disable", "apps"]);
    assert_eq!(passed(args).unwrap(), "-c a=1 --config b=2 -c c=3 --disable apps");
    assert_eq!(passed(json!(" app-server  -c a=1")).unwrap(), "-c a=1");
    let refused = [
        json!(["app-server", "proxy"]),
        json!(["--listen", "unix://"]),
        json!(["-p", "work"]),
        json!(["-c"]),
        json!("-c 'a b'"),
    ];
    for args in refused {
        assert!(passed(args).unwrap_err().message.contains("appServer.args"));
    }
    let in_environment = gateway(&[("OPENCLAW_CODEX_APP_SERVER_ARGS", "--enable apps")]);
    assert_eq!(launch(json!({})).server_args(&in_environment).unwrap(), ["--enable", "apps"]);
}

#[test]
fn codex_gets_the_environment_that_openclaw_gives_its_own() {
    let names = ["HOME", "CODEX_HOME", "OPENAI_API_KEY", "ld_preload", "DYLD_X", "CLEARED"];
    let all = gateway(&names.map(|name| (name, "/gateways")));
    let of_agent = launch(json!({ "clearEnv": [" CLEARED"] })).codex(&all);
    assert_eq!(of_agent.env, gateway(&[("HOME", "/gateways"), ("CODEX_HOME", "/agent/codex-home")]).env);
    assert_eq!(of_agent.program.to_str(), Some("/installed/codex"));

    let of_user = launch(json!({ "homeScope": "user", "command": "/own/codex" })).codex(&all);
    let kept = ["HOME", "OPENAI_API_KEY", "CLEARED", "CODEX_HOME"];
    assert_eq!(of_user.env, gateway(&kept.map(|name| (name, "/gateways"))).env);
    assert_eq!(of_user.program.to_str(), Some("/own/codex"));
}

#[test]
fn a_blank_command_or_argument_counts_as_none() {
    let program = |in_config: &str, in_environment| {
        let gateway = gateway(&[("OPENCLAW_CODEX_APP_SERVER_BIN", in_environment)]);
        launch(json!({ "command": in_config })).codex(&gateway).program.display().to_string()
    };
    assert_eq!(program(" /own/codex ", "/other/codex"), "/own/codex");
    assert_eq!(program(" ", " /other/codex"), "/other/codex");
    assert_eq!(program("", " "), "/installed/codex");
    let padded = launch(json!({ "args": ["", " app-server", "-c ", " ", "a=1"] }));
    assert_eq!(padded.server_args(&gateway(&[])).unwrap(), ["-c", "a=1"]);
}

/// Any JSON whose keys are those that the rules look for.
fn settings() -> impl Strategy<Value = Value> {
    let keys = "appServer networkProxy enabled domains unixSockets proxyUrl profileName baseProfile codexPlugins \
        computerUse openaiCodex allowedDomains userLocation provider mode \u{1F600}";
    let key = select(keys.split_whitespace().map(String::from).collect::<Vec<_>>());
    let leaf = prop_oneof![Just(Value::Null), Just(json!(true)), Just(json!(0)), ".{0,6}".prop_map(Value::from)];
    leaf.prop_recursive(3, 40, 8, move |inner| {
        let object = prop::collection::vec((key.clone(), inner.clone()), 0..8)
            .prop_map(|fields| Value::Object(fields.into_iter().collect()));
        prop_oneof![1 => prop::collection::vec(inner, 0..3).prop_map(Value::from), 4 => object]
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_setting_gives_back_what_the_policy_takes(search in settings(), mut proxy in settings()) {
        if proxy.is_object() {
            proxy["enabled"] = true.into();
        }
        let mut situation = situation(CODEX, json!({ "appServer": { "networkProxy": proxy } }));
        situation.config["tools"]["web"]["search"] = search;
        prop_assert_eq!(obstacles::first(&situation, None, true), None);

        let without_search = overrides::of_thread(&situation, Grants { web_search: false, ..EVERYTHING });
        prop_assert_eq!(without_search.get("web_search"), "disabled");
        let without_native = overrides::of_thread(&situation, Grants { native: false, ..EVERYTHING });
        prop_assert_eq!(without_native.get("web_search"), "disabled");
        prop_assert_eq!(without_native.get("features.shell_tool"), false);
        prop_assert!(overrides::of_thread(&situation, EVERYTHING).get("web_search").is_string());
    }

    #[test]
    fn only_options_that_configure_codex_are_ever_passed_on(
        args in prop::collection::vec("app-server|-c|-{1,2}(c|p|config|enable|listen)(=?.{0,3})|.{0,3}", 0..5),
    ) {
        for option in launch(json!({ "args": args })).server_args(&gateway(&[])).unwrap_or_default().chunks(2) {
            prop_assert!(option.len() == 2 && ["-c", "--config", "--enable", "--disable"].contains(&&*option[0]));
        }
    }
}
