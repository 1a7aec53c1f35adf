// Where an agent's Codex is, and the settings by which OpenClaw starts it. btw starts another like it.

import { globSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

import { Memo } from "./memo.js";
import { checkVersion, readManifest } from "./support.js";

/** @import { Situation } from "./situation.js" */

const CODEX_PLUGIN_FOLDERS = ["npm/projects/*/node_modules/@openclaw/codex", "extensions/codex"];

/** @type {Memo<string>} */
const programs = new Memo();

/**
 * What `btw serve --openclaw` takes.
 * @param {Situation} situation
 * @param {boolean} hasNativeTools
 */
export function launchOf({ config, codex, agentDir, stateDir }, hasNativeTools) {
  const { command, args, clearEnv, homeScope } = codex.appServer ?? {};
  const installed = programs.get(config, stateDir, () => installedCodex(stateDir));
  return JSON.stringify({ installed, agentDir, hasNativeTools, command, args, clearEnv, homeScope });
}

/**
 * The Codex that came with OpenClaw's Codex plugin, since another version would not keep the prompt prefix.
 * @param {string} stateDir
 */
function installedCodex(stateDir) {
  const folders = globSync(CODEX_PLUGIN_FOLDERS, { cwd: stateDir }).map((folder) => path.join(stateDir, folder));
  // An update can leave the copy before it behind.
  const [root] = folders.sort((one, other) => statSync(other).ctimeMs - statSync(one).ctimeMs);
  if (!root) throw new Error(`OpenClaw's Codex plugin is not installed under ${stateDir}`);
  checkVersion("OpenClaw's Codex plugin", readManifest(root).version);
  const wrapper = createRequire(realpathSync(path.join(root, "package.json"))).resolve("@openai/codex/package.json");
  const native = createRequire(wrapper).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
  const [codex] = globSync("vendor/*/bin/codex", { cwd: path.dirname(native) });
  if (!codex) throw new Error("OpenClaw's Codex program was not found");
  return path.join(path.dirname(native), codex);
}
