// The floating panel, which shows the open thread's side chat.

import { Chat } from "./chat.js";
import { find, following } from "./dom.js";
import { call } from "./rpc.js";

const panel = find("panel", HTMLElement);
const opener = find("open", HTMLButtonElement);
const turns = find("turns", HTMLElement);
const hint = find("hint", HTMLElement);
const input = find("question", HTMLTextAreaElement);
const composer = find("composer", HTMLFormElement);
const [send, stop, keep, discard] = ["send", "stop", "keep", "discard"].map((id) => find(id, HTMLButtonElement));

/** @type {Map<string, Chat>} Each chat stays with its thread. */
const chats = new Map();
/** @type {Chat | undefined} */
let chat;

/**
 * Shows the side chat of a thread, or none.
 * @param {string | undefined} threadId
 * @param {{ child: object, timeoutMs: number | null }} options
 */
export function pinTo(threadId, options) {
  chat = threadId ? (chats.get(threadId) ?? create(threadId, options)) : undefined;
  turns.replaceChildren(...(chat ? [chat.node] : []));
  setOpen(Boolean(chat) && !panel.hidden);
  sync();
}

/**
 * @param {string} threadId
 * @param {{ child: object, timeoutMs: number | null }} options
 */
function create(threadId, { child, timeoutMs }) {
  /** @type {Chat} */
  const made = new Chat({ ...child, threadId }, timeoutMs, {
    update(change) {
      const hadFocus = panel.contains(document.activeElement);
      following(turns, change);
      sync();
      // A button that was pressed may be gone now.
      if (hadFocus && !document.activeElement?.matches("#panel :not([hidden], :disabled)")) input.focus();
    },
    attend(announcement) {
      if (made !== chat) return;
      find("announcer", HTMLElement).textContent = announcement;
      if (panel.hidden) setOpen(true);
    },
  });
  chats.set(threadId, made);
  return made;
}

/** @param {string} question */
export function ask(question) {
  open();
  if (chat?.runId) {
    hint.textContent = "Wait for this answer, or stop it.";
    return false;
  }
  chat?.ask(question);
  turns.scrollTop = turns.scrollHeight;
  return true;
}

/** @param {string} text */
export function draft(text) {
  input.value = text + input.value.replace(/^\/btw\s*/, "");
  open();
  input.setSelectionRange(input.value.length, input.value.length);
  chat?.prepare();
}

function open() {
  if (panel.hidden) setOpen(true);
  input.focus();
}

function close() {
  setOpen(false);
  opener.focus();
}

/** @param {boolean} isOpen */
function setOpen(isOpen) {
  following(find("thread", HTMLElement), () => (panel.hidden = !isOpen));
  opener.hidden = isOpen || !chat;
  opener.ariaExpanded = String(isOpen);
  turns.scrollTop = turns.scrollHeight;
}

function sync() {
  const [isRunning, hasTurns] = [Boolean(chat?.runId), Boolean(chat?.node.hasChildNodes())];
  input.placeholder = input.ariaLabel = hasTurns ? "Follow up" : "Ask a side question";
  send.hidden = isRunning;
  stop.hidden = !isRunning;
  keep.disabled = isRunning || !chat?.history.length;
  discard.disabled = !hasTurns;
  if (!isRunning) hint.textContent = "";
}

/** @param {Error} error */
const complain = (error) => (hint.textContent = error.message);

async function submit() {
  const typed = input.value;
  if (!typed.trim()) return;
  const command = await call("side.parse", { text: typed });
  if (command.kind === "usage") hint.textContent = command.text;
  // What was typed since Enter stays, and a second Enter finds nothing to send.
  else if (input.value.startsWith(typed) && ask(command.question ?? typed.trim()))
    input.value = input.value.slice(typed.length);
}

// The newest turn stays in view when the window or an on-screen keyboard changes the panel's size.
addEventListener("resize", () => (turns.scrollTop = turns.scrollHeight));
opener.onclick = open;
find("close", HTMLElement).onclick = close;
stop.onclick = () => chat?.cancel();
discard.onclick = () => chat?.discard();
keep.onclick = () => {
  input.focus();
  keep.disabled = true;
  chat?.keep().catch((error) => {
    sync();
    complain(error);
  });
};
composer.onsubmit = (event) => {
  event.preventDefault();
  submit().catch(complain);
};
input.onbeforeinput = () => void (input.value || chat?.prepare());
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
};
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.defaultPrevented && !event.isComposing && !panel.hidden) close();
});
