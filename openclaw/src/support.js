// Where the plugin can run: which OpenClaw, which platform and which btw program.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

/**
 * The plugin repeats what OpenClaw tells Codex, which no API gives. Another series may forbid more, so it is not served.
 * @param {string} version
 */
export const isKnownVersion = (version) => Number(/^2026\.9\.(\d+)(-\d+)?$/.exec(version)?.[1]) >= 5;

/**
 * @param {string} name
 * @param {string} version
 */
export function checkVersion(name, version) {
  if (isKnownVersion(version)) return;
  throw new Error(
    `this btw knows 2026.9.5 and later 2026.9 releases, and ${name} is ${version}; update btw or OpenClaw`,
  );
}

/** @param {string} folder */
export const readManifest = (folder) => JSON.parse(readFileSync(path.join(folder, "package.json"), "utf8"));

/**
 * A package names the platform of the program in it. A checkout has neither.
 * @param {string} root The plugin's folder.
 */
export function checkPlatform(root) {
  const { os, cpu } = readManifest(root);
  const [built, here] = [`${os}-${cpu}`, `${process.platform}-${process.arch}`];
  if (!os || built === here) return;
  throw new Error(`this btw package is for ${built}, not ${here}; run \`npm run package\` on ${here}`);
}

/**
 * The package's own btw, or for a checkout the one on PATH.
 * @param {string} root The plugin's folder.
 */
export function btwProgram(root) {
  const packed = path.join(root, "bin/btw");
  return existsSync(packed) ? packed : "btw";
}
