// One question with its tools and its answer.

import { coalesced, copyButton, element, inOrder } from "./dom.js";
import { build, patch } from "./markdown.js";
import { call } from "./rpc.js";

export class Turn {
  #activities = element("div");
  #answer = element("div", { className: "answer markdown", ariaBusy: "true" });
  /** @type {Map<string, HTMLElement>} */
  #tools = new Map();
  #text = "";

  /**
   * @param {string} question
   * @param {number} images
   */
  constructor(question, images) {
    const asked = element("p", { className: "question", dir: "auto" }, question);
    this.node = element("article", { className: "turn" }, asked, this.#activities, this.#answer);
    if (images) this.note({ text: `With ${images} ${images === 1 ? "image" : "images"}` });
  }

  /** @param {string} delta */
  append(delta) {
    this.#text += delta;
    this.#render();
  }

  /**
   * A tool's end takes the place of its start.
   * @param {{ text: string, toolId?: string, status?: string, voidsText?: boolean }} activity
   */
  note({ text, toolId, status, voidsText }) {
    const start = status === "running" ? undefined : this.#tools.get(toolId ?? "");
    const node = start ?? this.#activities.appendChild(element("p", { dir: toolId ? "ltr" : "auto" }));
    Object.assign(node, { className: `activity ${status ?? ""}`, textContent: inOrder(text) });
    if (toolId) this.#tools.set(toolId, node);
    if (voidsText) {
      this.#text = "";
      this.#render();
    }
  }

  /** @param {string} text */
  succeed(text) {
    this.#end(copyButton(text));
  }

  /**
   * @param {string} message
   * @param {HTMLElement} retry
   */
  fail(message, retry) {
    this.#tools.forEach((tool) => tool.classList.remove("running"));
    this.node.append(element("p", { className: "error" }, message));
    this.#end(retry);
  }

  /** @param {HTMLElement} action */
  #end(action) {
    this.#answer.ariaBusy = "false";
    this.node.append(element("div", { className: "actions" }, action));
  }

  #render = coalesced(async () => {
    // Without btw there is no parser, but the text is still worth showing.
    patch(this.#answer, build(await call("page.markdown", [this.#text]).catch(() => [this.#text])));
    await new Promise((resolve) => setTimeout(resolve, 30 + this.#text.length / 500));
  });
}
