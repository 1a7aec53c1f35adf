// The images that come with a question.

import { readFile, realpath } from "node:fs/promises";
import path from "node:path";

/** @import { PluginHookReplyDispatchEvent } from "openclaw/plugin-sdk/core" */

/**
 * As data URLs. Gateway clients send them inline, and channels save them first.
 * @param {PluginHookReplyDispatchEvent} event
 * @param {string} stateDir
 */
export async function imagesOf({ images = [], ctx: { media = [] } }, stateDir) {
  if (images.length >= media.length) return images.map(({ mimeType, data }) => `data:${mimeType};base64,${data}`);
  const store = await realpath(path.join(stateDir, "media"));
  const read = media.map(async ({ path: saved, contentType }) => {
    const file = saved && contentType?.startsWith("image/") ? await realpath(saved) : "";
    if (!file.startsWith(store + path.sep)) throw new Error("an attachment is not an image in OpenClaw's media store");
    return `data:${contentType};base64,${await readFile(file, "base64")}`;
  });
  return Promise.all(read);
}
