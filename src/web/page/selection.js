// The popup over text that is selected in the thread.

import { find } from "./dom.js";
import { ask, draft, isFree } from "./panel.js";

const MARGIN = 8;
const popup = find("popup", HTMLElement);
const messages = find("messages", HTMLElement);
let selected = "";
let isDragging = false;

function place() {
  const selection = getSelection();
  const range = selection?.rangeCount ? selection.getRangeAt(0) : undefined;
  const text = range && !isDragging && messages.contains(range.startContainer) ? String(selection).trim() : "";
  // Focusing the popup by keyboard clears the selection in some browsers.
  if (!text && popup.contains(document.activeElement)) return;
  selected = text;
  popup.hidden = !text;
  if (!range || !text) return;
  const [around, own] = [range.getBoundingClientRect(), popup.getBoundingClientRect()];
  const within = (/** @type {number} */ wanted, /** @type {number} */ most) =>
    `${Math.max(MARGIN, Math.min(wanted, most - MARGIN))}px`;
  // Below, because phones put their own menu above.
  popup.style.top = within(around.bottom + MARGIN, innerHeight - own.height);
  popup.style.left = within(around.left + (around.width - own.width) / 2, innerWidth - own.width);
}

/** Closes the popup, and returns what was selected as a Markdown quotation. */
function take() {
  popup.hidden = true;
  const quotation = selected.replace(/^/gm, "> ");
  getSelection()?.removeAllRanges();
  return quotation;
}

export function offerActionsOnSelection() {
  document.addEventListener("selectionchange", place);
  find("thread", HTMLElement).addEventListener("scroll", () => popup.hidden || place());
  // Under a drag, the popup would get in the pointer's way.
  document.addEventListener(
    "pointerdown",
    ({ target }) => (isDragging = !(target instanceof Node && popup.contains(target))),
  );
  for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
    document.addEventListener(end, () => {
      isDragging = false;
      place();
    });
  }
  // Pressing a button must not clear the selection first.
  popup.onmousedown = (event) => event.preventDefault();
  find("more-details", HTMLElement).onclick = () => {
    // During an answer the selection stays, for when that is over.
    if (isFree()) ask(`Explain this part of the conversation in more detail:\n${take()}`);
  };
  find("quote", HTMLElement).onclick = () => draft(`/btw\n${take()}\n\n`);
  const dismiss = (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Escape" || popup.hidden) return;
    event.preventDefault();
    take();
  };
  document.addEventListener("keydown", dismiss, { capture: true });
}
