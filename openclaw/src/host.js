// What the plugin reads from the running Gateway. A function that cannot tell throws, which means the built-in answers.

import { globSync, realpathSync } from "node:fs";
import { readFile, realpath } from "node:fs/promises";
import { createRequire } from "node:module";
import path from "node:path";

import { hasBeforeToolCallPolicy } from "openclaw/plugin-sdk/agent-harness-runtime";
import { resolveCommandAuthorization } from "openclaw/plugin-sdk/command-auth-native";
import { loadExecApprovals } from "openclaw/plugin-sdk/infra-runtime";
import { getGlobalHookRunner, getPluginRuntimeGatewayRequestScope } from "openclaw/plugin-sdk/plugin-runtime";
import { resolveOpenAICodexAuthIdentity } from "openclaw/plugin-sdk/provider-auth";

/** @import { OpenClawConfig, OpenClawPluginApi, PluginHookReplyDispatchEvent } from "openclaw/plugin-sdk/core" */
/** @import { Situation } from "./policy.js" */

/** OpenClaw keeps these from its own Codex too. */
const WITHHELD =
  /^(OPENAI_API_KEY|CODEX_API_KEY|CODEX_ACCESS_TOKEN|NODE_PATH|LD_AUDIT|LD_LIBRARY_PATH|LD_PRELOAD|DYLD_.*)$/;

/**
 * @param {OpenClawPluginApi} api
 * @param {string} sessionKey
 * @param {string} agentId
 * @returns {Situation}
 */
export function situation(api, sessionKey, agentId) {
  const session = api.runtime.agent.session.getSessionEntry({ sessionKey, agentId }) ?? {};
  return { config: api.runtime.config.current(), agentId, session, approvals: loadExecApprovals() };
}

/**
 * Whether the built-in would take this message as a command from this sender.
 * @param {OpenClawPluginApi} api
 * @param {PluginHookReplyDispatchEvent} event
 * @param {OpenClawConfig} cfg
 */
export function isAuthorizedCommand(api, { ctx }, cfg) {
  const source = { cfg, surface: ctx.Surface ?? ctx.Provider ?? "", commandSource: ctx.CommandSource };
  return (
    ctx.CommandAuthorized &&
    api.runtime.channel.commands.shouldHandleTextCommands(source) &&
    resolveCommandAuthorization({ ctx, cfg, commandAuthorized: true }).isAuthorizedSender
  );
}

function loadedPlugins() {
  const registry = getPluginRuntimeGatewayRequestScope()?.pluginRegistry;
  if (!registry) throw new Error("OpenClaw does not say which plugins are loaded");
  return { registry, plugins: registry.plugins.filter((plugin) => plugin.status === "loaded") };
}

/** Why another plugin needs the built-in to answer, if one does. */
export function pluginObstacle() {
  const { registry, plugins } = loadedPlugins();
  const hooks = getGlobalHookRunner();
  if (hasBeforeToolCallPolicy() || hooks?.hasHooks("after_tool_call") || hooks?.hasHooks("before_agent_finalize")) {
    return "a plugin has hooks on tool calls or answers";
  }
  if (registry.agentToolResultMiddlewares.length > 0) return "a plugin rewrites tool results";
  const needy = plugins.find((plugin) => plugin.format === "bundle" || plugin.id.startsWith("diagnostics-"));
  return needy && `the plugin ${needy.id} may add MCP servers or count usage`;
}

/**
 * The environment for `btw serve`: the agent's Codex home and OpenClaw's own Codex, since another version would not
 * keep the prompt prefix.
 * @param {OpenClawPluginApi} api
 * @param {OpenClawConfig} cfg
 * @param {string} agentId
 */
export function environment(api, cfg, agentId) {
  const root = loadedPlugins().plugins.find((plugin) => plugin.id === "codex")?.rootDir;
  if (!root) throw new Error("the Codex plugin is not loaded");
  const wrapper = createRequire(realpathSync(path.join(root, "package.json"))).resolve("@openai/codex/package.json");
  const native = createRequire(wrapper).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
  const [codex] = globSync("vendor/*/bin/codex", { cwd: path.dirname(native) });
  if (!codex) throw new Error("OpenClaw's Codex program was not found");
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !WITHHELD.test(name))),
    CODEX_HOME: path.join(api.runtime.agent.resolveAgentDir(cfg, agentId), "codex-home"),
    BTW_CODEX: path.join(path.dirname(native), codex),
  };
}

/**
 * The conversation's login, as `account.login` takes it. Plugins are only given the default agent's first choice.
 * @param {OpenClawPluginApi} api
 * @param {Situation} situation
 */
export async function login(api, { config, session }) {
  const { apiKey, mode, profileId } = await api.runtime.modelAuth.resolveApiKeyForProvider({
    provider: "openai",
    cfg: config,
  });
  const hasOneAgent = Object.keys(config.agents?.entries ?? {}).length <= 1;
  if (!apiKey || profileId !== session.authProfileOverride || (profileId && !hasOneAgent)) {
    throw new Error("the conversation's login is not the one that plugins are given");
  }
  if (mode === "api-key") return { type: "apiKey", apiKey };
  const chatgptAccountId = resolveOpenAICodexAuthIdentity({ access: apiKey }).accountId;
  if (!chatgptAccountId) throw new Error("the login names no ChatGPT account");
  return { type: "chatgptAuthTokens", accessToken: apiKey, chatgptAccountId };
}

/**
 * The message's images as data URLs. Gateway clients send them inline, and channels save them first.
 * @param {OpenClawPluginApi} api
 * @param {PluginHookReplyDispatchEvent} event
 */
export async function images(api, { images = [], ctx: { media = [] } }) {
  if (images.length >= media.length) return images.map(({ mimeType, data }) => `data:${mimeType};base64,${data}`);
  const store = await realpath(path.join(api.runtime.state.resolveStateDir(), "media"));
  const read = media.map(async ({ path: saved, contentType }) => {
    const file = saved && contentType?.startsWith("image/") ? await realpath(saved) : "";
    if (!file.startsWith(store + path.sep)) throw new Error("an attachment is not an image in OpenClaw's media store");
    return `data:${contentType};base64,${await readFile(file, "base64")}`;
  });
  return Promise.all(read);
}
