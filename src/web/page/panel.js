// The panel, which shows the open thread's side chat.

import { Chat } from "./chat.js";
import { button, find, inOrder } from "./dom.js";
import { markApprovals } from "./picker.js";
import { call } from "./rpc.js";
import { Scroller } from "./scroll.js";

/** A second click this soon, in the same place, belongs to the first. */
const DOUBLE_CLICK_MS = 500;
const panel = find("panel", HTMLElement);
const opener = find("open", HTMLButtonElement);
const turns = find("turn-list", HTMLElement);
const scroller = new Scroller(find("turns", HTMLElement), turns);
const hint = find("hint", HTMLElement);
const input = find("question", HTMLTextAreaElement);
const composer = find("composer", HTMLFormElement);
const buttons = ["send", "stop", "keep", "discard", "undo", "allow", "decline"];
const [send, stop, keep, discard, undo, allow, decline] = buttons.map((id) => find(id, HTMLButtonElement));

/** @type {Map<string, Chat>} Each chat stays with its thread. */
const chats = new Map();
/** @type {Chat | undefined} */
let chat;
let lastClick = { time: -Infinity, x: 0, y: 0 };

/**
 * Shows the side chat of a thread.
 * @param {string} threadId
 * @param {import("./chat.js").Options} options
 */
export function pinTo(threadId, options) {
  if (chat) Object.assign(chat, { draft: input.value, place: scroller.place });
  /** @type {Chat} */
  const next = chats.get(threadId) ?? new Chat(threadId, options, { ask, attend: (text) => attend(next, text) });
  chats.set(threadId, (chat = next));
  turns.replaceChildren(chat.node);
  [input.value, hint.textContent] = [chat.draft, ""];
  if (chat.approvals.length) panel.hidden = false;
  sync();
  scroller.place = chat.place;
}

/**
 * @param {Chat} from
 * @param {string} announcement
 */
function attend(from, announcement) {
  if (from === chat) {
    find("announcer", HTMLElement).textContent = announcement;
    hint.textContent = "";
    // Taking the focus would end a selection. Typing finds the input all the same.
    if (panel.hidden) open(getSelection()?.isCollapsed);
  }
  sync();
}

/** Whether a question can be asked now. If not, the hint says why. */
export function isFree() {
  hint.textContent = chat?.runId ? "Wait for this answer, or stop it." : "";
  if (panel.hidden) open(false);
  return !chat?.runId;
}

/**
 * @param {string} question
 * @param {string[]} images
 */
export function ask(question, images = []) {
  if (!isFree()) return false;
  chat?.ask(question, images);
  open();
  scroller.toEnd();
  return true;
}

/** @param {string} text */
export function draft(text) {
  input.value = text + input.value.replace(/^\/btw\s*/, "");
  open();
  input.setSelectionRange(input.value.length, input.value.length);
  chat?.prepare();
}

function open(takesFocus = true) {
  panel.hidden = !chat;
  sync();
  if (takesFocus) input.focus();
}

function close() {
  panel.hidden = true;
  sync();
  opener.focus();
}

/** Makes the controls show the chat's state. */
function sync() {
  markApprovals([...chats].filter(([, { approvals }]) => approvals.length).map(([threadId]) => threadId));
  if (!chat) return;
  const { runId, node, approvals, images } = chat;
  const hadFocus = panel.contains(document.activeElement);
  input.placeholder = input.ariaLabel = node.hasChildNodes() ? "Follow up" : "Ask a side question";
  [send.hidden, stop.hidden, undo.hidden] = [Boolean(runId), !runId, !chat.discarded];
  keep.disabled = Boolean(runId) || chat.isKept || !chat.history.length;
  discard.disabled = !node.hasChildNodes();

  opener.hidden = !panel.hidden;
  opener.textContent = approvals.length ? "Side chat needs an approval" : "Side chat";
  opener.classList.toggle("attention", approvals.length > 0);
  find("approval", HTMLElement).hidden = !approvals.length;
  find("approval-count", HTMLElement).textContent = approvals.length > 1 ? `(1 of ${approvals.length})` : "";
  find("approval-text", HTMLElement).textContent = inOrder(approvals[0]?.summary ?? "");
  const remover = (/** @type {string} */ _, /** @type {number} */ index) =>
    button(`Remove image ${index + 1}`, () => images.splice(index, 1));
  find("images", HTMLElement).replaceChildren(...images.map(remover));
  // A button that was pressed may be gone now.
  if (hadFocus && !panel.hidden && !document.activeElement?.matches("#panel :not(:disabled, [hidden], [hidden] *)"))
    input.focus();
}

/** @param {Error} error */
function complain(error) {
  hint.textContent = error.message;
  sync();
}

async function submit() {
  const [typed, asker] = [input.value, chat];
  if (!typed.trim() || !asker) return;
  const command = await call("side.parse", { text: typed });
  if (command.kind === "usage") hint.textContent = command.text;
  // What was typed since Enter stays, and a second Enter finds nothing to send.
  else if (asker === chat && input.value.startsWith(typed) && isFree()) {
    input.value = input.value.slice(typed.length);
    ask(command.question ?? typed.trim(), asker.images.splice(0));
  }
}

/** @param {File} file */
function attach(file) {
  const [reader, images] = [new FileReader(), chat?.images];
  reader.onload = () => {
    images?.push(String(reader.result));
    sync();
  };
  reader.readAsDataURL(file);
}

/**
 * One button often takes the place of another, as Stop does of Ask, and must not get the rest of a double click.
 * @param {MouseEvent} event
 */
function dropSecondClick(event) {
  if (!(event.target instanceof Element && event.target.closest("button"))) return;
  const { time, x, y } = lastClick;
  lastClick = { time: event.timeStamp, x: event.clientX, y: event.clientY };
  const isSoon = event.timeStamp - time < DOUBLE_CLICK_MS && Math.hypot(event.clientX - x, event.clientY - y) < 8;
  if (!isSoon && event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}

document.addEventListener("click", dropSecondClick, { capture: true });
panel.addEventListener("click", ({ target }) => target instanceof Element && target.closest("button") && sync());
opener.onclick = () => open();
find("close", HTMLElement).onclick = close;
stop.onclick = () => chat?.cancel();
discard.onclick = () => chat?.discard();
undo.onclick = () => chat?.undoDiscard();
for (const choice of [allow, decline]) {
  choice.onclick = () => {
    chat?.decide(choice === allow);
    input.focus();
  };
}
keep.onclick = () => {
  scroller.toEnd();
  chat?.keep().catch(complain);
};
composer.onsubmit = (event) => {
  event.preventDefault();
  submit().catch(complain);
};
input.onbeforeinput = () => void (input.value || chat?.prepare());
input.onpaste = ({ clipboardData }) =>
  [...(clipboardData?.files ?? [])].filter(({ type }) => type.startsWith("image/")).forEach(attach);
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
};
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.isComposing || document.querySelector(":popover-open")) return;
  if (event.key === "Escape" && !panel.hidden) close();
  // A letter, wherever it is typed, is the start of a question.
  else if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey && event.target !== input) open();
});
