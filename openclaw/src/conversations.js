// Which Codex thread each conversation is on, learnt by watching its turns.

/** @import { PluginHookReplyDispatchEvent } from "openclaw/plugin-sdk/core" */
/** @import { Grants } from "./grants.js" */

const CAPACITY = 1000;
/** A message that has led to no run by then never will. */
const START_PATIENCE_MS = 30_000;
/** Codex has recorded a turn's prompt by then. */
const RECORDING_MS = 1000;

/**
 * @typedef {object} Thread
 * @property {string} id
 * @property {string} fingerprint What its last turn ran under.
 * @property {Grants} grants What its last turn had.
 * @property {string} [serviceTier] That of its last turn, which OpenClaw's Codex does not record.
 * @property {boolean} [isFromDisk] Whether it was read at start-up, and no turn has shown it since.
 */

/**
 * @typedef {object} Conversation
 * @property {Thread} [thread]
 * @property {string} [runId] The last run that was on a Codex thread.
 * @property {{ event: PluginHookReplyDispatchEvent, at: number }} [message] The user's latest, until its run starts.
 * @property {{ text: string, at: number }} [prompt] The message that the last run took to Codex.
 * @property {{ event: PluginHookReplyDispatchEvent, at: number }} [question] The last /btw that was answered.
 * @property {boolean} [running] Whether a run is under way.
 * @property {NodeJS.Timeout} [preparation] The timer that prepares its next child.
 */

/** @typedef {{ sessionKey?: string, agentId?: string, runId: string, stream: string, data: Record<string, unknown> }} AgentEvent */

export class Conversations {
  /** @type {Map<string, Conversation>} */
  #byKey;
  /** @type {Map<string, Pick<Thread, "id" | "serviceTier">>} Threads by run. */
  #unclaimed = new Map();

  /** @param {Record<string, Thread>} [saved] From `threads`. */
  constructor(saved = {}) {
    const threads = Object.entries(saved);
    this.#byKey = new Map(threads.map(([key, thread]) => [key, { thread: { ...thread, isFromDisk: true } }]));
  }

  /** What has to outlive the Gateway. It holds no text of any message. */
  threads() {
    return Object.fromEntries([...this.#byKey].flatMap(([key, { thread }]) => (thread ? [[key, thread]] : [])));
  }

  /** @param {string} sessionKey */
  get(sessionKey) {
    const conversation = this.#byKey.get(sessionKey) ?? {};
    // A map keeps insertion order, so its first key is the one least recently used.
    this.#byKey.delete(sessionKey);
    this.#byKey.set(sessionKey, conversation);
    if (this.#byKey.size > CAPACITY) this.#byKey.delete(this.#byKey.keys().next().value ?? "");
    return conversation;
  }

  /**
   * Notes the user's message, which the next run may take up.
   * @param {string} sessionKey
   * @param {PluginHookReplyDispatchEvent} event
   */
  expect(sessionKey, event) {
    this.get(sessionKey).message = { event: withoutImages(event), at: Date.now() };
  }

  /**
   * The prompt of a turn that has only just started, which a fork may lack.
   * @param {string} sessionKey
   */
  freshPrompt(sessionKey) {
    const { prompt } = this.get(sessionKey);
    return prompt && Date.now() - prompt.at < RECORDING_MS ? prompt.text : undefined;
  }

  /**
   * Takes in an agent event. Returns whether a turn has started or ended.
   * @param {AgentEvent} event
   * @param {() => { fingerprint: string, grantsFor: (message: PluginHookReplyDispatchEvent) => Grants }} settings
   */
  observe({ sessionKey, runId, stream, data }, settings) {
    // For a channel's run, only the `lifecycle` stream names the conversation. Its next event claims the thread.
    if (stream !== "lifecycle") {
      const { threadId: id, serviceTier = this.#unclaimed.get(runId)?.serviceTier } = data;
      if (typeof id === "string")
        this.#unclaimed.set(runId, { id, serviceTier: String(serviceTier ?? "") || undefined });
      return false;
    }
    const claimed = this.#unclaimed.get(runId);
    this.#unclaimed.delete(runId);
    if (!sessionKey) return false;

    const conversation = this.get(sessionKey);
    const hasStarted = data.phase === "start";
    const hasEnded = data.phase === "end" || data.phase === "error";
    if (hasStarted || hasEnded) conversation.running = hasStarted;
    // A message that came during the run is taken up now, if at all.
    if (hasEnded && conversation.message) conversation.message.at = Date.now();

    if (claimed) {
      const before = conversation.thread;
      const message = takeMessage(conversation, runId);
      // A channel's message does not name its run, so another plugin may have swallowed it.
      if (hasStarted && message?.runId) conversation.prompt = { text: message.ctx.CommandBody ?? "", at: Date.now() };
      conversation.runId = runId;
      conversation.thread = undefined;
      const { fingerprint, grantsFor } = settings();
      if (message) conversation.thread = { ...claimed, fingerprint, grants: grantsFor(message) };
      // A run that no user started, such as a memory flush, may be on a throwaway thread.
      else if (claimed.id === before?.id) conversation.thread = { ...claimed, fingerprint, grants: before.grants };
    } else if (hasStarted && conversation.runId !== runId) {
      // This run is on another runtime.
      conversation.thread = undefined;
    }
    return Boolean(claimed) || hasStarted || hasEnded;
  }
}

/**
 * The message that may have started this run.
 * @param {Conversation} conversation
 * @param {string} runId
 */
function takeMessage(conversation, runId) {
  const { message } = conversation;
  if (!message || (message.event.runId !== runId && Date.now() - message.at > START_PATIENCE_MS)) return;
  if ((message.event.runId ?? runId) !== runId) return;
  conversation.message = undefined;
  return message.event;
}

/** @param {PluginHookReplyDispatchEvent} event */
export const withoutImages = ({ ctx, runId, toolsAllow }) =>
  /** @type {PluginHookReplyDispatchEvent} */ ({ ctx, runId, toolsAllow });
