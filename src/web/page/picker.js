// The live list of threads, and the signs that one of them needs the user.

import { coalesced, element, find, inOrder, stateOf } from "./dom.js";
import { call } from "./rpc.js";

/** @typedef {import("./thread.js").Thread} Thread */

const REFRESH_MS = 2000;
const list = find("threads", HTMLElement);
const badge = find("badge", HTMLElement);
/** @type {Thread[][]} Those of this repository, and the others. */
let groups = [];
/** @type {string[]} The threads that wait for the user. */
let waiting = [];
/** @type {string[]} The threads whose side chat does. */
let asking = [];
let drawn = "";

const current = () => location.hash.slice(1);

/** @param {string[]} threadIds */
export function markApprovals(threadIds) {
  asking = threadIds;
  draw();
}

const refresh = coalesced(async () => {
  if (document.hidden) return;
  try {
    // The whole list is read only while it is shown.
    if (list.matches(":popover-open")) groups = await call("page.threads", []);
    /** @type {Thread[]} */
    const live = await call("page.live", []);
    waiting = live.filter(({ state }) => state === "waiting").map(({ id }) => id);
  } catch {
    // The thread's own notice says what is wrong.
    waiting = [];
    groups = groups.map((threads) => threads.map((thread) => ({ ...thread, state: "unknown", activity: null })));
  }
  draw();
});

function draw() {
  const count = new Set([...waiting, ...asking].filter((id) => id !== current())).size;
  badge.textContent = count ? `${count} ${count === 1 ? "needs" : "need"} you` : "";
  document.title = `${count || asking.length ? "(!) " : ""}btw · ${find("title", HTMLElement).textContent}`;

  const wanted = JSON.stringify([groups, asking, current()]);
  if (wanted === drawn) return;
  drawn = wanted;
  const focused = list.querySelector(":focus")?.getAttribute("href");
  const sections = groups.map((threads, index) => {
    const heading = element("h2", {}, index === 0 ? "This repository" : "Other folders");
    return element("section", { hidden: threads.length === 0 }, heading, ...threads.map(row));
  });
  list.replaceChildren(...(groups.flat().length ? sections : ["No threads are known yet."]));
  [...list.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

/** @param {Thread} thread */
function row(thread) {
  const doing = asking.includes(thread.id) ? "Its side chat needs an approval" : inOrder(thread.activity ?? "");
  const detail = [thread.cwd.split("/").pop(), doing].filter(Boolean).join(" · ");
  const link = element("a", { href: `#${thread.id}`, ariaCurrent: String(thread.id === current()) });
  link.classList.toggle("sub-agent", Boolean(thread.parentId));
  link.classList.toggle("attention", asking.includes(thread.id) || thread.state === "waiting");
  link.append(
    element("strong", { dir: "auto" }, thread.title || thread.id),
    stateOf(thread),
    element("small", {}, detail),
  );
  return link;
}

export function keepListCurrent() {
  list.addEventListener("toggle", refresh);
  list.addEventListener(
    "click",
    ({ target }) => target instanceof Element && target.closest("a") && list.hidePopover(),
  );
  addEventListener("hashchange", draw);
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, REFRESH_MS);
  refresh();
}
