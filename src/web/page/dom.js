// Builds elements. Text only ever goes into text nodes.

import { call } from "./rpc.js";

/** @typedef {string | null | { tag: string, href?: string, start?: number }} Step */

const DEEPEST = 40;
const BLOCKS = ["p", "ul", "ol", "h3", "h4", "blockquote", "td", "th"];

/**
 * The page's element with this id.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export const button = (label, onclick, className = "") =>
  element("button", { type: "button", className, onclick }, label);

/** @param {string} text */
export function copyButton(text) {
  const show = (/** @type {string} */ label) => (copy.textContent = label);
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(text).then(
      () => show("Copied"),
      () => show("Not copied"),
    );
    setTimeout(show, 1500, "Copy");
  });
  return copy;
}

/**
 * Renders each of `texts` as Markdown.
 * @param {string[]} texts
 * @returns {Promise<DocumentFragment[]>}
 */
export async function markdown(texts) {
  return (await call("page.markdown", { texts })).map(build);
}

/** @param {Step[]} steps */
function build(steps) {
  const root = document.createDocumentFragment();
  /** @type {ParentNode[]} */
  const open = [root];
  for (const step of steps) {
    const parent = open[open.length - 1];
    if (step === null) open.pop();
    else if (typeof step === "string") parent.append(step);
    else open.push(open.length > DEEPEST ? parent : parent.appendChild(opened(step, parent)));
  }
  return root;
}

/**
 * @param {{ tag: string, href?: string, start?: number }} step
 * @param {ParentNode} parent
 */
function opened({ tag, href, start }, parent) {
  if (href) return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });
  const made = start === undefined ? document.createElement(tag) : element("ol", { start });
  // A list takes its direction from its text, which it cannot see inside a block that has a direction of its own.
  if (BLOCKS.includes(tag) && !["LI", "BLOCKQUOTE"].includes(parent.nodeName)) made.dir = "auto";
  if (tag === "pre") Object.assign(made, { dir: "ltr", tabIndex: 0 });
  return made;
}

/**
 * Makes a change, and keeps `scroller` at its end if it was there.
 * @param {HTMLElement} scroller
 * @param {() => void} change
 */
export function following(scroller, change) {
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

/**
 * Wraps `work` so that it never runs twice at once. Calls meanwhile add up to one more run.
 * @param {() => Promise<void>} work
 */
export function coalesced(work) {
  let [isRunning, isOwed] = [false, false];
  return async () => {
    isOwed = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isOwed) {
        isOwed = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
