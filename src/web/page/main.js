// Starts the page, and opens the thread that its address names.

import { find } from "./dom.js";
import { pinTo } from "./panel.js";
import { keepListCurrent } from "./picker.js";
import { call } from "./rpc.js";
import { offerActionsOnSelection } from "./selection.js";
import { notify, showThread } from "./thread.js";

const RETRY_MS = 2000;
/** @type {import("./chat.js").Options | undefined} */
let options;
let retry = 0;

/** Opens the thread in the address, else the one that `btw web` would ask. Until there is one, it keeps looking. */
async function open() {
  clearTimeout(retry);
  try {
    const known = (options ??= await call("page.options", []));
    if (!location.hash) {
      const { id } = await call("page.default", []);
      // In the address, so that a reload stays on this thread. One that was picked meanwhile wins.
      if (!location.hash) history.replaceState(null, "", `#${id}`);
    }
    showThread(location.hash.slice(1));
    pinTo(location.hash.slice(1), known);
  } catch (error) {
    notify(error instanceof Error ? error.message : String(error));
    retry = setTimeout(open, RETRY_MS);
  }
}

addEventListener("hashchange", open);
find("thread", HTMLElement).focus();
offerActionsOnSelection();
open().then(keepListCurrent);
