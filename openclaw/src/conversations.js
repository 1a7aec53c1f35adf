// Which Codex thread each conversation is on, learnt by watching its turns.
//
// Nothing is stored. After a Gateway restart a conversation has no thread until its next turn, never an old one.

const CAPACITY = 1000;

/**
 * @typedef {object} Conversation
 * @property {{ id: string, runId: string, setting: string }} [thread] `setting` is what its last turn ran under.
 * @property {{ text: string, runId?: string }} [message] The user's latest message, until its turn ends.
 * @property {boolean} [running] Whether Codex has taken that message up.
 * @property {number} [askedAt] When /btw was last answered here.
 */

export class Conversations {
  /** @type {Map<string, Conversation>} */
  #byKey = new Map();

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
   * Takes in an agent event. Returns whether a turn has ended.
   * @param {{ sessionKey: string, runId: string, stream: string, data: Record<string, unknown> }} event
   * @param {() => string} setting
   */
  observe({ sessionKey, runId, stream, data }, setting) {
    const conversation = this.get(sessionKey);
    const { message, thread } = conversation;
    const isUsers = message !== undefined && (message.runId ?? runId) === runId;
    if (stream !== "lifecycle") {
      conversation.running ||= isUsers;
      if (data.phase === "thread_ready" && typeof data.threadId === "string") {
        // A run that no user started, such as a memory flush, may be on a throwaway thread.
        const isTrusted = isUsers || data.threadId === thread?.id;
        conversation.thread = isTrusted ? { id: data.threadId, runId, setting: setting() } : undefined;
      }
      return false;
    }
    // A run that starts without a thread is on another runtime.
    if (data.phase === "start" && thread?.runId !== runId) conversation.thread = undefined;
    const hasEnded = data.phase === "end" || data.phase === "error";
    if (hasEnded && isUsers) Object.assign(conversation, { message: undefined, running: false });
    return hasEnded;
  }
}
