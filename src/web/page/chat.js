// One thread's side chat: its turns and the question under way. It lives in this page's memory alone.

import { button, coalesced, copyButton, element, markdown } from "./dom.js";
import { call, tell } from "./rpc.js";

/**
 * @typedef {object} Stage Where a chat is shown.
 * @property {(change: () => void) => void} update Makes a change to the chat's elements or state.
 * @property {(announcement: string) => void} attend Says that an answer or an approval has arrived.
 */

export class Chat {
  node = element("div");
  /** @type {{ question: string, answer: string }[]} */
  history = [];
  /** @type {string | undefined} The question under way. */
  runId;
  #child;
  #timeoutMs;
  #stage;

  /**
   * @param {{ threadId: string }} child
   * @param {number | null} timeoutMs
   * @param {Stage} stage
   */
  constructor(child, timeoutMs, stage) {
    this.#child = child;
    this.#timeoutMs = timeoutMs;
    this.#stage = stage;
  }

  /** Someone has begun to type. */
  prepare() {
    tell("side.prepare", this.#child);
  }

  /** @param {string} question */
  ask(question) {
    const runId = crypto.randomUUID();
    const turn = new Turn(question, runId, this.#stage);
    this.#stage.update(() => {
      this.runId = runId;
      this.node.append(turn.node);
    });

    /** @param {{ text: string, isError: boolean }} result */
    const finish = ({ text, isError }) => {
      // The chat may have been discarded.
      if (this.runId !== runId) return;
      this.#stage.update(() => {
        this.runId = undefined;
        if (!isError) this.history.push({ question, answer: text });
        turn.finish(text, isError, () => this.#retry(turn, question));
      });
      this.#stage.attend(text);
    };
    const onLost = (/** @type {Error} */ error) => finish({ text: error.message, isError: true });
    /** @param {{ event: string, payload: any }} event */
    const onEvent = ({ event, payload }) => {
      if (event === "chat.side_result") finish(payload);
      else if (this.runId === runId) turn.take(event, payload);
    };
    const params = {
      ...this.#child,
      question,
      runId,
      history: this.history,
      timeoutMs: this.#timeoutMs,
      forwardRequests: true,
    };
    call("side.ask", params, { onEvent, onLost }).catch(onLost);
  }

  cancel() {
    if (this.runId) tell("side.cancel", { runId: this.runId });
  }

  discard() {
    this.cancel();
    this.#stage.update(() => {
      this.runId = undefined;
      this.history = [];
      this.node.replaceChildren();
    });
  }

  async keep() {
    const { command } = await call("side.keep", { threadId: this.#child.threadId, history: this.history });
    const title = "Kept as a thread of its own. Continue it with:";
    this.#stage.update(() => this.node.append(card("kept", title, command, copyButton(command))));
    this.#stage.attend(`${title} ${command}`);
  }

  /**
   * @param {Turn} turn
   * @param {string} question
   */
  #retry(turn, question) {
    if (this.runId) return;
    turn.node.remove();
    this.ask(question);
  }
}

class Turn {
  #activities = element("div");
  #answer = element("div", { className: "answer markdown", ariaBusy: "true" });
  #approvals = element("div");
  #text = "";
  #runId;
  #stage;

  /**
   * @param {string} question
   * @param {string} runId
   * @param {Stage} stage
   */
  constructor(question, runId, stage) {
    const asked = element("p", { className: "question", dir: "auto" }, question);
    this.node = element("article", { className: "turn" }, asked, this.#activities, this.#answer, this.#approvals);
    this.#runId = runId;
    this.#stage = stage;
  }

  /**
   * @param {string} event
   * @param {any} payload
   */
  take(event, payload) {
    if (event === "chat.side_request") return this.#request(payload);
    if (event === "chat.side_activity") {
      this.#stage.update(() =>
        this.#activities.append(element("p", { className: "activity", dir: "auto" }, payload.text)),
      );
    }
    this.#text = payload.voidsText ? "" : this.#text + (payload.delta ?? "");
    this.#render();
  }

  /**
   * @param {string} text
   * @param {boolean} isError
   * @param {() => void} retry
   */
  finish(text, isError, retry) {
    this.#answer.ariaBusy = "false";
    this.#approvals.remove();
    if (isError) this.node.append(element("p", { className: "error" }, text));
    this.node.append(element("div", { className: "actions" }, isError ? button("Retry", retry) : copyButton(text)));
  }

  #render = coalesced(async () => {
    // Without btw there is no parser, but the text is still worth showing.
    const [body] = await markdown([this.#text]).catch(() => [this.#text]);
    this.#stage.update(() => this.#answer.replaceChildren(body));
    await new Promise((resolve) => setTimeout(resolve, 30 + this.#text.length / 500));
  });

  /** @param {{ kind: string, requestId: number, summary: string }} request */
  #request({ kind, requestId, summary }) {
    const respond = (/** @type {boolean} */ result) => {
      tell("side.respond", { runId: this.#runId, requestId, result });
      this.#stage.update(() => approval.remove());
    };
    // Controls that reorder text could make a command look like another.
    const shown = summary.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
    const choices = [button("Decline", () => respond(false)), button("Allow", () => respond(true), "primary")];
    const approval = card("approval", "Allow this?", shown, ...choices);
    if (kind !== "approval") return respond(false);
    this.#stage.update(() => this.#approvals.append(approval));
    this.#stage.attend(`Allow this? ${shown}`);
  }
}

/**
 * @param {string} kind
 * @param {string} title
 * @param {string} text
 * @param {HTMLElement[]} actions
 */
function card(kind, title, text, ...actions) {
  const parts = [
    element("strong", {}, title),
    element("pre", { dir: "ltr" }, text),
    element("div", { className: "actions" }, ...actions),
  ];
  return element("div", { className: `card ${kind}`, role: "group", ariaLabel: title }, ...parts);
}
