// Builds the elements of Markdown that btw has parsed.

import { element } from "./dom.js";

/** @typedef {{ tag: string, href?: string, start?: number, class?: string }} Opening */
/** @typedef {string | null | Opening} Step */

const DEEPEST = 40;
const BLOCKS = ["p", "ul", "ol", "h3", "h4", "blockquote", "td", "th"];

/** @param {Step[]} steps */
export function build(steps) {
  const root = document.createDocumentFragment();
  /** @type {ParentNode[]} */
  const open = [root];
  for (const step of steps) {
    const parent = open[open.length - 1];
    if (step === null) open.pop();
    else if (typeof step === "string") parent.append(step);
    else open.push(open.length > DEEPEST ? parent : parent.appendChild(opened(step, parent)));
  }
  root.normalize();
  return root;
}

/**
 * @param {Opening} step
 * @param {ParentNode} parent
 */
function opened({ tag, href, start, class: className }, parent) {
  if (href) return element("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" });
  const made = start === undefined ? document.createElement(tag) : element("ol", { start });
  if (className) made.className = className;
  // A list takes its direction from its text, which it cannot see inside a block that has a direction of its own.
  if (BLOCKS.includes(tag) && !["LI", "BLOCKQUOTE"].includes(parent.nodeName)) made.dir = "auto";
  if (["pre", "code", "small"].includes(tag)) made.dir = "ltr";
  if (tag === "pre") made.tabIndex = 0;
  return made;
}

/**
 * Gives `shown` the children of `wanted`. It keeps the nodes that it can, and with them a selection.
 * @param {Node} shown
 * @param {Node} wanted
 */
export function patch(shown, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((fresh, index) => {
    const old = shown.childNodes[index];
    if (!old) shown.appendChild(fresh);
    else if (old instanceof Text && fresh instanceof Text) rewrite(old, fresh.data);
    else if (old.cloneNode().isEqualNode(fresh.cloneNode())) patch(old, fresh);
    else old.replaceWith(fresh);
  });
  [...shown.childNodes].slice(children.length).forEach((extra) => extra.remove());
}

/**
 * @param {Text} node
 * @param {string} text
 */
function rewrite(node, text) {
  let same = 0;
  while (same < node.length && node.data[same] === text[same]) same++;
  node.replaceData(same, node.length - same, text.slice(same));
}
