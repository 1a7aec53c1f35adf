// The overrides that OpenClaw starts a thread with. Codex does not record them and no API gives them, yet without them
// the child would have other tools than its parent, and its request would not start as the parent's did.

import { createHash } from "node:crypto";

/** @import { Grants } from "./grants.js" */
/** @import { Settings, Situation } from "./situation.js" */

const ALWAYS = {
  "features.goals": false,
  "features.standalone_web_search": false,
  "tools.update_plan.enabled": false,
  project_doc_max_bytes: 131072,
};

const NATIVE_FEATURES = [
  ...["apps", "artifact", "browser_use", "browser_use_external", "browser_use_full_cdp_access", "chronicle"],
  ...["code_mode", "code_mode_only", "computer_use", "context_management", "current_time_reminder"],
  ...["default_mode_request_user_input", "deferred_executor", "hooks", "image_generation", "memories", "multi_agent"],
  ...["multi_agent_v2", "plugins", "request_permissions_tool", "shell_tool", "skill_search", "token_budget"],
  ...["unified_exec", "view_image", "web_search_cached", "web_search_request", "workspace_dependencies"],
];

const WITHOUT_NATIVE_TOOLS = {
  ...Object.fromEntries(NATIVE_FEATURES.map((feature) => [`features.${feature}`, false])),
  "agents.enabled": false,
  "orchestrator.mcp.enabled": false,
  "orchestrator.skills.enabled": false,
  "skills.bundled.enabled": false,
  "skills.include_instructions": false,
  "tools.experimental_request_user_input.enabled": false,
  web_search: "disabled",
};

/**
 * @param {Pick<Situation, "config" | "codex" | "model">} situation
 * @param {Grants} grants
 * @returns {Settings}
 */
export function threadOverrides({ config, codex, model }, grants) {
  const common = { ...ALWAYS, ...networkProxy(codex.appServer ?? {}) };
  if (!grants.native) return { ...common, ...WITHOUT_NATIVE_TOOLS };
  return {
    ...common,
    "features.code_mode": { enabled: true, direct_only_tool_namespaces: ["openclaw_direct"] },
    "features.code_mode_only": codex.appServer?.codeModeOnly === true,
    "features.shell_tool": true,
    "features.apply_patch_streaming_events": true,
    suppress_unstable_features_warning: true,
    ...(grants.webSearch ? webSearch(config.tools?.web?.search ?? {}) : { web_search: "disabled" }),
    ...(!grants.imageGeneration && { "features.image_generation": false }),
    ...(codex.codexPlugins && { "features.apps": false }),
    ...(model.model === "gpt-5.4-nano" && { "features.multi_agent": false }),
  };
}

/** @param {Settings} search */
function webSearch({ enabled, provider, openaiCodex = {} }) {
  if (enabled === false || provider?.trim() || openaiCodex.enabled === false) return { web_search: "disabled" };
  const { mode, allowedDomains, contextSize, userLocation } = openaiCodex;
  return defined({
    web_search: mode === "live" ? "live" : "cached",
    "tools.web_search.allowed_domains": allowedDomains?.length ? [...new Set(allowedDomains)] : undefined,
    "tools.web_search.context_size": contextSize,
    "tools.web_search.location": userLocation,
  });
}

/**
 * The permission profile of `appServer.networkProxy`. The thread records its name, which is a hash of its rules.
 * @param {Settings} appServer
 */
function networkProxy({ networkProxy: proxy, sandbox }) {
  if (proxy?.enabled !== true) return {};
  const isReadOnly = (proxy.baseProfile ?? sandbox) === "read-only";
  const profile = {
    filesystem: { ":minimal": "read", ":project_roots": { ".": isReadOnly ? "read" : "write" } },
    network: defined({
      enabled: true,
      mode: proxy.mode,
      domains: unlessEmpty(proxy.domains),
      unix_sockets: unlessEmpty(proxy.unixSockets),
      proxy_url: proxy.proxyUrl,
      socks_url: proxy.socksUrl,
      enable_socks5: proxy.enableSocks5,
      enable_socks5_udp: proxy.enableSocks5Udp,
      allow_upstream_proxy: proxy.allowUpstreamProxy,
      allow_local_binding: proxy.allowLocalBinding,
      dangerously_allow_non_loopback_proxy: proxy.dangerouslyAllowNonLoopbackProxy,
      dangerously_allow_all_unix_sockets: proxy.dangerouslyAllowAllUnixSockets,
    }),
  };
  const hash = createHash("sha256").update(sortedJson({ version: 1, profile }));
  const name = proxy.profileName ?? `openclaw-network-${hash.digest("hex").slice(0, 16)}`;
  return { "features.network_proxy.enabled": true, default_permissions: name, permissions: { [name]: profile } };
}

/** @param {Settings} settings */
const defined = (settings) => Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));

/** @param {Settings} [settings] */
const unlessEmpty = (settings = {}) => (Object.keys(settings).length > 0 ? settings : undefined);

/**
 * @param {unknown} value Holds no arrays.
 * @returns {string}
 */
function sortedJson(value) {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const entries = Object.entries(value).sort(([one], [other]) => one.localeCompare(other));
  return `{${entries.map(([key, inner]) => `${JSON.stringify(key)}:${sortedJson(inner)}`).join(",")}}`;
}
