// Which Codex thread each conversation is on, learnt by watching its turns.
//
// Nothing is stored. After a Gateway restart a conversation has no thread until its next turn, never an old one.

const CAPACITY = 1000;
/** A message that has led to no run by then never will. */
const START_PATIENCE_MS = 30_000;

/**
 * @typedef {object} Conversation
 * @property {{ id: string, runId: string, setting: string }} [thread] `setting` is what its last turn ran under.
 * @property {{ text: string, runId?: string, at: number }} [message] The user's latest message, until its run starts.
 * @property {boolean} [running] Whether a run is under way.
 * @property {number} [askedAt] When /btw was last answered here.
 */

export class Conversations {
  /** @type {Map<string, Conversation>} */
  #byKey = new Map();
  /** @type {Map<string, string>} Thread ids by run. */
  #unclaimed = new Map();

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
   * Notes the user's message, which the next run will take up.
   * @param {string} sessionKey
   * @param {string} text
   * @param {string | undefined} runId
   */
  expect(sessionKey, text, runId) {
    const conversation = this.get(sessionKey);
    if (!conversation.running) conversation.message = { text, runId, at: Date.now() };
  }

  /**
   * The message that is on its way to Codex, and so in no thread yet.
   * @param {string} sessionKey
   */
  pendingPrompt(sessionKey) {
    const { message } = this.get(sessionKey);
    return message && Date.now() - message.at < START_PATIENCE_MS ? message.text : undefined;
  }

  /**
   * Takes in an agent event. Returns whether a turn has ended.
   * @param {{ sessionKey?: string, runId: string, stream: string, data: Record<string, unknown> }} event
   * @param {() => string} setting
   */
  observe({ sessionKey, runId, stream, data }, setting) {
    // For a channel's run, only the `lifecycle` stream names the conversation. Its next event claims the thread.
    if (data.phase === "thread_ready" && typeof data.threadId === "string") this.#unclaimed.set(runId, data.threadId);
    if (stream !== "lifecycle") return false;
    const id = this.#unclaimed.get(runId);
    this.#unclaimed.delete(runId);
    if (!sessionKey) return false;

    const conversation = this.get(sessionKey);
    const { message, thread } = conversation;
    if (id || (data.phase === "start" && thread?.runId !== runId)) {
      // A run without a thread is on another runtime. One that no user started, such as a memory flush, may be on a
      // throwaway thread.
      const isUsers = message !== undefined && (message.runId ?? runId) === runId;
      conversation.thread = id && (isUsers || id === thread?.id) ? { id, runId, setting: setting() } : undefined;
      if (isUsers) conversation.message = undefined;
    }
    const hasEnded = data.phase === "end" || data.phase === "error";
    if (hasEnded || data.phase === "start") conversation.running = !hasEnded;
    return hasEnded;
  }
}
