// Puts the child's approvals to the people who would get the main turn's.

import { callGatewayTool } from "openclaw/plugin-sdk/agent-harness-runtime";

import { approvalRoute } from "./sender.js";

/** @import { Run } from "./requests.js" */

const PATIENCE_MS = 120_000;
/** OpenClaw's limits. Channels show only the description. */
const MAX_DESCRIPTION = 512;
const MAX_DETAIL = 16_384;

/**
 * Whether someone allows it, this once.
 * @param {Run} run
 * @param {string} summary
 */
export async function isApproved({ situation, sender, signal }, summary) {
  // Nobody can approve what they cannot be shown.
  if (summary.length > MAX_DETAIL) return false;
  const warning = `Too long to show here in full (${summary.length} characters). It starts:\n`;
  const isLong = summary.length > MAX_DESCRIPTION;
  const request = {
    ...approvalRoute(sender),
    pluginId: "btw",
    title: "A /btw side question needs approval",
    description: isLong ? (warning + summary).slice(0, MAX_DESCRIPTION).toWellFormed() : summary,
    detail: isLong ? summary : undefined,
    severity: "warning",
    allowedDecisions: ["allow-once", "deny"],
    agentId: situation.agentId,
    sessionKey: situation.sessionKey,
    approvalReviewerDeviceIds: sender.approvalReviewerDeviceId ? [sender.approvalReviewerDeviceId] : undefined,
    timeoutMs: PATIENCE_MS,
  };
  const transport = { timeoutMs: PATIENCE_MS + 10_000 };
  const { decision } = await callGatewayTool("plugin.approval.request", transport, request, {
    expectFinal: true,
    signal,
  });
  return decision === "allow-once";
}
