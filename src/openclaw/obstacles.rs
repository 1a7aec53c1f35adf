//! The settings that btw's child cannot follow. Under these, OpenClaw's built-in answers.

use serde_json::Value;

use super::situation::{Situation, entries, is_set, text};
use crate::Login;

/// Those that the child follows, takes from its parent or is not touched by. Any other is an obstacle.
const KNOWN_CODEX_SETTINGS: &str = "appServer codexDynamicToolsExclude codexDynamicToolsLoading codexPlugins \
    computerUse discovery sessionCatalog supervision";
const KNOWN_APP_SERVER_SETTINGS: &str = "approvalPolicy approvalsReviewer args clearEnv codeModeOnly command \
    cyberFailover defaultWorkspaceDir experimental homeScope loopDetectionPreToolUseRelay mode networkProxy \
    requestTimeoutMs sandbox serviceTier transport";
const KNOWN_PROVIDER_SETTINGS: &str = "agentRuntime apiKey";
/// How the session's fields start that give a conversation less than its agent has.
const CONFINING_FIELDS: [&str; 7] =
    ["sandbox", "inherited", "spawnedBy", "toolOverrides", "incognito", "acp", "modelSelectionLocked"];

/// Why the built-in must answer, if it must.
pub fn first(situation: &Situation, login: Option<&Login>, is_macos: bool) -> Option<String> {
    in_session(&situation.session)
        .or_else(|| in_codex_plugin(situation, login, is_macos))
        .or_else(|| in_gateway(situation))
}

fn in_session(session: &Value) -> Option<String> {
    let confines = |field: &str| CONFINING_FIELDS.iter().any(|start| field.starts_with(start));
    if is_other_than(&session["agentHarnessId"], "codex") {
        Some("the conversation does not run on Codex".into())
    } else if is_other_than(&session["permissionMode"], "full") {
        Some("the conversation has a permission mode".into())
    } else {
        let (field, _) = entries(session).find(|(field, value)| confines(field) && is_set(value))?;
        Some(format!("the conversation sets {field}"))
    }
}

fn in_codex_plugin(situation: &Situation, login: Option<&Login>, is_macos: bool) -> Option<String> {
    let (codex, app_server) = (situation.codex(), situation.app_server());
    // Apps belong to a ChatGPT account. All else that a Codex plugin brings, the child loads as its parent did.
    let may_have_apps = codex["codexPlugins"]["enabled"] == true && !matches!(login, Some(Login::ApiKey { .. }));
    if is_other_than(&app_server["transport"], "stdio") {
        Some("OpenClaw does not start Codex itself".into())
    } else if is_macos && may_prefer_desktop_app(situation) {
        Some("OpenClaw may use the desktop app's Codex".into())
    } else if may_have_apps {
        Some("only OpenClaw knows which of the account's apps the thread may use".into())
    } else {
        let unknown = unknown_in(codex, KNOWN_CODEX_SETTINGS).or(unknown_in(app_server, KNOWN_APP_SERVER_SETTINGS))?;
        Some(format!("btw does not know the Codex plugin's setting {unknown}"))
    }
}

fn may_prefer_desktop_app(situation: &Situation) -> bool {
    let (app_server, variables) = (situation.app_server(), &situation.variables);
    let command = text(&app_server["command"]).or(text(&variables["OPENCLAW_CODEX_APP_SERVER_BIN"]));
    let may_use_computer = is_set(&situation.codex()["computerUse"])
        || entries(variables).any(|(name, value)| name.starts_with("OPENCLAW_CODEX_COMPUTER_USE") && is_set(value));
    command.is_none() && (app_server["homeScope"] == "user" || may_use_computer)
}

fn in_gateway(Situation { config, agent, session, .. }: &Situation) -> Option<String> {
    let exec_hosts = [&session["execHost"], &agent["tools"]["exec"]["host"], &config["tools"]["exec"]["host"]];
    let exec_host = exec_hosts.into_iter().find_map(text).unwrap_or("auto");
    let github = [&config["gateway"]["controlUi"]["github"], &config["tools"]["github"], &agent["tools"]["github"]];
    let counts_usage = entries(&config["plugins"]["entries"])
        .any(|(id, plugin)| id.starts_with("diagnostics-") && plugin["enabled"] != false);
    if let Some(setting) = unknown_in(&config["models"]["providers"]["openai"], KNOWN_PROVIDER_SETTINGS) {
        Some(format!("the OpenAI provider sets {setting}"))
    } else if !matches!(exec_host, "auto" | "gateway") {
        Some(format!("commands run on the {exec_host}"))
    } else if github.into_iter().any(is_set) {
        Some("OpenClaw manages the GitHub credentials of commands".into())
    } else {
        counts_usage.then(|| "a diagnostics plugin counts usage".into())
    }
}

fn is_other_than(setting: &Value, default: &str) -> bool {
    !setting.is_null() && setting != default
}

fn unknown_in<'a>(section: &'a Value, known: &str) -> Option<&'a str> {
    let is_known = |name: &str| known.split_whitespace().any(|known| known == name);
    entries(section).find(|(name, value)| !is_known(name) && is_set(value)).map(|(name, _)| name)
}
