// Shows one thread and follows it. It only reads.

import { age, element, find, inOrder, stateOf } from "./dom.js";
import { build } from "./markdown.js";
import { call, tell, unsubscribe } from "./rpc.js";
import { Scroller } from "./scroll.js";

/** @typedef {{ id: string, title: string, cwd: string, state: string, since: number, activity: string | null, parentId?: string }} Thread */
/** @typedef {{ id: string, role: keyof typeof SPEAKERS, steps: import("./markdown.js").Step[], status: string | null, note: string | null, startedAt: number | null }} Message */
/** @typedef {{ thread: Thread, start: number, removed: number, messages: Message[], hasOlder: boolean, fault?: string }} Update */

const SPEAKERS = { user: "User", assistant: "Agent", tool: "Tool" };
const RETRY_MS = 2000;
const box = find("thread", HTMLElement);
const scroller = new Scroller(box, find("column", HTMLElement));
const messages = find("messages", HTMLElement);
const older = find("older", HTMLButtonElement);

/** @type {Map<string, ThreadView>} A thread that was left keeps its messages and its reading place. */
const views = new Map();
/** @type {ThreadView | undefined} */
let shown;

older.onclick = () => shown?.loadOlder();
new IntersectionObserver(([top]) => top.isIntersecting && older.click(), { root: box, rootMargin: "300px" }).observe(
  older,
);

/** @param {string} threadId */
export function showThread(threadId) {
  if (shown) shown.place = scroller.place;
  shown = views.get(threadId) ?? new ThreadView(threadId);
  views.set(threadId, shown);
  messages.replaceChildren(shown.list);
  shown.drawHeader();
  scroller.place = shown.place;
}

/** @param {string} text Says why nothing is shown, or why it may be outdated. Empty if all is well. */
export function notify(text) {
  const notice = find("notice", HTMLElement);
  if (notice.textContent !== text) notice.textContent = text;
}

class ThreadView {
  list = element("div");
  /** @type {number | undefined} */
  place;
  /** @type {Thread | undefined} */
  #thread;
  #threadId;
  #fault = "";
  #hasOlder = false;
  #subscription = 0;

  /** @param {string} threadId */
  constructor(threadId) {
    this.#threadId = threadId;
    this.#follow();
  }

  loadOlder() {
    tell("page.older", [this.#subscription]);
  }

  drawHeader() {
    const thread = this.#fault ? undefined : this.#thread;
    find("title", HTMLElement).textContent = this.#thread?.title || this.#threadId;
    find("state", HTMLElement).replaceChildren(thread ? stateOf(thread) : this.#fault && "Unknown");
    const cause = thread && thread.state !== "working" ? inOrder(thread.activity ?? "") : "";
    Object.assign(find("cause", HTMLElement), { textContent: cause, className: thread?.state ?? "" });
    older.hidden = !this.#hasOlder || Boolean(this.#fault);
    this.list.classList.toggle("outdated", Boolean(this.#fault));
    notify(this.#fault);
  }

  /** Follows the thread until something fails, and then tries again. */
  async #follow() {
    let isFirst = true;
    const onLost = (/** @type {Error} */ { message }) => {
      unsubscribe("page.unfollow", this.#subscription);
      this.#fault = message;
      if (this === shown) this.drawHeader();
      setTimeout(() => this.#follow(), RETRY_MS);
    };
    /** @param {Update} update */
    const onEvent = (update) => {
      if (update.fault) return onLost(new Error(update.fault));
      this.#apply({ ...update, removed: isFirst ? Infinity : update.removed });
      isFirst = false;
    };
    this.#subscription = await call("page.follow", [this.#threadId], { onEvent, onLost }).catch(onLost);
  }

  /** @param {Update} update */
  #apply({ thread, start, removed, messages, hasOlder }) {
    [this.#thread, this.#hasOlder, this.#fault] = [thread, hasOlder, ""];
    const change = () => {
      const nodes = [...this.list.children];
      nodes.slice(start, start + removed).forEach((node) => node.remove());
      const fresh = document.createDocumentFragment();
      fresh.append(...messages.map(render));
      this.list.insertBefore(fresh, nodes[start + removed] ?? null);
      if (this === shown) this.drawHeader();
    };
    if (this === shown) scroller.keepingPlace(change);
    else change();
  }
}

/** @param {Message} message */
function render({ id, role, steps, status, note, startedAt }) {
  const className = `message ${role} ${role === "assistant" ? "markdown" : (status ?? "")}`;
  const node = element("article", { className, ariaLabel: SPEAKERS[role], dir: status ? "ltr" : "auto" });
  node.dataset.id = id;
  node.append(status ? inOrder(steps.join("")) : build(steps));
  if (startedAt) node.append(element("span", { className: "phase" }, ` (${note ?? "running"}, `, age(startedAt), ")"));
  return node;
}
