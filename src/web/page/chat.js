// One thread's side chat: its turns, its draft and the question under way. It lives in this page's memory alone.

import { button, copyButton, element } from "./dom.js";
import { call, tell } from "./rpc.js";
import { Turn } from "./turn.js";

/** @typedef {{ parent: object, child: object, timeoutMs: number | null }} Options */
/** @typedef {{ question: string, answer: string }} Exchange */
/** @typedef {{ requestId: number, summary: string }} Approval */
/**
 * @typedef {object} Stage Where a chat is shown.
 * @property {(announcement: string) => void} attend Says that an answer or an approval has arrived.
 * @property {(question: string, images: string[]) => boolean} ask Asks again, if that can be done now.
 */

export class Chat {
  node = element("div");
  /** @type {Exchange[]} */
  history = [];
  /** @type {string | undefined} The question under way. */
  runId;
  /** @type {Approval[]} */
  approvals = [];
  /** Whether it is being kept, or has been kept as it is now. */
  isKept = false;
  /** @type {{ nodes: Node[], history: Exchange[] } | undefined} */
  discarded;
  draft = "";
  /** @type {string[]} For the next question, as `data:` URLs. */
  images = [];
  /** @type {number | undefined} */
  place;
  #parent;
  #options;
  #stage;

  /**
   * @param {string} threadId
   * @param {Options} options
   * @param {Stage} stage
   */
  constructor(threadId, options, stage) {
    this.#parent = { ...options.parent, threadId };
    this.#options = options;
    this.#stage = stage;
  }

  /** Someone has begun to type. */
  prepare() {
    tell("side.prepare", { ...this.#parent, ...this.#options.child });
  }

  /**
   * @param {string} question
   * @param {string[]} images
   */
  ask(question, images) {
    const [runId, turn, history] = [crypto.randomUUID(), new Turn(question, images.length), this.history];
    Object.assign(this, { runId, isKept: false, discarded: undefined });
    this.node.append(turn.node);

    /** @param {{ text: string, isError: boolean }} result */
    const finish = ({ text, isError }) => {
      // The failed turn stays, since it shows which tools have run.
      const retry = button("Retry", () => this.#stage.ask(question, images) && retry.remove());
      if (isError) turn.fail(text, retry);
      else turn.succeed(text);
      if (!isError) history.push({ question, answer: text });
      // The chat may have been discarded.
      if (this.runId !== runId) return;
      Object.assign(this, { runId: undefined, approvals: [] });
      this.#stage.attend(text);
    };
    const onLost = (/** @type {Error} */ error) => finish({ text: error.message, isError: true });
    /** @param {{ event: string, payload: any }} event */
    const onEvent = ({ event, payload }) => {
      if (event === "chat.side_delta") turn.append(payload.delta);
      else if (event === "chat.side_activity") turn.note(payload);
      else if (event === "chat.side_result") finish(payload);
      else if (payload.kind === "approval" && this.runId === runId) {
        this.approvals.push(payload);
        this.#stage.attend(`Allow this? ${payload.summary}`);
      } else tell("side.respond", { runId, requestId: payload.requestId, result: false });
    };
    const { child, timeoutMs } = this.#options;
    const params = { ...this.#parent, ...child, question, images, runId, history, timeoutMs, forwardRequests: true };
    call("side.ask", params, { onEvent, onLost }).catch(onLost);
  }

  /** @param {boolean} result */
  decide(result) {
    tell("side.respond", { runId: this.runId, requestId: this.approvals.shift()?.requestId, result });
  }

  cancel() {
    if (this.runId) tell("side.cancel", { runId: this.runId });
  }

  discard() {
    this.cancel();
    const discarded = { nodes: [...this.node.childNodes], history: this.history };
    Object.assign(this, { runId: undefined, approvals: [], history: [], discarded });
    this.node.replaceChildren();
  }

  undoDiscard() {
    this.node.replaceChildren(...(this.discarded?.nodes ?? []));
    Object.assign(this, { history: this.discarded?.history ?? [], discarded: undefined });
  }

  async keep() {
    this.isKept = true;
    const { command } = await call("side.keep", { ...this.#parent, history: this.history }).catch((error) => {
      this.isKept = false;
      throw error;
    });
    const title = "Kept as a thread of its own. Continue it with:";
    const actions = element("div", { className: "actions" }, copyButton(command));
    const parts = [element("strong", {}, title), element("pre", { dir: "ltr" }, command), actions];
    this.node.append(element("div", { className: "card kept", role: "group", ariaLabel: title }, ...parts));
    this.#stage.attend(`${title} ${command}`);
  }
}
