// Starts the page, and lets the user choose a thread.

import { element, find } from "./dom.js";
import { pinTo } from "./panel.js";
import { call } from "./rpc.js";
import { offerActionsOnSelection } from "./selection.js";
import { ThreadView } from "./thread.js";

/** @typedef {{ id: string, title: string, cwd: string }} Thread */
/** @typedef {{ cwd: string, threadId: string | null, child: object, timeoutMs: number | null }} Start */

const picker = find("threads", HTMLSelectElement);
const notice = find("notice", HTMLElement);
/** @type {ThreadView | undefined} */
let view;

/** @param {Error} error */
function report(error) {
  find("notice-text", HTMLElement).textContent = error.message;
  notice.hidden = false;
}

/** Opens the thread in the address, else the one that `btw web` was given, else its folder's latest. */
async function open() {
  /** @type {Start} */
  const start = await call("page.start", {});
  const latest = async () => (await call("chat.threads", { cwd: start.cwd, limit: 1 })).threads[0]?.id;
  const threadId = location.hash.slice(1) || start.threadId || (await latest());
  view?.close();
  pinTo(threadId, start);
  notice.hidden = true;
  const listed = list(threadId);
  if (!threadId) {
    await listed;
    throw new Error(`There is no Codex thread in ${start.cwd} yet. Send a normal message first, then ask again.`);
  }
  // In the address, so that a reload stays on this thread.
  history.replaceState(null, "", `#${threadId}`);
  view = new ThreadView(threadId, report);
  await Promise.all([view.open(), listed]);
}

/** @param {string | undefined} chosen */
async function list(chosen) {
  /** @type {{ threads: Thread[] }} */
  const { threads } = await call("chat.threads", {});
  const groups = [...Map.groupBy(threads, (thread) => thread.cwd)].map(([label, inFolder]) => {
    const options = inFolder.map(({ id, title }) => element("option", { value: id }, title || id));
    return element("optgroup", { label }, ...options);
  });
  const isListed = threads.some(({ id }) => id === chosen);
  const other = isListed
    ? []
    : [element("option", { value: chosen ?? "", disabled: true }, chosen ?? "Choose a thread")];
  picker.replaceChildren(...other, ...groups);
  picker.value = chosen ?? "";
  picker.hidden = threads.length === 0;
}

const reopen = () => open().catch(report);
picker.onchange = () => (location.hash = picker.value);
addEventListener("hashchange", reopen);
// Coming back to the page is when a thread may have begun elsewhere.
addEventListener("focus", () => (notice.hidden ? list(location.hash.slice(1)).catch(report) : reopen()));
find("reload", HTMLElement).onclick = reopen;
offerActionsOnSelection();
reopen();
