// Prints, as JSON, each example config in an installed OpenClaw's manual and why it is left to the built-in, if it is.
//
//   node examples.js OPENCLAW_FOLDER

import { globSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

import { codexOptions } from "../src/codex.js";
import { obstacle } from "../src/obstacles.js";

const root = process.argv[2];
const json5 = createRequire(path.join(root, "package.json"))("json5");
const pages = ["gateway/configuration-examples.md", "plugins/codex*.md", "plugins/codex*/*.md"];

const verdicts = {};
for (const page of globSync(pages, { cwd: path.join(root, "docs") }).sort()) {
  const blocks = readFileSync(path.join(root, "docs", page), "utf8").matchAll(/```json5\n(.*?)```/gs);
  for (const [index, [, text]] of [...blocks].entries()) {
    const config = json5.parse(text);
    const codex = config.plugins?.entries?.codex?.config ?? {};
    codexOptions(codex.appServer?.args ?? []);
    const [agent = {}] = Object.values(config.agents?.entries ?? {});
    // Only a running Gateway tells these two for a conversation.
    const hasHostObstacle = config.mcp?.servers || config.agents?.defaults?.sandbox?.mode === "all";
    const reason = obstacle({ config, codex, agent, session: {} }, "linux");
    verdicts[`${page} ${index + 1}`] = hasHostObstacle ? "MCP servers or a sandbox" : (reason ?? null);
  }
}
console.log(JSON.stringify(verdicts));
