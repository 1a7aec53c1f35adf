// Shows one thread and follows it. It only reads.

import { coalesced, element, find, following, markdown } from "./dom.js";
import { call, unwatch } from "./rpc.js";

/** @typedef {{ id: string, role: "user" | "assistant" | "tool", text: string }} Message */
/** @typedef {{ message: Message, node: HTMLElement }} Shown */

const SPEAKERS = { user: "User", assistant: "Agent", tool: "Tool" };
const scroller = find("thread", HTMLElement);
const list = find("messages", HTMLElement);
const older = find("older", HTMLButtonElement);
const state = find("state", HTMLElement);

export class ThreadView {
  #threadId;
  #onError;
  /** @type {Shown[]} */
  #shown = [];
  /** @type {string | null} */
  #cursor = null;
  #isClosed = false;
  #watching = Promise.resolve(0);
  #nearTop = new IntersectionObserver(([top]) => top.isIntersecting && older.click(), {
    root: scroller,
    rootMargin: "300px",
  });

  /**
   * @param {string} threadId
   * @param {(error: Error) => void} onError
   */
  constructor(threadId, onError) {
    this.#threadId = threadId;
    this.#onError = (/** @type {Error} */ error) => void (this.#isClosed || onError(error));
  }

  async open() {
    const refresh = coalesced(() => this.#refresh());
    const loadOlder = coalesced(() => this.#loadOlder());
    const listener = { onEvent: () => refresh().catch(this.#onError), onLost: this.#onError };
    this.#watching = call("chat.watch", { threadId: this.#threadId }, listener);
    await Promise.all([this.#watching, refresh()]);
    if (this.#isClosed) return;
    older.onclick = () => loadOlder().catch(this.#onError);
    this.#nearTop.observe(older);
  }

  close() {
    this.#isClosed = true;
    this.#nearTop.disconnect();
    this.#watching.then(unwatch, () => {});
    list.replaceChildren();
    state.textContent = "";
    older.hidden = true;
  }

  /** Takes in the newest page. Unchanged messages keep their nodes, and with them a selection. */
  async #refresh() {
    const page = await call("chat.history", { threadId: this.#threadId });
    const overlap = this.#shown.findLastIndex(({ message }) => message.id === page.messages[0]?.id);
    const known = overlap < 0 ? [] : this.#shown.slice(overlap);
    const isSame = (/** @type {Message} */ message, /** @type {number} */ index) =>
      known[index]?.message.id === message.id && known[index].message.text === message.text;
    const unchanged = [...page.messages.map(isSame), false].indexOf(false);
    const lastKept = known[unchanged - 1];
    const fresh = await render(page.messages.slice(unchanged));
    if (this.#isClosed) return;

    following(scroller, () => {
      // Looked up again, since older messages may have been added meanwhile.
      const from = lastKept ? this.#shown.indexOf(lastKept) + 1 : Math.max(0, this.#shown.indexOf(known[0]));
      this.#shown.splice(from, Infinity, ...fresh).forEach(({ node }) => node.remove());
      list.append(...fresh.map(({ node }) => node));
      if (overlap < 0) this.#setCursor(page.nextCursor);
    });
    const label = page.working ? "Working" : "Idle";
    if (state.textContent !== label) Object.assign(state, { textContent: label, className: label.toLowerCase() });
    document.title = `btw · ${page.thread.title}`;
  }

  async #loadOlder() {
    const cursor = this.#cursor;
    if (!cursor) return;
    const page = await call("chat.history", { threadId: this.#threadId, cursor });
    const earlier = await render(page.messages);
    if (this.#isClosed || cursor !== this.#cursor) return;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    this.#shown.unshift(...earlier);
    list.prepend(...earlier.map(({ node }) => node));
    this.#setCursor(page.nextCursor);
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  /** @param {string | null} cursor */
  #setCursor(cursor) {
    this.#cursor = cursor;
    older.hidden = !cursor;
  }
}

/**
 * @param {Message[]} messages
 * @returns {Promise<Shown[]>}
 */
async function render(messages) {
  const bodies = await markdown(messages.map(({ role, text }) => (role === "assistant" ? text : "")));
  return messages.map((message, index) => {
    const { role, text } = message;
    const node = element("article", { className: `message ${role}`, ariaLabel: SPEAKERS[role], dir: "auto" });
    node.classList.toggle("markdown", role === "assistant");
    node.append(role === "assistant" ? bodies[index] : text);
    return { message, node };
  });
}
