import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { Serve } from "../src/serve.js";

/** A client of a shell script that stands in for btw. */
function served(context, script) {
  const folder = mkdtempSync(path.join(tmpdir(), "btw-serve-"));
  writeFileSync(path.join(folder, "btw"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  context.after(() => rmSync(folder, { recursive: true }));
  return new Serve(path.join(folder, "btw"), []);
}

test("half an emoji in a setting does not spoil the call", async (context) => {
  const echo = served(context, `head -n 1 | sed 's/"params"/"result"/'`);
  assert.deepEqual(await echo.call("echo", { label: "cut \ud83d" }), { label: "cut \ufffd" });
});

test("what btw says as it quits is the reason for a failed call", async (context) => {
  const quitting = served(context, "echo 'btw: appServer.args has quotes' >&2");
  await assert.rejects(quitting.call("side.parse", {}), /has exited. btw: appServer.args has quotes/);
});
