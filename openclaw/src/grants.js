// Which of Codex's own tools OpenClaw's tool policy leaves a sender. No API says so, but it follows from the tools
// that OpenClaw builds for them.

import { toolPolicy } from "openclaw/plugin-sdk/agent-harness-runtime";

import { Memo } from "./memo.js";
import { excludedTools, toolsFor } from "./tools.js";

/** @import { Sender } from "./sender.js" */
/** @import { Settings, Situation } from "./situation.js" */

/**
 * @typedef {object} Grants
 * @property {boolean} native Codex's shell, patches, MCP servers and sub-agents, which come all together or not at all.
 * @property {boolean} webSearch
 * @property {boolean} imageGeneration
 */

/** @typedef {{ allow?: string[], alsoAllow?: string[], deny?: string[] }} Policy */

/** Codex's own tools stand in for these, so a sender needs them all. */
const REPLACED_BY_NATIVE = ["exec", "process", "read", "write", "edit"];
/** OpenClaw's Codex plugin can deny these and keep Codex's own tools. Any other denial takes those away. */
const SAFE_TO_DENY = [
  ...["automations", "canvas", "dashboard", "gateway", "heartbeat_respond", "image_generate", "memory_get"],
  ...["memory_search", "message", "music_generate", "show_widget", "skill_workshop", "tts", "video_generate"],
  ...["web_fetch", "x_search"],
];
/** An allow list admits these only by name, group or pattern, and never as part of a plugin. */
const CORE_TOOLS = [...REPLACED_BY_NATIVE, "agents_list", "session_status", "sessions_list"];

/** @type {Memo<Grants>} */
const memo = new Memo();

/**
 * @param {Situation} situation
 * @param {Sender} sender
 */
export function grantsOf(situation, sender) {
  const { config, agent, agentId, model } = situation;
  return memo.get(config, [agentId, model, sender], () => {
    const names = toolsFor(situation, sender).map((tool) => tool.name);
    const binding = [config.tools, agent.tools, sender.conversationToolPolicy, { allow: sender.runtimeToolAllowlist }];
    const scoped = policiesIn([
      [config.tools, agent.tools].map((tools) => ({
        byProvider: tools?.byProvider,
        toolsBySender: tools?.toolsBySender,
      })),
      config.channels?.[sender.messageChannel ?? ""],
    ]);
    const policies = [...binding, ...scoped.filter((policy) => mayBeInForce(policy, names))];
    return {
      native: REPLACED_BY_NATIVE.every((name) => names.includes(name)) && !policies.some(takesNativeTools),
      webSearch: names.includes("web_search") && !excludedTools(situation).includes("web_search"),
      imageGeneration: !policies.some((policy) => denials(policy).includes("image_generate")),
    };
  });
}

/**
 * @param {Grants} one
 * @param {Grants} other
 * @returns {Grants}
 */
export const commonGrants = (one, other) => ({
  native: one.native && other.native,
  webSearch: one.webSearch && other.webSearch,
  imageGeneration: one.imageGeneration && other.imageGeneration,
});

/**
 * The tool policies for some provider, sender or group, at any depth of `settings`.
 * @param {unknown} settings
 * @returns {Policy[]}
 */
function policiesIn(settings) {
  if (settings === null || typeof settings !== "object") return [];
  return Object.entries(settings).flatMap(([key, /** @type {Settings} */ value]) => {
    if (key === "toolsBySender" || key === "byProvider") return Object.values(value ?? {});
    return key === "tools" ? [value] : policiesIn(value);
  });
}

/**
 * A policy is not in force if the sender has a tool that it forbids. So OpenClaw matches senders and groups, not we.
 * @param {Policy} policy
 * @param {string[]} names The sender's tools.
 */
function mayBeInForce({ allow = [], alsoAllow = [], deny }, names) {
  const isNotDenied = toolPolicy.createToolPolicyMatcher({ deny });
  const isAllowed = toolPolicy.createToolPolicyMatcher({ allow: allow.length > 0 ? [...allow, ...alsoAllow] : [] });
  return names.every((name) => isNotDenied(name) && (isAllowed(name) || !CORE_TOOLS.includes(name)));
}

/** @param {Policy | undefined} policy */
const denials = (policy) => toolPolicy.expandToolGroups(policy?.deny ?? []);

/** @param {Policy | undefined} policy */
function takesNativeTools(policy) {
  const allowsOnlySome = Boolean(policy?.allow?.length) && !policy?.allow?.includes("*");
  return allowsOnlySome || denials(policy).some((name) => !SAFE_TO_DENY.includes(name));
}
