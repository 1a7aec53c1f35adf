// Builds elements. Text only ever goes into text nodes.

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
 * An element that shows how long ago the Unix time `seconds` was, and keeps doing so.
 * @param {number} seconds
 */
export function age(seconds) {
  const made = element("time", { dateTime: new Date(seconds * 1000).toISOString() });
  showAge(made);
  return made;
}

/** @param {HTMLTimeElement} time */
function showAge(time) {
  const past = Math.max(0, (Date.now() - Date.parse(time.dateTime)) / 1000);
  const [unit, size] = Object.entries({ d: 86400, h: 3600, m: 60 }).find(([, size]) => past >= size) ?? ["s", 1];
  const text = `${Math.floor(past / size)}${unit}`;
  if (time.textContent !== text) time.textContent = text;
}

setInterval(() => document.querySelectorAll("time").forEach(showAge), 1000);

/**
 * A thread's state in a word, with its age.
 * @param {{ state: string, since: number }} thread
 */
export const stateOf = ({ state, since }) =>
  element("span", { className: `state ${state}` }, `${state[0].toUpperCase()}${state.slice(1)} `, age(since));

/**
 * Text without the controls that reorder it, which could make one command look like another.
 * @param {string} text
 */
export const inOrder = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd");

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
