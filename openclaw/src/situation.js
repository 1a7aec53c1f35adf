// A conversation as OpenClaw's own resolvers see it now. Whatever cannot be told throws, and the built-in answers.

import { createHash } from "node:crypto";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

import { resolveAgentConfig } from "openclaw/plugin-sdk/agent-scope-runtime";
import { resolveSessionModelRef } from "openclaw/plugin-sdk/model-session-runtime";
import { normalizeAgentId } from "openclaw/plugin-sdk/routing";

/** @import { OpenClawConfig, OpenClawPluginApi } from "openclaw/plugin-sdk/core" */

/** @typedef {Record<string, any>} Settings */

/**
 * @typedef {object} Situation
 * @property {OpenClawConfig} config
 * @property {Settings} codex The Codex plugin's config.
 * @property {Settings} variables Those of the environment that the Codex plugin reads.
 * @property {Settings} agent The agent's own config.
 * @property {string} agentId
 * @property {string} agentDir
 * @property {string} workspaceDir
 * @property {string} stateDir
 * @property {string} sessionKey
 * @property {Settings} session The conversation's session entry.
 * @property {{ provider: string, model: string }} model
 */

/**
 * @param {OpenClawPluginApi} api
 * @param {string} sessionKey
 * @param {string} agentId
 * @returns {Situation}
 */
export function situationOf(api, sessionKey, agentId) {
  const config = /** @type {OpenClawConfig} */ (api.runtime.config.current());
  const session = api.runtime.agent.session.getSessionEntry({ sessionKey, agentId });
  return {
    config,
    codex: config.plugins?.entries?.codex?.config ?? {},
    variables: Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("OPENCLAW_CODEX_"))),
    agent: resolveAgentConfig(config, agentId) ?? {},
    agentId,
    agentDir: api.runtime.agent.resolveAgentDir(config, agentId),
    workspaceDir: api.runtime.agent.resolveAgentWorkspaceDir(config, agentId),
    stateDir: api.runtime.state.resolveStateDir(),
    sessionKey,
    session: session ?? {},
    model: resolveSessionModelRef(config, session, agentId),
  };
}

/**
 * A digest of all that decides which thread a conversation is on and which rights its turns get. The child takes its
 * rights from the last turn, so they hold only while this stays the same.
 * @param {Situation} situation
 */
export function fingerprint(situation) {
  const { config, codex, variables, agent, session, model, workspaceDir } = situation;
  const parts = [
    // `/new` keeps the session's id and changes its revision.
    [session.sessionId, session.lifecycleRevision, session.sessionRoot, workspaceDir],
    [model, session.agentRuntimeOverride, config.models?.providers?.[model.provider]],
    [config.agents?.defaults?.models, agent.models],
    [session.permissionMode, Object.entries(session).filter(([key]) => key.startsWith("exec"))],
    [config.tools?.exec, agent.tools?.exec, execApprovals(situation)],
    [config.agents?.defaults?.sandbox, agent.sandbox, codex.appServer, codex.codexPlugins],
    Object.entries(variables),
  ];
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

/**
 * The host's floors under the agent's exec settings. The SDK's only reader is marked for removal, so this reads the
 * row that OpenClaw's manual names.
 * @param {Situation} situation
 */
function execApprovals({ stateDir, agentId }) {
  const database = new DatabaseSync(path.join(stateDir, "state/openclaw.sqlite"), { readOnly: true, timeout: 1000 });
  try {
    const row = database.prepare("SELECT raw_json FROM exec_approvals_config").get();
    const { defaults = {}, agents = {} } = JSON.parse(String(row?.raw_json ?? "{}"));
    const applying = Object.entries(agents).filter(([id]) => id === "*" || normalizeAgentId(id) === agentId);
    const floors = [defaults, ...applying.map(([, rules]) => rules)];
    return floors.filter(({ security, ask }) => security || ask).map(({ security, ask }) => [security, ask]);
  } finally {
    database.close();
  }
}
