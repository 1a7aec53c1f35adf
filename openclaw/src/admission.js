// What OpenClaw lets a sender have in a conversation. btw makes the child's settings of it.

import { loadCodexBundleMcpThreadConfig } from "openclaw/plugin-sdk/agent-harness-runtime";

import { commonGrants, grantsOf } from "./grants.js";
import { hasAnswerHook } from "./guards.js";
import { Memo } from "./memo.js";
import { fingerprint } from "./situation.js";

/** @import { OpenClawPluginApi } from "openclaw/plugin-sdk/core" */
/** @import { Thread } from "./conversations.js" */
/** @import { Sender } from "./sender.js" */
/** @import { Situation } from "./situation.js" */

/** @type {Memo<ReturnType<typeof loadCodexBundleMcpThreadConfig>>} */
const mcpConfigs = new Memo();

/**
 * The child has only what both its parent and the sender have. Throws the reason if the built-in must answer.
 * @param {OpenClawPluginApi} api
 * @param {Situation} situation
 * @param {Sender} sender
 * @param {Thread | undefined} thread
 */
export async function admit(api, situation, sender, thread) {
  const blocked = await hostObstacle(api, situation, sender);
  if (blocked) throw new Error(blocked);
  if (!thread) throw new Error("btw has seen no Codex turn of this conversation");
  if (thread.fingerprint !== fingerprint(situation)) {
    throw new Error("the conversation was reset, or its model or rights changed, since its last turn");
  }
  return { thread, grants: commonGrants(thread.grants, grantsOf(situation, sender)) };
}

/**
 * The obstacles that only the running Gateway can tell.
 * @param {OpenClawPluginApi} api
 * @param {Situation} situation
 * @param {Sender} sender
 */
async function hostObstacle(api, situation, sender) {
  const { config, agentId } = situation;
  const isSandboxed = (/** @type {string} */ sessionKey) =>
    api.runtime.sandbox.resolveWorkspaceAuthority({ config, agentId, sessionKey }).sandboxed;
  if (policyKeys(situation, sender).some(isSandboxed)) return "the conversation runs in OpenClaw's sandbox";
  if (hasAnswerHook()) return "a plugin has a hook on final answers";
  if (await hasMcpServers(situation)) return "OpenClaw gives Codex MCP servers";
}

/**
 * The keys by which OpenClaw may decide on its sandbox. A channel's direct chat shares the main conversation, but is
 * judged as a conversation of its own.
 * @param {Situation} situation
 * @param {Sender} sender
 */
function policyKeys({ agentId }, { sessionKey, chatType, messageChannel, senderId }) {
  const isChannelsDirectChat = chatType === "direct" && messageChannel !== "webchat";
  return isChannelsDirectChat ? [sessionKey, `agent:${agentId}:${messageChannel}:direct:${senderId}`] : [sessionKey];
}

/** @param {Situation} situation */
export async function hasMcpServers({ config, workspaceDir }) {
  const load = () => loadCodexBundleMcpThreadConfig({ cfg: config, workspaceDir });
  const { staticServerNames } = await mcpConfigs.get(config, workspaceDir, load);
  const configured = Object.values(config.mcp?.servers ?? {});
  return staticServerNames.length > 0 || configured.some((server) => server.enabled !== false);
}
