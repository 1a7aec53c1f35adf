// Writes one tarball that holds the plugin and this platform's btw, and prints its path.
//
//   npm run package [-- --binary BTW] [--out FOLDER]

import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { parseArgs } from "node:util";

const plugin = import.meta.dirname;
const repository = path.dirname(plugin);

/**
 * @param {string} program
 * @param {string[]} args
 * @param {string} cwd
 */
const run = (program, args, cwd) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity });

/** Cargo says where the program is, whatever its target folder. */
function build() {
  const args = ["build", "--release", "--locked", "--bin", "btw", "--message-format", "json-render-diagnostics"];
  const messages = run("cargo", args, repository).trim().split("\n");
  return messages.map((line) => JSON.parse(line)).findLast((message) => message.executable).executable;
}

const { values } = parseArgs({ options: { binary: { type: "string" }, out: { type: "string" } } });
const binary = values.binary ? path.resolve(values.binary) : build();
const out = path.resolve(values.out ?? path.join(repository, "target/dist"));
const version = run(binary, ["--version"], repository).trim().split(" ").at(-1);
const manifest = JSON.parse(readFileSync(path.join(plugin, "package.json"), "utf8"));

const stage = mkdtempSync(path.join(tmpdir(), "btw-package-"));
try {
  for (const name of manifest.files) cpSync(path.join(plugin, name), path.join(stage, name), { recursive: true });
  cpSync(path.join(repository, "LICENSE"), path.join(stage, "LICENSE"));
  cpSync(binary, path.join(stage, "bin/btw"), { dereference: true });
  // npm refuses another platform by `os` and `cpu`, and so does the plugin.
  const packaged = { ...manifest, version, bin: { btw: "bin/btw" }, os: [process.platform], cpu: [process.arch] };
  writeFileSync(path.join(stage, "package.json"), `${JSON.stringify(packaged, null, 2)}\n`);

  const packed = run("npm", ["pack", "--silent"], stage).trim();
  const file = path.join(out, `btw-${version}-${process.platform}-${process.arch}.tgz`);
  mkdirSync(out, { recursive: true });
  cpSync(path.join(stage, packed), file);
  console.log(file);
} finally {
  rmSync(stage, { recursive: true });
}
