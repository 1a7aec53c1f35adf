// How OpenClaw starts an agent's Codex: the program, its options and its environment. btw starts another like it.

import { execFile } from "node:child_process";
import { globSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import path from "node:path";
import { parseArgs, promisify } from "node:util";

import { Memo } from "./memo.js";
import { checkVersion, readManifest } from "./support.js";

/** @import { Settings, Situation } from "./situation.js" */

/** OpenClaw keeps these from its own Codex too. */
const LOADER_VARIABLE = /^(NODE_PATH|LD_AUDIT|LD_LIBRARY_PATH|LD_PRELOAD|DYLD_.*)$/i;
const LOGIN_VARIABLES = ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"];
const CODEX_PLUGIN_FOLDERS = ["npm/projects/*/node_modules/@openclaw/codex", "extensions/codex"];

/** @type {Memo<string>} */
const programs = new Memo();

/**
 * The environment for `btw serve`.
 * @param {Situation} situation
 * @param {string} root This plugin's folder.
 * @param {boolean} hasNativeTools
 * @returns {NodeJS.ProcessEnv}
 */
export function codexEnvironment({ config, codex, agentDir, stateDir }, root, hasNativeTools) {
  const { appServer = {} } = codex;
  const isUsersHome = appServer.homeScope === "user";
  const cleared = [...(appServer.clearEnv ?? []).map(String), ...(isUsersHome ? [] : LOGIN_VARIABLES)];
  const isKept = (/** @type {string} */ name) =>
    !LOADER_VARIABLE.test(name) && !cleared.some((entry) => entry.trim() === name);
  const installed = programs.get(config, stateDir, () => installedCodex(stateDir));
  const program = appServer.command ?? process.env.OPENCLAW_CODEX_APP_SERVER_BIN ?? installed;
  const options = codexOptions(appServer.args ?? process.env.OPENCLAW_CODEX_APP_SERVER_ARGS ?? []);
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => isKept(name))),
    CODEX_HOME: isUsersHome
      ? path.resolve(process.env.CODEX_HOME ?? path.join(homedir(), ".codex"))
      : path.join(agentDir, "codex-home"),
    BTW_CODEX: program,
    ...(options.length > 0 && {
      BTW_CODEX: path.join(root, "bin/codex-with-options"),
      BTW_OPENCLAW_CODEX: program,
      BTW_OPENCLAW_OPTIONS: options.map(shellWord).join(" "),
    }),
    // No override takes `apply_patch` away. A Codex without an environment has no tool that touches this machine.
    // It would report TMPDIR as one more writable folder than the parent has.
    ...(!hasNativeTools && { CODEX_EXEC_SERVER_URL: "none", TMPDIR: undefined }),
  };
}

/**
 * The options among `appServer.args` that configure Codex. Throws on any that btw cannot pass on.
 * @param {string | string[]} args
 */
export function codexOptions(args) {
  if (typeof args === "string" && /["'\\]/.test(args)) throw new Error("appServer.args has quotes; make it a list");
  const repeated = /** @type {const} */ ({ type: "string", multiple: true });
  const { tokens } = parseArgs({
    args: typeof args === "string" ? args.split(/\s+/).filter(Boolean) : args,
    options: { config: { ...repeated, short: "c" }, enable: repeated, disable: repeated, listen: repeated },
    allowPositionals: true,
    strict: false,
    tokens: true,
  });
  return tokens.flatMap((token) => {
    if (token.kind === "positional" && token.value === "app-server") return [];
    if (token.kind === "option" && token.name === "listen" && token.value === "stdio://") return [];
    if (token.kind === "option" && ["config", "enable", "disable"].includes(token.name) && token.value) {
      return [`--${token.name}`, token.value];
    }
    throw new Error("appServer.args has more than -c, --enable and --disable");
  });
}

/** @param {string} word */
const shellWord = (word) => `'${word.replaceAll("'", "'\\''")}'`;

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

/**
 * The overrides that turn off every MCP server in Codex's own config. Each has to be named.
 * @param {NodeJS.ProcessEnv} env From `codexEnvironment`.
 * @param {string} cwd
 * @returns {Promise<Settings>}
 */
export async function withoutMcpServers(env, cwd) {
  const list = ["mcp", "list", "--json", "--disable", "plugins"];
  const { stdout } = await promisify(execFile)(String(env.BTW_CODEX), list, { env, cwd, timeout: 30_000 });
  /** @type {{ name: string }[]} */
  const servers = JSON.parse(stdout);
  return Object.fromEntries(servers.map(({ name }) => [`mcp_servers.${name}.enabled`, false]));
}
