// Other plugins' hooks on Codex's own tools. Codex runs a command for each call, which relays it to the Gateway.

import { createHash } from "node:crypto";

import {
  getAgentHarnessHookRunner,
  hasBeforeToolCallPolicy,
  registerNativeHookRelay,
} from "openclaw/plugin-sdk/agent-harness-runtime";

import { approvalRoute } from "./sender.js";

/** @import { Run } from "./requests.js" */
/** @import { Settings, Situation } from "./situation.js" */

const EVENTS = /** @type {const} */ ([
  ["pre_tool_use", "PreToolUse"],
  ["post_tool_use", "PostToolUse"],
]);
/** Long enough for a guard to ask for approval. */
const HOOK_TIMEOUT_SECONDS = 150;
/** Codex lets a call pass when its hook times out. The relay gives up first, and blocks it. */
const RELAY_TIMEOUT_MS = 140_000;

/** @param {Situation} situation */
export function hasGuards({ config, agent }) {
  const detectsLoops = agent.tools?.loopDetection?.enabled ?? config.tools?.loopDetection?.enabled;
  return Boolean(hasBeforeToolCallPolicy() || getAgentHarnessHookRunner()?.hasHooks("after_tool_call") || detectsLoops);
}

/** Such a hook can send an answer back for revision. It would be a Stop hook, which btw never runs. */
export const hasAnswerHook = () => getAgentHarnessHookRunner()?.hasHooks("before_agent_finalize");

/**
 * Opens a relay until the run ends, and returns the overrides that make the child use it.
 * @param {Run} run
 */
export function relayGuards({ situation, sender, runId, signal }) {
  const { config, codex, agentId, sessionKey, session } = situation;
  const relay = registerNativeHookRelay({
    provider: "codex",
    config,
    agentId,
    sessionKey,
    sessionId: session.sessionId,
    runId,
    signal,
    channelId: sender.currentChannelId,
    requester: {
      channel: sender.messageChannel,
      accountId: sender.agentAccountId,
      senderId: sender.senderId,
      senderIsOwner: sender.senderIsOwner,
      roleIds: sender.memberRoleIds,
    },
    approvalContext: { ...approvalRoute(sender), approvalReviewerDeviceId: sender.approvalReviewerDeviceId },
    allowedEvents: EVENTS.map(([event]) => event),
    preToolUseLoopDetection: codex.appServer?.loopDetectionPreToolUseRelay,
  });

  /** @type {Settings} */
  const overrides = { "features.hooks": true, "hooks.state": {} };
  for (const [event, codexEvent] of EVENTS.filter(([event]) => relay.shouldRelayEvent(event))) {
    const command = relay.commandForEvent(event, { timeoutMs: RELAY_TIMEOUT_MS });
    // Codex runs a hook only if it is trusted by the hash of this JSON, whose keys are in alphabetical order.
    const hooks = [{ async: false, command, timeout: HOOK_TIMEOUT_SECONDS, type: "command" }];
    const hash = createHash("sha256").update(JSON.stringify({ event_name: event, hooks }));
    overrides[`hooks.${codexEvent}`] = [{ hooks }];
    overrides["hooks.state"][`/<session-flags>/config.toml:${event}:0:0`] = {
      enabled: true,
      trusted_hash: `sha256:${hash.digest("hex")}`,
    };
  }
  return overrides;
}
