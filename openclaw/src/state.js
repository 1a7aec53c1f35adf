// What all copies of the plugin share. OpenClaw imports it anew on every config reload, and sends events and hooks to
// different copies, so module state would not do.

import path from "node:path";

import { loadJsonFile, saveJsonFile } from "openclaw/plugin-sdk/json-store";

import { Conversations } from "./conversations.js";
import { Servers } from "./servers.js";

/** @import { OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/core" */

/**
 * @typedef {object} State
 * @property {Conversations} conversations
 * @property {Servers} servers
 * @property {OpenClawPluginServiceContext["gatewayEvents"]} [events]
 * @property {string} [saved] The JSON that is on disk.
 */

/** @param {OpenClawPluginApi} api */
const fileOf = (api) => path.join(api.runtime.state.resolveStateDir(), "btw/threads.json");

/**
 * @param {OpenClawPluginApi} api
 * @returns {State}
 */
export function stateOf(api) {
  const shared = /** @type {Record<symbol, State>} */ (/** @type {unknown} */ (globalThis));
  return (shared[Symbol.for(`btw.openclaw.${api.version}`)] ??= {
    conversations: new Conversations(loadJsonFile(fileOf(api)) ?? {}),
    servers: new Servers(),
  });
}

/**
 * Saves each conversation's thread, so that it can be served right after a restart.
 * @param {OpenClawPluginApi} api
 */
export function saveThreads(api) {
  const state = stateOf(api);
  const threads = state.conversations.threads();
  // The order follows use, and is not worth a write.
  const json = JSON.stringify(Object.entries(threads).sort(([one], [other]) => one.localeCompare(other)));
  if (json === state.saved) return;
  saveJsonFile(fileOf(api), threads);
  state.saved = json;
}

/**
 * A conversation's thread. One from disk counts only if the history agrees, as the plugin may have been off since.
 * @param {OpenClawPluginApi} api
 * @param {string} sessionKey
 */
export async function threadOf(api, sessionKey) {
  const conversation = stateOf(api).conversations.get(sessionKey);
  const { thread } = conversation;
  if (!thread?.isFromDisk) return thread;
  const { messages } = await api.runtime.subagent.getSessionMessages({ sessionKey, limit: 20 });
  const keys = messages.map((message) => String(Object(message).idempotencyKey));
  if (!keys.findLast((key) => key.startsWith("codex-app-server:"))?.includes(`:${thread.id}:`)) return;
  thread.isFromDisk = false;
  return conversation.thread;
}
