// Other plugins' hooks on Codex's own tools. Codex runs a command for each call, which relays it to the Gateway.

import {
  getAgentHarnessHookRunner,
  hasBeforeToolCallPolicy,
  registerNativeHookRelay,
} from "openclaw/plugin-sdk/agent-harness-runtime";

import { approvalRoute } from "./sender.js";

/** @import { Run } from "./requests.js" */
/** @import { Situation } from "./situation.js" */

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
 * Opens a relay until the run ends, and returns the commands by which Codex reaches it.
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
    allowedEvents: ["pre_tool_use", "post_tool_use"],
    preToolUseLoopDetection: codex.appServer?.loopDetectionPreToolUseRelay,
  });

  /** @param {"pre_tool_use" | "post_tool_use"} event */
  const commandFor = (event) =>
    relay.shouldRelayEvent(event) ? relay.commandForEvent(event, { timeoutMs: RELAY_TIMEOUT_MS }) : undefined;
  return {
    before: commandFor("pre_tool_use"),
    after: commandFor("post_tool_use"),
    timeoutSeconds: HOOK_TIMEOUT_SECONDS,
  };
}
