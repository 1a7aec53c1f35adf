// Prints the example configs in an installed OpenClaw's manual, as JSON.
//
//   node examples.js OPENCLAW_FOLDER

import { globSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const root = process.argv[2];
const json5 = createRequire(path.join(root, "package.json"))("json5");
const pages = ["gateway/configuration-examples.md", "plugins/codex*.md", "plugins/codex*/*.md"];

const examples = {};
for (const page of globSync(pages, { cwd: path.join(root, "docs") })) {
  const blocks = readFileSync(path.join(root, "docs", page), "utf8").matchAll(/```json5\n(.*?)```/gs);
  for (const [index, [, text]] of [...blocks].entries()) examples[`${page} ${index + 1}`] = json5.parse(text);
}
console.log(JSON.stringify(examples));
